"""A correction reaches every output and every stream, and outlasts a stop."""

import asyncio
import json
import signal
import threading
import time
from pathlib import Path

import pytest

from tests.crawling import misbehaviours as bad
from tests.support import cli, in_turn, page, read_csv, read_jsonl, reply, start_cli, wait_until
from tornado_crawl import Crawler, crawl

MENU = ["/0"] * 9
WALL = page(*MENU, "/status", title="Palaamme pian")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.long
def test_a_stop_after_the_first_answer_of_a_wall_loses_no_page(serve, stop):
    tree = bad.tree(80, 8)
    site = serve({"/3": in_turn(WALL, tree), "/4": in_turn(bad.never_answers, tree)}, tree)
    site.routes["/status"] = page(title="Status")
    command = (site.url + "0", "-o", "out.jsonl", "-o", "out.warc", "--markdown", "md")
    with start_cli(*command, "--workers", 1, "--format", "text") as process:
        while "Palaamme" not in process.stdout.readline():
            pass
        process.send_signal(stop)
        process.communicate()
    cli(*command)
    titles = sorted(record["title"] for record in read_jsonl("out.jsonl"))
    assert titles == sorted(f"Page {n}" for n in range(80))
    files = [path for path in (*Path("md").rglob("*.*"), Path("out.warc")) if path.is_file()]
    assert [path for path in files if b"Palaamme" in path.read_bytes()] == []
    assert [path for path in files if b"Status" in path.read_bytes()] == []
    assert Path("out.warc").read_bytes().count(b"WARC-Type: response") == 80


def walled_once(serve):
    """Pages 1 to 6 meet a wall, which is gone by the time that it is looked for."""
    tree = bad.tree(12, 11)
    routes = {f"/{n}": in_turn(WALL, tree) for n in range(1, 7)}
    return serve(routes | {"/status": page(title="Status")}, tree)


def test_no_row_is_left_of_a_page_that_a_wall_had_led_an_input_row_to(serve):
    Path("rows.csv").write_text("n\n" + "\n".join(map(str, [0, 7, 8, *range(1, 7)])))
    fields = {"n": "input:n", "title": "title"}
    template, following = walled_once(serve).url + "{n}", "a[href='/status']"
    records = crawl(template, input="rows.csv", field=fields, next=following, workers=1)
    assert sorted((row["n"], row["title"]) for row in records.rows) == [
        (str(n), f"Page {n}") for n in range(9)
    ]


def test_a_stream_marks_the_record_that_replaces_another(serve):
    async def streamed(url):
        async with Crawler(url, workers=1) as crawler:
            return [record async for record in crawler]

    site = walled_once(serve)
    seen, marked = set(), []
    for record in asyncio.run(streamed(site.url + "0")):
        assert record.replaces == (record.url in seen)
        seen.add(record.url)
        if record.replaces:
            marked.append((record.url.removeprefix(site.url), record.outcome))
    assert marked == [("1", "ok"), ("status", "skipped")]
    records = crawl(walled_once(serve).url + "0", workers=1)
    assert sorted(record.title for record in records) == sorted(f"Page {n}" for n in range(12))
    assert records.summary.fetched == 12


def test_so_does_standard_output(serve):
    def printed(*options):
        return cli(walled_once(serve).url + "0", "--workers", 1, *options)

    records = map(json.loads, printed("--format", "jsonl").stdout.splitlines())
    assert [record["title"] for record in records if record.get("replaces")] == ["Page 1", None]
    assert "Page 1 (replaces an earlier record)" in printed().stdout
    items = printed("--format", "jsonl", "--items-only", "--field", "name=title").stdout
    assert '{"name":"Page 1","replaces":"http://' in items
    assert "printed again, to replace earlier ones" in printed("--format", "csv").stderr


def test_rows_do_not_depend_on_the_number_of_workers(serve):
    def listing(number):
        rows = "".join(
            f'<li><i>{(number * 5 + n) % 13}</i><a href="/item/{number}/{n}">x</a>'
            for n in range(5)
        )
        link = f'<a id=next href="/list/{number + 1}">Next</a>' if number < 5 else ""
        return page(title=f"List {number}", body=rows + link)

    def item(request):  # the first page's come last
        time.sleep(0.1 if request.path.startswith("/item/0") else 0)
        request.answer(page(title=request.path))

    site = serve({f"/list/{n}": listing(n) for n in range(6)}, item)
    job = {"each": "li", "field": {"sku": "i"}, "next": "#next", "unique": "sku"}
    job |= {"follow": "a", "detail": {"name": "title"}, "items_only": True}
    expected = [{"sku": str(n), "name": f"/item/{n // 5}/{n % 5}"} for n in range(13)]
    for workers in (1, 100):
        records = crawl(site.url + "list/0", output=f"{workers}.csv", workers=workers, **job)
        assert read_csv(f"{workers}.csv") == expected
        assert [row for record in records for row in record.rows] == expected


def test_a_server_that_fails_under_load_gets_fewer_requests_at_once(serve):
    connections, failures = threading.Semaphore(5), []

    def from_a_small_pool(request):
        if not connections.acquire(blocking=False):
            failures.append(request.path)
            return request.answer("", 500)
        time.sleep(0.01)
        connections.release()
        request.answer(page(title=request.path))

    site = serve(otherwise=from_a_small_pool)
    assert crawl(site.url + "[1-600]", workers=100).summary.outcomes == {"ok": 600}
    assert len(failures) < 600  # with a hundred at once throughout, most would fail thrice


@pytest.mark.gen_test(timeout=60)
async def test_a_crawler_that_is_cancelled_twice_has_ended_when_it_lets_go(serve):
    site = serve({"/": page(*range(200), title="Home")}, reply(page(), delay=0.05))
    before = asyncio.all_tasks()
    crawling = asyncio.ensure_future(Crawler(site.url, output="out.jsonl", workers=5).run())
    await asyncio.to_thread(wait_until, lambda: len(site.log) > 10)
    while not crawling.done():
        crawling.cancel()
        await asyncio.sleep(0)
    assert crawling.cancelled()
    assert asyncio.all_tasks() <= before
    site.otherwise = page()
    assert (await Crawler(site.url, output="out.jsonl").run()).summary.records == 201
