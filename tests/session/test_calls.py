"""What a session's calls give, what they share, and what they leave behind."""

import asyncio
import gc
import os
import pickle
import random
import tempfile
import threading
from itertools import pairwise

import psutil
import pytest

from tests.session.support import article, awaited, until
from tests.support import in_turn, page, read_jsonl, redirect, reply
from tornado_crawl import (
    CrawlError,
    FetchError,
    HostDown,
    HttpError,
    Refused,
    Session,
    UsageError,
    crawl,
)
from tornado_crawl.model import limits

HASTE = 40


def robots(text):
    return reply(f"User-agent: *\n{text}", headers={"Content-Type": "text/plain"})


def stalling(gate):
    return lambda request: gate.wait(60) and article(request)


@awaited
async def test_a_page_comes_after_its_redirects_with_its_markdown_and_links(serve):
    json = reply('{"a": 1}', headers={"Content-Type": "application/json"})
    site = serve({"/old": redirect("/1"), "/api": json}, article)
    async with Session(no_markdown_links=True, content="h1") as session:
        found = await session.fetch(site.url + "old#part")
        assert (await session.fetch(site.url + "api")).json() == {"a": 1}
    assert (found.url, found.status, found.markdown) == (site.url + "1", 200, "# Page 1")
    assert found.links == [f"{site.url}{n}" for n in range(8)]
    assert found.css("h1").get() == "Page 1"


@pytest.mark.parametrize(
    ("path", "kind", "cause"),
    [
        ("secret", Refused, "robots.txt"),
        ("to-secret", Refused, "robots.txt"),
        ("to-order", Refused, "may change the site"),
        ("to-excluded", Refused, "--exclude"),
        ("missing", HttpError, "HTTP 404"),
        ("broken", HttpError, "HTTP 500"),
        ("loop", FetchError, "redirect loop"),
        ("large", FetchError, "larger than the limit"),
        ("challenge", FetchError, "challenge"),
        ("later", HostDown, "wait 600 s"),
    ],
)
@awaited
async def test_a_failure_is_an_exception_that_names_its_cause(serve, path, kind, cause):
    routes = {
        "/robots.txt": robots("Disallow: /secret"),
        "/to-secret": redirect("/secret"),
        "/to-order": redirect("/?action=delete&id=7"),
        "/to-excluded": redirect("/skip"),
        "/broken": reply(status=500),
        "/loop": redirect("/loop"),
        "/large": "x" * 5000,
        "/challenge": page(title="Just a moment..."),
        "/later": reply(status=429, headers={"Retry-After": 600}),
    }
    site = serve(routes)
    async with Session(max_size=2000, exclude="skip") as session:
        with pytest.raises(FetchError, match=cause) as caught:
            await session.fetch(site.url + path)
    assert type(pickle.loads(pickle.dumps(caught.value))) is caught.type is kind
    assert not site.hits.keys() & {"/secret", "/?action=delete&id=7", "/skip"}
    if path == "missing":
        assert (caught.value.status, caught.value.page.title) == (404, "Not found")


@awaited
async def test_pages_and_crawls_share_a_pace_robots_txt_and_cookies(serve):
    site = serve({"/in": reply("In", headers={"Set-Cookie": "visit=1"})}, article)
    async with Session(delay=0.02, per_host=1) as session:
        await session.fetch(site.url + "in")
        pages = [session.fetch(f"{site.url}p{n}") for n in range(4)]
        first, second, *_ = await asyncio.gather(*(session.crawl(site.url) for _ in "ab"), *pages)
    assert len(first) == len(second) == 9
    assert all(record.markdown.startswith("# Page") for record in first)
    assert site.peak == len(site.connections) == 1
    assert site.log[-1].time - site.log[0].time > 0.02 * (len(site.log) - 2)
    assert [hit.path for hit in site.log].count("/robots.txt") == 1
    assert {hit.headers["Cookie"] for hit in site.log[2:]} == {"visit=1"}


