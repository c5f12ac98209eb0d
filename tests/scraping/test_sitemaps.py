import gzip
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import cli, page, redirect, reply
from tornado_crawl import crawl
from tornado_crawl.model import limits
from tornado_crawl.parsing.sitemaps import Sitemap


def xml(*locations, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{location}</loc></{entry}>" for location in locations)
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    return f'<?xml version="1.0"?><!-- c --><{root} xmlns="{namespace}">{entries}</{root}>'.encode()


def index(*locations):
    return xml(*locations, root="sitemapindex", entry="sitemap")


def file(body, kind="application/xml", **options):
    return reply(body, headers={"Content-Type": kind}, **options)


@pytest.mark.parametrize(
    "body",
    [
        xml("\n http://a.test/?x&amp;y ", "<![CDATA[http://a.test/é]]>"),
        b"\xef\xbb\xbf\n" + xml("http://a.test/?x&amp;y", "http://a.test/é"),
        b"<s:urlset><s:url><s:loc>http://a.test/?x&amp;y</s:loc><i:image><i:loc>no</i:loc>"
        b"</i:image></s:url><s:url><s:loc>http://a.test/&#233;</s:loc></s:url></s:urlset>",
        "\ufeffhttp://a.test/?x&y\r\n\r\n# a remark\r\n http://a.test/é".encode(),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_form_gives_the_same_urls(body, pack):
    sitemap = Sitemap(pack(body))
    assert (sitemap.pages, sitemap.problem) == (["http://a.test/?x&y", "http://a.test/é"], None)


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=80))
def test_no_url_is_cut_where_two_pieces_meet(lengths):
    urls = [f"http://a.test/{'x' * length}" for length in lengths]
    assert Sitemap(xml(*urls)).pages == Sitemap("\n".join(urls).encode()).pages == urls


def test_the_limits_are_the_protocols_and_what_came_before_is_kept():
    urls = [f"http://a.test/{n}" for n in range(limits.SITEMAP_ENTRIES + 1)]
    assert Sitemap(xml(*urls[:-1])).problem is None
    sitemap = Sitemap(xml(*urls))
    assert (sitemap.pages, "more than 50,000" in sitemap.problem) == (urls[:-1], True)
    sitemap = Sitemap(gzip.compress(xml(urls[0])[:-9]) + gzip.compress(b" " * 2**20) * 60)
    assert (sitemap.pages, "larger than" in sitemap.problem) == (urls[:1], True)


def test_entities_and_damage_are_named():
    assert "entities" in Sitemap(b'<!DOCTYPE u [<!ENTITY a "b">]><urlset></urlset>').problem
    assert "damaged" in Sitemap(xml("http://a.test/")[:-4]).problem
    assert not Sitemap(b"<html><pre><urlset></urlset></pre></html>").is_sitemap


@pytest.mark.parametrize(
    ("path", "kind"),
    [("/items.xml.gz", "application/gzip"), ("/sitemap.php", "text/html"), ("/map", "text/xml")],
)
def test_a_sitemap_as_start_url_is_fetched_as_a_list(serve, path, kind):
    site = serve(otherwise=lambda request: request.answer(page("/unlisted", title=request.path)))
    noise = f"<!--{random.Random(0).randbytes(200_000).hex()}-->".encode()
    site.routes = {
        "/start": redirect(path),
        path: file(gzip.compress(index(site.url + "a.txt", "/b", path) + noise), kind),
        "/a.txt": file(f"{site.url}1\n{site.url}2\n", "text/plain"),
        "/b": redirect("/c"),
        "/c": file(xml(site.url + "2", site.url + "3", "http://127.0.0.2:1/elsewhere")),
    }
    records = crawl(site.url + "start")
    assert site.hits == dict.fromkeys([*site.routes, "/1", "/2", "/3"], 1)
    assert records.summary.outcomes == {"ok": 6, "redirect": 2}


@pytest.mark.parametrize(
    ("robots", "path"),
    [
        (reply(status=404), "/sitemap.xml"),
        (reply("User-agent: *\nDisallow: /x"), "/sitemap.xml"),
        (redirect("/"), "/sitemap.xml"),
        (reply("sitemap: /maps/all"), "/maps/all"),
        (redirect("/robots-live.txt"), "/maps/all"),
    ],
)
def test_the_flag_adds_the_sitemaps_pages_to_the_crawl(serve, robots, path):
    site = serve(
        {"/": page(), "/orphan": page("/linked"), "/linked": page(), "/robots.txt": robots}
    )
    site.routes["/robots-live.txt"] = reply(f"Sitemap: {site.url}maps/all")
    site.routes[path] = file(xml(site.url + "orphan"))
    records = site.by_path(crawl(site.url, sitemap=True))
    assert {p: r.outcome for p, r in records.items()} == dict.fromkeys(
        ["/", path, "/orphan", "/linked"], "ok"
    )


def test_a_sitemap_is_read_though_a_link_reached_it_first(serve):
    robots = reply("Sitemap: /index.xml")
    site = serve({"/": page("/sitemap.xml"), "/orphan": page(), "/robots.txt": robots})
    site.routes["/index.xml"] = file(index("/sitemap.xml"), delay=0.3)
    site.routes["/sitemap.xml"] = file(xml(site.url + "orphan"))
    assert "/orphan" in site.by_path(crawl(site.url, sitemap=True))


def test_what_is_no_sitemap_fails_only_where_one_was_expected(serve):
    site = serve({"/sitemap": page("/a"), "/a": page(), "/sitemap.xml": page()})
    records = site.by_path(crawl(site.url + "sitemap", sitemap=True))
    assert [records[p].error for p in ("/sitemap", "/a", "/sitemap.xml")] == [
        *(None, None),
        "not a sitemap",
    ]


A, B = "http://a.test/1?x=1&copy=2", "http://a.test/日本"
ESCAPED = A.replace("&", "&amp;")
WARNING = b"<br />\n<b>Warning</b>:  Undefined in <b>/www/map.php</b> on line <b>3</b><br />\n"
RSS = (
    f"<rss><channel><title/><link>http://a.test/</link><image><url>http://a.test/i</url></image>"
    f"<item><description><![CDATA[<link>no</link><script>]]></description><atom:link href='no'/>"
    f"<link>{ESCAPED}</link></item><item><guid>{B}</guid></item></channel></rss>"
)
FORMS = {
    "twice over": xml(ESCAPED) + b"\n" + xml(B),
    "one in another": xml(ESCAPED).replace(b"</urlset>", xml(B) + b"</urlset>"),
    "UTF-16": xml(ESCAPED, B).decode().encode("utf-16"),
    "UTF-16 with no mark": xml(ESCAPED, B).decode().encode("utf-16-be"),
    "Shift_JIS": xml(ESCAPED, B).decode().replace("?>", " encoding='Shift_JIS'?>").encode("sjis"),
    "a false declaration": xml(ESCAPED, B).replace(b"?>", b" encoding='utf-16'?>"),
    "a warning before": WARNING + xml(ESCAPED, B),
    "a warning between": xml(ESCAPED, B).replace(b"</url><url>", b"</url>" + WARNING + b"<url>"),
    "a warning after": xml(ESCAPED, B) + WARNING,
    "a bare ampersand": xml(A, B),
    "no </loc>": xml(A, B).replace(b"</loc>", b""),
    "no </url>": xml(A, B).replace(b"</url>", b""),
    "no <url>": xml(A, B).replace(b"</url><url>", b"</url>"),
    "two in one <url>": xml(A, B).replace(b"</url><url>", b""),
    "an open quote": xml(A, B).replace(b"</loc>", b'</loc><xhtml:link href="x/>'),
    "an open comment": xml(A, B).replace(b"</loc>", b"</loc><!--") + b"<!-- cached -->",
    "an entry in a comment": xml(A, B).replace(b"<url>", b"<!--<url><loc>no</loc></url>--><url>"),
    "a warning after the declaration": xml(A, B).replace(b"?>", b"?><p>Deprecated</p>"),
    "a stray byte": xml(A, B).replace(b"</loc>", b"</loc><news:title>\xe9\0 < &</news:title>"),
    "junk after gzip": gzip.compress(xml(A, B)) + b"<!-- cached -->",
    "text in UTF-16": f"{A}\r{B}".encode("utf-16"),
    "text after a warning": WARNING + f"{A}\n{B}".encode(),
    "RSS 2": RSS.encode(),
    "RSS 1": (
        f"<rdf:RDF><channel><link>no</link></channel><item><link>{ESCAPED}</link></item>"
        f"<item><link>{B}</link></item></rdf:RDF>"
    ).encode(),
    "Atom": (
        f"<feed xml:base='http://a.test/'><link href='no'/><entry><title/>"
        f"<link rel='edit' href='no'/><source><link href='no'/></source><link href='{ESCAPED}'/>"
        "</entry><entry><link rel='alternate' href='日本'/></entry></feed>"
    ).encode(),
}


@pytest.mark.parametrize("name", FORMS)
def test_sitemaps_as_sites_really_serve_them(name):
    sitemap = Sitemap(FORMS[name], is_expected=True)
    assert (sitemap.pages, sitemap.problem) == ([A, B], None)


JUNK = ["<", ">", "&", "<loc>", "</loc>", "<b>", "<title>", "</url>", "\0", "<b c='", "<!--", "<?"]


@given(st.lists(st.sampled_from(JUNK)))
def test_a_bad_entry_costs_one_entry(junk):
    pages = Sitemap(xml(A, f"http://a.test/{''.join(junk)} ", B)).pages
    assert (pages[0], pages[-1]) == (A, B)


def test_a_url_that_is_cut_short_is_not_fetched():
    sitemap = Sitemap(xml(A, "http://a.test/long").partition(b"ng</loc>")[0])
    assert (sitemap.pages, sitemap.problem) == ([A], "damaged sitemap: it ends before </urlset>")


def test_entries_that_are_missing_are_never_silent(serve):
    site = serve({"/a": page(), "/empty.xml": file(xml())})
    site.routes["/part.xml"] = file(xml(site.url + "a", "", "ftp://a.test/"))
    site.routes["/all.xml"] = file(index("/empty.xml", "/part.xml"))
    assert crawl(site.url + "empty.xml")[0].error == "sitemap with no entries"
    said = cli(site.url + "all.xml").stderr
    assert "empty.xml: this sitemap has no entries" in said
    assert "part.xml: no web URL in 2 of its 3 entries" in said


@pytest.mark.parametrize("route", [file(b""), file(b"Database error"), page("/a")])
def test_a_start_url_that_is_named_as_a_sitemap_and_is_none_fails(serve, route):
    records = crawl(serve({"/sitemap.xml": route}).url + "sitemap.xml")
    assert (records[0].error, records.summary.exit_status) == ("not a sitemap", 1)


def test_an_empty_feed_that_is_only_linked_is_no_news(serve):
    site = serve({"/": page("/feed"), "/feed": file("<rss><channel></channel></rss>")})
    assert "no entries" not in cli(site.url, "--sitemap").stderr
    assert site.hits["/feed"] == 1


def test_a_feed_is_a_sitemap_unless_a_handler_came_for_it(serve):
    site = serve({"/": page(), "/a": page(), "/robots.txt": reply("Sitemap: /feed")})
    feed = f"<rss><channel><item><link>{site.url}a</link></item></channel></rss>"
    site.routes["/feed"] = file(feed, "application/rss+xml")
    assert set(site.by_path(crawl(site.url, sitemap=True))) == {"/", "/feed", "/a"}
    assert set(site.by_path(crawl(site.url + "feed"))) == {"/feed", "/a"}
    (record,) = crawl(site.url + "feed", handler=lambda page: {"to": page.css("link").get()})
    assert record.fields == {"to": site.url + "a"}
