"""Records as tables whose columns have types, for the formats that keep them."""

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from tornado_crawl.model.messages import Item, Record
from tornado_crawl.outputs.columns import Column, Type
from tornado_crawl.outputs.formats import Layout, marks_of

#: The values of a table's fixed columns, and the item that fills the others.
Row = tuple[Sequence[object], Item]
#: SQLite allows 2,000 columns. Names past these go into one object, in the column `_REST`.
MOST_FIELDS = 1000
_REST = "more_fields"
#: What these tables show of a record, and a CSV does not.
_MORE = ("method", "fetched_at", "changed_at")
_more_values = attrgetter(*_MORE)
_FLAGS = ("stale", "as_guest", "breaks_listing", "script_built", "kept_by_sitemap")
_flags = attrgetter(*_FLAGS)
#: The fixed columns that are not text.
_TYPES = {
    **dict.fromkeys(("id", "page_id", "status", "depth", "size", "word_count"), Type.INTEGER),
    **dict.fromkeys(("fetched_at", "changed_at"), Type.INSTANT),
    **dict.fromkeys(_FLAGS, Type.BOOLEAN),
    "elapsed": Type.REAL,
}
_ENDINGS = {"number": Type.REAL, "date": Type.DATE, None: Type.TEXT}


class Table:
    """It must `learn` the rows before it can say what its columns are."""

    def __init__(self, fixed: Iterable[str], layout: Layout | None = None) -> None:
        self._fixed = {name: Column(_TYPES.get(name, Type.TEXT)) for name in fixed}
        self._expected = _expected_types(layout) if layout else {}
        self._fields: dict[str, Column] = {}
        self._rest: list[Column] = []
        if layout and not layout.has_table:
            self._add(layout.fields)

    @property
    def columns(self) -> dict[str, Column]:
        """By names that differ in more than their case, as SQL wants."""
        columns: dict[str, Column] = {}
        taken = set()
        rest = ((_REST, column) for column in self._rest)
        for name, column in (*self._fixed_columns(), *self._fields.items(), *rest):
            name = name.replace("\0", "\ufffd")
            while not name or name.lower() in taken:
                name = f"fields.{name}"
            taken.add(name.lower())
            columns[name] = column
        return columns

    def _fixed_columns(self) -> Iterable[tuple[str, Column]]:
        return self._fixed.items()

    def learn(self, rows: Sequence[Row]) -> list[Sequence[Any]]:
        """Make room for the rows, and return their `values`."""
        names: Item = {}
        for _, item in rows:
            names |= item
        self._add(names)
        values = self.values(rows)
        for column, some in zip(self.columns.values(), values, strict=True):
            column.learn(some)
        return values

    def _add(self, names: Iterable[str]) -> None:
        for name in names:
            if name in self._fields:
                continue
            if len(self._fields) < MOST_FIELDS:
                self._fields[name] = Column(self._expected.get(name))
            else:
                self._rest = self._rest or [Column()]

    def values(self, rows: Sequence[Row]) -> list[Sequence[Any]]:
        """Return each column's values."""
        fixed, items = [row[0] for row in rows], [row[1] for row in rows]
        values: list[Sequence[Any]] = [*zip(*fixed, strict=True)] or [()] * len(self._fixed)
        values += ([item.get(name) for item in items] for name in self._fields)
        if self._rest:
            rests = ({n: v for n, v in item.items() if n not in self._fields} for item in items)
            values.append([rest or None for rest in rests])
        return values

    def remarks(self) -> Iterator[str]:
        for name, column in self._fields.items():
            if column.expected not in (None, Type.TEXT) and column.type is Type.TEXT:
                why = "some of its numbers are too large"
                if column.expected is Type.DATE:
                    why = "only some of its dates have a time zone"
                yield f"The column {name!r} is written as text, since {why}."
        if self._rest:
            yield f"Only {MOST_FIELDS:,} fields have a column. The others are in {_REST!r}."


def _expected_types(layout: Layout) -> dict[str, Type]:
    if not layout.fields:
        return {}
    from tornado_crawl.extract.endings import type_of

    types = (_ENDINGS[type_of(selector)] for selector in layout.selectors)
    return dict(zip(layout.fields, types, strict=True))


class FlatTable(Table):
    """The rows of the CSV file, with the record's times."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(() if layout.items_only else (*layout.page_columns, *_MORE), layout)
        self._layout = layout

    def rows(self, records: Iterable[Record]) -> list[Row]:
        return [
            (page and [*page, *_more_values(record)], item)
            for record in records
            for page, item in self._layout.flat_rows([record])
        ]


class PagesTable(Table):
    """A row for each record. Each comes with its number."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(("id", *layout.page_columns, *_MORE, *_FLAGS))
        self._page_values = layout.page_values

    def rows(self, records: Iterable[tuple[int, Record]]) -> list[Row]:
        return [
            ([number, *self._page_values(record), *_more_values(record), *_flags(record)], {})
            for number, record in records
        ]


class ItemsTable(Table):
    """A row for each item that holds anything, with its page's number and URL."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(("page_id", "url"), layout)
        self._layout = replace(layout, meta=False)  # that is in the page's row

    def _fixed_columns(self) -> Iterable[tuple[str, Column]]:
        names = ("page_id", name_of_page_url(self._fields))
        return zip(names, self._fixed.values(), strict=True)

    def rows(self, records: Iterable[tuple[int, Record]]) -> list[Row]:
        items = self._layout.items
        return [((n, record.url), item) for n, record in records for item in items(record)]


def name_of_page_url(fields: Iterable[str]) -> str:
    """Beside an item's values, the page's URL gives way to a field of that name."""
    return "page_url" if any(name.lower() == "url" for name in fields) else "url"


def plain_rows(records: Sequence[Record], layout: Layout) -> list[Item]:
    """Return dicts that all have the same keys: the items, or in a job without any, the pages."""
    if layout.items_only:
        rows = [item for record in records for item in layout.items(record)]
    elif layout.has_items:
        items = [(record.url, item) for record in records for item in layout.items(record)]
        url_name = name_of_page_url({name for _, item in items for name in item})
        rows = [{url_name: url} | item for url, item in items]
    else:
        names = (*layout.page_columns, *_MORE)
        rows = [
            dict(zip(names, (*layout.page_values(r), *_more_values(r)), strict=True)) | marks_of(r)
            for r in records
        ]
    empty = dict.fromkeys(name for row in rows for name in row)
    return [empty | row for row in rows]
