import asyncio
import dataclasses
import json
import sys
from pathlib import Path

import pytest

from tests.support import cli, page, read_csv, redirect, reply, start_cli, wait_until
from tornado_crawl import Task, crawl

JSON = {"Content-Type": "application/json"}


def returns_one(page):
    return {"h": page.css("h1").get()}


def returns_list(page):
    return [{"h": page.xpath("//h1")[0]}, None]


def yields(page):
    yield {"h": page.soup.h1.string}


async def awaits(page):
    await asyncio.sleep(0)
    return dataclasses.make_dataclass("Item", ["h"])(page.css("h1::text").get())


async def awaits_and_yields(page):
    await asyncio.sleep(0)
    yield {"h": page.text[4:-5]}


@pytest.mark.parametrize("handler", [returns_one, returns_list, yields, awaits, awaits_and_yields])
def test_any_kind_of_function_is_a_handler(serve, handler):
    (record,) = crawl(serve({"/": "<h1>Café</h1>"}).url, handler=handler)
    assert (record.error, record.fields, record.items) == (None, {"h": "Café"}, [{"h": "Café"}])


def test_an_item_is_taken_as_it_was_when_yielded(serve):
    def handle(page):
        item = {}
        for item["n"] in range(2):
            yield item

    (record,) = crawl(serve({"/": page()}).url, handler=handle)
    assert record.items == [{"n": 0}, {"n": 1}]


def echo(request):
    seen = [request.command, request.headers["Content-Type"], request.body.decode()]
    request.answer(json.dumps(seen), headers=JSON)


def test_tasks_may_be_posts_and_carry_metadata_through_redirects(serve):
    site = serve({"/": page("mailto:a@b.test"), "/api": echo, "/old": redirect("/api", 307)})

    def handle(page):
        if page.meta:
            yield {page.meta["via"]: page.json()}
            return
        yield page.follow(page.css("a")[0])
        yield page.follow("/api", data={"q": ["é", 2]}, meta={"via": "form"})
        yield page.follow("/api", data={"q": ["é", 2]}, meta={"via": "repeat"})
        yield page.follow("/old", json={"q": 1}, meta={"via": "json"})
        yield Task("/api", meta={"via": "get"})

    found = {k: v for record in crawl(site.url, handler=handle) for k, v in record.fields.items()}
    assert found == {
        "form": ["POST", "application/x-www-form-urlencoded", "q=%C3%A9&q=2"],
        "json": ["POST", "application/json", '{"q": 1}'],
        "get": ["GET", None, ""],
    }


@pytest.mark.parametrize(("list_delay", "item_delay"), [(0.3, 0), (0, 0.3)])
def test_metadata_arrives_though_a_plain_link_came_first(serve, list_delay, item_delay):
    listing, item = reply(page("/item"), delay=list_delay), reply(page(), delay=item_delay)
    site = serve({"/": page("/item", "/list"), "/list": listing, "/item": item})

    def handle(page):
        if page.url.endswith("/list"):
            yield page.follow("/item", meta={"shelf": 7})
        elif page.url.endswith("/item"):
            yield {"shelf": page.meta["shelf"]}

    records = crawl(site.url, handler=handle, output="a.csv")
    assert site.by_path(read_csv("a.csv"))["/item"]["shelf"] == "7"
    assert records.summary.outcomes == {"ok": 3}


def test_with_depth_0_only_the_handlers_tasks_are_fetched(serve):
    site = serve({"/": page("/a", "/b"), "/a": page("/c", "/d"), "/c": page()})
    crawl(site.url, depth=0, handler=lambda page: [page.follow(a) for a in page.css("a")[:1]])
    assert set(site.hits) == {"/", "/a", "/c"}


