"""A session believes what a crawl would, and its credentials go where a crawl's would."""

import asyncio
from urllib.parse import unquote

import pytest

from tests.crawling import misbehaviours as bad
from tests.session.support import article, awaited
from tests.support import page, redirect, reply
from tornado_crawl import CrawlError, GuardedSession, HostDown, Refused, Session, UsageError
from tornado_crawl.demo import practice_site

HASTE = 40
WALLS = {
    "403": reply(status=403),
    "challenge": reply(page(title="Just a moment...")),
    "maintenance": reply(page(*["/0"] * 9, title="Down for maintenance")),
}


@pytest.mark.parametrize("wall", WALLS)
@awaited
async def test_a_wall_is_waited_out_or_named_and_is_never_the_page(serve, wall):
    site = serve(otherwise=article)
    async with Session(patience=1) as session:
        for path in "012":
            await session.fetch(site.url + path)
        site.otherwise = bad.Outage(article, WALLS[wall], healthy=0, seconds=0.1, at_least=3)
        assert (await session.fetch(site.url + "3")).title == "Page 3"
        site.otherwise = WALLS[wall]
        with pytest.raises(HostDown, match="in place of pages"):
            await session.fetch(site.url + "4")
        site.otherwise = article
        assert (await session.fetch(site.url + "5")).title == "Page 5"


@pytest.mark.parametrize("workers", [1, 100])
@awaited
async def test_a_crawl_replaces_the_first_answer_of_a_wall_in_the_sites_theme(serve, workers):
    wall = reply(page(*["/0"] * 9, title="Palaamme pian"))
    site = serve(otherwise=bad.Outage(bad.tree(80, 8), wall, healthy=20, seconds=0.15, at_least=6))
    async with Session() as session:
        records = await session.crawl(site.url + "0", workers=workers)
    assert len({record.title for record in records} - {"Palaamme pian"}) == len(records) == 80


@awaited
async def test_a_login_is_shared_and_made_again_when_it_ends():
    with practice_site(latency=0, session_requests=25) as url:
        async with Session(login=url + "login", form={"user": "ada", "password": "lovelace"}) as s:
            items = [f"{url}members/item/{n}" for n in range(1, 41)]
            pages = [await s.fetch(item) for item in items[:20]]
            pages += await asyncio.gather(*map(s.fetch, items[20:]))
            records = await s.crawl(url + "members/item/[1-30]", field={"price": ".price"})
    assert [each.url for each in pages] == items
    assert all(each.css(".price") for each in pages)
    assert sum(bool(record.fields["price"]) for record in records) == 30


@awaited
async def test_a_login_that_no_page_shows_is_not_made_again_for_each(serve):
    def login(request):
        form = "<form method=post><input name=user><input type=password name=word></form>"
        is_in = request.command == "POST"
        request.follow(redirect("/0", headers={"Set-Cookie": "sid=1"}) if is_in else form)

    site = serve({"/login": login}, article)
    async with Session(login=site.url + "login", form={"user": "a", "word": "b"}) as session:
        for n in range(30):
            await session.fetch(f"{site.url}{n}")
    assert sum(hit.method == "POST" for hit in site.log) <= 3


@awaited
async def test_a_wrong_password_fails_at_the_start():
    with practice_site(latency=0) as url, pytest.raises(CrawlError, match="login failed"):
        async with Session(login=url + "login", form={"user": "ada", "password": "no"}):
            pass


@pytest.mark.parametrize("is_named", [True, False])
@awaited
async def test_credentials_go_to_the_named_site_or_else_to_the_first(serve, is_named):
    other = serve(otherwise=article)
    own = serve({"/away": redirect(other.url + "1")}, article)
    async with Session([own.url] if is_named else [], auth="a:b", header={"X-Key": "k"}) as session:
        for url in [other.url] * is_named + [own.url, other.url, own.url + "away"]:
            await session.fetch(url)
        await session.crawl(other.url, max_pages=2)
    assert all(hit.headers["X-Key"] and hit.headers["Authorization"] for hit in own.log)
    assert not any(hit.headers["X-Key"] or hit.headers["Authorization"] for hit in other.log)


@awaited
async def test_a_guarded_session_reaches_no_private_address_but_its_own_sites(serve):
    inner = serve(otherwise=article, address="127.0.0.2")
    own = serve({"/away": redirect(inner.url)}, article)
    spellings = ("127.0.0.2", "2130706434", "0x7f.2", "[::ffff:127.0.0.2]")
    async with GuardedSession(own.url) as session:
        for url in (*(f"http://{host}:{inner.port}/" for host in spellings), own.url + "away"):
            with pytest.raises(Refused, match="private address"):
                await session.fetch(url)
            assert "private address" in (await session.crawl(url))[-1].error
    assert not inner.connections
    async with GuardedSession(allow_private=True) as session:
        assert (await session.fetch(own.url + "away")).url == inner.url


@pytest.mark.parametrize("method", ["fetch", "crawl"])
@awaited
async def test_a_guarded_session_knows_an_order_by_its_markup_or_its_area_too(serve, method):
    site = serve({"/": page(body="<a href=/posts/7/x data-confirm='Sure?'>Go</a>")}, article)
    async with GuardedSession(site.url, auth="a:b") as session:
        await getattr(session, method)(site.url)
        for path in ("posts/7/x", "wp-admin/options.php"):
            with pytest.raises(Refused, match="may change the site"):
                await session.fetch(site.url + path)
    assert site.hits.keys() == {"/"}


@pytest.mark.parametrize("query", ["price=[1-3]", "size={s,m}", "years=[2020-2010]"])
@awaited
async def test_a_guarded_session_takes_no_url_for_a_range(serve, query):
    site = serve(otherwise=page(title="Found"))
    async with GuardedSession(site.url) as session:
        records = await session.crawl(f"{site.url}find?{query}", depth=0)
    assert [unquote(record.url) for record in records] == [f"{site.url}find?{query}"]


@awaited
async def test_a_guarded_session_gives_no_order_unless_that_was_allowed(serve):
    orders = ["logout", "posts/7/delete", "?action=delete&id=7"]
    site = serve({"/away": redirect("/posts/7/delete")}, article)
    async with GuardedSession(site.url) as session:
        for path in (*orders, "away"):
            with pytest.raises(Refused, match="may change the site"):
                await session.fetch(site.url + path)
            await session.crawl(site.url + path)
    assert site.hits == {"/away": 2}
    async with GuardedSession(site.url, allow_action="logout") as session:
        await session.fetch(site.url + "logout")
    with pytest.raises(UsageError, match="Name the site"):
        GuardedSession(auth="a:b")
