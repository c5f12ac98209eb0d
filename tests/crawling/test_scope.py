"""`--scope domain`: a site is a registrable domain, by the public suffix list."""

import subprocess
import sys

import pytest

from tests.support import page, reply
from tornado_crawl import crawl
from tornado_crawl.urls import normalise
from tornado_crawl.urls.scope import Scope, site_of


@pytest.mark.parametrize(
    ("host", "site"),
    [
        ("docs.example.org:8080", "example.org"),
        ("example.org.", "example.org"),
        ("www.gov.uk", "www.gov.uk"),
        ("gov.uk", "gov.uk"),
        ("a.b.example.co.uk", "example.co.uk"),
        ("docs.ada.github.io", "ada.github.io"),
        ("www.例.公司.cn", "xn--fsq.xn--55qx5d.cn"),
        ("wiki.corp.internal", "corp.internal"),
        ("localhost", "localhost"),
        ("127.0.0.1:81", "127.0.0.1"),
        ("[::ffff:127.0.0.1]", "[::ffff:7f00:1]"),
    ],
)
def test_a_site_is_what_one_owner_registered(host, site):
    assert site_of(normalise(f"http://{host}/")) == site


@pytest.mark.parametrize(
    ("start", "inside", "outside"),
    [
        ("docs.example.org", "www.example.org", "badexample.org"),
        ("www.gov.uk", "assets.www.gov.uk", "leeds.gov.uk"),
        ("ada.github.io", "docs.ada.github.io", "bob.github.io"),
    ],
)
def test_a_crawl_keeps_to_its_site(serve, start, inside, outside):
    start, inside, outside = (f"http://{host}/" for host in (start, inside, outside))
    proxy = serve(otherwise=reply(page(inside, outside)))
    records = crawl(start, scope="domain", proxy=proxy.url, allow_private=True)
    assert {record.url for record in records} == {start, inside}


@pytest.mark.parametrize(
    ("stored_root", "inside", "outside"),
    [
        ("docs.example.org", "docs.example.org", "example.com"),
        ("gov.uk", "www.gov.uk", "leeds.gov.uk"),
    ],
)
def test_a_task_stored_with_a_host_name_as_its_root_keeps_its_site(stored_root, inside, outside):
    scope = Scope("domain", [])
    assert scope.contains(f"http://{inside}/", stored_root)
    assert not scope.contains(f"http://{outside}/", stored_root)


def test_the_list_is_not_loaded_for_other_scopes(serve):
    proxy = serve(otherwise=page("/next"))
    code = (
        "import sys, tornado_crawl;"
        f"records = tornado_crawl.crawl('http://site.test/', proxy={proxy.url!r});"
        "print(len(records), 'publicsuffixlist' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "2 False\n"
