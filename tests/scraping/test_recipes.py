"""The manual's recipes give exactly the rows in the databases of real programs."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.real.django_admin import DjangoAdmin
from tests.real.dokuwiki import DokuWiki
from tests.real.mediawiki import MediaWiki
from tests.real.software import PASSWORD
from tests.real.wordpress import WordPress
from tests.scraping.datasette_site import COLUMNS, Datasette
from tests.support import cli, read_csv, read_jsonl
from tornado_crawl import crawl

pytestmark = [pytest.mark.real, pytest.mark.slow]
MANUAL = (Path(__file__).parents[2] / "docs/listings.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def follow_recipe(site, output):
    """Run the manual's command that writes `output`."""
    (line,) = re.findall(rf"^tornado-crawl (.*-o {output})$", MANUAL.replace("\\\n", ""), re.M)
    arguments = shlex.split(line.replace("SITE", site.origin))
    cli(*arguments, "--workers", 4, env={"PASSWORD": PASSWORD})


def test_datasette(tmp_path):
    with Datasette(tmp_path) as site:
        follow_recipe(site, "sightings.csv")
        follow_recipe(site, "sightings.json")
    assert read_csv("sightings.csv") == [
        dict(zip(COLUMNS, map(str, row), strict=True)) for row in site.rows
    ]
    found = json.loads(Path("sightings.json").read_bytes())
    assert found == [{"id": row[0], "bird": row[1]} for row in site.rows]


@pytest.mark.long
def test_djangos_admin(tmp_path):
    with DjangoAdmin(tmp_path) as site:
        site.query(
            "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION SELECT n + 1 FROM numbers WHERE n < 105) "
            "INSERT INTO auth_user (username, email, date_joined, password, first_name, last_name, "
            "is_superuser, is_staff, is_active) SELECT 'user' || n, n || '@example.org', "
            "datetime('2020-01-01 18:00', n || ' days'), '', '', '', 0, 0, 1 FROM numbers"
        )
        before = site.snapshot()
        follow_recipe(site, "users.csv")
        assert site.snapshot() == before
        # The form shows Django's default time zone, in which the two first users' day may differ.
        joined = dict(site.query("SELECT username, date(date_joined) FROM auth_user WHERE id > 2"))
        users = site.query("SELECT username, email FROM auth_user")
    rows = read_csv("users.csv")
    assert sorted((row["Username"], row["Email address"].strip("-")) for row in rows) == sorted(
        users
    )
    assert {row["Username"]: row["joined"] for row in rows}.items() > joined.items()


def assert_that_the_rules_take_no_page(site):
    ruled, free = (
        {record.url for record in crawl(site.origin + site.front, workers=4, **options)}
        for options in ({}, {"keep_param": "*"})
    )
    assert ruled == free > {site.origin + site.front}


def test_wordpress(tmp_path):
    with WordPress(tmp_path) as site:
        site.query("UPDATE wp_options SET option_value = 2 WHERE option_name = 'posts_per_page'")
        follow_recipe(site, "posts.csv")
        posts = site.query(
            "SELECT post_title FROM wp_posts WHERE post_type = 'post' AND post_status = 'publish'"
        )
    rows = read_csv("posts.csv")
    assert sorted(row["title"] for row in rows) == sorted(posts)
    assert {row["title"]: row["text"] for row in rows}["Delete"] == "About Delete."


@pytest.mark.long
def test_mediawiki(tmp_path):
    with MediaWiki(tmp_path) as site:
        follow_recipe(site, "articles.jsonl")
        assert_that_the_rules_take_no_page(site)
        titles = site.query("SELECT page_title FROM page WHERE page_namespace = 0")
    rows = read_jsonl("articles.jsonl")
    assert sorted(row["title"] for row in rows) == sorted(t.replace("_", " ") for (t,) in titles)
    texts = {row["title"]: row["text"] for row in rows}
    assert all(texts[title] == f"More about {title}." for title in site.pages)


def test_dokuwiki(tmp_path):
    with DokuWiki(tmp_path) as site:
        follow_recipe(site, "pages.jsonl")
        assert_that_the_rules_take_no_page(site)
    sources = {path.stem: path.read_text() for path in tmp_path.glob("data/pages/*.txt")}
    rows = read_jsonl("pages.jsonl")
    assert sorted(row["id"] for row in rows) == sorted(sources)
    assert all(sources[r["id"]].splitlines()[-1] in r["text"] for r in rows if r["id"] != "start")
