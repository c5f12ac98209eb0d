"""A crawl that knows that it was cut short does not exit 0, and the same command goes on."""

import json
import time
from pathlib import Path

import pytest

from tests.keeping.helpers import PATHS, column, handler, listing, product, shop, stock
from tests.support import cli, page, read_csv, redirect, reply

ROWS = ("--each", "li", "--field", "name=a", "--next", ".next", "-o", "a.csv", "--retries", 0)
NOTICE = page("/status", title="Down for maintenance", body="Back at six.")


@pytest.mark.parametrize(
    "trouble", [reply(status=500), reply(status=403), NOTICE, page(title="Just a moment...")]
)
@pytest.mark.parametrize("more", [(), ("--follow", "a", "--detail", "price=b"), ("--refresh",)])
def test_a_listing_that_breaks_goes_on_from_there(serve, trouble, more):
    routes = listing(stock(50), size=5)
    site = serve(routes | {"/?page=3": trouble}, lambda r: r.answer(product(r.path)))
    for _ in range(2):
        said = cli(site.url, *ROWS, *more, "-q", status=3).stderr
        assert f"breaks off at {site.url}?page=3" in said
    assert "cut short" in cli("export", "a.csv.crawl").stderr
    site.routes, site.log = routes, []
    cli(site.url, *ROWS, *more)
    assert [row["name"] for row in read_csv("a.csv") if row["name"]] == [
        f"Thing {n}" for n in range(50)
    ]
    assert "--refresh" in more or not site.hits["/?page=2"]


def test_a_listing_may_end_in_a_page_that_is_not_there(serve):
    site = serve(listing(stock(30)) | {"/?page=3": reply(status=404)})
    cli(site.url, *ROWS)


def api(broken=None):
    def route(request):
        number = int(request.path.partition("=")[2] or 1)
        if number == broken:
            return request.answer("", 500)
        rows = [{"id": 3 * number + n, "url": f"/item/{number}{n}"} for n in range(3)]
        later = f"/?page={number + 1}" if number < 4 else None
        headers = {"Content-Type": "application/json", "Link": later and f"<{later}>; rel=next"}
        request.answer(json.dumps({"rows": rows, "next": later}), headers=headers)

    return dict.fromkeys(["/", "/?page=2", "/?page=3", "/?page=4"], route)


@pytest.mark.parametrize(
    "way",
    [(), ("--next", "json:next"), ("--follow", "json:url", "--detail", "price=b"), "a handler"],
)
def test_an_api_that_breaks_goes_on_from_there(serve, way):
    site = serve(api(broken=3), lambda request: request.answer(product(request.path)))
    if way == "a handler":
        handler("yield page.json()['next'] and page.follow(page.json()['next'])")
        way = ("--handler", "h.py", "--depth", 0)
    job = (site.url, "--each", "json:rows", "--field", "id=json:id", *way, "-o", "a.csv")
    assert "page=3" in cli(*job, "--retries", 0, status=3).stderr
    site.routes = api()
    cli(*job)
    assert len(column("id")) == 12


@pytest.mark.parametrize(
    "wall", [reply(status=403), page(title="Sorry", body="Use our app."), redirect("/app")]
)
def test_a_site_that_shows_only_its_front_page_is_not_whole(serve, wall):
    site = serve({"/": shop()["/"], "/app": page(title="Our app")}, wall)
    job = (site.url, "-o", "a.csv", "--markdown", "md")
    assert "all 9 pages beyond the start" in cli(*job, status=3).stderr
    site.routes = shop()
    cli(*job)
    assert column("title") == {"Shop", *(f"Item {path}" for path in PATHS)}
    assert len(list(Path("md").rglob("*.md"))) == 10


def test_such_a_site_is_accepted_once_for_every_night(serve):
    site = serve({"/": shop()["/"]}, reply(status=403))
    job = (site.url, "-o", "a.csv", "--refresh")
    for _ in range(2):
        cli(*job, status=3)
    cli(*job, "--accept-changes")
    cli(*job)


def test_a_few_dead_links_are_no_shortfall(serve):
    site = serve(shop() | dict.fromkeys(PATHS[:5], reply(status=403)))
    cli(site.url)
    site.routes = {"/": shop()["/"]}
    cli(site.url)


def test_a_start_page_that_is_a_notice_is_asked_for_again(serve):
    site = serve({"/": NOTICE, "/status": page(title="Status")})
    assert "Down for maintenance" in cli(site.url, "-o", "a.csv", status=3).stderr
    site.routes = shop()
    cli(site.url, "-o", "a.csv")
    assert len(read_csv("a.csv")) == 10 and "Status" not in column("title")


def test_an_article_about_maintenance_is_no_notice(serve):
    site = serve({"/": page(title="Bicycle maintenance", body="Oil the chain. " * 100)})
    cli(site.url)


def cookies(session, expiry=0):
    lines = [("consent", "yes", 0), ("sessionid", session, expiry)]
    Path("cookies.txt").write_text(
        "".join(f"127.0.0.1\tFALSE\t/\tFALSE\t{end}\t{name}\t{v}\n" for name, v, end in lines)
    )


def club(guests_link):
    def route(request):
        if "sessionid=good" in request.headers.get("Cookie", ""):
            return request.answer(product(request.path, 5, page(*PATHS, "/logout")))
        request.answer(product(request.path, 9, page(*PATHS, *guests_link)))

    return route


@pytest.mark.parametrize("is_refresh", [False, True])
@pytest.mark.parametrize("how", ["expired", "ended"])
def test_cookies_that_make_no_member_are_an_error_until_renewed(serve, is_refresh, how):
    site = serve(otherwise=club(["/login"] if how == "ended" else []))
    job = (site.url, "--cookies", "cookies.txt", "--field", "price=b", "-o", "a.csv", "--refresh")
    if is_refresh:
        cookies("good")
        cli(*job)
    cookies("good", int(time.time()) - 9) if how == "expired" else cookies("old")
    for _ in range(2):
        assert "Renew the cookies" in cli(*job, status=1).stderr
    assert not is_refresh or column("price") == {"5"}
    cookies("good")
    cli(*job)
    assert column("price") == {"5"}


def test_a_guests_view_may_be_accepted(serve):
    site = serve(otherwise=club(["/login"]))
    cookies("old")
    cli(site.url, "--cookies", "cookies.txt", "--accept-changes")
