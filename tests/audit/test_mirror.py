"""--mirror: every link leads to the right file, or else to the web."""

import random
import re
from copy import copy
from pathlib import Path
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

import msgspec
import pytest
import turbohtml

from tests.audit.test_saved import file, files_in
from tests.crawling.misbehaviours import never_answers
from tests.support import cli, page, redirect, reply, start_cli, wait_until
from tornado_crawl import crawl
from tornado_crawl.model import limits
from tornado_crawl.model.compression import compress
from tornado_crawl.model.messages import Response
from tornado_crawl.outputs import folders
from tornado_crawl.parsing import templates
from tornado_crawl.parsing.html import Html
from tornado_crawl.urls import LinkResolver


def html(*links, **options):
    return file(page(*links, **options), "text/html")


def where_links_lead(path):
    """Return, for each link of a page, the file that it opens or its URL on the web."""
    urls = (urljoin(path.absolute().as_uri(), link.url) for link in read(path).links())
    return [Path(url2pathname(urlsplit(u).path)) if u.startswith("file:") else u for u in urls]


def read(path):
    return turbohtml.parse(path.read_bytes(), detect_encoding=True)


def front_page():
    return where_links_lead(Path("copy/index.html"))[0]


def titles_behind(path):
    return [
        read(target).find("title").text if isinstance(target, Path) else target
        for target in where_links_lead(path)
    ]


PATHS = ["/", "/a", "/A", "/a/", "/a.html", "/a.html/b", "/a?x=1&y=(2)", "/a?x=2", "/%C3%A9/b%20c"]
PATHS += ["/index.html", "/p.png", "/a/b/c.php", "/" + "deep/er/" * 2 + "x" * 200]


@pytest.mark.parametrize("seed", range(6))
def test_each_link_leads_where_it_did_also_after_a_refresh(serve, seed):
    chance, site = random.Random(seed), serve({})
    links = {path: chance.sample(PATHS, 5) for path in PATHS}
    depth = chance.choice([None, 1, 2])
    pages = {path: html(*links[path], title=path) for path in PATHS}
    for refresh in (False, True):
        gone, moved, there = chance.sample(PATHS[1:], 3)
        site.routes = {**pages, gone: reply(status=404), moved: redirect(there)}
        options = {"refresh": refresh, "accept_changes": refresh}
        records = site.by_path(crawl(site.url, mirror="copy", depth=depth, **options))
        copied = {path: path for path, record in records.items() if record.outcome == "ok"}
        by_title = {
            read(p).find("title").text: p for p in Path("copy").glob("*/**/*.html") if p.is_file()
        }
        assert by_title.keys() == copied.keys() and len(files_in("copy")) == len(copied)
        copied |= {moved: there} if moved in records else {}
        for title, path in by_title.items():
            assert titles_behind(path) == [copied.get(to, site.origin + to) for to in links[title]]


def test_assets_are_linked_from_markup_and_from_style_sheets(serve):
    other = serve({"/font": file("font", "font/woff2")})
    body = (
        "<base href=/assets/><link rel=stylesheet href='s.php?v=1' integrity=sha256-x crossorigin>"
        "<img src=moved srcset='a.png 1x, /assets/b(1).png 2x'><p style='background: url(a.png)'>"
        "<style>p { background: url('b(1).png') }</style><a href='#top'>up</a>"
        "<pre>&lt;img src=a.png></pre>"
    )
    sheet = f"@import '/deep/t.css'; @font-face {{ src: url({other.origin}/font#x) }}"
    site = serve(
        {
            "/": body,
            "/assets/s.php?v=1": file(sheet, "text/css"),
            "/deep/t.css": file("b: url(../assets/a.png); c: image-set('no' 1x)", "text/css"),
            "/assets/moved": redirect("a.png"),
            "/assets/a.png": file("a", "image/png"),
            "/assets/b(1).png": file("b", "image/png"),
        }
    )
    crawl(site.url, mirror="copy")
    sheet, *images, itself = where_links_lead(front := front_page())
    assert ([image.read_text() for image in images], itself) == (list("aabab"), front)
    assert "integrity" not in front.read_text() and "&lt;img src=a.png" in front.read_text()
    assert sheet.suffix == ".css"
    imported, font = re.fullmatch(r".*'(.*)'.*url\((.*)#x\) }", sheet.read_text()).groups()
    assert (sheet.parent / font).read_text() == "font"
    expected = f"b: url(../assets/a.png); c: image-set(url('{site.origin}/deep/no') 1x)"
    assert (sheet.parent / imported).read_text() == expected


