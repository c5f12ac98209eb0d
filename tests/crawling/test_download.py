"""Retries, rate limits and outages: a failure is held against a page only if it is the page's."""

import asyncio
import threading
import time
from email.utils import formatdate
from itertools import pairwise
from pathlib import Path

import pytest

from tests.crawling import misbehaviours as bad
from tests.support import cli, in_turn, page, read_jsonl, reply, wait_until
from tornado_crawl import Crawler, crawl

#: How many times shorter the crawler's waits are here, and the seconds of an outage that outlasts
#: all of a page's tries.
HASTE, SPELL = 40, 0.2
TROUBLES = {
    "hangs up": bad.hangs_up,
    "cuts bodies": bad.cut_in_body,
    "never answers": bad.never_answers,
    "502": reply(status=502),
    "503": reply(status=503),
    "503 with Retry-After": bad.throttles("0.03", 503),
    "429": bad.throttles(),
    "429 with Retry-After": bad.throttles("0.03"),
}


def times(site, path=None):
    return [hit.time for hit in site.log if path in (None, hit.path)]


@pytest.mark.parametrize(
    ("route", "outcome", "cause", "tries"),
    [
        (bad.cut_in_body, "failed", "before the body was complete", 4),
        (bad.cut_in_chunks, "failed", "before the body was complete", 4),
        (bad.cut_in_headers, "failed", "inside the headers", 4),
        (bad.never_answers, "failed", "timed out", 4),
        (bad.drips, "failed", "timed out", 4),
        (bad.not_http, "failed", "HTTP", 4),
        (bad.not_gzip, "failed", "cannot be decompressed", 1),
        (reply(status=500), "http_error", "HTTP 500", 4),
        (reply(status=503), "http_error", "HTTP 503", 4),
        (bad.throttles("0"), "http_error", "HTTP 429", 3),
        (reply(status=404), "http_error", "HTTP 404", 1),
    ],
)
def test_a_bad_page_costs_one_record(serve, route, outcome, cause, tries):
    site = serve({"/": page("bad", "good"), "/bad": route, "/good": page()})
    records = crawl(site.url, timeout=0.3 if cause == "timed out" else 30)
    record = site.by_path(records)["/bad"]
    assert (record.outcome, site.hits["/bad"]) == (outcome, tries)
    assert cause in record.error
    assert records.summary.outcomes == {"ok": 2, outcome: 1}
    assert records.summary.exit_status == 0


@pytest.mark.parametrize("trouble", [bad.hangs_up, bad.cut_in_body, reply(status=503)])
def test_a_passing_failure_is_retried_and_nothing_else_is_fetched_twice(serve, trouble):
    site = serve({"/": page("flaky"), "/flaky": in_turn(trouble, page())})
    assert crawl(site.url).summary.outcomes == {"ok": 2}
    assert [hit.path for hit in site.log] == ["/robots.txt", "/", "/flaky", "/flaky"]


def test_no_retries_means_one_try(serve):
    site = serve({"/": page("bad")}, otherwise=reply(status=503))
    assert crawl(site.url, retries=0).summary.outcomes == {"ok": 1, "http_error": 1}
    assert site.hits["/bad"] == 1


def test_a_site_of_bad_pages_is_not_taken_for_an_outage(serve):
    site = serve({"/": page(*range(60))}, otherwise=reply(status=503))
    assert crawl(site.url).summary.outcomes == {"ok": 1, "http_error": 60}


@pytest.mark.parametrize("fan", [1, 5])
@pytest.mark.parametrize("trouble", TROUBLES)
def test_an_outage_behind_a_working_robots_txt_loses_no_page(serve, trouble, fan):
    site = serve(otherwise=bad.Outage(bad.tree(20, fan), TROUBLES[trouble], 4, seconds=SPELL))
    timeout = 0.3 if trouble == "never answers" else 30
    assert crawl(site.url + "0", timeout=timeout, retries=1).summary.outcomes == {"ok": 20}


def test_a_spell_of_500_on_every_page_loses_no_page(serve):
    site = serve(otherwise=bad.Outage(bad.tree(50, 20), reply(status=500), 2, seconds=SPELL))
    assert crawl(site.url + "0").summary.outcomes == {"ok": 50}


def test_a_restart_of_the_server_loses_no_page_even_without_retries(serve):
    site = serve(otherwise=bad.tree(60, delay=0.02))

    def restart():
        wait_until(lambda: len(site.log) > 8)
        site.stop()
        time.sleep(SPELL)
        site.start()

    restarter = threading.Thread(target=restart)
    restarter.start()
    records = crawl(site.url + "0", retries=0, workers=4)
    restarter.join()
    assert records.summary.outcomes == {"ok": 60}


@pytest.mark.parametrize("trouble", ["hangs up", "503", "429 with Retry-After"])
def test_a_long_outage_leaves_the_work_pending_run_after_run(serve, trouble):
    outage = bad.Outage(bad.tree(30), TROUBLES[trouble], healthy=5)
    site = serve(otherwise=outage)
    for _ in range(2):
        summary = crawl(site.url + "0", output="out.jsonl", patience=0.1).summary
        assert (summary.exit_status, summary.outcomes) == (3, {"ok": 5})
        assert summary.remaining
        assert list(summary.abandoned) == [site.origin.removeprefix("http://")]
    outage.end()
    assert crawl(site.url + "0", output="out.jsonl").summary.outcomes == {"ok": 30}
    assert len(site.by_path(read_jsonl("out.jsonl"))) == 30


