"""What each released format stored still opens, whole, and its crawl goes on."""

import gzip
import shutil
from pathlib import Path

import pytest

from tests.cluster.support import Cluster, Server
from tests.formats.samples import (
    HERE,
    JOB,
    NODE,
    REDIS_VERSION,
    STATE_VERSION,
    URL,
    finished_routes,
    routes,
)
from tests.support import cli, page, read_jsonl

#: By version, the pages that a stopped crawl has left provisional.
IN_DOUBT = {1: (), 2: (), 3: ("there",)}


@pytest.fixture
def site(serve, monkeypatch):
    proxy = serve(routes(delay=0))
    monkeypatch.setenv("SAMPLE_PROXY", proxy.url)
    return proxy


def unpack(sample, target):
    Path(target).write_bytes(gzip.decompress((HERE / sample).read_bytes()))


def check(records, site, in_doubt=()):
    found = sorted((record["url"].removeprefix(URL), record["status"]) for record in records)
    expected = {"": 200, "last": 200, "missing": 404, "moved": 302, "slow": 200, "there": 200}
    assert found == list(expected.items())
    assert [r["fields"] for r in records if r["url"] == URL] == [{"heading": "Café"}]
    assert set(site.hits) - {URL + "robots.txt"} == {
        URL + path for path in ("slow", "last", *in_doubt)
    }


@pytest.mark.parametrize("version", range(1, STATE_VERSION + 1))
def test_a_state_file(site, version):
    unpack(f"state-{version}.gz", "out.jsonl.crawl")
    cli(*JOB, "-o", "out.jsonl")
    check(read_jsonl("out.jsonl"), site, IN_DOUBT[version])


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_finished_state_of_format_1_reports_no_false_change(site, is_edited):
    site.routes = finished_routes()
    if is_edited:
        site.routes[URL + "a"] = page(body="<h1>New</h1>")
    unpack("state-1-finished.gz", "out.jsonl.crawl")
    assert len(cli("export", "out.jsonl.crawl", "--format", "jsonl").stdout.splitlines()) == 7
    cli(*JOB, "-o", "out.jsonl", "--refresh")
    listed = cli("changes", "out.jsonl.crawl").stdout.splitlines()
    expected = [["changed", URL + "a"], ["gone", URL + "u/1"]] if is_edited else []
    assert [line.split()[:2] for line in listed] == expected
    site.log.clear()
    cli(*JOB, "-o", "out.jsonl", "--field", "title=title")
    assert site.log == []


@pytest.mark.parametrize("is_abandoned", [False, True])
def test_a_refresh_that_format_2_has_left_halfway(site, is_abandoned):
    unpack("state-2-refreshing.gz", "out.jsonl.crawl")
    assert len(cli("export", "out.jsonl.crawl", "--format", "jsonl").stdout.splitlines()) == 6
    cli(*JOB, "-o", "out.jsonl", "--refresh", *["--links"] * is_abandoned)
    if is_abandoned:  # another reading begins the refresh afresh
        assert len(read_jsonl("out.jsonl")) == len(site.hits) - 1 == 6
    else:
        check(read_jsonl("out.jsonl"), site)
    assert cli("changes", "out.jsonl.crawl").stdout == ""


def test_the_bodies_of_format_2_are_read_again(site):
    unpack("state-2.gz", "out.jsonl.crawl")
    cli(*JOB, "-o", "out.jsonl", "--links")
    check(read_jsonl("out.jsonl"), site)


@pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not installed")
@pytest.mark.parametrize("version", range(1, REDIS_VERSION + 1))
def test_a_redis_layout(site, version):
    unpack(f"redis-{version}.gz", "dump.rdb")
    server = Server(Path())
    try:
        cluster = Cluster(server.url)
        cluster("node", *NODE)
        check(cluster.records(), site, IN_DOUBT[version])
        assert int(server.client.hget("tornado-crawl:{docs}:crawl", "format")) == REDIS_VERSION
    finally:
        server.kill()
