"""Records as bytes: text, JSON Lines, a JSON array and CSV."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, repeat
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import msgspec

from tornado_crawl.job.options import RENDERING
from tornado_crawl.model.listing import ROW_ERROR, ROW_STALE
from tornado_crawl.model.messages import META_NAMES, Item, Record
from tornado_crawl.model.patterns import regex
from tornado_crawl.terminal import printable

#: A signed number is no formula, and nor is the dash that stands for an empty cell.
_NUMBER = regex(r"[+-]\d[\d.,]*%?|-")
_COLUMNS = Record.__struct_fields__[: Record.__struct_fields__.index("fields")]
_record_values = attrgetter(*_COLUMNS)
#: Without the byte-order mark, Excel reads UTF-8 as the local code page.
_BOM = b"\xef\xbb\xbf"
EXTENSIONS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".txt": "text"}
_BATCH = 500
#: The name under which a row says that its page is a guest's view.
ROW_AS_GUEST = "as_guest"
#: The values of a field that holds nothing.
EMPTY: tuple[object, ...] = (None, "", [])
#: The csv module writes these as they should be.
_PLAIN_TYPES = frozenset({int, float, type(None)})
_json = msgspec.json.Encoder()


def _is_formula(text: str) -> bool:
    may_be = text.lstrip()[:1] in ("=", "+", "-", "@") or text[:1] in ("\t", "\r")
    return may_be and not _NUMBER.fullmatch(text)


def cell(value: object) -> object:
    """Return a value for a CSV, where a spreadsheet must not take it for a formula."""
    if isinstance(value, str):
        return f"'{value}" if _is_formula(value) else value
    return _json.encode(value).decode() if isinstance(value, list | dict | bool) else value


def text_lines(lines: Iterable[str]) -> bytes:
    """Return lines that cannot steer a terminal."""
    return "".join([f"{printable(line)}\n" for line in lines]).encode()


def csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    buffer = io.StringIO()
    import csv

    csv.writer(buffer).writerows(rows)
    return buffer.getvalue().encode()


def csv_table(names: Iterable[str], rows: Iterable[Iterable[object]], is_file: bool) -> bytes:
    return _BOM * is_file + csv_lines(map(cell, row) for row in (names, *rows))


def json_lines(values: Sequence[object]) -> bytes:
    lines = _json.encode_lines(values)
    if lines.isascii():
        return lines
    # Valid in JSON as they are, but many readers split lines at these three.
    for character in "\x85\u2028\u2029":
        lines = lines.replace(character.encode(), b"\\u%04x" % ord(character))
    return lines


def in_batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    records = iter(records)
    while some := list(islice(records, _BATCH)):
        yield some


class Layout(msgspec.Struct, frozen=True):
    """The options that decide how records are written."""

    fields: tuple[str, ...] = ()
    links: bool = False
    meta: bool = False
    items_only: bool = False
    raw_csv: bool = False
    #: A row may have an error of its own, which is its detail page's or its input's.
    has_row_errors: bool = False
    #: Any item may bring a name that no earlier one had.
    can_widen: bool = False
    #: A table's own columns come before the fields, and are known only from its rows.
    has_table: bool = False
    rendered: bool = False
    may_be_stale: bool = False
    #: The fields that a row takes from its detail page.
    details: tuple[str, ...] = ()
    #: The selector of each of the `fields`.
    selectors: tuple[str, ...] = ()
    has_items: bool = False

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Take a job's options by name, as `vars(job)` or a state gives them."""
        links, meta, items_only, raw_csv, each, table, handler = (
            bool(options.get(name))
            for name in ("links", "meta", "items_only", "raw_csv", "each", "table", "handler")
        )
        own, details = options.get("field") or {}, options.get("detail") or {}
        selectors = tuple(text.lstrip() for text in (*own.values(), *details.values()))
        has_row_errors = bool(details) or any(text.startswith("input:") for text in selectors)
        has_objects = each and all(
            t.startswith(("input:", "header:")) for t in selectors[: len(own)]
        )
        return cls(
            fields=tuple(name.removesuffix("[]") for name in (*own, *details)),
            links=links,
            meta=meta,
            items_only=items_only,
            raw_csv=raw_csv,
            has_row_errors=has_row_errors,
            can_widen=table or handler or has_objects or (has_row_errors and items_only),
            has_table=table,
            rendered=any(map(options.get, RENDERING)),
            may_be_stale=bool(options.get("refresh")),
            details=tuple(name.removesuffix("[]") for name in details),
            selectors=selectors,
            has_items=bool(selectors) or each or table or handler,
        )

    @property
    def style(self) -> str:
        """Name the options that may change between two runs, and so outdate a file."""
        return "items " * self.items_only + "raw " * self.raw_csv

    @property
    def page_columns(self) -> tuple[str, ...]:
        """The names of what a table shows of a record, other than its items."""
        names = (*_COLUMNS, *["links"] * self.links, *META_NAMES * self.meta)
        return (*names, "rendered") if self.rendered else names

    def page_values(self, record: Record) -> list[object]:
        values = list(_record_values(record))
        if self.links:
            values.append(record.links)
        if self.meta:
            values += map((record.meta or {}).get, META_NAMES)
        if self.rendered:
            values.append(record.rendered)
        return values

    def flat_rows(self, records: Iterable[Record]) -> Iterator[tuple[list[object], Item]]:
        """Yield each row of a flat table: the page's values, unless `items_only`, and an item."""
        if self.items_only:
            return zip(repeat([]), chain.from_iterable(map(self.items, records)))
        return chain.from_iterable(map(self._beside_their_page, records))

    def _beside_their_page(self, record: Record) -> Iterator[tuple[list[object], Item]]:
        page = self.page_values(record)
        for item in self.rows(record) or [{}]:
            if self.has_row_errors and ROW_ERROR in item:  # the record's column takes it
                item, failed = dict(item), list(page)
                failed[_COLUMNS.index("error")] = item.pop(ROW_ERROR)
                yield failed, item
            else:
                yield page, item

    def items(self, record: Record) -> list[Item]:
        """Return what `--items-only` writes of a record: its items that hold anything."""
        if not (record.items or record.fields or record.meta):
            return []
        items = [row for row in record.rows if _holds_anything(row)]
        if record.meta and not (self.fields or self.can_widen):
            items = [{"url": record.url, **record.meta}]
        elif record.meta:
            items = [{**item, **record.meta, **item} for item in items]
        return _marked(items, record)

    def rows(self, record: Record) -> list[Item]:
        """Return the rows of values that an output has for a record."""
        if self.items_only:
            return self.items(record)
        return _marked(record.rows or [{}], record) if marks_of(record) else record.rows

    def leaves_nothing(self, records: Callable[[], Iterable[Record]]) -> bool:
        """Whether only items are wanted, and there is none."""
        return self.items_only and not any(map(self.items, records()))


