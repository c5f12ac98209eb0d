"""Suites on crawls that are long, wide, or held up by one host."""

import math

from benchmarks import sites
from benchmarks.bench import Bench
from benchmarks.contestants import CRAWL, JSONL, Contestant, ours
from benchmarks.servers import nginx


def million(bench: Bench) -> None:
    """a million URLs, found by following links"""
    with nginx(sites.grid(bench.size(6, 3))) as server:
        (result,) = bench.race(server, ours(server.url, *JSONL))
    times = result.page_times
    tenth = len(times) // 10
    first, last = times[tenth] - times[0], times[-1] - times[-1 - tenth]
    bench.target("peak memory", result.cost.memory, " MB", at_most=200)
    bench.target("speed of the last tenth against the first", 100 * first / last, "%", at_least=80)


def many_hosts(bench: Bench) -> None:
    """2,000 hosts within 1,024 descriptors"""
    site = sites.grid(1, hosts=bench.size(2_000, 30))
    with nginx(site) as server:
        command = ["prlimit", "--nofile=1024:1024", *CRAWL, *server.urls, *JSONL]
        (result,) = bench.race(server, Contestant("ours", command))
        failed = sum(r["outcome"] != "ok" for r in result.records()) if result else math.nan
    bench.target("records that are not ok", failed, "", at_most=0)


def stalled_host(bench: Bench) -> None:
    """one host among ten answers robots.txt and then nothing"""
    digits = bench.size(3, 2)
    healthy = sites.grid(digits, hosts=9, latencies=(0.05,))
    stalled = sites.grid(digits, latencies=(600,))
    # Loopback hosts get every worker by default; other hosts grow to 8 each.
    for label, options in (("defaults", ()), ("--per-host 8", ("--per-host=8",))):
        with nginx(healthy) as server, nginx(stalled) as tar_pit:
            nine = [*map(sites.grid_range, server.urls), *options, *JSONL]
            give_up = f"--join-timeout={bench.size(15, 3)}"
            ten = [sites.grid_range(tar_pit.url), *nine, give_up]
            alone, held_up = bench.race(
                server,
                ours(*nine, name=f"ours, {label}, nine hosts"),
                ours(*ten, name=f"ours, {label}, ten hosts, until {give_up}", exits=(3,)),
            )
        extra = held_up.page_times[-1] / alone.page_times[-1] - 1
        bench.target(f"{label}: extra time for the other nine", 100 * extra, "%", at_most=10)
