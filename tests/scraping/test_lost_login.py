"""However a site shows that a login has ended, no guest's page is stored as a member's."""

import itertools
import random
import threading
import time
from pathlib import Path

import pytest

from tests.crawling.misbehaviours import Outage, never_answers, shorten_waits
from tests.support import cli, in_turn, page, read_jsonl, redirect, reply, start_cli, wait_until
from tornado_crawl import CrawlError, UsageError, crawl

FORM = "<form method=post><input name=user><input type=password name=password></form>"
_tokens = itertools.count()


@pytest.fixture(autouse=True)
def short_back_off(monkeypatch):
    shorten_waits(monkeypatch, 40)


def item(path, price, extra=""):
    return page(title=path, body=f"{extra}<b>{price}</b><i>load {next(_tokens)}</i>")


def guests_view(request):
    request.answer(item(request.path, "12.00"))


#: What members see besides the price, and what guests get.
SHOPS = {
    "guest view": ("<a id=me href=/?konto>Mein Konto</a>", guests_view),
    "guest view, logout link": ("<a id=me href=/logout>Bye</a>", guests_view),
    "only the price": ("", guests_view),
    "refresh": ("", reply("<meta http-equiv=refresh content='0; url=/login'>")),
    "redirect home": ("", redirect("/")),
    "404": ("", reply(status=404)),
    "a plain notice": ("", reply(page(title="Nur für Mitglieder"))),
}


class Shop:
    """Its front page is the same for all. The nth login lasts for `lasts[n]` requests."""

    def __init__(self, serve, kind, *lasts, size=120):
        self._extra, self._for_guests = SHOPS[kind]
        self._lasts = itertools.chain(lasts, itertools.repeat(10**6))
        self._lock, self.left, self.logins = threading.Lock(), {}, 0
        self.paths = [f"/item/{n}" for n in range(size)]
        routes = {"/": page(*self.paths, title="Home"), "/login": self._log_in}
        self.site = serve(routes, otherwise=self.route)
        self.login = {"login": self.site.url + "login", "form": {"user": "ada", "password": "x"}}

    def new_cookie(self):
        self.logins += 1
        self.left[f"s={self.logins}"] = next(self._lasts)
        return f"s={self.logins}"

    def _log_in(self, request):
        if request.command == "GET":
            return request.answer(FORM)
        request.answer("", 303, {"Location": "/", "Set-Cookie": self.new_cookie()})

    def route(self, request):
        with self._lock:
            cookie = request.headers["Cookie"]
            left = self.left[cookie] = self.left.get(cookie, 0) - 1
        mine = item(request.path, "9.00", self._extra)
        request.follow(mine if left >= 0 else self._for_guests)

    def crawl(self, **options):
        crawl(self.site.url, field={"price": "b"}, output="out.jsonl", **options)

    def prices(self):
        records = self.site.by_path(read_jsonl("out.jsonl"))
        return {path: r["fields"].get("price") for path, r in records.items() if "item" in path}

    def assert_whole(self):
        assert self.prices() == dict.fromkeys(self.paths, "9.00")


@pytest.mark.parametrize("workers", [1, 100])
@pytest.mark.parametrize("kind", SHOPS)
def test_a_lost_login_is_renewed(serve, kind, workers):
    shop = Shop(serve, kind, 50)
    shop.crawl(workers=workers, **shop.login)
    shop.assert_whole()
    assert shop.logins == 2


@pytest.mark.parametrize("kind", ["guest view", "only the price", "404"])
def test_logins_that_all_end_soon_still_get_there(serve, kind):
    shop = Shop(serve, kind, *[40] * 100)
    shop.crawl(**shop.login)
    shop.assert_whole()


@pytest.mark.long
def test_a_login_may_end_at_any_request_up_to_the_last(serve):
    for lasts in range(8, 24):
        shop = Shop(serve, "guest view", lasts, size=10)
        shop.crawl(overwrite=True, workers=3, **shop.login)
        shop.assert_whole()


@pytest.mark.parametrize("kind", SHOPS)
def test_lost_cookies_stop_the_crawl_until_they_are_renewed(serve, kind):
    shop = Shop(serve, kind, 50)
    header = {"Cookie": shop.new_cookie()}
    for _ in range(2):
        with pytest.raises(CrawlError, match="session is lost"):
            shop.crawl(header=header, workers=4)
        assert set(shop.prices().values()) <= {"9.00"}  # none, if it ends before the first check
    shop.crawl(header={"Cookie": shop.new_cookie()})
    shop.assert_whole()