def test_lazy_images_and_image_sets_are_copied(serve):
    body = (
        "<img src=blank.png data-src=/a.png><img data-srcset='/b.png 2x'>"
        "<p style='background: image-set(\"/c.png\" 1x)'><style>p { a: image-set('/d.png' 1x) }"
    )
    images = {f"/{name}.png": file(name, "image/png") for name in "abcd"}
    crawl(serve({"/": body, **images}).url, mirror="copy")
    assert [image.read_text() for image in where_links_lead(front_page())] == list("abcd")


def test_a_page_whose_links_work_from_disk_is_copied_as_it_was_served(serve):
    body = "<A HREF=./a.html#top>a</A><img src='b.png'/>&#65;<a href='https://other.test'>"
    crawl(
        serve({"/": body, "/a.html": page(), "/b.png": file("b", "image/png")}).url, mirror="copy"
    )
    assert front_page().read_text() == body


@pytest.mark.parametrize("seed", range(40))
def test_only_links_change_and_never_text_that_looks_like_one(seed):
    chance, addresses = random.Random(seed), ["a", "/a", "a.html", "b?x&y", "c.png"]
    forms = ['<a href="{}"></a>', '<a href="{}#f"></a>', "<img src={}>", "<p>{}</p>"]
    forms += ['<img alt="{}">', "<script>x='<a href=\"{}\">'</script>", '<p style="b:url({})"></p>']
    pieces = [(chance.choice(forms), chance.choice(addresses)) for _ in range(4)]
    new = {address: chance.choice(addresses) for address in addresses}
    response = Response(200, body="".join(f.format(a) for f, a in pieces).encode())
    parsed = Html("http://site.test/", response)
    template = templates.of_page(parsed, response, copy, LinkResolver())
    filled = template.filled({address: new[address] for address in template.links})
    is_link = (forms[0], forms[1], forms[2], forms[6]).__contains__
    expected = "".join(f.format(new[a] if is_link(f) else a) for f, a in pieces)
    assert turbohtml.parse(filled).html == turbohtml.parse(expected).html


def test_a_template_is_read_as_any_release_has_stored_it():
    body = b'<a href="/x">1</a><a href="/x#f">2</a><img src="/b.png">'
    response = Response(200, body=body)
    template = templates.of_page(Html("http://a.test/", response), response, copy, LinkResolver())
    links = {"/x": "http://a.test/x", "/b.png": "http://a.test/b.png"}
    in_one_frame = compress(msgspec.msgpack.encode([True, body, links, {"/x": 2, "/b.png": 1}]))
    for found in (
        templates.unpacked(in_one_frame),
        templates.unpacked(template.packed(body)),
        templates.unpacked(template.packed(body), body),
        templates.unpacked(template.packed(b"another"), b"another"),
    ):
        assert found.links == links
        assert found.filled({"/x": "x.html"}) == body.replace(b'"/x', b'"x.html')


def test_more_wrong_guesses_than_fit_in_memory_are_all_put_right(serve, monkeypatch):
    monkeypatch.setattr(limits, "LINK_CACHE", 2)
    pages = {f"/{n}": html(f"/old{n}", title=f"from {n}") for n in range(6)}
    pages |= {f"/old{n}": redirect(f"/new{n}") for n in range(6)}
    pages |= {f"/new{n}": html(title=f"to {n}") for n in range(6)}
    crawl(serve({"/": html(*(f"/{n}" for n in range(6))), **pages}).url, mirror="copy")
    behind = [titles_behind(path) for path in where_links_lead(front_page())]
    assert behind == [[f"to {n}"] for n in range(6)]


def test_a_page_keeps_its_letters_and_its_doctype_without_a_header(serve):
    doctype = '<!DOCTYPE html PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN">'
    body = f"{doctype}<meta charset=windows-1251><title>Крачка</title>".encode("koi8-r")
    crawl(serve({"/": file(body, "text/html; charset=koi8-r")}).url, mirror="copy")
    assert read(front_page()).find("title").text == "Крачка"
    assert doctype in front_page().read_text(encoding="utf-8")


