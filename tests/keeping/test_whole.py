"""Exit 0 means whole: a refresh is judged by what its outputs would hold."""

import errno
import os
import sys
import time
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from tests.audit.helpers import tagged
from tests.keeping.helpers import column, handler, listing, outputs, product, stock
from tests.support import cli, page, read_csv, read_jsonl, reply
from tornado_crawl import crawl
from tornado_crawl.outputs import exchange

ROWS = ("--each", "li", "--field", "name=a", "--field", "price=.price", "--next", ".next")
ROWS += ("-o", "a.csv", "--retries", 0)
DETAILS = ("--follow", "a", "--detail", "more=b")
NOTICE = page(title="Down for maintenance", body="Back at six.")


def refused(*job):
    before = outputs()
    said = cli(*job, "--refresh", "-q", status=1).stderr
    assert outputs() == before
    return said


def articles(count, **options):
    paths = [f"/{n}" for n in range(count)]
    return {"/": page(*paths, title="Front")} | {p: product(p, **options) for p in paths}


@pytest.mark.parametrize("folder", ["--save", "--mirror"])
@pytest.mark.parametrize("trouble", [reply(status=404), NOTICE, page(title="Oh")])
def test_pictures_that_go_replace_nothing(serve, folder, trouble):
    images = serve(otherwise=lambda r: r.answer(r.path, headers={"Content-Type": "image/png"}))
    site = serve({"/": page(body="".join(f"<img src={images.url}{n}.png>" for n in range(20)))})
    cli(site.url, folder, "copy")
    images.otherwise = trouble
    said = refused(site.url, folder, "copy")
    assert "copy would go from 20 to 0 pictures" in said and images.url in said


def test_a_picture_that_fails_keeps_its_file_and_one_goes_with_its_page(serve):
    site = serve(otherwise=lambda r: r.answer(r.path, headers={"Content-Type": "image/png"}))
    site.routes = articles(8)
    site.routes["/0"] = product("/0", more="".join(f"<img src=a{n}.png>" for n in range(9)))
    site.routes["/1"] = product("/1", more="<img src=b.png>")
    job = (site.url, "--save", "copy", "-o", "a.jsonl", "--refresh")
    cli(*job)
    site.routes |= {"/0": reply(status=404), "/b.png": page(title="Oh")}
    assert "1 failed and keep" in cli(*job).stderr
    assert [path.read_text() for path in Path("copy").rglob("*.png")] == ["/b.png"]
    assert site.by_path(read_jsonl("a.jsonl"))["/b.png"]["stale"]


@pytest.mark.parametrize(
    ("old", "new", "loss"),
    [("price", "cost", "40 to 0 values of 'price'"), ("next", "more", "40 to 10 rows")],
)
def test_a_renamed_class_replaces_nothing(serve, old, new, loss):
    site = serve(listing(stock(40)))
    cli(site.url, *ROWS)
    site.routes = {
        p: text.replace(f"class={old}", f"class={new}") for p, text in site.routes.items()
    }
    assert f"a.csv would go from {loss}, as at {site.url}" in refused(site.url, *ROWS)
    cli(site.url, *ROWS, "--refresh", "--accept-changes")
    assert len(column("price")) < 40


def test_a_shop_may_sell_out_of_a_tenth_and_change_its_page_size(serve):
    site = serve(listing(stock(100)))
    cli(site.url, *ROWS)
    site.routes = listing(stock(90), size=50)
    assert "0 new, 0 changed, 10 gone." in cli(site.url, *ROWS, "--refresh").stderr


@pytest.mark.parametrize(
    "markup", ["<meta name=robots content=noindex>", "<link rel=canonical href=/0>"]
)
def test_markdown_that_would_be_left_out_replaces_nothing(serve, markup):
    site = serve(articles(12))
    cli(site.url, "--markdown", "md")
    site.routes |= {
        path: text.replace("</title>", f"</title>{markup}")
        for path, text in site.routes.items()
        if path != "/"
    }
    assert "md would go from 13 to" in refused(site.url, "--markdown", "md")


def test_text_that_is_lost_replaces_nothing(serve):
    site = serve(articles(6, more=f"<p>{'Many words. ' * 100}</p>"))
    cli(site.url, "--markdown", "md")
    site.routes = articles(6)
    assert " words, as at " in refused(site.url, "--markdown", "md")


def test_a_stray_nofollow_replaces_nothing(serve):
    site = serve(articles(12))
    cli(site.url, "-o", "a.csv")
    site.routes["/"] += "<meta name=robots content=nofollow>"
    assert "from 13 to 1 pages" in refused(site.url, "-o", "a.csv")


