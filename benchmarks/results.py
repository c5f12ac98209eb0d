"""What one contestant's run cost, fetched and wrote, and how two such results differ."""

import csv
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks.measure import Cost
from benchmarks.servers import Hit, read_hits


@dataclass(frozen=True)
class Result:
    """With only a name, it stands for a contestant that was left out or failed."""

    name: str
    cost: Cost = field(default_factory=Cost)
    runs: int = 0
    log: str = ""
    folder: Path = Path()

    def __bool__(self) -> bool:
        return self.runs > 0

    def times_as_fast_as(self, other: "Result") -> float:
        return other.cost.wall / self.cost.wall

    @cached_property
    def hits(self) -> list[Hit]:
        return read_hits(self.log)

    @cached_property
    def pages(self) -> set[str]:
        """The HTML pages that the server saw it fetch."""
        return {hit.url for hit in self.hits if hit.is_page}

    def distinct_pages(self) -> dict[str, str]:
        """The pages as a table to compare."""
        return {_page_of(url): "fetched" for url in self.pages}

    @property
    def page_times(self) -> list[float]:
        """When each page was served, in seconds from the start of the process."""
        return [hit.time - self.cost.started for hit in self.hits if hit.is_page] or [math.nan]

    @property
    def bytes_moved(self) -> float:
        return sum(hit.size for hit in self.hits) if self else math.nan

    def records(self) -> list[dict[str, Any]]:
        with (self.folder / "out.jsonl").open(encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]

    def titles(self) -> dict[str, str]:
        pages = (record for record in self.records() if record["url"] in self.pages)
        return {_page_of(record["url"]): record.get("title") or "" for record in pages}

    def columns(self, names: list[str]) -> dict[str, list[str]]:
        with (self.folder / "out.csv").open(encoding="utf-8-sig", newline="") as lines:
            return {row["url"]: [row[name] for name in names] for row in csv.DictReader(lines)}


def _page_of(url: str) -> str:
    """A folder and its index.html are one page, and so is the "//" that Scrapy makes of "\\"."""
    return re.sub(r"/+(index\.html)?$", "/", url)


def difference(found: Mapping[str, object], expected: Mapping[str, object]) -> str:
    """Say how two tables by URL differ; "" if they do not."""
    absent = "nothing"
    urls = found.keys() | expected.keys()
    odd = sorted(url for url in urls if found.get(url, absent) != expected.get(url, absent))
    examples = "; ".join(
        f"{url} has {found.get(url, absent)!r} for {expected.get(url, absent)!r}" for url in odd[:3]
    )
    return f"{len(odd):,} of {len(urls):,} differ: {examples}" if odd else ""
