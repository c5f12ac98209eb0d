"""The everyday scrape: a listing's rows, each joined to its detail page, with types."""

import csv
import math
from datetime import date, timedelta
from pathlib import Path

from benchmarks import sites
from benchmarks.bench import Bench
from benchmarks.contestants import PROGRAMS, Contestant, ours
from benchmarks.machine import PEERS_PYTHON, built_once
from benchmarks.results import Result
from benchmarks.servers import nginx

_ROWS_A_PAGE = 50
_ROW = (
    '<li class="product"><a class="name" href="/p/{n}.html">Item {n}</a> '
    '<span class="reviews">{reviews} reviews</span></li>'
)
_FACTS = (
    '<p class="cost">${price:,.2f}</p><p class="stock">In stock ({stock} available)</p>'
    '<p class="added">{added.day} {added:%B %Y}</p></main>'
)
_JOB = (
    *("--each=.product", "--field=name=.name", "--field=reviews=.reviews::number"),
    *("--next=a.next", "--follow=a", "--detail=code=#code", "--detail=price=.cost::number"),
    *(r"--detail=stock=.stock::re((\d+) available)::number", "--detail=added=.added::date"),
    *("--items-only", "-o", "out.csv"),
)
_COLUMNS = ("reviews", "code", "price", "stock", "added")


def _values(n: int) -> dict[str, object]:
    added = date(2000, 1, 1) + timedelta(days=n * 7 % 9000)
    return dict(zip(_COLUMNS, (n % 900, f"C-{n}", n + 0.5, n % 97, added), strict=True))


def _shop(count: int) -> sites.Site:
    details, pages = sites.generated(count), math.ceil(count / _ROWS_A_PAGE)

    def fill(root: Path) -> None:
        (root / "p").mkdir()
        for n in range(count):
            text = (details.root / f"p/{n}.html").read_text("utf-8")
            facts = _FACTS.format(**_values(n))
            (root / f"p/{n}.html").write_text(text.replace("</main>", facts), "utf-8")
        for page in range(pages):
            numbers = range(page * _ROWS_A_PAGE, min(count, (page + 1) * _ROWS_A_PAGE))
            rows = "".join(_ROW.format(n=n, **_values(n)) for n in numbers)
            link = f'<a class="next" href="{page + 1}.html">Next</a>' * (page + 1 < pages)
            text = f"<!doctype html><title>Page {page}</title><ul>{rows}</ul>{link}"
            (root / f"{page}.html").write_text(text)

    root = built_once(f"typed-shop-{details.root.name}", fill)
    return sites.Site(f"a listing with {count:,} detail pages", "/0.html", count + pages, root)


def _rows(result: Result) -> dict[str, list[list[str]]]:
    rows: dict[str, list[list[str]]] = {}
    with (result.folder / "out.csv").open(encoding="utf-8-sig", newline="") as lines:
        for row in csv.DictReader(lines):
            rows.setdefault(row["name"], []).append([row[name] for name in _COLUMNS])
    return rows


def listing(bench: Bench) -> None:
    """a listing with 20,000 detail pages and typed fields to CSV"""
    count = bench.size(20_000, 200)
    expected = {f"Item {n}": [[*map(str, _values(n).values())]] for n in range(count)}
    with nginx(_shop(count)) as server:
        spider = [str(PEERS_PYTHON), str(PROGRAMS / "scrapy_listing.py"), server.url]
        whole, _, peer = results = bench.race(
            server,
            ours(server.url, *_JOB),
            ours(server.url, *_JOB, "--no-keep-bodies", name="ours, keeping no bodies"),
            Contestant("Scrapy", spider),
        )
        bench.agree("rows", results, _rows, ("the site", expected))
    with nginx(_shop(count // 10)) as server:
        (tenth,) = bench.race(server, ours(server.url, *_JOB))
    bench.target("speed against Scrapy", whole.times_as_fast_as(peer), at_least=10)
    # "Flat" leaves room for bounded caches that are still filling in the shorter run.
    bench.target("memory for 10x the rows", whole.cost.memory / tenth.cost.memory, at_most=1.5)
