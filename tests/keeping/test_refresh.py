"""A refresh never costs the last good result."""

import itertools
import json
import os
import sys
import time
from pathlib import Path

import pytest

from tests.audit.helpers import tagged
from tests.audit.test_warc import archived
from tests.keeping.helpers import PATHS, column, handler, outputs, product, shop
from tests.support import cli, page, read_csv, read_jsonl, redirect, reply
from tornado_crawl import crawl
from tornado_crawl.model import limits
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.outputs.markdown import MarkdownFolder
from tornado_crawl.store.state import Store

JOB = ("-o", "a.csv", "-o", "a.warc.gz", "--markdown", "md", "--retries", 0)
PRICES = ("-o", "a.csv", "--field", "price=b", "--retries", 0)
NOTICE = page(title="Maintenance")


def changes(*options, status=0):
    return cli("changes", "a.csv.crawl", *options, status=status).stdout


def moved(request):
    request.follow(NOTICE if request.path == "/away" else redirect("/away"))


@pytest.mark.parametrize("spares_the_start", [False, True])
@pytest.mark.parametrize(
    ("wall", "cause"),
    [
        (NOTICE, "Maintenance"),
        (moved, "Maintenance|/away"),
        (reply(status=202), "empty"),
        (reply(status=403), "403"),
        (reply(status=404), "404"),
        (
            lambda request: request.answer(page(title="Oops", body=os.urandom(8).hex())),
            "Oops|no more",
        ),
    ],
)
def test_a_bad_hour_replaces_nothing(serve, wall, cause, spares_the_start):
    site = serve(shop())
    job = {"output": ["a.csv", "a.warc.gz"], "markdown": "md", "retries": 0}
    crawl(site.url, **job)
    before = outputs()
    site.routes, site.otherwise = {"/": site.routes["/"]} if spares_the_start else {}, wall
    with pytest.raises(CrawlError, match=f"({cause}).*--accept-changes"):
        crawl(site.url, **job, refresh=True)
    assert outputs() == before
    site.routes = shop()
    assert crawl(site.url, **job, refresh=True).summary.unchanged == 10
    assert changes() == ""


def test_the_command_exits_1_until_the_changes_are_accepted(serve):
    site = serve(shop())
    cli(site.url, *JOB)
    site.routes, site.otherwise = {}, NOTICE
    said = cli(site.url, *JOB, "--refresh", "-q", status=1).stderr
    assert "Maintenance" in said and "--accept-changes" in said
    assert len(cli("export", "a.csv.crawl").stdout.splitlines()) == 10
    assert "not believed" in cli("changes", "a.csv.crawl", "--exit-code").stderr
    cli(site.url, *JOB, "--refresh", "--accept-changes")
    assert column("title") == {"Maintenance"}
    assert len(list(Path("md").rglob("*.md"))) == 1
    assert changes("--exit-code", status=1).count("gone") == 9


@pytest.mark.parametrize(("lost", "status"), [(3, 0), (4, 1)])
def test_a_few_pages_may_lose_their_values(serve, lost, status):
    site = serve(shop())
    cli(site.url, *PRICES)
    site.routes |= {path: page(title=f"Item {path}") for path in PATHS[:lost]}
    cli(site.url, *PRICES, "--refresh", status=status)


def test_a_list_behind_a_wall_is_not_believed(serve):
    site = serve(shop())
    job = (site.url + "[0-1]", *PRICES)
    cli(*job)
    site.routes, site.otherwise = {}, reply(status=403)
    assert "from 2 to 0 rows" in cli(*job, "--refresh", status=1).stderr


def test_a_host_that_is_down_or_a_wrong_password_leaves_the_outputs(serve):
    form = "<form method=post action=/in><input name=u><input type=password name=p></form>"
    site = serve(shop() | {"/login": form, "/in": redirect("/", headers={"Set-Cookie": "id=1"})})
    job = (site.url, *PRICES, "--login", site.url + "login", "--form", "u=me", "--form", "p=it")
    cli(*job)
    before = outputs()
    site.routes["/in"] = form
    cli(*job, "--refresh", status=1)
    site.stop()
    cli(*job, "--refresh", status=1)
    site.start()
    assert outputs() == before
    cli("export", "a.csv.crawl", "-o", "b.csv")
    assert len(read_csv("b.csv")) == 10


