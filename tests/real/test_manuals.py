"""Debian's manuals are full of words such as DELETE, reset and logout, and lose no page to them."""

import pytest

from tests.real.manuals import MANUALS, Manual
from tests.support import cli, read_jsonl

pytestmark = [pytest.mark.long, pytest.mark.real, pytest.mark.slow]


@pytest.mark.parametrize("package", MANUALS)
def test_a_manual_loses_no_page_even_with_a_cookie(tmp_path, package):
    with Manual(tmp_path, package) as site:
        flags = ("--header", "Cookie: consent=yes", "--workers", 8, "-o", "pages.jsonl")
        summary = cli(site.origin + site.front, *flags).stderr
    assert "may change the site" not in summary
    fetched = sum(record["outcome"] == "ok" for record in read_jsonl("pages.jsonl"))
    assert fetched > 0.8 * len(list(site.root.rglob("*.html")))  # nothing links to the rest
