"""What counts as a credential, and a guest's view of a link that has only a weak sign."""

import json
import re
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.crawling.members import COOKIE, as_guest, as_member, club, is_member, rows, titled
from tests.support import cli, page, redirect, reply
from tornado_crawl import crawl
from tornado_crawl.model.messages import Refusal
from tornado_crawl.readonly.report import by_shape

HEX = "9f86d081884c7d659a2feaa0c55ad015"


@pytest.mark.parametrize(
    ("options", "identifies"),
    [
        ({"header": {"Accept-Language": "de", "Accept": "text/html", "DNT": "1"}}, False),
        ({"header": {"Cookie": "CookieConsent=yes; django_language=de; _ga=1"}}, False),
        ({"cookies": "currency.txt"}, False),
        ({"cookies": "golang.txt"}, True),
        ({"header": {"Cookie": "consent=yes; x=1"}}, True),
        ({"header": {"Accept-Language": "de", "X-Tenant": "7"}}, True),
    ],
)
def test_only_what_can_identify_someone_is_a_credential(serve, options, identifies):
    site = serve({"/": page("/services/refund/")}, otherwise=titled)
    for name in ("currency", "golang"):
        Path(f"{name}.txt").write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\t{name}\t1\n")
    assert site.by_path(crawl(site.url, **options))["/services/refund/"].as_guest == identifies


def test_a_guests_page_is_kept_marked_and_counted(serve):
    routes = {
        "/services/refund": redirect("/services/refund/", 301),
        "/services/refund/": page("/terms", "/admin/users", title="Refunds"),
        "/cart/clear": page(title="Your cart is empty"),
        "/posts/7/approve": reply(status=403),
        "/posts/8/publish": redirect("/"),
        "/posts/9/reject": page(body="<form><input type=password name=p></form>"),
    }
    weak = [path for path in routes if path != "/services/refund/"] + ["/posts/7/lock"]
    site = club(serve, page(*weak), routes)
    headers = ("--header", "Cookie: id=1", "--header", "Accept-Language: de")
    done = cli(site.url, *headers, "--format", "jsonl", "--summary", "s.json")
    records = site.by_path([json.loads(line) for line in done.stdout.splitlines()])

    assert set(as_member(site)) == {"/", "/terms"}
    assert {as_guest(site)[path] for path in weak} == {1}
    assert all(hit.headers["Accept-Language"] == "de" for hit in site.log if hit.path in weak)
    kept = {"/services/refund", "/services/refund/", "/cart/clear"}
    assert {path for path, record in records.items() if record.get("as_guest")} == kept
    assert set(records) == {"/", "/terms", *kept}
    assert "2 pages are a guest's view" in done.stderr
    assert re.search(r"5 +may change the site", done.stderr)
    assert json.loads(Path("s.json").read_text())["counts"]["as_guest"] == 2


def test_what_has_a_firm_sign_is_never_tried(serve):
    firm = ["/posts/7/delete", "/x?_wpnonce=36ae5b863c", "/logout", "/lang/de", "/currency/EUR"]
    firm += ["/addresses/6/default_for_shipping/", "/orders/7/reorder", "/?set_language=de"]
    texts = ["Use as default", "Buy again", "Als Standardadresse festlegen", "Volver a comprar"]
    texts += ["Définir comme adresse par défaut", "设为默认", "Сделать основным"]
    front = page(*firm) + "<a href=/x/1 data-confirm=Sure?>Go</a>"
    front += "".join(f"<a href=/{'y' * n}/1>{text}</a>" for n, text in enumerate(texts, 1))
    site = serve({"/": front}, otherwise=titled)
    crawl(site.url, **COOKIE)
    assert set(site.hits) == {"/"}


def test_a_token_is_tried_only_if_guests_are_given_it_too(serve):
    def front(request):
        request.answer(page(f"/a/7?k={HEX}", *[f"/b/7?k={HEX}"][: is_member(request)]))

    site = serve({"/": front}, otherwise=titled)
    crawl(site.url, **COOKIE)
    assert set(site.hits) == {"/", f"/a/7?k={HEX}"} and set(as_member(site)) == {"/"}


