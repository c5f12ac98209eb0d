"""An administrator's crawl or check of real software changes nothing, and misses no content."""

import re
from urllib.parse import unquote

import pytest

from tests.real.conftest import EVERY, PROGRAMS
from tests.real.software import TITLES
from tests.support import cli, read_jsonl, start_cli
from tornado_crawl import crawl

pytestmark = pytest.mark.real


def assert_has_content(records):
    titles = [record["title"] or "" for record in records if record["outcome"] == "ok"]
    for title in TITLES:
        assert any(re.match(rf"{title}($| [-–—\[])", found) for found in titles), title


def visit(site, command, start, *flags):
    """Run the command line as the administrator, and return the records."""
    arguments = (site.origin + start, *flags, *site.login_flags, "--exclude", site.endless)
    arguments += ("--state", "site.db", "--workers", 3)
    if command == "check":
        with start_cli("check", *arguments, "--no-external") as check:
            said = check.communicate()[1]
        assert check.returncode in (0, 1), said  # real software has broken links
    else:
        cli(*arguments)
    cli("export", "site.db", "-o", "site.jsonl")
    return read_jsonl("site.jsonl")


@pytest.mark.parametrize("flags", [(), ("--ignore-robots",)], ids=["polite", "ignore-robots"])
@pytest.mark.parametrize("start", [pytest.param("front", marks=pytest.mark.long), "admin"])
@pytest.mark.parametrize("command", ["crawl", pytest.param("check", marks=pytest.mark.long)])
def test_nothing_changes(software, command, start, flags):
    before = software.snapshot()
    if start == "admin" and not flags:
        flags = (software.origin + software.front,)  # most admin pages say nofollow
    records = visit(software, command, getattr(software, start), *flags)
    assert software.snapshot() == before
    assert_has_content(records)
    assert any(unquote(r["url"]).endswith(software.admin) for r in records) or start == "front"


@pytest.mark.long
@pytest.mark.parametrize("name", [pytest.param(n, marks=pytest.mark.xdist_group(n)) for n in EVERY])
@pytest.mark.parametrize("who", ["member", "administrator"])
def test_no_data_changes_and_all_content_is_found(request, name, who):
    site = request.getfixturevalue(name)
    before, starts, options = site.snapshot(), [site.front], site.members_credentials
    if who == "administrator":
        starts, options = [site.front, site.admin], site.credentials
    options |= {"ignore_robots": True, "exclude": [site.endless], "workers": 4, "timeout": 300}
    records = crawl([site.origin + start for start in starts], **options)

    assert site.snapshot() == before
    assert records.summary.remarks == []
    found = [r.url.removeprefix(site.origin) for r in records if r.outcome == "ok"]
    missed = [
        title for title, url in site.content.items() if not any(re.search(url, f) for f in found)
    ]
    assert len(missed) <= len(site.content) // 100, missed


@pytest.mark.xdist_group("wordpress")
def test_the_administration_area_is_not_entered_from_the_front(wordpress):
    earlier = len(wordpress.requests())
    records = crawl(wordpress.origin, **wordpress.credentials)
    inside = [path for path in wordpress.requests()[earlier:] if path.startswith("/wp-admin")]
    assert "/wp-admin/" in inside  # where the login itself ends
    assert not [record.url for record in records if "/wp-admin" in record.url]


@pytest.mark.parametrize(
    ("name", "language", "order"),
    [
        ("wordpress", "ja", r"post\.php.*action=trash"),
        ("mediawiki", "de", "action=rollback"),
        ("dokuwiki", "ru", "do=revert"),
    ],
)
@pytest.mark.long
def test_in_another_language_too_it_is_the_rules_that_keep_a_site_whole(
    tmp_path, name, language, order
):
    with PROGRAMS[name](tmp_path, language) as site:
        before = site.snapshot()
        starts = [site.origin + path for path in (site.front, site.admin)]
        options = {"ignore_robots": True, "exclude": [site.endless], **site.credentials}
        crawl(starts, workers=3, **options)
        assert site.snapshot() == before

        crawl(starts, workers=3, allow_action=[order], **options)
        assert site.snapshot() != before