@pytest.mark.parametrize("is_listening", [False, True])
def test_a_site_that_is_down_is_not_waited_for(serve, is_listening, monkeypatch):
    monkeypatch.setattr(limits, "REFRESH_PATIENCE", 0.1)
    site = serve(shop())
    crawl(site.url, output="a.csv")
    before = outputs()
    site.routes = dict.fromkeys([*site.routes, "/robots.txt"], reply(status=503))
    if not is_listening:
        site.stop()
    with pytest.raises(CrawlError, match="503" if is_listening else "refused"):
        crawl(site.url, output="a.csv", refresh=True, retries=0, patience=3600)
    assert outputs() == before


def test_outputs_show_the_old_run_until_the_new_one_has_ended(serve):
    site = serve(shop())
    cli(site.url, *JOB)
    before = outputs()
    site.routes |= {"/0": product("/0", 6), "/1": reply(delay=20)}
    cli(site.url, *JOB, "--refresh", "--join-timeout", 0.7, status=3)
    assert before.items() <= outputs().items()
    assert len(cli("export", "a.csv.crawl").stdout.splitlines()) == 10
    site.routes["/1"] = product("/1", 7)
    cli(site.url, *JOB, "--refresh")
    assert changes().count("changed") == 2
    assert len(archived()) == 12
    assert set(outputs()) == set(before)


class Killed(BaseException):
    pass


def test_a_crash_at_any_commit_leaves_each_file_old_or_new(serve, monkeypatch):
    site, transaction = serve({"/": page("/a"), "/a": page()}), Store.transaction
    job = {"output": ["a.csv", "a.json", "a.warc.gz"], "markdown": "md", "field": {"v": "b"}}

    def dying(store):
        if next(commits) == fatal:
            store.is_broken = True
            raise Killed
        return transaction(store)

    crawl(site.url, **job)
    for fatal in itertools.count():
        old, commits = column("v"), itertools.count()
        site.routes["/a"] = page(body=f"<b>{fatal}</b>")
        with monkeypatch.context() as patch:
            patch.setattr(Store, "transaction", dying)
            try:
                crawl(site.url, **job, refresh=True)
                break
            except (Killed, BaseExceptionGroup):
                assert column("v") in (old, {str(fatal)}) and len(read_csv("a.csv")) == 2
                assert len(json.loads(Path("a.json").read_text())) == 2
        crawl(site.url, **job, refresh=True)
        assert column("v") == {str(fatal)}
        assert f"**{fatal}**" in next(Path("md").rglob("a.md")).read_text()
    assert fatal > 6
    assert {body for _, _, body in archived()} >= {
        page(body=f"<b>{n}</b>").encode() for n in range(fatal)
    }


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux exchanges two folders")
def test_a_crash_in_the_swap_leaves_all_of_the_old_markdown(serve, monkeypatch):
    site, write, writes = serve(shop()), MarkdownFolder.write, itertools.count()

    def dying(*arguments):
        if next(writes) == 5:
            raise Killed
        write(*arguments)

    crawl(site.url, markdown="md")
    [host] = (path for path in Path("md").iterdir() if path.is_dir())
    (host / "mine.txt").write_text("My notes")
    before = outputs()
    site.routes |= {path: product(path, 6) for path in PATHS}
    monkeypatch.setattr(MarkdownFolder, "write", dying)
    with pytest.raises(Killed):
        crawl(site.url, markdown="md", refresh=True)
    assert outputs() == before
    crawl(site.url, markdown="md", refresh=True)
    assert outputs().keys() == before.keys()
    assert sum(b"**6**" in text for text in outputs().values()) == 9


