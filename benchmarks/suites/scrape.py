"""Suites on extracting data: fields, handlers and long ranges."""

from benchmarks import sites
from benchmarks.bench import Bench
from benchmarks.contestants import FIELD_OPTIONS, JSONL, SOUP_HANDLER, ours, scrapy
from benchmarks.servers import nginx


def fields(bench: Bench) -> None:
    """five fields from 20,000 pages to CSV"""
    count = bench.size(20_000, 200)
    with nginx(sites.generated(count)) as server:
        pattern = server.url.replace("/0.html", "/{}.html")
        job = (pattern.format(f"[0-{count - 1}]"), *FIELD_OPTIONS, "-o", "out.csv")
        results = bench.race(
            server,
            ours(*job),
            ours(*job, "--processes=2", name="ours, 2 processes"),
            scrapy(pattern, f"--count={count}", *FIELD_OPTIONS),
        )
        bench.agree("rows", results, lambda result: result.columns(list(sites.FIELDS)))
    bench.target("speed against Scrapy", results[0].times_as_fast_as(results[-1]), at_least=10)


def handlers(bench: Bench) -> None:
    """a BeautifulSoup handler on one core and on two"""
    with nginx(sites.generated(bench.size(5_000, 200))) as server:
        job = (server.url, *SOUP_HANDLER, "-o", "out.csv")
        one, two = bench.race(
            server, ours(*job), ours(*job, "--processes=2", name="ours, 2 processes")
        )
        bench.agree("items", [two, one], lambda result: result.columns(["name", "anchors"]))
    bench.target("two processes against one", two.times_as_fast_as(one), at_least=1.6)


def long_range(bench: Bench) -> None:
    """the start of a range of ten million"""
    few = bench.size(20_000, 100)
    with nginx(sites.grid(7)) as server:
        job = (sites.grid_range(server.url), *JSONL)
        limits = (few, 10 * few)
        short, long = results = bench.race(
            server,
            *(
                ours(*job, f"--max-pages={n}", name=f"ours, first {n:,}", exits=(0, 3))
                for n in limits
            ),
            whole_site=False,
        )
    for result, limit in zip(results, limits, strict=True):
        if result and len(result.pages) != limit:
            bench.fail(f"{result.name} fetched {len(result.pages):,} pages")
    bench.target("time to the first page", long.page_times[0], " s", at_most=1)
    # "Flat" leaves room for bounded caches that are still filling in the shorter run.
    bench.target("memory for 10x the pages", long.cost.memory / short.cost.memory, at_most=1.5)
