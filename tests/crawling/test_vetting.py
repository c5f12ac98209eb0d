"""Links that were queued without credentials are judged before they are sent with them."""

import pytest

from tests.crawling.members import titled
from tests.support import in_turn, page, reply
from tornado_crawl import crawl

AUTH = {"auth": "ada:lovelace"}
LINKS = "<a href=/x/1>Tern</a> <a href=/x/2>Löschen</a> <a href=/x/3/approve>3</a>"
LINKS += "<a href=/admin/>Admin</a>"


def begun(serve, routes, pages=1):
    """A site whose crawl, without credentials, has stopped with links in its queue."""
    site = serve(routes, otherwise=titled)
    crawl(site.url, state="a.db", max_pages=pages)
    site.log.clear()
    return site


def with_password(site):
    return {h.path for h in site.log if "Authorization" in h.headers} - {"/robots.txt"}


def test_a_resume_with_credentials_reads_the_links_page_once_more(serve):
    site = begun(serve, {"/": page(body=LINKS)})
    records = site.by_path(crawl(site.url, state="a.db", **AUTH))
    assert (site.hits["/"], with_password(site)) == (1, {"/x/1"})
    assert records["/x/2"].as_guest


def test_a_page_that_is_itself_an_order_is_read_again_only_as_a_stranger(serve):
    site = begun(serve, {"/": page(body="<a href=/x/2>Löschen</a>"), "/x/2": page("/x/1")}, pages=2)
    crawl(site.url, state="a.db", **AUTH)
    assert with_password(site) == {"/x/1"}


def test_a_link_that_its_page_no_longer_shows_is_in_doubt(serve):
    site = begun(serve, {"/": in_turn(page("/x/1", "/tern.html"), page())})
    records = crawl(site.url, state="a.db", **AUTH)
    assert "no longer shows it" in records.summary.refused_shapes[0].sign
    assert set(site.by_path(records)) == {"/tern.html"}


def test_a_passing_failure_of_the_links_page_loses_no_link(serve):
    site = begun(serve, {"/": in_turn(page(body=LINKS), reply(status=500), page(body=LINKS))})
    crawl(site.url, state="a.db", **AUTH)
    assert with_password(site) - {"/"} == {"/x/1"}


@pytest.mark.parametrize("strong", ["", "<a href=/x/4 data-confirm>4</a>"])
def test_a_refresh_with_credentials_does_not_trust_links_that_a_304_revives(serve, strong):
    def front(request):
        status = 304 if request.headers.get("If-None-Match") else 200
        request.answer(page(body=LINKS + strong) if status == 200 else "", status, {"ETag": '"1"'})

    site = begun(serve, {"/": front}, pages=None)
    for _ in range(2):
        crawl(site.url, state="a.db", refresh=True, **AUTH)
        assert with_password(site) == {"/", "/x/1"}