def test_the_last_good_version_outlasts_any_number_of_failures(serve):
    site = serve(shop())
    cli(site.url, *PRICES)
    site.routes |= {"/0": reply(status=500), "/1": reply(status=404)}
    for _ in range(3):
        cli(site.url, *PRICES, "--refresh")
    cli(site.url, *PRICES, "--field", "name=h1")
    cli("export", "a.csv.crawl", "--last-good", "-o", "b.jsonl", "-o", "a.warc.gz")
    found = site.by_path(read_jsonl("b.jsonl"))
    assert found["/0"]["fields"] == {"price": "5", "name": "Item /0"}
    assert found["/1"]["status"] == 404
    assert site.by_path(read_csv("a.csv"))["/0"]["status"] == "500"
    assert (site.url + "0", product("/0").encode()) in [(url, b) for url, _, b in archived()]


@pytest.mark.parametrize("was_alive", [False, True])
def test_a_dead_host_holds_up_only_its_own_urls(serve, was_alive):
    site, dead = serve(shop()), serve(shop())
    Path("list").write_text(
        "\n".join([site.url + "0", dead.url + "0", dead.url + "1", dead.url + "2"])
    )
    if was_alive:
        cli("-i", "list", *PRICES)
    dead.stop()
    if not was_alive:
        cli("-i", "list", *PRICES, status=3)
    for price in (6, 7):
        site.routes["/0"] = product("/0", price)
        cli("-i", "list", *PRICES, "--refresh", status=3)
        assert column("price") == ({str(price), "5"} if was_alive else {str(price)})
        assert changes().count("\n") == 1
    assert cli("export", "a.csv.crawl", "--last-good").stdout.count('"5"') == 3 * was_alive
    cli("-i", "list", *PRICES, status=3)
    assert "gone" not in changes()
    cli("-i", "list", *PRICES, "--refresh", status=3)
    assert cli("export", "a.csv.crawl", "--last-good").stdout.count('"5"') == 3 * was_alive
    dead.start()
    cli("-i", "list", *PRICES)
    assert [row["outcome"] for row in read_csv("a.csv")] == ["ok"] * 4


def test_what_a_dead_host_holds_up_is_read_by_the_new_handler_and_outlasts_a_resume(serve):
    site, dead = serve(shop()), serve(shop())
    job = (*(site.url + n for n in "012345"), dead.url, "--handler", "h.py", "-o", "a.csv")
    job += ("--markdown", "md", "--retries", 0, "--accept-changes")
    handler("return {'v': 'old'}")
    cli(*job)
    files = sorted(Path("md").rglob("*.md"))
    dead.stop()
    handler("return {'v': 'newer'}")
    for more in (["--refresh"], []):
        cli(*job, *more, status=3)
        exported = cli("export", "a.csv.crawl", "--last-good").stdout
        assert (exported.count('"newer"'), exported.count('"old"')) == (20, 0)
        assert (len(read_csv("a.csv")), sorted(Path("md").rglob("*.md"))) == (20, files)


def test_an_asset_with_a_time_in_its_url_is_no_change(serve):
    image = reply("x", headers={"Content-Type": "image/gif"})
    site = serve({"/i?1": image, "/i?2": image, "/i?3": reply("y")})
    for time_in_url, count in ((1, 0), (2, 0), (3, 2)):
        site.routes["/"] = page(body=f"<img src=i?{time_in_url}>")
        crawl(site.url, output=["a.csv", "a.warc"], state="a.csv.crawl", refresh=time_in_url > 1)
        assert time_in_url == 1 or changes().count("\n") == count


@pytest.mark.parametrize("keeping", ["--keep-bodies", "--no-keep-bodies"])
def test_an_edited_handler_reads_every_page_and_is_no_change(serve, keeping):
    site = serve(shop())
    job = (site.url, "-o", "a.csv", "--handler", "h.py", keeping)
    handler("return {'v': 1}")
    cli(*job)
    handler("return {'v': 22}")
    site.routes["/0"] = product("/0", 6)
    cli(*job, "--refresh")
    assert column("v") == {"22"}
    assert changes().count("\n") == (keeping == "--keep-bodies")


