"""`--trust-sitemap` spares the requests for pages whose lastmod stands, unless the sitemap lies."""

import asyncio
import json
import logging
import re
import shutil
import sqlite3
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from tests.audit.helpers import file, image, tagged
from tests.crawling.members import COOKIE, private
from tests.crawling.misbehaviours import never_answers
from tests.keeping.helpers import outputs
from tests.render.support import data, script, shell
from tests.support import cli, in_turn, page, read_jsonl, redirect, reply, start_cli, wait_until
from tornado_crawl import CrawlError, Session, crawl
from tornado_crawl.model.times import iso_time
from tornado_crawl.parsing.sitemaps import Sitemap
from tornado_crawl.refresh.trust import is_older, sample_size

OLD, LATER = "2020-03-01T10:00:00+01:00", "2020-03-02T10:00:00+01:00"
LIE = "The sitemap cannot be trusted"


def urlset(origin, dates):
    entries = (
        f"<url><loc>{origin}{path}</loc>{f'<lastmod>{date}</lastmod>' if date else ''}</url>"
        for path, date in dates.items()
    )
    return file(f"<urlset>{''.join(entries)}</urlset>", "application/xml")


class Blog:
    """Its front page links to every post, and so is ahead of the sitemap, behind its index."""

    def __init__(self, serve, size=40, wrap=lambda route: route):
        self.prices = {f"/post/{n}": n for n in range(size)}
        self.dates = dict.fromkeys(self.prices, OLD)
        self.extra, self._wrap = "", wrap
        self.site = site = serve(otherwise=self._post)
        self.name_sitemap("/posts.xml")
        site.routes["/"] = lambda r: r.follow(wrap(page(*self.prices, title="Blog")))

    def name_sitemap(self, path):
        site = self.site
        index = f"<sitemapindex><sitemap><loc>{site.origin}{path}</loc></sitemap></sitemapindex>"
        site.routes["/sitemap.xml"] = file(index, "application/xml")
        site.routes[path] = lambda r: r.follow(urlset(site.origin, self.dates))

    def _post(self, request):
        path = request.path
        if path not in self.prices:
            return request.answer(page(title="Not found"), 404)
        body = f"<main><h1>On {path}</h1><p>It costs <b>{self.prices[path]}</b>{self.extra}</main>"
        request.follow(self._wrap(page(*"/" * 5, title=f"On {path}", body=body)))

    def edit(self, *paths, date=LATER):
        for path in paths:
            self.prices[path] += 1000
            self.dates[path] = date

    def night(self, start="", **options):
        self.site.log.clear()
        usual = {"sitemap": not start, "refresh": True, "trust_sitemap": True, "processes": 1}
        usual |= {"output": "a.jsonl", "field": {"price": "b"}}
        return crawl(self.site.url + start, **(usual | options)).summary

    @property
    def asked(self):
        return {path for path in self.site.hits if path.startswith("/post/")}

    @property
    def records(self):
        return self.site.by_path(read_jsonl("a.jsonl"))

    def assert_current(self):
        good = {path: r for path, r in self.records.items() if r["outcome"] == "ok"}
        posts = {path: r for path, r in good.items() if path.startswith("/post/")}
        assert {p: int(r["fields"]["price"]) for p, r in posts.items()} == self.prices


@pytest.fixture
def blog(serve, caplog):
    caplog.set_level(logging.INFO, "tornado_crawl")
    return Blog(serve)


@pytest.mark.long
def test_twenty_changes_among_2000_pages_take_at_most_100_requests(serve):
    blog = Blog(serve, 2000)
    blog.night(trust_sitemap=False, refresh=False)
    blog.edit(*Random(1).sample(sorted(blog.prices), 20))
    summary = blog.night()
    assert len(blog.site.log) <= 100
    assert summary.changes == {"new": 0, "changed": 20, "gone": 0}
    blog.assert_current()


@pytest.mark.parametrize(
    ("start", "options"), [("", {}), ("sitemap.xml", {}), ("", {"sitemap": False})]
)
def test_only_what_has_moved_and_a_sample_are_asked_for(blog, start, options):
    blog.night(start, **options)
    before = blog.records
    blog.edit("/post/3", "/post/30")
    summary = blog.night(start, **options)

    blog.assert_current()
    assert len(blog.asked) == 2 + 3 and blog.site.hits["/posts.xml"] == 1
    kept = {path for path, record in blog.records.items() if record.get("kept_by_sitemap")}
    assert kept == blog.prices.keys() - blog.asked
    assert all(blog.records[path] == before[path] | {"kept_by_sitemap": True} for path in kept)
    assert summary.kept_by_sitemap == summary.as_dict()["counts"]["kept_by_sitemap"] == 35
    assert summary.changes == {"new": 0, "changed": 2, "gone": 0}


def test_every_page_has_its_turn_in_the_sample(serve):
    blog, asked = Blog(serve, 12), Counter()
    blog.night()
    for _ in range(4):
        blog.night()
        asked.update(blog.asked)
    assert asked == Counter(blog.prices.keys())


