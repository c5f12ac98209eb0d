import sys
from pathlib import Path

import pytest

from tests.support import page
from tornado_crawl import CrawlError, Task, UsageError, crawl


def test_dispatch_steps_add_and_drop_start_tasks(serve):
    site = serve(otherwise=page())

    def add_french(task):
        yield task
        yield Task(task.url + "?fr")

    async def drop_two(task):
        return None if task.url.endswith("2") else task

    crawl(f"{site.url}[1-2]", steps={"dispatch": [add_french, drop_two]})
    assert set(site.hits) == {"/1", "/1?fr", "/2?fr"}


def test_resolve_steps_veto_and_rewrite_links(serve):
    site = serve({"/": page("/a?sid=1", "/a?sid=2", "/no")}, otherwise=page())

    def tidy(task):
        task.url = task.url.partition("?")[0]
        return None if task.url.endswith("/no") else task

    records = crawl(site.url, steps={"resolve": tidy})
    assert site.hits == {"/": 1, "/a": 1}
    assert records.summary.refusals["dropped by a resolve step"][0] == 1


def test_a_download_steps_signature_is_sent_and_never_stored(serve):
    site = serve({"/": page("/a")}, otherwise=page())

    def sign(task):
        task.headers["X-Signature"] = "s3cret"
        task.url += "?key=s3cret"
        return task

    site.routes["/?key=s3cret"] = site.routes["/"]
    crawl(site.url, steps={"download": sign}, output="a.jsonl")
    assert [hit.headers["X-Signature"] for hit in site.log[1:]] == ["s3cret"] * 2
    assert not any(b"s3cret" in path.read_bytes() for path in Path().iterdir())


def test_harvest_steps_change_drop_and_split_items_in_order(serve):
    site = serve({"/": "<li>1<li>2<li>3"})
    chain = [
        lambda item: {"n": int(item["n"])},
        lambda item: item if item["n"] != 2 else None,
        lambda item: [item, {"n": -item["n"]}],
    ]
    (record,) = crawl(site.url, each="li", field={"n": "li"}, steps={"harvest": chain})
    assert [item["n"] for item in record.items] == [1, -1, 3, -3]
    assert record.fields == {"n": 1}


@pytest.mark.parametrize("step", [lambda value: True, lambda value: sys.exit()])
def test_a_failing_step_is_named(serve, step):
    site = serve({"/": page("/a")}, otherwise=page())
    with pytest.raises(CrawlError, match="dispatch step raised"):
        crawl(site.url, steps={"dispatch": step})
    (reason,) = crawl(site.url, steps={"resolve": step}).summary.refusals
    assert "resolve step raised" in reason
    for stage in ("download", "harvest"):
        record = crawl(site.url, field={"a": "a"}, steps={stage: step})[0]
        assert record.outcome == "failed"
        assert f"{stage} step raised" in record.error


def test_harvest_steps_without_items_are_refused(serve):
    with pytest.raises(UsageError, match="need --field or a handler"):
        crawl(serve().url, steps={"harvest": dict})
