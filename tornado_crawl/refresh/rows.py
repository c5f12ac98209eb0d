"""Matches the rows of a listing in two runs, whatever their order and their pages."""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import Literal, NamedTuple

import msgspec

from tornado_crawl.extract.content import spelled
from tornado_crawl.model.listing import ROW_ERROR, ROW_STALE
from tornado_crawl.model.messages import Item, Stored
from tornado_crawl.outputs.holdings import is_filled
from tornado_crawl.store.row_pairs import NEW, OLD, RowPairs

#: Where a row has the link to its detail page, which need not be one of its fields.
_LINK = "(link)"
_SAMPLE, _MOST_COLUMNS_TO_PAIR = 1000, 8

Columns = tuple[str, ...]


class Difference(NamedTuple):
    kind: Literal["new", "changed", "gone"]
    url: str
    title: str | None
    identity: Item
    #: The values that differ.
    old: Item
    new: Item


class Listing:
    def __init__(self, unique: str | None) -> None:
        self._unique = unique
        self._pairs = RowPairs()
        #: Rows of the earlier run, by which to see which columns tell them apart.
        self._sample: list[Item] = []
        self._noisy: set[str] = set()

    def close(self) -> None:
        self._pairs.close()

    def add(self, before: Stored | None, now: Stored | None) -> None:
        self._noisy.update(now.notes.noisy_fields if now else ())
        old, new = (self._rows_of(page) if page else [] for page in (before, now))
        self._sample += old[: _SAMPLE - len(self._sample)]
        # A page of one row is compared word by word, noise aside.
        is_same = now and now.notes.verdict == "same" and len(old) == len(new) == 1
        if old == new or (is_same and not (now and now.notes.scraped and now.notes.scraped.held)):
            return
        for run, page, rows in ((OLD, before, old), (NEW, now, new)):
            if page:
                about = _json([page.record.url, page.record.title])
                self._pairs.add(run, about, ((_json(row), spelled(row)) for row in rows))

    def _rows_of(self, page: Stored) -> list[Item]:
        ignored = {ROW_STALE, ROW_ERROR, *self._noisy}
        rows = [{n: v for n, v in row.items() if n not in ignored} for row in page.record.rows]
        links = page.notes.scraped.detail_urls if page.notes.scraped else []
        if not self._unique and len(links) == len(rows):  # --unique may have left rows out
            rows = [
                row if link in row.values() else row | {_LINK: link}
                for row, link in zip(rows, links, strict=True)
            ]
        return [row for row in rows if any(map(is_filled, row.values()))]

    def differences(self) -> Iterator[Difference]:
        self._pairs.set_equals_aside()
        columns = self._identifying_columns()
        pairs = self._pairs.by_key(lambda row: _key_of(_decoded(row), columns) or row)
        for old_row, new_row, about in pairs:
            url, title = msgspec.json.decode(about)
            old, new = _decoded(old_row or "{}"), _decoded(new_row or "{}")
            row = new or old
            identity = {name: row.get(name) for name in columns} if _key_of(row, columns) else row
            if old and new:
                names = _differing(old, new) - {_LINK, *self._noisy}
                old, new = (
                    {n: each.get(n) for n in old | new if n in names} for each in (old, new)
                )
                if names:
                    yield Difference("changed", url, title, identity, old, new)
            else:
                old, new = ({n: v for n, v in each.items() if n != _LINK} for each in (old, new))
                yield Difference("new" if new_row else "gone", url, title, identity, old, new)

    def _unequal(self, run: int) -> Iterator[Item]:
        return map(_decoded, self._pairs.unequal(run))

    def _identifying_columns(self) -> Columns:
        """Of those that tell rows apart, take the ones by which the matched rows agree most."""
        if self._unique:
            return (self._unique,)
        sample, old = self._sample, list(islice(self._unequal(OLD), _SAMPLE))
        names = list(dict.fromkeys(name for row in sample for name in row))
        telling: list[Columns] = [(name,) for name in names if _tells_apart(sample, (name,))]
        if len(names) <= _MOST_COLUMNS_TO_PAIR:
            others = [name for name in names if (name,) not in telling]
            telling += [pair for pair in combinations(others, 2) if _tells_apart(sample, pair)]
        by_key = {columns: {_key_of(row, columns): row for row in old} for columns in telling}
        matches, agreement = dict.fromkeys(telling, 0), dict.fromkeys(telling, 0)
        for row in self._unequal(NEW) if old else ():
            for columns in telling:
                if (key := _key_of(row, columns)) and (match := by_key[columns].pop(key, None)):
                    matches[columns] += 1
                    agreement[columns] += len(row) - 2 * len(_differing(match, row))

        def merit(columns: Columns) -> tuple[bool, int, bool]:
            value = str(next(r[columns[0]] for r in sample if _key_of(r, columns)))
            # A link with a session's id in it is new in every row.
            lasts = matches[columns] or len(old) < len(sample)
            is_link = len(columns) == 1 and value.startswith(("http://", "https://"))
            return bool(is_link and lasts), agreement[columns], sum(map(str.isalpha, value)) > 3

        return max(telling, key=merit, default=())


def _key_of(row: Item, columns: Columns) -> str:
    values = [row.get(name) for name in columns]
    return spelled(values) if values and all(map(is_filled, values)) else ""


def _tells_apart(rows: list[Item], columns: Columns) -> bool:
    """A few rows may be listed twice, as a featured product is."""
    return 10 * len({_key_of(row, columns) for row in rows} - {""}) >= 9 * len(rows)


def _differing(old: Item, new: Item) -> set[str]:
    return {name for name in old | new if spelled(old.get(name)) != spelled(new.get(name))}


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _decoded(row: str) -> Item:
    return msgspec.json.decode(row, type=dict)
