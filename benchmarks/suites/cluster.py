"""Suites on one crawl shared through Redis."""

import re
from collections import Counter

from benchmarks import report, sites
from benchmarks.bench import Bench
from benchmarks.contestants import cluster, empty_redis, scrapy
from benchmarks.machine import BenchError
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
    if four and (repeats := len(four.page_times) - len(four.pages)):
        bench.fail(f"four nodes fetched {repeats:,} pages again")
    bench.target("four nodes against one", four.times_as_fast_as(one), at_least=3.5)


def redis_memory(bench: Bench) -> None:
    """what a URL costs Redis, key by key"""
    from redis import Redis  # an extra, which no other suite needs in this process

    site = sites.generated(bench.size(20_000, 200))
    jobs = {"records": (), "with links": ("--links",), "with bodies": ("-o", "out.warc.gz")}
    for label, options in jobs.items():
        with nginx(site) as server, redis_server() as url, Redis.from_url(url) as redis:
            (result,) = bench.race(
                server, cluster(url, server.url, *options, name=f"ours, {label}")
            )
            if not result:
                continue
            cpu, sizes = redis.info("cpu"), Counter[str]()
            for key in redis.scan_iter():
                # Keys that differ only in a number, a shard's or a host's, are one kind.
                kind = re.sub(r"\d+", "N", key.decode())
                sizes[kind] += redis.memory_usage(key, samples=0) / site.pages
        rows = [*sizes.most_common(), ("all", sizes.total())]
        report.table(["Keys", "Bytes a URL"], [[kind, report.figure(size)] for kind, size in rows])
        seconds = (cpu["used_cpu_user"] + cpu["used_cpu_sys"]) / result.runs / site.pages * 1e6
        report.note(f"Redis's CPU for a million URLs, export included: {seconds:.0f} s.")
        if not options:
            seen = [size for kind, size in sizes.items() if "seen" in kind]
            if not seen:
                raise BenchError('no key has "seen" in its name')
            bench.target("the seen set, a URL", sum(seen), " bytes", at_most=150)