def test_a_crawl_that_was_killed_or_stopped_ends_with_the_same_copy(serve):
    last = html("/", title="last")
    site = serve({"/": html("last", "gone", "moved"), "/moved": redirect("/"), "/last": last})
    crawl(site.url, mirror="whole")
    site.routes["/last"] = never_answers
    arguments = (site.url, "--mirror", "copy")
    with start_cli(*arguments) as process:
        wait_until(lambda: site.hits["/last"] == 2)
        process.kill()
    cli(*arguments, "--join-timeout", 0.3, status=3)
    assert titles_behind(front_page())[0] == site.url + "last"
    site.routes["/last"] = last
    cli(*arguments)
    assert files_in("copy") == files_in("whole")


@pytest.fixture
def shop(serve):
    style = "<link rel=stylesheet href=s.css>"
    pages = {f"/{n}": html("/", title=f"Item {n}", body=style) for n in range(12)}
    files = {"/s.css": file("p { a: url(a.png) }", "text/css"), "/a.png": file("a", "image/png")}
    return serve({"/": html(*pages), **pages, **files})


def all_of(*folders):
    return {p: p.read_bytes() for folder in folders for p in Path(folder).rglob("*") if p.is_file()}


def test_a_refresh_that_is_not_believed_or_not_over_changes_nothing(shop):
    arguments = (shop.url, "--mirror", "copy", "--save", "files", "--retries", 0)
    cli(*arguments)
    before, good = all_of("copy", "files"), dict(shop.routes)
    shop.routes |= {f"/{n}": reply(status=404) for n in range(1, 12)}
    shop.routes["/a.png"] = good["/a.png"] = file("new", "image/png")
    said = cli(*arguments, "--refresh", status=1).stderr
    assert "--accept-changes" in said and "Saved" not in said
    assert all_of("copy", "files") == before

    shown = files_in("copy"), files_in("files")
    shop.routes = good | {"/7": never_answers, "/0": html("/", title="Changed")}
    shop.log.clear()
    with start_cli(*arguments, "--refresh") as process:
        wait_until(lambda: len(list(Path("files").rglob("a.png"))) == 2)
        process.kill()
    assert (files_in("copy"), files_in("files")) == shown

    shop.routes["/7"] = reply(status=500)
    cli(*arguments, "--refresh")
    for folder, old in zip(("copy", "files"), shown, strict=True):
        now = files_in(folder)
        assert {name for name in old if now[name] != old[name]} == {"0.html", "a.png"}
        assert (now["a.png"], now.keys()) == (b"new", old.keys())


@pytest.mark.parametrize("option", ["mirror", "save"])
def test_a_crash_in_the_swap_leaves_all_of_the_old_copy(shop, monkeypatch, option):
    options = {option: "copy", "accept_changes": True}
    crawl(shop.url, **options)
    old = files_in("copy")
    shop.routes |= {f"/{n}": html("/", title=f"New {n}") for n in range(11)}
    shop.routes["/11"] = reply(status=404)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(folders, "remove", lambda *_: 1 / 0)
        crawl(shop.url, refresh=True, **options)
    assert files_in("copy") == old
    crawl(shop.url, **options)
    crawl(shop.url, **{option: "fresh"})
    assert files_in("copy") == files_in("fresh")


def test_reading_kept_bodies_again_leaves_the_copies_as_they_are(shop):
    options = {"mirror": "copy", "save": "files", "output": "a.jsonl"}
    crawl(shop.url, field={"a": "title"}, **options)
    before = all_of("copy", "files")
    shop.log.clear()
    crawl(shop.url, field={"b": "a"}, **options)
    assert (all_of("copy", "files"), shop.log) == (before, [])


def test_an_archive_can_be_made_into_a_mirror(shop):
    cli(shop.url, "--mirror", "live", "-o", "a.warc.gz")
    shop.stop()
    cli(shop.url, "--from", "a.warc.gz", "--mirror", "copy")
    assert files_in("copy") == files_in("live")