@pytest.mark.parametrize("wall", [reply(status=403), reply(page(title="Back soon"))])
@pytest.mark.parametrize("has_password", [True, False])
def test_a_wall_is_no_lost_login(serve, wall, has_password):
    shop = Shop(serve, "guest view")
    outage = shop.site.otherwise = Outage(shop.route, wall, healthy=40, seconds=0.2)
    log_in = shop.site.routes["/login"]
    shop.site.routes["/login"] = lambda r: r.follow(outage if shop.logins else log_in)
    shop.crawl(**(shop.login if has_password else {"header": {"Cookie": shop.new_cookie()}}))
    shop.assert_whole()
    assert shop.logins == 1


def test_logged_in_says_it_outright(serve):
    shop = Shop(serve, "guest view", 50)
    shop.site.routes["/"] = lambda r: r.answer(
        page(*shop.paths, body="<p id=me>" if shop.left.get(r.headers["Cookie"], 0) > 0 else "")
    )
    shop.crawl(logged_in="#me", **shop.login)
    shop.assert_whole()
    assert shop.logins == 2


@pytest.mark.parametrize(
    ("selector", "message"),
    [("#typo", "matches nothing"), ("title", "what a guest sees"), ("a[", "not a valid selector")],
)
def test_a_logged_in_selector_that_cannot_work_is_named(serve, selector, message):
    shop = Shop(serve, "guest view")
    with pytest.raises(CrawlError, match=message):
        shop.crawl(logged_in=selector, **shop.login)


def test_logged_in_needs_a_login():
    with pytest.raises(UsageError, match="needs --login"):
        crawl("http://127.0.0.1/", logged_in="#me")


@pytest.mark.parametrize("cookie", ["consent=yes", "x=1", "PHPSESSID=anonymous"])
@pytest.mark.parametrize("refusal", [reply(status=401), redirect("/login?next=/private")])
def test_a_cookie_that_is_no_login_never_stops_a_crawl(serve, cookie, refusal):
    chance = random.Random(1)

    def with_an_advert(request):
        request.answer(page(title=request.path, body=f"<p>Buy {chance.choice('AB')}</p>"))

    routes = {"/": page("private", *"abcdefghijklmnop"), "/private": refusal, "/login": FORM}
    site = serve(routes, otherwise=with_an_advert)
    cli(site.url, "--header", f"Cookie: {cookie}", "-o", "out.jsonl")
    records = site.by_path(read_jsonl(Path("out.jsonl")))
    assert records.pop("/private")["outcome"] != "ok"
    assert {record["outcome"] for record in records.values()} == {"ok"}


def with_a_blog_first(shop):
    """Forty pages that are the same for all come before any that shows a login."""
    posts = [f"/blog/{a}{b}" for a in "bcdfghjk" for b in "aeiou"]
    shop.site.routes |= {post: page(*"/" * 6, title=post) for post in posts}
    shop.site.routes["/"] = page(*posts, *shop.paths, title="Home")
    return shop


@pytest.mark.parametrize("kind", ["guest view", "404", "redirect home"])
@pytest.mark.parametrize("lasts", [0, 30])
@pytest.mark.long
def test_a_login_may_end_before_or_after_a_long_run_of_public_pages(serve, kind, lasts):
    shop = with_a_blog_first(Shop(serve, kind, lasts, size=60))
    shop.crawl(workers=4, **shop.login)
    shop.assert_whole()


def test_a_login_that_lasts_is_made_once(serve):
    shop = with_a_blog_first(Shop(serve, "guest view", size=20))
    shop.crawl(workers=4, **shop.login)
    assert shop.logins == 1


@pytest.mark.parametrize("kind", ["404", "refresh", "guest view", "only the price"])
def test_a_front_page_that_greets_any_cookie_hides_no_lost_login(serve, kind):
    shop = Shop(serve, kind, 30, size=60)
    shop.site.routes["/"] = lambda request: request.answer(
        page(*shop.paths, *(["/logout"] if request.headers["Cookie"] else []))
    )
    shop.crawl(workers=4, **shop.login)
    shop.assert_whole()