def _holds_anything(row: Item) -> bool:
    return any(row.values()) or not all(map(EMPTY.__contains__, row.values()))


def marks_of(record: Record) -> Item:
    """Return what each of its rows must say of how far its values can be trusted."""
    marks: Item = {ROW_STALE: True} if record.stale else {}
    return marks | {ROW_AS_GUEST: True} if record.as_guest else marks


def _marked(rows: list[Item], record: Record) -> list[Item]:
    return [row | marks for row in rows] if (marks := marks_of(record)) else rows


class Format:
    """By default a format has no header, and so nothing that a later record could outdate."""

    #: What ends a whole file. Nothing can be appended after it.
    footer = b""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.columns: list[str] = [] if layout.has_table else list(layout.fields)
        #: How many values were written since the header, and how many cells the guard changed.
        self._written = self._guarded = 0

    @property
    def must_see_all(self) -> bool:
        """Whether the header cannot be written before `learn` has had every record."""
        return False

    @property
    def is_loose(self) -> bool:
        """Whether the file would be much smaller if it were written again in one go."""
        return False

    def learn(self, records: Iterable[Record]) -> bool:
        """Take note of the records' fields. Return whether that changed the header."""
        return False

    def relearn(self, records: Iterable[Record]) -> None:
        """A column may have been needed only by a record that is now replaced."""
        self.columns = [] if self.layout.has_table else list(self.layout.fields)
        self.learn(records)

    def header(self, is_file: bool) -> bytes:
        return b""

    def encode(self, records: Sequence[Record]) -> bytes:
        raise NotImplementedError

    def encode_all(self, records: Iterable[Record], is_file: bool = True) -> Iterator[bytes]:
        """Yield all but the footer."""
        self._written = self._guarded = 0
        yield self.header(is_file)
        yield from map(self.encode, in_batches(records))

    def remarks(self) -> list[str]:
        if not self._guarded:
            return []
        cells = "1 CSV cell" if self._guarded == 1 else f"{self._guarded:,} CSV cells"
        return [
            f"A ' was put before {cells} that a spreadsheet would take for a formula. "
            "--raw-csv leaves such cells as they are."
        ]

    def _values(self, records: Sequence[Record]) -> Sequence[object]:
        if not self.layout.items_only:
            return records
        return [
            item | {"replaces": record.url} if record.replaces else item
            for record in records
            for item in self.layout.items(record)
        ]