@pytest.mark.parametrize("title", ["Maintenance", "Sorry"])
def test_a_stand_in_with_a_newer_date_does_not_stay(serve, title):
    def dated(body, day):
        date = f"Fri, {day} Jan 2027 00:00:00 GMT"

        def route(request):
            is_known = request.headers.get("If-Modified-Since", "") >= date
            request.answer(
                "" if is_known else body,
                304 if is_known else 200,
                {"Last-Modified": None if is_known else date},
            )

        return route

    real = dated(product("/0"), 11)
    site = serve(shop() | {"/0": real})
    crawl(site.url, output="a.csv")
    for site.routes["/0"] in (dated(page(title=title), 12), real):
        crawl(site.url, output="a.csv", refresh=True)
    assert title not in column("title")


def test_an_asset_that_becomes_a_page_is_read_as_one(serve):
    site = serve(
        {
            "/": page(body="<object data=/x></object>"),
            "/x": tagged(page("/y", body="<b>1</b>")),
            "/y": page(),
        }
    )
    job = {"output": ["a.csv", "a.warc.gz"], "field": {"v": "b"}}
    for keeps in (True, False):
        site.routes["/"] = page(body="<object data=/x></object>")
        crawl(site.url, **job, keep_bodies=keeps, overwrite=True)
        for front, values in [(page("/x"), {"1"}), (site.routes["/"], set())]:
            site.routes["/"] = front
            crawl(site.url, **job, keep_bodies=keeps, refresh=True, accept_changes=True)
            assert column("v") == values
            assert (site.url + "y" in column("url")) == bool(values)


@pytest.mark.parametrize("reading", [(), ("--keep-bodies",), ("--field", "all=body")])
def test_a_token_is_no_change_but_a_price_beside_it_is(serve, reading):
    def live(request):
        request.answer(product(request.path, price, f"<p>Request {os.urandom(4).hex()}</p>"))

    site, price = serve({"/": page(*PATHS)}, live), 5
    cli(site.url, "-o", "a.csv", *reading)
    price = 6
    cli(site.url, "-o", "a.csv", *reading, "--refresh")
    assert changes().count("changed") == 9
    cli(site.url, "-o", "a.csv", *reading, "--refresh")
    assert changes("--exit-code") == ""


def test_a_clock_is_no_change(serve):
    def clock(request):
        now = time.gmtime(time.time() + days * 86400)
        request.answer(page(body=time.strftime("It is %a, %d %b %Y %H:%M:%S GMT", now)))

    site, days = serve({"/": clock}), 0
    crawl(site.url, output="a.csv")
    days = 40.3
    crawl(site.url, output="a.csv", refresh=True)
    assert changes() == ""


@pytest.mark.parametrize(
    ("reading", "lines"),
    [
        ((), "-5\n+6\n"),
        (("--keep-bodies",), "-5\n+6\n"),
        (PRICES[2:], '-price: "5"\n+price: "6"\n'),
    ],
)
def test_a_diff_shows_the_changed_text(serve, reading, lines):
    site = serve(shop())
    cli(site.url, "-o", "a.csv", *reading)
    cli(site.url, "-o", "a.csv", *reading, "--refresh")
    site.routes["/0"] = product("/0", 6)
    cli(site.url, "-o", "a.csv", *reading, "--refresh")
    assert changes("--diff").partition("\n")[2] == lines
    assert '"diff":["-' in changes("--diff", "--format", "jsonl")
    assert changes("--diff", "--format", "csv").startswith("change,url,title,detail,diff")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[:-900],
        lambda data: data[:-900] + bytes(900),
        lambda data: data[:2048] + bytes(1024) + data[3072:],
        lambda data: b"",
    ],
)
def test_an_archive_that_a_power_cut_has_shortened_is_filled_again(serve, spoil):
    site = serve(shop() | {"/8": reply(delay=20)})
    cli(site.url, *JOB, "--join-timeout", 0.5, status=3)
    Path("a.warc.gz").write_bytes(spoil(Path("a.warc.gz").read_bytes()))
    site.routes["/8"] = page()
    cli(site.url, *JOB)
    assert sorted(url for url, _, _ in archived()) == sorted(column("url"))
    assert len(read_csv("a.csv")) == 10
