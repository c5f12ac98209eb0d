"""`--trust-sitemap` on WordPress's own sitemap."""

import pytest

from tests.real.test_nights import hook, posts
from tests.real.wordpress import WordPress
from tornado_crawl import crawl

pytestmark = [pytest.mark.real, pytest.mark.long]

#: WordPress gives this date by itself from version 6.5 on. Debian's may be older.
LASTMOD = hook(
    "wp_sitemaps_posts_entry",
    "fn($entry, $post) => $entry + "
    "['lastmod' => wp_date(DATE_W3C, strtotime($post->post_modified_gmt))], 10, 2",
)
EDIT = "UPDATE wp_posts SET post_content = CONCAT(post_content, '<p>Sold out.</p>')"


def test_edits_are_fetched_and_a_change_behind_its_back_is_found(tmp_path_factory):
    with WordPress(tmp_path_factory.mktemp("blog")) as site:
        site.query(posts(*range(100, 160)) + "UPDATE wp_posts SET post_modified_gmt = '2020-02-03'")
        (site.folder / "site/wp-content/mu-plugins/lastmod.php").write_text(LASTMOD)

        def night():
            before = len(site.requests())
            options = {"refresh": True, "trust_sitemap": True, "markdown": "md", "per_host": 3}
            summary = crawl(f"{site.origin}/?sitemap=index", **options).summary
            return summary, len(site.requests()) - before

        _, in_full = night()
        site.query(f"{EDIT}, post_modified_gmt = UTC_TIMESTAMP() WHERE ID IN (110, 120)")
        summary, requests = night()
        assert summary.changes == {"new": 0, "changed": 2, "gone": 0}
        assert summary.kept_by_sitemap >= 55 and requests < in_full / 3

        site.query(f"{EDIT} WHERE ID >= 100")
        summary, _ = night()
        assert summary.changes == {"new": 0, "changed": 60, "gone": 0}
        assert any("cannot be trusted" in notice for notice in summary.notices)