def test_a_greeting_on_every_page_hides_no_lost_login(serve):
    shop = Shop(serve, "only the price", 30, size=40)

    def route(request):
        greeting = "<a href=/logout>Ada</a>" if request.headers["Cookie"] else ""
        answer = request.answer
        request.answer = lambda body: answer(body + greeting)
        shop.route(request)
        del request.answer

    shop.site.otherwise = route
    shop.crawl(workers=4, **shop.login)
    shop.assert_whole()


@pytest.mark.parametrize("lasts", [1, 2])
@pytest.mark.parametrize("kind", ["guest view, logout link", "only the price", "404"])
def test_a_login_may_end_while_its_first_page_is_compared(serve, kind, lasts):
    shop = Shop(serve, kind, lasts, size=8)
    shop.crawl(**shop.login)
    shop.assert_whole()


@pytest.mark.parametrize("kind", ["guest view, logout link", "only the price", "404"])
def test_logins_that_all_last_for_one_request_stop_the_crawl(serve, kind):
    shop = Shop(serve, kind, *[1] * 100, size=8)
    with pytest.raises(CrawlError, match="keeps ending it"):
        shop.crawl(**shop.login)
    assert set(shop.prices().values()) <= {"9.00"}


def test_cookies_that_last_for_one_request_stop_the_crawl(serve):
    shop = Shop(serve, "guest view, logout link", 1, size=8)
    with pytest.raises(CrawlError, match="session is lost"):
        shop.crawl(header={"Cookie": shop.new_cookie()})
    assert not shop.prices()


@pytest.mark.parametrize("lasts", [10, 38])
def test_members_pages_may_come_late_in_a_folder_of_public_ones(serve, lasts):
    shop = Shop(serve, "only the price", lasts, size=50)

    def route(request):
        if int(request.path.removeprefix("/item/")) >= 30:
            return shop.route(request)
        shop.left[request.headers["Cookie"]] = shop.left.get(request.headers["Cookie"], 0) - 1
        request.answer(item(request.path, "9.00"))

    shop.site.otherwise = route
    shop.crawl(workers=4, **shop.login)
    shop.assert_whole()


def test_a_notice_that_is_shown_once_is_no_short_login(serve):
    shop = Shop(serve, "guest view", size=30)

    def route(request):
        is_first = shop.left.pop(request.headers["Cookie"], None)
        request.answer(item(request.path, "9.00", "<p>Welcome back</p>" if is_first else ""))

    shop.site.otherwise = route
    shop.crawl(workers=4, **shop.login)
    shop.assert_whole()


@pytest.mark.parametrize("trouble", [reply(status=500), reply(status=404), redirect("/new")])
def test_trouble_with_the_page_that_shows_the_login_stops_no_other(serve, trouble):
    shop = Shop(serve, "guest view, logout link", size=200)

    def route(request):
        is_late = len(shop.site.log) > 40
        request.follow(trouble if is_late and request.path in shop.paths[:2] else shop.route)

    shop.site.otherwise = route
    shop.crawl(workers=4, join_timeout=20, **shop.login)
    shop.assert_whole()


def test_a_wall_while_pages_are_compared_does_not_hide_a_later_loss(serve):
    shop = Shop(serve, "a plain notice", 50, size=100)
    count, until, home = itertools.count(), 0.0, shop.site.routes.pop("/")

    def route(request):
        nonlocal until
        if request.path != "/" and next(count) == 5:  # the last look at the first item as a guest
            until = time.monotonic() + 0.3
        usual = home if request.path == "/" else shop.route
        request.follow(reply(status=403) if time.monotonic() < until else usual)

    shop.site.otherwise = route
    shop.crawl(workers=4, join_timeout=20, **shop.login)
    shop.assert_whole()


def test_a_login_that_ends_unseen_before_a_stop_is_found_after_it(serve):
    shop = Shop(serve, "only the price", 0, size=60)
    shop.site.routes[shop.paths[40]] = in_turn(never_answers, shop.route)
    command = (shop.site.url, "--field", "price=b", "-o", "out.jsonl", "--workers", 1)
    command += ("--login", shop.login["login"], "--form", "user=ada", "--form", "password=x")
    with start_cli(*command) as process:
        wait_until(
            lambda: shop.site.hits[shop.paths[40]] and "12.00" in Path("out.jsonl").read_text()
        )
        process.kill()
    assert "12.00" in shop.prices().values()
    cli(*command)
    shop.assert_whole()
