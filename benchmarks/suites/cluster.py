"""Suites on one crawl shared through Redis."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks import report, sites
from benchmarks.bench import Bench
from benchmarks.contestants import CRAWL, cluster, empty_redis, scrapy
from benchmarks.machine import BenchError, call, scratch
from benchmarks.results import Result
from benchmarks.servers import nginx, redis_server


def one_node(bench: Bench) -> None:
    """one node against scrapy-redis"""
    with nginx(sites.generated(bench.size(20_000, 200))) as server, redis_server() as redis:
        ours, peer = bench.race(
            server,
            cluster(redis, server.url, name="ours"),
            scrapy(
                server.url, f"--redis={redis}", name="scrapy-redis", before=[empty_redis(redis)]
            ),
        )
        bench.agree("titles", [ours, peer], Result.titles)
    bench.target("speed against scrapy-redis", ours.times_as_fast_as(peer), at_least=6)


def four_nodes(bench: Bench) -> None:
    """four nodes against one, with 200 ms latency and 50 workers a node"""
    site = sites.delayed(sites.generated(bench.size(10_000, 200)), 0.2)
    with nginx(site) as server, redis_server() as redis:
        one, four = bench.race(
            server,
            cluster(redis, server.url, name="ours, 1 node", workers=50),
            cluster(redis, server.url, name="ours, 4 nodes", workers=50, nodes=4),
        )
        _note_cpu(redis, (one.runs + four.runs) * site.pages)
    if four and (repeats := len(four.page_times) - len(four.pages)):
        bench.fail(f"four nodes fetched {repeats:,} pages again")
    bench.target("four nodes against one", four.times_as_fast_as(one), at_least=3.5)


def redis_memory(bench: Bench) -> None:
    """what a URL costs Redis, key by key"""
    site = sites.generated(bench.size(20_000, 200))
    jobs = {
        "records": (),
        "with --links": ("--links",),
        "with --depth": ("--depth=99",),
        "with Markdown": ("--markdown=pages",),
        "with bodies": ("-o", "out.warc.gz"),
    }
    for label, options in jobs.items():
        with nginx(site) as server, redis_server() as redis:
            (result,) = bench.race(
                server, cluster(redis, server.url, *options, name=f"ours, {label}")
            )
            if result:
                _note_cpu(redis, result.runs * site.pages)
                seen = _show_memory(redis, site.pages)["seen"]
                if not options:
                    bench.target("the seen set, a URL", seen, " bytes", at_most=150)

    count = bench.size(1_000_000, 200)
    report.heading(f"{count:,} listed URLs, waiting")
    with redis_server() as redis, scratch() as folder:
        listed = Path(folder, "urls.txt")
        listed.write_text("".join(f"http://127.0.0.1/articles/{n}.html\n" for n in range(count)))
        call(*CRAWL, "cluster", "submit", "bench", "-i", str(listed), "--redis", redis)
        seen = _show_memory(redis, count)["seen"]
    bench.target("the seen set, a listed URL", seen, " bytes", at_most=150)


def _connect(url: str) -> Any:
    from redis import Redis  # an extra, which no other suite needs in this process

    return Redis.from_url(url)


def _note_cpu(url: str, pages: int) -> None:
    with _connect(url) as redis:
        cpu = redis.info("cpu")
    if pages:
        seconds = (cpu["used_cpu_user"] + cpu["used_cpu_sys"]) / pages * 1e6
        report.note(f"Redis's CPU for a million URLs, export included: {seconds:.0f} s.")


def _show_memory(url: str, pages: int) -> dict[str, float]:
    """Print and return the bytes a URL of each kind of key, such as "seen" or "queue"."""
    sizes: dict[str, float] = defaultdict(float)
    with _connect(url) as redis:
        for key in redis.scan_iter("tornado-crawl:{bench}:*"):
            sizes[key.decode().split(":")[2]] += redis.memory_usage(key, samples=0) / pages
    if "seen" not in sizes:
        raise BenchError("the crawl has no seen set")
    rows = sorted([*sizes.items(), ("all", sum(sizes.values()))], key=lambda row: row[1])
    report.table(["Keys", "Bytes a URL"], [[k, report.figure(n)] for k, n in rows if n >= 1])
    return sizes