def test_a_host_that_stalls_costs_no_time_out_for_each_url(serve):
    site = serve({"/": in_turn(page(*range(500)), bad.never_answers)}, bad.never_answers)
    summary = crawl(site.url, per_host=2, timeout=0.3, patience=0.1).summary
    assert (summary.exit_status, summary.remaining) == (3, 500)
    assert len(site.log) < 20


def test_a_page_that_brings_its_server_down_is_given_up(serve):
    away_until = [0.0]

    def route(request):
        if request.path == "/poison":
            away_until[0] = time.monotonic() + SPELL / 2
        request.follow(reply(status=502) if time.monotonic() < away_until[0] else page("poison"))

    site = serve(otherwise=route)
    assert crawl(site.url, retries=0).summary.outcomes == {"ok": 1, "http_error": 1}


@pytest.mark.parametrize("ignore_robots", [False, True])
def test_a_host_that_never_answered_keeps_its_untried_urls(serve, ignore_robots):
    dead, alive = serve(otherwise=page()), serve(otherwise=page())
    dead.stop()
    Path("urls.txt").write_text("".join(f"{s.url}{n}\n" for s in (dead, alive) for n in range(30)))
    job = {"input": "urls.txt", "output": "out.jsonl", "ignore_robots": ignore_robots}
    summary = crawl(**job).summary
    assert (summary.outcomes, summary.remaining) == ({"ok": 30, "failed": 1}, 29)
    assert summary.exit_status == 3
    dead.start()
    assert crawl(**job).summary.outcomes == {"ok": 60}
    assert len(read_jsonl("out.jsonl")) == 60


def test_a_start_url_that_refuses_is_exit_1_with_the_cause(serve):
    site = serve()
    site.stop()
    done = cli(site.url, "-q", "--retries", 0, status=1)
    assert "connection refused" in done.stderr
    assert "No start URL could be fetched" in done.stderr


def test_a_start_url_over_the_size_limit_is_not_said_to_be_away(serve):
    said = cli(serve({"/": "x" * 2000}).url, "--max-size", "1k", status=1).stderr
    assert "Raise --max-size" in said
    assert "could be fetched" not in said


def test_a_link_to_the_https_side_of_a_plain_host_fails_alone(serve):
    site = serve(otherwise=page())
    secure = site.url.replace("http:", "https:")
    site.routes["/"] = page(secure + "a", secure + "b", *range(5))
    summary = crawl(site.url, timeout=2, patience=5).summary
    assert (summary.outcomes, summary.exit_status) == ({"ok": 6, "failed": 2}, 0)


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_pauses_its_host_and_no_other(serve, status, form):
    # The server's clock is far from ours.
    dates = {"Date": formatdate(1e9, usegmt=True), "Retry-After": formatdate(1e9 + 1, usegmt=True)}
    refusal = reply(status=status, headers=dates if form == "date" else {"Retry-After": 1})
    slow = serve({"/": in_turn(refusal, page())})

    def after_the_refusal(request):
        wait_until(lambda: slow.hits)
        request.answer(page(1, 2, 3))

    other = serve(otherwise=after_the_refusal)
    assert crawl([slow.url, other.url], workers=2).summary.outcomes == {"ok": 5}
    refused, served = times(slow, "/")
    assert served - refused >= 1
    assert max(times(other)) < served


def test_a_wait_over_the_limit_is_not_shortened_by_a_resume(serve):
    site = serve({"/": page("a")}, otherwise=bad.throttles(86400))
    assert "Retry-After of 86,400 s" in cli(site.url, "-o", "out.jsonl", status=3).stderr
    asked = len(site.log)
    assert "asked us to wait" in cli(site.url, "-o", "out.jsonl", status=3).stderr
    assert len(site.log) == asked


@pytest.mark.parametrize(("crawl_delay", "delay"), [(0.2, 0.05), (0.05, 0.2)])
def test_the_larger_delay_separates_requests_at_the_server(serve, crawl_delay, delay):
    routes = {
        "/robots.txt": bad.robots(f"Crawl-delay: {crawl_delay}", "Disallow: /no"),
        "/": page("no", "a", "flaky", "b"),
        "/flaky": in_turn(reply(status=503), reply(status=503), page()),
    }
    site = serve(routes, otherwise=page())
    assert crawl(site.url, delay=delay).summary.outcomes == {"ok": 4, "disallowed": 1}
    # The server's threads note the time late when the machine is busy.
    assert min(b - a for a, b in pairwise(times(site))) > 0.12
    assert times(site)[-1] - times(site)[0] > 0.195 * (len(site.log) - 1)


def test_a_delayed_host_holds_no_worker(serve):
    slow = serve({"/robots.txt": bad.robots("Crawl-delay: 600")})
    fast = serve(otherwise=bad.tree(20))

    async def until_the_fast_host_is_done():
        async with Crawler([slow.url, fast.url + "0"], workers=1, join_timeout=30) as crawler:
            async for _ in crawler:
                if crawler.summary.records == 20:
                    return crawler.summary

    assert asyncio.run(until_the_fast_host_is_done()).remaining == 1
    assert (len(fast.hits), len(slow.hits)) == (20, 0)
    assert "Crawl-delay asks for 600 s" in cli(slow.url, "--join-timeout", 1, status=3).stderr


def test_per_host_is_a_ceiling_and_is_announced(serve):
    site = serve(otherwise=bad.tree(30, 29, delay=0.1))
    done = cli(site.url + "0", "--per-host", 5)
    assert site.peak == 5
    assert done.stderr.count("--per-host allows 5") == 1
    assert site.log[-1].headers["User-Agent"].startswith("tornado-crawl/")
