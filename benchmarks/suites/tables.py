"""Suites on the outputs that keep types: SQLite, Parquet and gzipped JSON Lines."""

import contextlib
import gzip
import json
import sqlite3

from benchmarks import report, sites
from benchmarks.bench import Bench
from benchmarks.contestants import ours
from benchmarks.results import Result
from benchmarks.servers import nginx

FIELDS = sites.FIELDS | {"price": ".price::number"}
FIELD_OPTIONS = tuple(f"--field={name}={selector}" for name, selector in FIELDS.items())
ENDINGS = ("jsonl.gz", "db", "parquet")


def formats(bench: Bench) -> None:
    """five fields from 20,000 pages to each format"""
    with nginx(sites.generated(bench.size(20_000, 200))) as server:
        job, endings = (server.url, *FIELD_OPTIONS), (*ENDINGS, "csv")
        *typed, csv = results = bench.race(
            server, *(ours(*job, f"--output=out.{e}", name=f"ours, .{e}") for e in endings)
        )
        bench.agree("prices", results, _prices)
        for result, ending in zip(results, endings, strict=True):
            if result:
                size = (result.folder / f"out.{ending}").stat().st_size
                report.note(f"out.{ending} has {size / 1e6:.2f} MB.")
    for result in typed:
        extra = 100 * (csv.times_as_fast_as(result) - 1)
        bench.target(f"{result.name}: extra time against CSV", extra, "%", at_most=15)


def long_tables(bench: Bench) -> None:
    """50,000 and 500,000 pages to all three at once"""
    few = bench.size(50_000, 100)
    with nginx(sites.grid(6)) as server:
        outputs = (f"--output=out.{ending}" for ending in ENDINGS)
        job = (sites.grid_range(server.url), *FIELD_OPTIONS, *outputs, "--no-keep-bodies")
        short, long = bench.race(
            server,
            *(
                ours(*job, f"--max-pages={n}", name=f"ours, first {n:,}", exits=(0, 3))
                for n in (few, 10 * few)
            ),
            whole_site=False,
        )
    bench.tenfold("three outputs", short, long)
    bench.target("memory for 10x the pages", long.cost.memory / short.cost.memory, at_most=1.5)


def _prices(result: Result) -> dict[str, float]:
    if (path := result.folder / "out.db").exists():
        with contextlib.closing(sqlite3.connect(path)) as db:
            return dict(db.execute("SELECT url, price FROM items"))
    if (path := result.folder / "out.parquet").exists():
        import pyarrow.parquet

        return {row["url"]: row["price"] for row in pyarrow.parquet.read_table(path).to_pylist()}
    if (path := result.folder / "out.jsonl.gz").exists():
        with gzip.open(path) as lines:
            return {r["url"]: r["fields"]["price"] for r in map(json.loads, lines)}
    return {url: float(price) for url, [price] in result.columns(["price"]).items()}
