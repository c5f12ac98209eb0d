import asyncio
import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import page, read_jsonl, reply
from tornado_crawl import Crawler, UsageError, crawl
from tornado_crawl.store.waiting import Waiting

SMALL = {"/": page("a", "b", title="Home"), "/a": page("b", title="A"), "/b": page(title="B")}


def test_crawl_works_twice_and_leaves_no_file_or_descriptor(serve):
    site = serve(SMALL)
    for _ in range(2):
        assert sorted(record.title for record in crawl(site.url)) == ["A", "B", "Home"]
    assert os.listdir(os.environ["TMPDIR"]) == []

    script = (
        "import os, sys; from tornado_crawl import crawl\n"
        "for _ in range(4): crawl(sys.argv[1]); print(len(os.listdir('/dev/fd')))"
    )
    done = subprocess.run([sys.executable, "-Werror", "-c", script, site.url], capture_output=True)
    assert (done.stderr, len(set(done.stdout.split()))) == (b"", 1)


@pytest.mark.gen_test(timeout=30)
async def test_a_crawler_runs_under_a_running_loop_and_again(serve):
    site = serve(SMALL)
    crawler = Crawler(site.url, workers=3, join_timeout=30)
    async with crawler:
        assert len([record async for record in crawler]) == 3
    assert (crawler.summary.ending, crawler.summary.exit_status) == ("finished", 0)
    assert len(await crawler.run()) == 3


@pytest.mark.gen_test
async def test_crawl_under_a_running_loop_says_to_await(serve):
    site = serve(SMALL)
    with pytest.raises(RuntimeError, match=r"await Crawler\(url\).run\(\)"):
        crawl(site.url)
    assert not site.log


@pytest.mark.gen_test(timeout=30)
async def test_two_crawlers_share_a_loop(serve):
    sites = serve(SMALL), serve({"/": page()})
    results = await asyncio.gather(*(Crawler(site.url).run() for site in sites))
    assert [len(records) for records in results] == [3, 1]


@pytest.mark.gen_test(timeout=30)
async def test_leaving_the_loop_early_stops_everything(serve):
    site = serve({"/": page(*range(50))}, otherwise=reply(delay=60))
    before = asyncio.all_tasks()
    async with Crawler(site.url) as crawler:
        async for _ in crawler:
            break
    await asyncio.sleep(0.05)  # the loop closes the abandoned generators
    assert asyncio.all_tasks() == before
    assert os.listdir(os.environ["TMPDIR"]) == []


@pytest.mark.gen_test(timeout=30)
async def test_records_that_were_never_read_come_with_the_resume(serve):
    site = serve(otherwise=page())
    read = set()
    async with Crawler(site.url + "[1-50]", state="s.crawl") as crawler:
        async for record in crawler:
            read.add(record.url)
            await asyncio.sleep(0.3)
            break
    read |= {record.url for record in await Crawler(site.url + "[1-50]", state="s.crawl").run()}
    assert len(read) == 50


@pytest.mark.gen_test(timeout=60)
@pytest.mark.parametrize(("size", "step"), [(4, 1), (230, 50)])
async def test_each_run_goes_on_from_where_the_last_one_left_the_loop(serve, size, step):
    url, read = serve(otherwise=page()).url + f"[1-{size}]", []
    for wanted in range(step, size + step, step):
        async with Crawler(url, state="s.crawl") as crawler:
            async for record in crawler:
                read.append(record.url)
                if len(read) == wanted:
                    await asyncio.sleep(0.2 * (wanted == step))  # the crawl gets ahead
                    break
    assert len(read) == len(set(read)) == size


@pytest.mark.gen_test(timeout=30)
async def test_a_second_loop_goes_on_and_a_record_that_raised_comes_again(serve):
    crawler, read = Crawler(serve(otherwise=page()).url + "[1-9]", state="s.crawl"), []
    with pytest.raises(KeyError):
        async with crawler:
            async for record in crawler:
                read.append(record.url)
                break
            async for record in crawler:
                raise KeyError(record.url)
    read += [record.url for record in await crawler.run()]
    assert len(read) == len(set(read)) == 9


@pytest.mark.gen_test(timeout=60)
async def test_a_slow_reader_holds_the_crawl_back(serve):
    site = serve(otherwise=page())
    async with Crawler(site.url + "[1-100000]", workers=10) as crawler:
        async for _ in crawler:
            fetched = -1
            while fetched != (fetched := len(site.log)):
                await asyncio.sleep(0.5)
            break
    assert fetched < 2000


def test_a_join_timeout_is_reported_and_can_be_resumed(serve, caplog):
    site = serve({"/": page("slow"), "/slow": reply(delay=60)})
    with caplog.at_level(logging.WARNING):
        records = crawl(site.url, join_timeout=1)
    assert (records.summary.ending, records.summary.remaining) == ("join timeout", 1)
    assert str(records.summary.state) in caplog.text

    site.routes["/slow"] = page(title="At last")
    assert [r.title for r in crawl(site.url, state=records.summary.state)] == ["At last"]


def test_outputs_and_records_agree(serve):
    records = crawl([serve(SMALL).url, serve(SMALL).url], output=Path("out.jsonl"), links=True)
    assert len(records) == 6
    assert [record.as_dict() for record in records] == read_jsonl("out.jsonl")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"worker": 3}, "Did you mean 'workers'"),
        ({"workers": 0}, "--workers: expected a whole number, 1 or more"),
        ({"workers": True}, "--workers: expected a whole number"),
        ({"delay": float("nan")}, "--delay: expected a number of seconds"),
        ({"scope": "site"}, "one of prefix, host, domain, any"),
        ({"include": "("}, "not a regular expression"),
        ({"refresh": True, "overwrite": True}, "cannot be used together"),
    ],
)
def test_bad_options_are_refused_at_once(options, message):
    with pytest.raises(UsageError, match=message):
        Crawler("http://127.0.0.1/", **options)


@pytest.mark.gen_test(timeout=60)
async def test_the_summary_counts_waiting_links_without_reading_them_all(serve, monkeypatch):
    front = page(*(f"/view?n={n}" for n in range(300)))
    site = serve({"/": front}, otherwise=lambda request: request.answer(page(title=request.path)))
    counts, count = [], Waiting.count
    monkeypatch.setattr(Waiting, "count", lambda waiting: counts.append(1) or count(waiting))
    async with Crawler(site.url, workers=2, keep_param=["*"], max_pages=500) as crawler:
        summaries = [crawler.summary async for _ in crawler]
    assert {now.records + now.remaining for now in summaries if now.records < 301} == {301}
    assert len(counts) < 10