def test_notices_in_place_of_some_pages_overwrite_no_file(serve):
    site = serve(articles(20))
    job = (site.url, "-o", "a.csv", "--markdown", "md", "--field", "price=b")
    cli(*job)
    files = {name: text for name, text in outputs().items() if name != "a.csv"}
    site.routes |= {f"/{n}": NOTICE for n in (1, 7)}
    assert "--accept-changes keeps it" in cli(*job, "--refresh").stderr
    assert outputs().keys() == {*files, "a.csv"}
    assert not any(b"maintenance" in text for name, text in outputs().items() if name in files)
    stale = [row for row in read_csv("a.csv") if row["stale"]]
    assert [(row["outcome"], row["price"]) for row in stale] == [("failed", "5")] * 2
    site.routes |= {f"/{n}": NOTICE for n in (3, 11, 15, 17)}
    refused(*job)
    site.routes = articles(20)
    assert "0 new, 0 changed, 0 gone." in cli(*job, "--refresh").stderr
    assert "stale" not in read_csv("a.csv")[0]


def test_a_title_that_only_grows_is_no_notice(serve):
    site = serve(articles(2))
    crawl(site.url, output="a.csv")
    site.routes["/0"] = site.routes["/0"].replace("</title>", " (unavailable)</title>")
    assert crawl(site.url, output="a.csv", refresh=True).summary.outcomes == {"ok": 3}


@pytest.mark.parametrize("failing", ["/item/3", "/?page=3"])
@pytest.mark.parametrize("unique", [(), ("--unique", "name")])
def test_rows_keep_their_values_while_a_page_fails(serve, failing, unique):
    site = serve(listing(stock(60), size=5), lambda r: r.answer(product(r.path, r.path)))
    job = (site.url, *ROWS, *DETAILS, *unique, "--items-only", "--refresh")
    cli(*job)
    good, routes = read_csv("a.csv"), site.routes
    site.routes = routes | {failing: reply(status=500)}
    for _ in range(2):
        assert "0 new, 0 changed, 0 gone." in cli(*job).stderr
        rows = read_csv("a.csv")
        assert sum(bool(row.pop("stale")) for row in rows) == (1 if "item" in failing else 5)
        assert rows == good
    site.routes = routes
    cli(*job)
    assert read_csv("a.csv") == good


def test_a_record_says_when_it_was_fetched_and_when_it_changed(serve):
    site = serve(articles(3))
    site.routes["/1"] = tagged(site.routes["/1"])
    job = {"output": ["a.jsonl", "a.csv"], "field": {"v": "b"}, "refresh": True, "retries": 0}
    then = site.by_path(crawl(site.url, **job))
    assert all(record.fetched_at == record.changed_at for record in then.values())
    assert list(read_csv("a.csv")[0])[-2:] == ["error", "v"]
    time.sleep(1)
    site.routes |= {"/0": product("/0", 6), "/2": reply(status=500)}
    now = site.by_path(crawl(site.url, **job))
    assert {p for p in now if now[p].fetched_at > then[p].fetched_at} == {"/", "/0", "/1"}
    assert {p for p in now if now[p].changed_at != then[p].changed_at} == {"/0"}


@pytest.mark.parametrize("again", [("--refresh",), ()])
def test_a_handlers_form_is_sent_with_a_fresh_token(serve, again):
    def form(request):
        if request.headers["If-None-Match"]:  # the server keeps the token out of its tag
            return request.answer("", 304)
        request.answer(page(body=f"<input name=csrf value={token}>"), headers={"ETag": "1"})

    def search(request):
        sent = parse_qs(request.body.decode())
        if sent["csrf"] != [token] or sent["q"] == broken:
            return request.answer("", 403)
        request.answer(page(title=sent["q"][0], body=f"<b>{sent['q'][0]}</b>"))

    def ask_for(terms):
        handler(
            "if page.url.endswith('search'): yield {'found': page.css('b').get()}; return",
            "token = page.css('input').attrib['value']",
            f"for q in {terms!r}: yield page.follow('/search', data=dict(csrf=token, q=q))",
        )

    site, token, broken = serve({"/": form, "/search": search}), "1", None
    job = (site.url, "--handler", "h.py", "-o", "a.csv", "--retries", 0)
    ask_for("abcdef")
    cli(*job)
    token, broken = "2", ["a"]
    assert "0 new, 0 changed, 0 gone." in cli(*job, "--refresh").stderr
    assert column("found") == set("abcdef") and column("stale") == {"true"}
    token, broken = "3", None
    ask_for("bcdefgh")
    cli(*job, *again)
    assert column("found") == set("bcdefgh") and column("outcome") == {"ok"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux exchanges two folders")
def test_a_folder_that_cannot_be_renamed_is_refreshed_in_place(serve, monkeypatch):
    def as_on_overlayfs(one, other, swap=exchange._exchange):
        if {one.stat().st_ino, other.stat().st_ino} & lower_layer:
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        swap(one, other)

    site = serve(articles(3))
    crawl(site.url, markdown="md")
    lower_layer = {path.stat().st_ino for path in Path("md").iterdir()}
    monkeypatch.setattr(exchange, "_exchange", as_on_overlayfs)
    site.routes["/0"] = product("/0", 6)
    crawl(site.url, markdown="md", refresh=True)
    assert "**6**" in next(Path("md").rglob("0.md")).read_text()