@awaited
async def test_a_page_does_not_wait_behind_a_crawl(serve):
    site = serve({"/": page(*(f"/p{n}" for n in range(50)))}, article)
    async with Session(delay=0.05) as session:
        crawling = asyncio.create_task(session.crawl(site.url))
        await until(lambda: len(site.hits) > 2)
        await session.fetch(site.url + "urgent")
        assert len(site.hits) < 40
        crawling.cancel()
        await asyncio.wait([crawling])


@awaited
async def test_asking_for_one_page_again_and_again_costs_one_request_each(serve):
    site = serve(otherwise=article)
    async with Session(site.url) as session:
        for path in "012" + "3" * 10:
            await session.fetch(site.url + path)
    assert site.hits == {"/0": 1, "/1": 1, "/2": 1, "/3": 10}


@awaited
async def test_robots_txt_expires(serve, monkeypatch):
    monkeypatch.setattr(limits, "ROBOTS_LIFETIME", 0.3)
    site = serve({"/robots.txt": robots("")}, article)
    async with Session() as session:
        await session.fetch(site.url)
        site.routes["/robots.txt"] = robots("Disallow: /")
        await asyncio.sleep(0.35)
        with pytest.raises(Refused):
            await session.fetch(site.url)


@pytest.mark.parametrize("was_known", [False, True])
@awaited
async def test_a_host_that_was_down_is_asked_again_by_a_later_call(serve, was_known):
    site = serve(otherwise=article)
    async with Session(patience=0.1) as session:
        if was_known:
            await session.fetch(site.url)
        site.stop()
        calls = [session.fetch(f"{site.url}{n}") for n in range(3)]
        assert set(map(type, await asyncio.gather(*calls, return_exceptions=True))) == {HostDown}
        assert (await session.crawl(site.url)).summary.exit_status != 0
        site.start()
        assert (await session.fetch(site.url + "1")).title == "Page 1"
    assert not os.listdir(tempfile.gettempdir())


@awaited
async def test_a_last_try_does_not_wait_for_other_calls(serve):
    gate = threading.Event()
    site = serve({"/slow": stalling(gate), "/1": in_turn(*[reply(status=500)] * 3, article)})
    async with Session() as session:
        slow = asyncio.create_task(session.fetch(site.url + "slow"))
        assert (await session.fetch(site.url + "1")).title == "Page 1"
        gate.set()
        await slow


@awaited
async def test_a_cancelled_call_frees_its_place_and_one_that_waited_sends_nothing(serve):
    gate = threading.Event()
    site = serve({"/slow": stalling(gate)}, article)
    async with Session(per_host=1, timeout=200) as session:
        calls = [asyncio.create_task(session.fetch(site.url + path)) for path in ("slow", "next")]
        await until(lambda: site.hits["/slow"])
        for call in reversed(calls):
            call.cancel()
        assert (await session.fetch(site.url + "1")).title == "Page 1"
    gate.set()
    assert site.hits == {"/slow": 1, "/1": 1}


@awaited
async def test_cancelling_is_no_way_around_the_pace(serve):
    gate = threading.Event()
    site = serve({"/slow": stalling(gate)}, article)
    async with Session(delay=0.3) as session:
        slow = asyncio.create_task(session.fetch(site.url + "slow"))
        await until(lambda: site.hits["/slow"])
        slow.cancel()
        await session.fetch(site.url)
    gate.set()
    assert site.log[-1].time - site.log[0].time > 0.55


@awaited
async def test_closing_ends_the_calls_and_leaves_nothing_behind(serve):
    gate = threading.Event()
    site = serve({"/": page("/slow"), "/slow": stalling(gate)})
    ours = lambda: [c for c in psutil.Process().net_connections() if c.raddr[1:] == (site.port,)]  # noqa: E731
    session = Session()
    calls = asyncio.gather(
        session.fetch(site.url + "slow"), session.crawl(site.url), return_exceptions=True
    )
    await until(lambda: site.hits["/slow"] == 2)
    assert len(ours()) == 2
    await session.close()
    assert not (ours() or os.listdir(tempfile.gettempdir()))
    assert [str(error) for error in await calls] == ["The session is closed."] * 2
    with pytest.raises(CrawlError, match="closed"):
        await session.fetch(site.url)
    gate.set()


