"""However a crawl is stopped, the same command finishes it with every record exactly once.

KILLS sets how often the crawler is killed.
"""

import os
import random
import signal
import time
from itertools import count
from pathlib import Path

import pytest

from tests.crawling import misbehaviours as bad
from tests.support import (
    cli,
    in_turn,
    page,
    read_csv,
    read_jsonl,
    redirect,
    reply,
    start_cli,
    wait_until,
)
from tornado_crawl import crawl

resource = pytest.importorskip("resource")
KILLS = int(os.environ.get("KILLS", "8"))
OUTPUTS = ("-o", "out.jsonl", "-o", "out.csv")


def assert_complete(site, paths):
    for records in (read_jsonl("out.jsonl"), read_csv("out.csv")):
        assert set(site.by_path(records)) == set(paths)
        assert {record["outcome"] for record in records} <= {"ok", "redirect"}


def numbered(size):
    return [f"/{number}" for number in range(size)]


def site_with_detours(serve, size):
    """Some pages redirect in a circle for a cookie, which makes the outputs be rewritten."""
    usual = bad.tree(size, fan=4, delay=0.005)

    def route(request):
        path = request.path
        if path.startswith("/door"):
            number = path.removeprefix("/door/")
            request.follow(
                redirect(f"/{number}", headers={"Set-Cookie": f"seen{number}=1; Path=/"})
            )
        elif path in detours and f"seen{path[1:]}=" not in request.headers.get("Cookie", ""):
            request.follow(redirect(f"/door{path}"))
        else:
            usual(request)

    detours = numbered(size)[size // 2 :: 40]
    return serve(otherwise=route), [*numbered(size), *(f"/door{path}" for path in detours)]


@pytest.mark.slow
@pytest.mark.long
def test_kill_9_at_random_points(serve, monkeypatch, tmp_path):
    kills, size, workers = 0, 600, 10
    for seed in count():
        if kills >= KILLS:
            break
        chance = random.Random(seed)
        (tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(tmp_path / str(seed))
        site, paths = site_with_detours(serve, size)
        command = (site.url + "0", *OUTPUTS, "--workers", workers)
        while True:
            with start_cli(*command) as process:
                if chance.random() < 0.25:
                    time.sleep(chance.uniform(0, 0.1))  # while it opens or repairs its files
                else:
                    hits = len(site.log) + chance.randrange(1, size // 2)
                    wait_until(lambda n=hits, s=site: len(s.log) >= n or process.poll() is not None)
                    time.sleep(chance.uniform(0, 0.01))
                process.kill()
                errors = process.stderr.read()
            if process.returncode != -signal.SIGKILL:
                break
            kills += 1
        assert process.returncode == 0 or "is finished" in errors, errors
        assert_complete(site, paths)
        assert {path.name for path in Path().iterdir()} == {
            "out.jsonl",
            "out.csv",
            "out.jsonl.crawl",
        }


def test_a_kill_repeats_only_what_was_in_flight_and_the_last_page(serve):
    site = serve(
        {"/": page("held", *range(50)), "/held": in_turn(bad.never_answers, page())},
        lambda request: request.answer(page(title=request.path)),
    )
    with start_cli(site.url, *OUTPUTS, "--format", "text") as process:
        for _ in range(51):  # a record is printed once it is committed
            process.stdout.readline()
        wait_until(lambda: site.hits["/held"])
        process.kill()
    cli(site.url, *OUTPUTS)
    repeated = {path for path, hits in site.hits.items() if hits > 1}
    assert "/held" in repeated and len(repeated) <= 2  # the last page may have been a wall
    assert_complete(site, ["/", "/held", *numbered(50)])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_crawl_without_waiting_for_answers(serve, number):
    outage = bad.Outage(bad.tree(100), bad.never_answers, healthy=30)
    site = serve(otherwise=outage)
    with start_cli(site.url + "0", *OUTPUTS, "--timeout", 600, cold=True) as process:
        wait_until(lambda: len(site.log) > 40)
        process.send_signal(number)
        assert process.wait(20) == 130
        assert "run the same command again" in process.stderr.read()
    outage.end()
    assert "Going on with" in cli(site.url + "0", *OUTPUTS, "--workers", 3).stderr
    assert_complete(site, numbered(100))


def test_a_cookie_lost_in_a_stop_does_not_make_a_redirect_loop(serve):
    def door(request):
        request.follow(inside if request.headers["Cookie"] else redirect("/set"))

    inside = in_turn(bad.never_answers, page())
    site = serve({"/": door, "/set": redirect("/", headers={"Set-Cookie": "seen=1"})})
    with start_cli(site.url, *OUTPUTS) as process:
        wait_until(lambda: site.hits["/"] == 2)
        process.kill()
    cli(site.url, *OUTPUTS)
    assert_complete(site, ["/", "/set"])


def test_a_temporary_state_is_kept_only_while_work_remains(serve):
    site = serve({"/": page("held"), "/held": in_turn(bad.never_answers, page())})
    first = cli(site.url, "--join-timeout", 1.5, status=3)
    state = Path(first.stderr.split("--state ")[1].strip())
    second = cli(site.url, "--state", state)
    assert (first.stdout + second.stdout).split()[1::4] == [site.url, site.url + "held"]
    cli(site.url)
    assert list(state.parent.iterdir()) == [state]


@pytest.mark.parametrize("room", [1_000, 300_000, 700_000, 1_200_000])
def test_a_full_disk_stops_loudly_and_loses_nothing(serve, room):
    def route(request):
        number = int(request.path[1:])
        request.answer(page(*range(number, min(number + 30, 500)), title="\x01" * 500))

    site = serve(otherwise=route)
    done = cli(
        *(site.url + "0", *OUTPUTS),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "Error: Cannot " in done.stderr
    cli(site.url + "0", *OUTPUTS)
    assert_complete(site, numbered(500))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_records_that_stdout_did_not_take_are_printed_on_resume(serve):
    site = serve(otherwise=bad.tree(10))
    with open("/dev/full", "w") as full:
        done = cli(site.url + "0", "--state", "state", stdout=full, status=1)
    assert "Cannot write to stdout" in done.stderr
    assert len(cli(site.url + "0", "--state", "state").stdout.splitlines()) == 10


def test_retry_failed_leaves_one_record_a_url(serve):
    site = serve({"/": page("a", "b", "c"), "/a": page(), "/b": bad.cut_in_body})
    job = {"output": ["out.jsonl", "out.csv"], "retries": 0}
    assert crawl(site.url, **job).summary.errors == 2
    site.routes |= {"/b": page("d"), "/c": page(), "/d": page()}
    site.log.clear()
    summary = crawl(site.url, **job, retry_failed=True).summary
    assert (summary.outcomes, summary.causes) == ({"ok": 5}, {})
    assert set(site.hits) == {"/b", "/c", "/d"}
    assert_complete(site, ["/", "/a", "/b", "/c", "/d"])


def test_a_resume_may_raise_its_limits(serve):
    site = serve(otherwise=bad.tree(40))
    steps = [({"max_pages": 2}, 2), ({"depth": 1}, 4), ({"depth": 2, "max_pages": 9}, 9), ({}, 40)]
    for limits, size in steps:
        summary = crawl(site.url + "0", output=["out.jsonl", "out.csv"], **limits).summary
        assert (summary.records, summary.exit_status) == (size, 0)
    assert site.hits.total() == 40
    assert_complete(site, numbered(40))


def test_a_raised_limit_admits_a_page_that_was_fetched_as_an_asset(serve):
    site = serve({"/": page("b", body="<img src=a>"), "/b": page("a"), "/a": page("c")}, page())
    job = {"output": ["out.jsonl", "out.csv", "out.warc.gz"], "field": {"title": "title"}}
    first = site.by_path(crawl(site.url, max_pages=2, **job))
    assert (len(first), first["/a"].fields) == (3, {})
    crawl(site.url, **job)
    assert_complete(site, ["/", "/a", "/b", "/c"])
    assert all(record["fields"] for record in read_jsonl("out.jsonl"))


def test_a_resume_may_lower_its_limits(serve):
    outage = bad.Outage(bad.tree(40), reply(status=503), healthy=4)
    site = serve(otherwise=outage)
    assert crawl(site.url + "0", state="state", patience=0, workers=1).summary.remaining == 9
    outage.end()
    summary = crawl(site.url + "0", state="state", max_pages=6).summary
    assert (summary.records, summary.exit_status) == (6, 0)


def test_a_range_and_a_list_go_on_where_they_stopped(serve):
    site = serve(otherwise=page("never"))
    Path("urls.txt").write_text("".join(f"{site.url}{n}\n" for n in range(20, 40)))
    for max_pages in (7, 25, None):
        outputs = ["out.jsonl", "out.csv"]
        crawl(site.url + "[0-19]", input="urls.txt", output=outputs, max_pages=max_pages)
    assert site.hits.total() == 40
    assert_complete(site, numbered(40))
