"""The suite on `--trust-sitemap`: a refresh that asks only for what has changed."""

import sys
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.contestants import CRAWL, ours
from benchmarks.machine import scratch
from benchmarks.results import Result
from benchmarks.servers import nginx
from benchmarks.sites import PAGE, Site

CHANGES = 20
#: Seconds between two requests, as a polite crawl of a real host might have.
DELAY = 0.01


def trusted_sitemap(bench: Bench) -> None:
    """a refresh after twenty changes, with and without trusting the sitemap"""
    pages = bench.size(2000, 200)
    with scratch() as folder, nginx(Site(f"{pages:,} pages", "/", root=Path(folder))) as server:
        publish = [sys.executable, "-m", __name__, str(folder), server.url, str(pages)]
        job = (f"{server.url}sitemap.xml", "--field=price=.price", "-o", "out.jsonl")
        before = [[*publish, "0"], [*CRAWL, *job], [*publish, str(CHANGES)]]
        job = (*job, "--refresh", f"--delay={DELAY}")
        trusting, _ = results = bench.race(
            server,
            ours(*job, "--trust-sitemap", name="ours, trusting", before=before),
            ours(*job, name="ours, in full", before=before),
            whole_site=False,
        )
        bench.agree("prices", results, _prices)
    if trusting:
        bench.target("requests", len(trusting.hits), "", at_most=100)


def _prices(result: Result) -> dict[str, object]:
    return {record["url"]: record["fields"].get("price") for record in result.records()}


def _publish(root: Path, url: str, pages: int, changes: int) -> None:
    """Write the site, or only the pages that change, and the sitemap."""
    changed, entries = range(0, pages, pages // changes) if changes else (), []
    for n in range(pages):
        if n in changed or not changes:
            page = PAGE.format(n=n, text="", links="")
            (root / f"{n}.html").write_text(
                page.replace(".50", ".955") if changes else page, "utf-8"
            )
        lastmod = f"2020-01-0{1 + (n in changed)}T12:00:00Z"
        entries.append(f"<url><loc>{url}{n}.html</loc><lastmod>{lastmod}</lastmod></url>")
    (root / "sitemap.xml").write_text(f"<urlset>{''.join(entries)}</urlset>")


if __name__ == "__main__":
    _publish(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