@pytest.mark.parametrize("change", ["edit", "delete", "move"])
def test_a_sitemap_that_lies_costs_a_full_refresh_and_no_change(serve, change):
    blog = Blog(serve, wrap=tagged)
    blog.night()
    if change == "edit":
        blog.edit(*list(blog.prices)[2:], date=OLD)
    for path in list(blog.prices)[2:] if change != "edit" else ():
        blog.site.routes[path] = reply(status=404) if change == "delete" else redirect("/")
        del blog.prices[path]
    summary = blog.night(accept_changes=True)
    blog.assert_current()
    assert len(blog.asked) == 40 and not summary.kept_by_sitemap
    assert sum(LIE in notice for notice in summary.notices) == 1


@pytest.mark.long
@pytest.mark.parametrize("resumes_with", [["--trust-sitemap"], []])
def test_the_fall_back_outlasts_a_kill(blog, resumes_with):
    command = (blog.site.url, "--sitemap", "--refresh", "--field=price=b", "-o", "a.jsonl")
    cli(*command)
    blog.edit(*blog.prices, date=OLD)
    post = blog.site.otherwise
    blog.site.otherwise = in_turn(*[post] * 30, never_answers, post)
    blog.site.log.clear()
    with start_cli(*command, "--trust-sitemap", "--workers=1") as process:
        wait_until(lambda: sum(hit.path in blog.prices for hit in blog.site.log) > 30)
        process.kill()
    assert len(blog.asked) < 40
    done = cli(*command, *resumes_with)
    blog.assert_current()
    assert (LIE in done.stderr) == bool(resumes_with)


@pytest.mark.long
def test_a_sample_that_fails_confirms_nothing(blog):
    blog.night()
    before = outputs()
    blog.site.otherwise = reply(page(title="Down for maintenance"))
    with pytest.raises(CrawlError, match="Nothing was replaced"):
        blog.night(patience=0.1, retries=0)
    assert outputs() == before


@pytest.mark.parametrize(
    "date",
    [
        pytest.param(lambda: "", id="none"),
        pytest.param(lambda: "last week", id="no date"),
        pytest.param(lambda: iso_time(int(time.time()))[:10], id="today"),
        pytest.param(lambda: f"{iso_time(int(time.time()))[:-1]}.{time.time_ns()}Z", id="now"),
        pytest.param(lambda: "2999-01-01", id="future"),
    ],
)
def test_a_date_that_says_nothing_keeps_no_page(serve, date):
    blog = Blog(serve, 8)
    for _ in range(2):
        blog.edit(*blog.prices, date=date())
        summary = blog.night()
    blog.assert_current()
    [notice] = [notice for notice in summary.notices if "sitemap" in notice]
    assert notice.startswith("--trust-sitemap")


def test_pages_that_leave_the_sitemap_or_have_no_date_are_asked_for(blog):
    blog.dates["/post/1"] = ""
    blog.night()
    blog.edit("/post/1", "/post/2", date="")
    del blog.dates["/post/2"], blog.dates["/post/3"], blog.prices["/post/3"]
    assert blog.night().changes == {"new": 0, "changed": 3, "gone": 1}  # the sitemap is one
    blog.assert_current()


def test_a_sitemap_that_the_index_names_no_more_is_not_believed(blog):
    blog.night()
    blog.site.routes["/posts.xml"] = urlset(blog.site.origin, dict(blog.dates))
    blog.name_sitemap("/posts-2.xml")
    blog.edit("/post/7")
    assert blog.night().kept_by_sitemap == 36
    blog.assert_current()


@pytest.mark.long
def test_a_sitemap_that_fails_vouches_for_nothing(blog):
    blog.night()
    blog.edit("/post/7")
    blog.site.routes["/posts.xml"] = reply(status=500)
    assert not blog.night(retries=0).kept_by_sitemap
    blog.assert_current()


def test_a_page_that_failed_is_asked_for_again_though_its_date_stands(blog):
    blog.night()
    blog.edit("/post/7")
    blog.site.routes["/post/7"] = reply(status=500)
    assert blog.night(retries=0).stale == 1
    del blog.site.routes["/post/7"]
    blog.night()
    blog.assert_current()


@pytest.mark.long
@pytest.mark.parametrize("keep_bodies", [True, False])
def test_a_new_field_is_read_from_the_kept_body_or_else_fetched(blog, keep_bodies):
    blog.night(keep_bodies=keep_bodies)
    blog.night(keep_bodies=keep_bodies, field={"price": "b", "name": "h1"})
    assert len(blog.asked) == (4 if keep_bodies else 40)
    assert all(blog.records[path]["fields"]["name"] == f"On {path}" for path in blog.prices)