class Text(Format):
    def encode(self, records: Sequence[Record]) -> bytes:
        if self.layout.items_only:
            return text_lines(_json.encode(item).decode() for item in self._values(records))
        return "".join([f"{line}\n" for record in records for line in _lines(record)]).encode()


def _lines(record: Record) -> Iterable[str]:
    note = record.error if record.outcome not in ("ok", "http_error") else record.title
    if record.outcome == "redirect":
        note = f"-> {record.redirect_to}"
    line = f"{record.status or '---'} {record.url} {printable(note or '')}".rstrip()
    if record.stale:
        line += " (stale)"
    if record.as_guest:
        line += " (as a guest)"
    if record.replaces:
        line += " (replaces an earlier record)"
    items = [*record.rows, record.meta] if record.meta else record.rows
    return [line, *(f"    {printable(_json.encode(item).decode())}" for item in items)]


class JsonLines(Format):
    def encode(self, records: Sequence[Record]) -> bytes:
        return json_lines(self._values(records))


class Csv(Format):
    """A row for each item, or one for a record that has none."""

    #: A CSV has no column to say that a row replaces another, so the summary says it.
    _replaced, _example = 0, ""
    #: A guest's view that came after the header was printed.
    _unmarked = ""

    @property
    def must_see_all(self) -> bool:
        layout = self.layout
        return layout.can_widen or layout.may_be_stale or (layout.meta and layout.items_only)

    def learn(self, records: Iterable[Record]) -> bool:
        rows = chain.from_iterable(map(self.layout.rows, records))
        names = dict.fromkeys(chain(self.columns, chain.from_iterable(rows)))
        if self.layout.has_row_errors and not self.layout.items_only:
            names.pop(ROW_ERROR, None)  # the record's column takes it
        is_wider = len(names) > len(self.columns)
        self.columns = list(names)
        return is_wider

    def header(self, is_file: bool) -> bytes:
        names = [] if self.layout.items_only else list(self.layout.page_columns)
        for name in self.columns:
            while name in names:
                name = f"fields.{name}"
            names.append(name)
        return _BOM * is_file + self._lines([names] if names else [])

    def remarks(self) -> list[str]:
        remarks = super().remarks()
        if self._replaced:
            remarks.append(
                f"The rows of {self._replaced:,} page(s) were printed again, to replace earlier "
                f"ones, as for {self._example}. A file written with -o has only the right ones."
            )
        if self._unmarked:
            remarks.append(
                f"The printed CSV does not say which pages are a guest's view, as {self._unmarked} "
                f"is. A file written with -o has the column {ROW_AS_GUEST}."
            )
        return remarks

    def encode(self, records: Sequence[Record]) -> bytes:
        for record in records:
            if record.replaces:
                self._replaced, self._example = self._replaced + 1, record.url
            if record.as_guest and ROW_AS_GUEST not in self.columns and self.layout.rows(record):
                self._unmarked = record.url
        rows = self.layout.flat_rows(records)
        return self._lines([*page, *map(item.get, self.columns)] for page, item in rows)

    def _lines(self, rows: Iterable[Sequence[object]]) -> bytes:
        """Most values are numbers or begin with a letter, and those are spared a call."""
        return csv_lines(
            [
                v
                if type(v) in _PLAIN_TYPES or (type(v) is str and v[:1].isalnum())
                else self._cell(v)
                for v in row
            ]
            for row in rows
        )

    def _cell(self, value: object) -> object:
        if not isinstance(value, str):
            return cell(value)
        if self.layout.raw_csv or not _is_formula(value):
            return value
        self._guarded += 1
        return f"'{value}"


FORMATS: dict[str, type[Format]] = {"text": Text, "jsonl": JsonLines, "csv": Csv}


def is_warc(path: Path) -> bool:
    return path.name.lower().endswith((".warc", ".warc.gz"))