def test_guests_come_last_so_any_page_may_clear_a_link_and_none_uses_up_the_limit(serve):
    front = "<a href=/posts/7>Cancel</a> <a href=/cart/clear>Clear</a> <a href=/a>A</a>"
    routes = {"/a": page("/b"), "/b": "<a href=/posts/7>Show</a>", "/cart/clear": titled}
    site = club(serve, front, routes)
    first = site.by_path(crawl(site.url, max_pages=4, **COOKIE))
    assert set(first) == {"/", "/a", "/b", "/posts/7"} and not first["/posts/7"].as_guest
    assert site.by_path(crawl(site.url, max_pages=5, **COOKIE))["/cart/clear"].as_guest


def test_guests_who_are_turned_away_stop_asking(serve):
    site = club(serve, page(*(f"/posts/{n}/approve" for n in range(40))))
    summary = crawl(site.url, workers=1, **COOKIE).summary
    assert sum("approve" in hit.path for hit in site.log) == 3
    assert summary.refusals["may change the site"][0] == 40


def test_a_refresh_and_a_new_reading_leave_it_a_guests_view(serve):
    site = club(serve, page("/cart/clear", "/posts/7/lock"), {"/cart/clear": "<h1>Empty</h1>"})
    for options in ({}, {"refresh": True}, {"field": {"b": "h1"}}):
        records = crawl(site.url, state="a.db", **{"field": {"a": "h1"}} | options, **COOKIE)
        assert site.by_path(records)["/cart/clear"].as_guest and len(records) == 2
        assert records.summary.changes in (None, {"new": 0, "changed": 0, "gone": 0})
    assert set(as_member(site)) == {"/"}


def test_a_visitors_choice_of_currency_changes_no_later_page(serve):
    def price(request):
        request.answer(page(title="EUR" if "EUR" in request.headers.get("Cookie", "") else "USD"))

    choice = redirect("/", headers={"Set-Cookie": "currency=EUR; Path=/"})
    site = serve({"/": page("/currency/EUR", "/a"), "/currency/EUR": choice, "/a": page("/b")})
    site.routes["/b"] = price
    records = site.by_path(crawl(site.url, workers=1))
    assert records["/b"].title == "USD" and not records["/currency/EUR"].as_guest


def test_a_session_in_the_url_that_the_login_leads_to_is_started_from(serve):
    form = "<form method=post><input name=user><input type=password name=pw></form>"

    def script(request):
        if request.command == "POST":
            return request.follow(redirect("/?who=ada", headers={"Set-Cookie": "id=1"}))
        if not (is_member(request) and "who=ada" in request.path):
            return request.answer(form)
        request.answer(page("/?who=ada&db=birds", title=request.path))

    site = serve(otherwise=script)
    records = crawl(site.url, login=site.url, form={"user": "ada", "pw": "x"})
    assert {record.title for record in records} == {"/?who=ada", "/?who=ada&db=birds"}
    assert records.summary.exit_status == 0


def test_the_summary_has_an_option_for_each_shape_that_lets_only_that_shape_through(serve):
    links = [(f"/posts/{n}/{verb}", verb) for n in (7, 18, 9) for verb in ("approve", "reject")]
    site = club(serve, rows(*links))
    said = cli(site.url, "--header", "Cookie: id=1").stderr
    found = re.search(
        r'3  "approve" in its address, as in \S+/approve\n +(--allow-action .*)', said
    )
    cli(site.url, "--header", "Cookie: id=1", *shlex.split(found[1]))
    assert set(as_member(site)) == {"/", *(path for path, verb in links if verb == "approve")}


PARTS = st.sampled_from(["7", "18", "a1", "b.c", "(x)", "%2F", "delete", "", "+", "$"])


@given(st.lists(st.tuples(PARTS, PARTS, PARTS), min_size=1, max_size=6, unique=True))
def test_each_refused_link_is_matched_by_a_pattern(parts):
    urls = [f"https://example.org/p/{a}/{b}?x={c}" for a, b, c in parts]
    shapes = by_shape(Refusal(url, "why", None) for url in urls)
    assert sum(shape.links for shape in shapes) == len(urls)
    assert all(any(re.search(shape.pattern, url) for shape in shapes) for url in urls)


def test_a_given_cookie_and_the_sites_own_share_one_header(serve):
    site = serve({"/": reply(page("/a"), headers={"Set-Cookie": "theme=dark"}), "/a": page()})
    crawl(site.url, **COOKIE)
    sent = next(hit for hit in site.log if hit.path == "/a").headers.get_all("Cookie")
    assert sent == ["theme=dark; id=1"]