@pytest.mark.parametrize("seed", range(3))
@awaited
async def test_whatever_is_cancelled_the_rest_are_answered_and_nothing_is_kept(serve, seed):
    chance = random.Random(seed)
    routes = {"/old": redirect("/1"), "/broken": reply(status=500), "/bare": "Bare"}
    sites = [serve(routes | {"/slow": reply(page(), delay=0.02)}, article) for _ in "ab"]
    expected = {"old": "Page 1", "broken": 500, "bare": None, "slow": "A page", "2": "Page 2"}

    async def call(session, site, path, start, seconds):
        await asyncio.sleep(start)
        try:
            async with asyncio.timeout(seconds):
                if path == "crawl":
                    assert len(await session.crawl(site.url + "0", max_pages=3)) == 3
                else:
                    assert (await session.fetch(site.url + path)).title == expected[path]
        except HttpError as error:
            assert error.status == expected[path]
        except TimeoutError:
            assert seconds

    async with Session(per_host=2, workers=3) as session:
        async with asyncio.TaskGroup() as group:
            for _ in range(40):
                site, path = chance.choice(sites), chance.choice([*expected, *expected, "crawl"])
                seconds = chance.choice([None, chance.uniform(0.001, 0.1)])
                group.create_task(call(session, site, path, chance.uniform(0, 0.1), seconds))
        engine = session._engine
        await until(lambda: not engine._frontier._hosts)
        assert not (engine.doubts.on or engine.doubts.ledgers or engine._frontier._scheduler.lent)


@pytest.mark.long
@awaited
async def test_the_number_of_objects_does_not_grow_with_the_calls(serve):
    site, counts = serve(otherwise=article), []
    async with Session() as session:
        for turn in range(3):
            for n in range(1000):
                assert (await session.fetch(f"{site.url}{turn}-{n}")).markdown
            site.log.clear()
            gc.collect()
            counts.append(len(gc.get_objects()))
    assert all(later - earlier < 300 for earlier, later in pairwise(counts))


def test_a_crawl_has_its_own_outputs_and_can_be_resumed_and_refreshed(serve):
    def unchanged(request):
        is_known = request.headers["If-None-Match"]
        request.answer("" if is_known else page("/1"), 304 if is_known else 200, {"ETag": '"a"'})

    async def main():
        async with Session(field={"h1": "h1"}) as session:
            await session.crawl(site.url, output="b.jsonl", max_pages=2)
            await session.crawl(site.url, output="b.jsonl")
            return await session.crawl(site.url, output="b.jsonl", refresh=True)

    site = serve({"/": unchanged}, article)
    crawl(site.url, output="a.jsonl", field={"h1": "h1"})
    assert asyncio.run(main()).summary.unchanged >= 1
    alone, shared = ({r["url"]: r["fields"] for r in read_jsonl(f"{n}.jsonl")} for n in "ab")
    assert alone == shared and len(alone) == 9


@awaited
async def test_options_in_the_wrong_place_are_refused_with_the_right_one(serve):
    for options, advice in [({"output": "a.csv"}, "session.crawl"), ({"from_": "a"}, "Crawler")]:
        with pytest.raises(UsageError, match=advice):
            Session(**options)
    site = serve()
    async with Session(delay=0.01) as session:
        for options in ({"delay": 0}, {"render": True}, {"header": {"A": "b"}}):
            with pytest.raises(UsageError, match=r"give it to Session\(\)"):
                await session.crawl(site.url, **options)
        for url in ("ftp://a/", [site.url], site.url.replace("//", "//a:b@")):
            with pytest.raises(UsageError):
                await session.fetch(url)
    assert not site.log