@pytest.mark.long
@pytest.mark.parametrize("lies", [False, True])
def test_every_output_is_as_after_a_full_refresh(serve, lies):
    blog = Blog(serve, 12, tagged)
    blog.extra = "<img src=/logo.png alt=Logo>"
    blog.site.routes["/logo.png"] = image()
    names = ["a.jsonl", "a.warc", "a.db"]
    options = {"output": names, "markdown": "md", "mirror": "copy", "save": "saved"}

    def held():
        files = {k: re.sub(rb"\ntime:.*", b"", v) for k, v in outputs().items() if "/." not in k}
        captures = re.findall(rb"WARC-Payload-Digest: \S+", files["a.warc"])
        with closing(sqlite3.connect("a.db")) as db:
            rows = set(db.execute("SELECT url, title FROM pages"))
        return {k: v for k, v in files.items() if k not in names}, set(captures), rows

    blog.night(**options)
    shutil.copytree(".", first := Path.cwd().with_suffix(".first"))
    blog.edit("/post/5")
    blog.edit(*list(blog.prices)[:10] if lies else (), date=OLD)
    blog.site.routes["/logo.png"] = file(b"\x89PNG new", "image/png")
    assert blog.night(**options).kept_by_sitemap == (0 if lies else 8)
    with closing(sqlite3.connect("a.db")) as db:
        [(kept,)] = db.execute("SELECT sum(kept_by_sitemap) FROM pages")
    assert kept == (0 if lies else 8)
    trusting = held()
    shutil.copytree(first, ".", dirs_exist_ok=True)
    blog.night(**options, trust_sitemap=False)
    assert trusting == held()


def test_a_members_pages_are_kept_too(serve):
    blog = Blog(serve, wrap=private)
    blog.night(**COOKIE)
    blog.edit("/post/7")
    assert blog.night(**COOKIE).kept_by_sitemap == 36
    blog.assert_current()


@pytest.mark.long
@pytest.mark.parametrize("lies", [False, True])
def test_rendered_pages_are_kept_with_all_that_they_loaded(serve, lies):
    blog = Blog(serve, 6)
    code = "get('/data' + location.pathname).then(price => show(`<b>${price}</b>`))"
    blog.site.routes["/app.js"] = script(code)
    for path in blog.prices:
        blog.site.routes[path] = shell("", path) + "<script src=/app.js></script>"
        blog.site.routes[f"/data{path}"] = lambda r, path=path: r.follow(data(blog.prices[path]))
    options = {"render_all": True, "mirror": "copy", "screenshots": "shots"}
    blog.night(**options)
    before = outputs().keys()
    blog.edit(*blog.prices if lies else ["/post/1"], date=OLD if lies else LATER)
    assert blog.night(**options).kept_by_sitemap == (0 if lies else 2)
    blog.assert_current()
    assert outputs().keys() == before


@pytest.mark.long
def test_a_sessions_crawl_trusts_it_too(blog):
    async def two_nights():
        options = {"sitemap": True, "refresh": True, "trust_sitemap": True, "output": "a.jsonl"}
        async with Session() as session:
            return [(await session.crawl(blog.site.url, **options)).summary for _ in range(2)]

    assert [summary.kept_by_sitemap for summary in asyncio.run(two_nights())] == [0, 36]


def test_the_command_line_says_what_was_kept(blog):
    command = (blog.site.url + "sitemap.xml", "--refresh", "--trust-sitemap", "-o", "a.jsonl")
    cli(*command)
    done = cli(*command, "--summary", "s.json")
    assert "36 were kept without a request" in done.stderr
    assert json.loads(Path("s.json").read_text())["counts"]["kept_by_sitemap"] == 36
    url = next(r["url"] for r in read_jsonl("a.jsonl") if r.get("kept_by_sitemap"))
    assert "by its lastmod" in cli("explain", "a.jsonl.crawl", url).stdout


def test_each_entry_has_its_own_date():
    xml = (
        "<urlset><url><lastmod> 2020-01-02 </lastmod><loc>/a</loc></url><url><loc>/b</loc>"
        "<image:image><lastmod>1999-01-01</lastmod></image:image></url>"
        "<url><loc>/c</loc><lastmod><![CDATA[2020-01-03]]></lastmod></url></urlset>"
    )
    assert Sitemap(xml.encode()).lastmods == {"/a": "2020-01-02", "/c": "2020-01-03"}
    atom = "<feed><entry><link href='/a'/><updated>2020-01-02T03:04:05Z</updated></entry></feed>"
    assert Sitemap(atom.encode()).lastmods == {"/a": "2020-01-02T03:04:05Z"}


def test_no_change_after_a_fetch_has_a_date_that_is_older_in_any_zone():
    chance = Random(34)
    for _ in range(2000):
        fetched = chance.randrange(10**9, 2 * 10**9)
        changed, zone = fetched + chance.randint(1, 3 * 86400), chance.randint(-12, 14)
        local, at = iso_time(changed + 3600 * zone)[:-1], iso_time(fetched)
        day = local[:10]
        for lastmod in (f"{local}{zone:+03}:00", day, f"{day}T00:00:00Z"):
            assert not is_older(lastmod, at)
            assert is_older(lastmod, iso_time(changed + 3 * 86400))
        assert sample_size(pages := chance.randint(30, 10**6)) * 100 >= pages - 99


@pytest.mark.long
def test_a_host_that_is_down_is_not_taken_for_unchanged(blog):
    blog.night()
    blog.site.stop()
    with pytest.raises(CrawlError, match="Nothing was replaced"):
        blog.night(patience=0.1, retries=0)
    blog.site.start()
    assert not any(record.get("kept_by_sitemap") for record in blog.records.values())
