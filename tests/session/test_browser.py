"""A session's browser stays warm, and its scripts expire."""

import asyncio
import threading
from email.utils import formatdate

import pytest

from tests.render.support import browser_processes, data, shell
from tests.session.support import awaited, until
from tests.support import reply
from tornado_crawl import GuardedSession, Session, UsageError
from tornado_crawl.model.messages import Response
from tornado_crawl.render import freshness

APP = shell("get('/api' + location.pathname).then(it => show(`<h1>${it}</h1>`))")
NOW = 1_800_000_000


@awaited
async def test_one_browser_serves_all_calls_outlives_a_cancelled_one_and_is_closed(serve):
    gate, before = threading.Event(), set(browser_processes())
    routes = {"/api/a": data(["A"]), "/api/b": data("B"), "/api/slow": lambda _: gate.wait(60)}
    site = serve(routes | {"/moved": shell("location = '/b'")}, APP)
    async with Session(render_all=True, workers=1, timeout=200) as session:
        first = await session.fetch(site.url + "a")
        assert (first.markdown, first.rendered, first.fetched[0].json()) == (
            "# A",
            "settled",
            ["A"],
        )
        browser = min(set(browser_processes()) - before, key=lambda process: process.create_time())
        slow = asyncio.create_task(session.fetch(site.url + "slow"))
        await until(lambda: site.hits["/api/slow"])
        slow.cancel()
        assert (await session.fetch(site.url + "moved")).markdown == "# B"
        assert [record.markdown for record in await session.crawl(site.url + "a")] == ["# A"]
        assert browser.is_running()
    gate.set()
    assert set(browser_processes()) <= before


@pytest.mark.long
@awaited
async def test_a_script_is_used_while_it_is_fresh_and_then_asked_for_if_changed(serve):
    def script(version, caching):
        def route(request):
            is_same = request.headers["If-None-Match"] == version
            headers = {"Content-Type": "text/javascript", "Cache-Control": caching, "ETag": version}
            statuses.append(304 if is_same else 200)
            request.answer("" if is_same else f"show('{version} ')", statuses[-1], headers)

        return route

    statuses, tags = [], "".join(f"<script src=/{name}.js></script>" for name in "abc")
    rules = {"/a.js": "max-age=1000", "/b.js": "max-age=2", "/c.js": "no-cache"}
    site = serve({path: script("old", rule) for path, rule in rules.items()}, shell("") + tags)
    async with Session(render_all=True) as session:
        for _ in range(2):
            assert (await session.fetch(site.url)).markdown == "old old old"
        assert statuses.count(200) == 3 and 304 in statuses
        site.routes = {path: script("new", rule) for path, rule in rules.items()}
        await asyncio.sleep(2.1)
        assert (await session.fetch(site.url)).markdown == "old new new"


@pytest.mark.long
@awaited
async def test_data_that_was_refused_for_a_moment_is_loaded_again_and_a_lasting_refusal_is_not(
    serve,
):
    answers = [reply(status=403)]
    app = shell("fetch('/me'); show('<p>Shop</p>'); get('/api').then(it => show(it))")
    routes = {"/api": lambda r: r.follow(answers.pop() if answers else data("Tea"))}
    site = serve(routes | {"/me": reply(status=403)}, app)
    async with Session(render_all=True) as session:
        assert "Tea" in (await session.fetch(site.url)).markdown
        await session.fetch(site.url)
        requests = site.hits["/me"]
        await session.fetch(site.url)
    assert site.hits["/me"] == requests + 1


@pytest.mark.long
@awaited
async def test_a_guarded_sessions_page_loads_nothing_from_a_private_address(serve):
    inner = serve(address="127.0.0.2")
    site = serve({"/": shell(f"fetch('{inner.url}').catch(() => show('Refused'))")})
    async with GuardedSession(site.url, render_all=True) as session:
        assert (await session.fetch(site.url)).markdown == "Refused"
    assert not inner.connections


@pytest.mark.long
@awaited
async def test_a_next_button_is_clicked_if_the_session_knows_it_and_else_refused(serve):
    button = "<button onclick=turn()>Next</button>"
    rows = f"`<p>Row ${{++n}}</p>` + (n < 3 ? '{button}' : '')"
    site = serve({"/": shell(f"let n = 0; turn = () => app.innerHTML = {rows}; turn()")})
    listing = {"each": "p", "field": {"row": "::text"}, "next": "button"}
    async with Session(render=True, **listing) as session:
        assert len((await session.crawl(site.url)).rows) == 3
        with pytest.raises(UsageError, match="give it to Session"):
            await session.crawl(site.url, next="a")
    async with Session(render=True) as session:
        with pytest.raises(UsageError, match="has to be clicked"):
            await session.crawl(site.url, **listing)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ("Cache-Control: public, max-age=60", 60),
        ("Cache-Control: max-age=60\r\nAge: 45", 15),
        (f"Cache-Control: max-age=60\r\nDate: {formatdate(NOW - 20)}", 40),
        (f"Cache-Control: max-age=60\r\nExpires: {formatdate(NOW + 5)}", 60),
        ("Cache-Control: max-age=60\r\nCache-Control: no-cache", 0),
        ("Cache-Control: max-age=soon", 0),
        (f"Expires: {formatdate(NOW + 5)}", 5),
        (f"Expires: 0\r\nLast-Modified: {formatdate(NOW - 1000)}", 0),
        (f"Last-Modified: {formatdate(NOW - 1000)}", 100),
        (f"Last-Modified: {formatdate(NOW / 2)}", 24 * 3600),
        ("Server: plain", 0),
    ],
)
def test_a_files_lifetime_is_that_of_rfc_9111(headers, seconds):
    response = Response(200, f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\n", started=NOW)
    assert freshness.fresh_until(response) == NOW + seconds
