"""The suite on how time grows with the input, for the features that `audit` does not scale."""

from benchmarks import sites
from benchmarks.bench import Bench
from benchmarks.contestants import FIELD_OPTIONS, JSONL, SOUP_HANDLER, cluster, ours
from benchmarks.results import Result
from benchmarks.servers import nginx, redis_server


def tenfold(bench: Bench) -> None:
    """crawl, fields, cluster, export, report and handlers on ten times the input"""
    digits = bench.size(4, 2)
    for once, ten_times in zip(_time_all(bench, digits), _time_all(bench, digits + 1), strict=True):
        bench.tenfold(once.name, once, ten_times)


def _time_all(bench: Bench, digits: int) -> list[Result]:
    with nginx(sites.grid(digits)) as server, redis_server() as redis:
        crawl, *results = bench.race(
            server,
            ours(server.url, *JSONL, name="ours, crawl"),
            ours(
                sites.grid_range(server.url), *FIELD_OPTIONS, "-o", "out.csv", name="ours, fields"
            ),
            cluster(redis, server.url, name="ours, cluster"),
        )
        state = str(crawl.folder / "out.jsonl.crawl")
        results += bench.race(
            server,
            ours("export", state, "-o", "out.csv", name="ours, export"),
            ours("report", state, "-o", "report.html", name="ours, report"),
            whole_site=False,
        )
    # BeautifulSoup is slow, so it gets a tenth of the pages.
    with nginx(sites.grid(digits - 1)) as server:
        results += bench.race(server, ours(server.url, *SOUP_HANDLER, *JSONL, name="ours, handler"))
    return [crawl, *results]