def test_a_handler_sees_files_up_to_the_size_limit(serve, caplog):
    caplog.set_level("INFO")
    pdf = {"Content-Type": "application/pdf", "X-Tag": "é"}
    routes = {"/a": reply(b"<h1>" * 50_000, headers=pdf), "/b": reply(b"x" * 10**6, headers=pdf)}
    site = serve({"/": page("/a", "/b"), **routes})

    def handle(page):
        return {
            "size": len(page.body),
            "h1": page.css("h1").get(),
            "tag": page.headers.get("x-tag"),
        }

    records = site.by_path(crawl(site.url, handler=handle, max_size="500K"))
    assert records["/a"].fields == {"size": 200_000, "h1": None, "tag": "é"}
    assert (records["/b"].outcome, records["/b"].items) == ("ok", [])
    assert "/b: it is larger than --max-size, so the handler did not see it" in caplog.text
    (asked_for,) = crawl(site.url + "b", handler=handle, max_size="500K")
    assert (asked_for.outcome, asked_for.items) == ("failed", [])


def cancelled(page):
    raise asyncio.CancelledError


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda page: 1 / 0, "ZeroDivisionError"),
        (lambda page: sys.exit(3), "SystemExit"),
        (cancelled, "CancelledError"),
        (lambda page: "text", "an item is a dict"),
        (lambda page: {"a": object()}, "cannot be stored"),
        (lambda page: page.follow(None), "needs a URL"),
        (lambda page: page.follow("/x", meta={"n": 10**30}), "OverflowError"),
        (lambda page: page.follow("/x", headers={"A": "b\nC: d"}), "line break"),
        (lambda page: Task("file:///x"), "not an http"),
    ],
)
def test_a_failure_costs_that_pages_items_only(serve, fault, cause):
    site = serve({"/": page("/next"), "/next": page()})

    def handle(page):
        yield {"url": page.url}
        if page.url == site.url:
            yield fault(page)

    records = site.by_path(crawl(site.url, handler=handle, workers=1, join_timeout=20))
    assert (records["/"].outcome, records["/"].items) == ("failed", [])
    assert cause in records["/"].error
    assert records["/next"].fields == {"url": f"{site.url}next"}


def test_the_traceback_shows_under_verbose_and_starts_in_the_handler(serve):
    site = serve({"/": page()})
    Path("h.py").write_text("def handle(page):\n    return page.meta['lost']\n")
    assert "KeyError" in cli(site.url, "--handler", "h.py", status=1).stderr
    shown = cli(site.url, "--handler", "h", "-v", status=1).stderr
    assert (
        'h.py", line 2, in handle' in shown.partition("most recent call last):\n")[2].split("\n")[0]
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [("x = 1", "must define"), ("\n1 / 0", "line 2"), ("STEPS = {'resolv': id}", "'resolve'?")],
)
def test_a_bad_handler_file_is_refused(serve, source, message):
    Path("h.py").write_text(source)
    assert message in cli(serve().url, "--handler", "h.py", status=2).stderr


def test_a_handlers_own_exit_functions_run(serve):
    Path("tidy.py").write_text(
        "import atexit\n"
        "log = open('log.txt', 'w')\n"
        "atexit.register(log.close)\n"
        "def handle(page): log.write(page.url)\n"
    )
    site = serve({"/": page()})
    cli(site.url, "--handler=tidy.py")
    assert Path("log.txt").read_text().startswith(site.url)


def test_items_are_kept_exactly_once_over_kills(serve):
    site = serve(otherwise=reply(page(), delay=0.01))
    Path("h.py").write_text(
        "def handle(page):\n"
        "    n = page.meta.get('n') or page.url.rpartition('/')[2]\n"
        "    yield from ({'id': f'{n} {part}', f'late{len(n)}': 1} for part in 'ab')\n"
        "    if not page.meta:\n"
        "        yield page.follow('/post', data={'n': n}, meta={'n': 'p' + n})\n"
    )
    command = (f"{site.url}[1-200]", "--handler", "h.py", "--workers", 4, "-o", "a.csv")
    for hits in (80, 250):
        with start_cli(*command) as process:
            wait_until(lambda hits=hits: len(site.log) > hits)
            process.kill()
    cli(*command)
    expected = [f"{p}{n} {part}" for p in ("", "p") for n in range(1, 201) for part in "ab"]
    assert sorted(row["id"] for row in read_csv("a.csv")) == sorted(expected)
