"""On a healthy site, the crawler's own checks add at most 5% to the requests."""

import itertools

import pytest

from tests.scraping.test_lost_login import FORM
from tests.support import page, read_jsonl
from tornado_crawl import CrawlError, crawl

#: What members and guests see at the top of each page. None stands for a redirect to the login.
KINDS = {
    "link to log out": ("<a href=/logout>Log out</a>", "<a href=/login>Log in</a>"),
    "name": ("<i>Ada</i>", ""),
    "closed": ("", None),
    "the same for all": ("", ""),
}


class Club:
    """Each page links to `width` more. With a width of 1, it is like a listing."""

    def __init__(self, serve, kind, size, width):
        self._tops, self._size, self._width = KINDS[kind], size, width
        self.sessions, self.logins, self.ends_at = set(), 0, None
        self.site = serve({"/login": self._log_in}, otherwise=self._page)
        self.login = {"login": self.site.url + "login", "form": {"user": "ada", "password": "x"}}

    def new_cookie(self):
        self.logins += 1
        self.sessions.add(cookie := f"s={self.logins}")
        return cookie

    def _log_in(self, request):
        if request.command == "GET":
            return request.answer(FORM)
        request.answer("", 303, {"Location": "/", "Set-Cookie": self.new_cookie()})

    def _page(self, request):
        number = int(request.path.rpartition("/")[2] or 0)
        if number == self.ends_at:
            self.sessions, self.ends_at = set(), None
        is_member = request.headers["Cookie"] in self.sessions
        if (top := self.top(request, is_member)) is None:
            return request.answer("", 302, {"Location": "/login"})
        first = self._width * number + 1
        links = [f"/item/{n}" for n in range(first, min(self._size, first + self._width))]
        request.answer(page(*links, *"/" * 5, title=f"Item {number}", body=top))

    def top(self, request, is_member):
        return self._tops[not is_member]


@pytest.mark.long
@pytest.mark.parametrize("width", [1, 10])
@pytest.mark.parametrize("kind", KINDS)
def test_a_login_costs_a_twentieth_at_most(serve, kind, width):
    size = 2500 if (kind, width) == ("name", 1) else 1000  # two pages are asked for at each check
    club = Club(serve, kind, size, width)
    assert len(crawl(club.site.url, processes=1, **club.login)) == size
    assert len(club.site.log) <= 1.05 * size


def test_a_listings_pages_do_not_each_cost_a_check(serve):
    club = Club(serve, "link to log out", 100, 1)
    assert len(crawl(club.site.url, **club.login)) == 100
    assert len(club.site.log) <= 125


@pytest.mark.parametrize("has_password", [True, False])
def test_what_passed_on_a_greeting_that_outlasts_the_login_is_fetched_again(serve, has_password):
    club = Club(serve, "name", 30, 1)
    club.top = lambda request, is_member: (
        f"<b>{'nine' if is_member else 'twelve'}</b>"
        + ("<a href=/logout>Ada</a>" if request.headers["Cookie"] else "")
    )
    club.ends_at = 20
    options = {"field": {"price": "b"}, "output": "a.jsonl"}
    if has_password:
        crawl(club.site.url, **options, **club.login)
    else:
        club.top = lambda request, is_member: "<b>nine</b><a href=/logout></a>" * is_member
        with pytest.raises(CrawlError, match="session is lost"):
            crawl(club.site.url, **options, header={"Cookie": club.new_cookie()})
        crawl(club.site.url, **options, header={"Cookie": club.new_cookie()})
    assert [record["fields"]["price"] for record in read_jsonl("a.jsonl")] == ["nine"] * 30


@pytest.mark.long
@pytest.mark.parametrize("field", [{}, {"price": "b", "took": "i"}])
def test_a_counter_on_every_page_is_learnt_and_hides_no_change(serve, field):
    prices, count = {f"/{n}": n for n in range(150)}, itertools.count()

    def route(request):
        body = f"<p>Price: <b>{prices[request.path]}</b><p><i>Made in {next(count)} ms</i>"
        request.answer(page(*"/" * 5, title=request.path, body=body))

    site = serve({"/": page(*prices)}, otherwise=route)
    options = {"output": "a.jsonl", "refresh": True, "field": field, "processes": 1}
    crawl(site.url, **options)
    prices["/140"] += 1
    site.log.clear()
    assert crawl(site.url, **options).summary.changes == {"new": 0, "changed": 1, "gone": 0}
    assert len(site.log) <= 150 + 25

    prices = {path: price + 7 for path, price in prices.items()}
    site.log.clear()
    assert crawl(site.url, **options).summary.changes["changed"] == 150
    assert len(site.log) <= 150 + 25
