"""How many rows a run has, and how many of them have each field."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from tornado_crawl.model.messages import Item, Record
from tornado_crawl.outputs.formats import EMPTY, Layout


class Fullness:
    def __init__(self, records: Iterable[Record], layout: Layout, required: Sequence[str]) -> None:
        self.rows = 0
        self.filled = Counter(dict.fromkeys([*layout.fields, *required], 0))
        self._required = required
        #: For each required field, the first page with a row that lacks it.
        self._examples: dict[str, str] = {}
        self._first_url = ""
        for record in records:
            self._first_url = self._first_url or record.url
            if rows := layout.items(record) if layout.items_only else record.rows:
                self._count(rows, record.url)

    def _count(self, rows: list[Item], url: str) -> None:
        self.rows += len(rows)
        self.filled.update(dict.fromkeys(chain.from_iterable(rows), 0))
        self.filled.update([name for row in rows for name in row if row[name] not in EMPTY])
        for name in self._required:
            if any(row.get(name) in EMPTY for row in rows):
                self._examples.setdefault(name, url)

    def unmet(self) -> str:
        """Say how the rows fall short of `--require`, if they do."""
        if self._required and not self.rows:
            return (
                f"there is no row with the required {self._required[0]!r}, as at {self._first_url}"
            )
        return "; and ".join(
            f"{self.rows - self.filled[name]:,} of {self.rows:,} rows lack the required {name!r}, "
            f"as at {url}"
            for name, url in self._examples.items()
        )
