"""Links, titles, redirects and scope, as browsers see them."""

import gzip

import pytest

from tests.support import cli, page, read_csv, redirect, reply
from tornado_crawl import crawl
from tornado_crawl.urls import normalise
from tornado_crawl.urls.scope import Scope


def typed(body, content_type):
    return reply(body, headers={"Content-Type": content_type})


@pytest.mark.parametrize(
    ("start", "paths"),
    [
        (page("x", body='<base href="/">'), ["/x"]),
        (page("  /x ", "/y\nz"), ["/x", "/yz"]),
        (page("http://[x", "mailto:a@b.c", "javascript:f()", "file:///x", "/ok"), ["/ok"]),
        (page("/A", "/a", "/d", "/d/"), ["/A", "/a", "/d", "/d/"]),
        (page("/p#one", "/p#two", "/x/../p"), ["/p"]),
        (page("/a%23b", "/a%25"), ["/a%23b", "/a%25"]),
        (
            typed(page("/é?c=€").encode("iso-8859-15"), "text/html; charset=iso-8859-15"),
            ["/%C3%A9?c=%A4"],
        ),
        (typed(page("/x"), "text/html; charset=none"), ["/x"]),
        (typed(page("/x"), None), ["/x"]),
        (typed(page("/x"), "text/plain"), []),
        (reply(page("/x"), headers={"Content-Encoding": "UTF-8"}), ["/x"]),
        (reply(gzip.compress(b"<a href=/x>") + b"junk", 200, {"Content-Encoding": "gzip"}), ["/x"]),
        ('<meta http-equiv=refresh content="0; url=/x">', ["/x"]),
        ("<frameset><frame src=/x></frameset>", ["/x"]),
        ("<iframe src=/x></iframe><map><area href=/y></map>", ["/x", "/y"]),
        (redirect("/voilà".encode().decode("latin-1")), ["/voil%C3%A0"]),
        (redirect("/voilà"), ["/voil%E0"]),
        (redirect("ftp://127.0.0.1/x"), []),
    ],
)
def test_what_a_page_leads_to(serve, start, paths):
    site = serve({"/start/here": start}, otherwise=page())
    records = site.by_path(crawl(site.url + "start/here"))
    assert set(records) == set(site.hits) == {"/start/here", *paths}


def test_scheme_host_and_port_have_one_form():
    assert normalise("HTTP://HOST:80/p") == "http://host/p"


@pytest.mark.parametrize("declared", ["header", "meta", "nowhere"])
@pytest.mark.parametrize(
    ("encoding", "title"),
    [("gbk", "我们的网站有很多关于中国历史的文章"), ("big5", "我們的網站有很多關於中國歷史的文章")],
)
def test_chinese_titles(serve, encoding, title, declared):
    meta = f"<meta charset={encoding}>" if declared == "meta" else ""
    body = f"{meta}<title>{title}</title><p>{title * 3}".encode(encoding)
    charset = f"; charset={encoding}" if declared == "header" else ""
    assert crawl(serve({"/": typed(body, f"text/html{charset}")}).url)[0].title == title


@pytest.mark.parametrize(
    ("markup", "title"),
    [
        ("<svg><title>Icon</title></svg><title>Page</title>", "Page"),
        ("<svg><title>Icon</title></svg>", None),
        ("<title>\n One\n\ttwo\n</title>", "One two"),
    ],
)
def test_the_documents_title(serve, markup, title):
    assert crawl(serve({"/": markup}).url)[0].title == title


def test_a_title_stays_text_in_a_terminal_and_a_spreadsheet(serve):
    site = serve({"/": page(title="=1+1 \x1b[2J")})
    done = cli(site.url, "-o", "out.csv", "--format", "text")
    assert done.stdout == f"200 {site.url} =1+1 \ufffd[2J\n"
    assert read_csv("out.csv")[0]["title"].startswith("'=1+1")


@pytest.mark.parametrize("detour", ["/", "/set"])
def test_a_redirect_back_is_followed_with_its_cookie(serve, detour):
    def door(request):
        has_cookie = request.headers["Cookie"] == "seen=1"
        request.follow(page() if has_cookie else redirect(detour, 302, {"Set-Cookie": "seen=1"}))

    site = serve({"/": door, "/set": redirect("/")})
    crawl(site.url, output="out.csv")
    outcomes = {path: row["outcome"] for path, row in site.by_path(read_csv("out.csv")).items()}
    assert outcomes == {detour: "redirect", "/": "ok"}


@pytest.mark.parametrize("detour", ["/", "/b"])
def test_a_true_loop_is_named(serve, detour):
    site = serve({"/": redirect(detour), "/b": redirect("/")})
    records = crawl(site.url)
    assert records.summary.causes == {"redirect loop": 1}
    assert records.summary.exit_status == 1


def test_the_scope_follows_a_start_urls_redirect_and_no_later_one(serve):
    third = serve(otherwise=page())
    second = serve({"/": page("a", "away"), "/a": page(), "/away": redirect(third.url)})
    records = crawl(serve({"/": redirect(second.url)}).url, depth=1)
    assert (set(second.hits), third.log) == ({"/", "/a", "/away"}, [])
    assert records.summary.refusals == {"outside the scope": (1, third.url)}


@pytest.mark.parametrize(
    ("kind", "url", "is_inside"),
    [
        ("prefix", "http://www.example.org/docs/b/c", True),
        ("prefix", "https://www.example.org/docs-old/", False),
        ("host", "http://www.example.org/x", True),
        ("host", "https://www.example.org:8443/", False),
        ("host", "https://example.org/", False),
        ("domain", "https://blog.example.org/", True),
        ("domain", "https://badexample.org/", False),
        ("any", "https://example.com/", True),
    ],
)
def test_scopes(kind, url, is_inside):
    assert Scope(kind, ["https://www.example.org/docs/a.html"]).contains(url) == is_inside


def test_include_and_exclude(serve):
    site = serve({"/": page("a1", "a2", "b1")}, otherwise=page())
    crawl(site.url, include="/a", exclude="a2$")
    assert set(site.hits) == {"/", "/a1"}
