"""In the middle of a crawl the server ends the session, or closes, and no false page is kept."""

import itertools
import threading

import pytest

from tests.real.software import TITLES
from tests.support import cli, read_jsonl
from tornado_crawl import CrawlError, crawl

pytestmark = [pytest.mark.long, pytest.mark.real]


class Mishap:
    """A download step that calls `happen` just before the request with the given number."""

    def __init__(self, number, happen):
        self._count, self._number, self._happen = itertools.count(1), number, happen
        self.has_happened = False

    def __call__(self, task):
        if next(self._count) == self._number:
            self._happen()
            self.has_happened = True
        return task


def many_pages(site):
    """The content pages, each under several URLs. Guests may read them too."""
    urls = [site.origin + path for path in site.pages.values()]
    return [f"{url}{'&' if '?' in url else '?'}n={n}" for n in range(6) for url in urls]


def scrape(site, mishap, **options):
    steps = {"download": [mishap]} if mishap else {}
    field = {"user": site.member}
    return crawl(many_pages(site), depth=0, workers=3, field=field, steps=steps, **options)


def assert_all_a_members(records):
    assert [bool(record.fields.get("user")) for record in records] == [True] * 6 * len(TITLES)


@pytest.mark.parametrize(("number", "is_told"), [(24, False), (14, True)])
def test_a_lost_login_is_renewed_though_only_a_name_in_a_corner_shows_it(software, number, is_told):
    mishap = Mishap(number, software.end_sessions)
    logged_in = software.member if is_told else None
    assert_all_a_members(scrape(software, mishap, logged_in=logged_in, **software.credentials))
    assert mishap.has_happened


def test_lost_cookies_stop_the_crawl_and_new_ones_finish_it(software):
    options = {"cookies": "cookies.txt", "state": "site.db"}
    software.save_cookies("cookies.txt")
    with pytest.raises(CrawlError, match="The session is lost"):
        scrape(software, Mishap(20, software.end_sessions), **options)
    software.save_cookies("cookies.txt")
    scrape(software, Mishap(0, None), **options)
    cli("export", "site.db", "-o", "site.jsonl")
    assert [bool(r["fields"]["user"]) for r in read_jsonl("site.jsonl")] == [True] * 6 * len(TITLES)


def test_the_administration_area_is_crawled_whole_through_a_lost_login(software):
    def visit(*steps):
        options = {"depth": 1, "workers": 3, "ignore_robots": True, "exclude": [software.endless]}
        start = software.origin + software.admin
        records = crawl(start, steps={"download": steps}, **options, **software.credentials)
        return {record.url: (record.status, record.title) for record in records}

    before, mishap = software.snapshot(), Mishap(12, software.end_sessions)
    assert visit(mishap) == visit()
    assert mishap.has_happened
    assert software.snapshot() == before


@pytest.mark.xdist_group("wordpress")
@pytest.mark.parametrize("status", [503, 200])
def test_wordpress_closes_for_maintenance_and_no_page_is_lost(wordpress, status):
    """Its own page asks for ten minutes' patience, so the site has one of its own, as many do."""
    flag = wordpress.folder / "site/.maintenance"
    notice = f"<?php http_response_code({status}); die('<title>Back soon</title>');"
    reopening = threading.Timer(0.7, flag.unlink)

    def close():
        flag.write_text(notice)
        reopening.start()

    mishap = Mishap(16, close)
    try:
        assert_all_a_members(scrape(wordpress, mishap, **wordpress.credentials))
    finally:
        reopening.join()
