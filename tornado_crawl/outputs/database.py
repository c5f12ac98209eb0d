"""A SQLite database with the tables `pages` and `items`, which can be read while it grows."""

import contextlib
import math
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

import msgspec

from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Record, Result
from tornado_crawl.outputs.columns import Column, Type, as_text, in_utc
from tornado_crawl.outputs.formats import Layout, in_batches
from tornado_crawl.outputs.records import QUICK_ENOUGH_TO_STOP, QUICK_TO_REWRITE
from tornado_crawl.outputs.table_file import Records, TableFile, Writer
from tornado_crawl.outputs.tables import ItemsTable, PagesTable
from tornado_crawl.outputs.tracked import checkpoint_of, writing
from tornado_crawl.store.format import Checkpoint

#: SQLite keeps a date as ISO 8601 text. Other programs go by the name of the column's type.
_SQL_TYPES = {
    Type.BOOLEAN: "BOOLEAN",
    Type.INTEGER: "INTEGER",
    Type.REAL: "REAL",
    Type.DATE: "DATE",
    Type.LOCAL_TIME: "DATETIME",
    Type.INSTANT: "DATETIME",
    Type.TEXT: "TEXT",
}
#: The part of a database's header that new rows leave alone. It has the schema's version, which
#: counts its changes, and the `user_version`, which names the crawl.
_MARK = slice(40, 92)
#: So many records wait for a reader to let go of the file. After that it is rewritten instead.
_MOST_WAITING = 5000


class Database(Writer):
    def __init__(self, layout: Layout, user_version: int = 0) -> None:
        self._tables: dict[str, PagesTable | ItemsTable] = {
            "pages": PagesTable(layout),
            "items": ItemsTable(layout),
        }
        self._user_version = user_version
        self._count = 0
        #: Each table's columns in the file, in SQL.
        self._written: dict[str, list[str]] = {}

    def write(self, path: Path, records: Records) -> None:
        for some in in_batches(records()):
            for table in self._tables.values():
                table.learn(table.rows(enumerate(some)))
        self._written = self._schema()
        with _explained(path), contextlib.closing(_connect(path)) as db, db:
            db.execute("PRAGMA journal_mode = OFF")  # a draft that fails is removed
            db.execute(f"PRAGMA user_version = {self._user_version}")
            db.execute("BEGIN")
            for name, columns in self._written.items():
                db.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
            for some in in_batches(records()):
                self.insert(db, some, are_new=False)

    @contextlib.contextmanager
    def replacing(self, path: Path, records: Records) -> Iterator[Path]:
        with super().replacing(path, records) as draft:
            yield draft
            with writing(path):  # SQLite would apply the old file's journal to the new file
                for ending in ("-journal", "-wal", "-shm"):
                    Path(f"{path.resolve()}{ending}").unlink(missing_ok=True)

    def _schema(self) -> dict[str, list[str]]:
        schema = {
            name: [_definition(*column) for column in table.columns.items()]
            for name, table in self._tables.items()
        }
        schema["pages"][0] += " PRIMARY KEY"
        schema["items"][0] += " REFERENCES pages (id)"
        return schema

    @property
    def is_outgrown(self) -> bool:
        """Whether some row has needed a column or a type that the file lacks."""
        return self._schema() != self._written

    def insert(self, db: sqlite3.Connection, records: Sequence[Record], are_new: bool) -> None:
        numbered = list(enumerate(records, self._count + 1))
        self._count += len(records)
        for name, table in self._tables.items():
            rows, width = table.rows(numbered), len(self._written[name])
            values = table.learn(rows) if are_new else table.values(rows)
            columns = map(_converted, table.columns.values(), values[:width])
            marks = ", ".join("?" * width)
            db.executemany(f"INSERT INTO {name} VALUES ({marks})", zip(*columns, strict=True))

    def remarks(self) -> list[str]:
        return list(self._tables["items"].remarks())


def _sql_type(column: Column) -> str:
    return "TEXT" if column.is_list else _SQL_TYPES[column.type]


def _definition(name: str, column: Column) -> str:
    quoted = name.replace('"', '""')
    return f'"{quoted}" {_sql_type(column)}'


def _converted(column: Column, values: Sequence[Any]) -> Sequence[object]:
    if _sql_type(column) == "TEXT":
        return list(map(as_text, values))
    if column.type is Type.INSTANT:  # so that they sort, and since DuckDB would ignore an offset
        return [text and _with_z(text) for text in values]
    return values


def _with_z(text: str) -> str:
    return text if text[-1] == "Z" else in_utc(text).isoformat().replace("+00:00", "Z")


def _connect(path: Path) -> sqlite3.Connection:
    """It waits for no lock and no disk, since the file can be made again from the state."""
    db = sqlite3.connect(path.absolute(), timeout=0, check_same_thread=False)
    db.execute("PRAGMA synchronous = OFF")
    return db


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise CrawlError(f"Cannot write {path}: {error}.") from None


class DatabaseFile(TableFile):
    writer = Database

    def _recognise(self, known: list[Checkpoint]) -> tuple[Checkpoint, str]:
        """A run that was killed has left rows that no checksum knows."""
        for checkpoint in reversed(known):
            if not checkpoint.is_closed and self._has_mark_of(checkpoint):
                return checkpoint, "short"
        return super()._recognise(known)

    def _has_mark_of(self, checkpoint: Checkpoint) -> bool:
        if not self.path.is_file():
            return False
        with writing(self.path), self.path.open("rb") as file:
            return file.read(_MARK.stop)[_MARK] == checkpoint.head[_MARK] != b""

    def open(self) -> None:
        crawl = crc32(msgspec.json.encode(self.store.meta.job)) >> 1
        self._database = Database(self._layout, user_version=crawl)
        self._rewrite(self._database, is_closed=False)
        self._waiting: list[Record] = []
        with _explained(self.path):
            self._db = _connect(self.path)

    def append(self, results: list[Result]) -> None:
        self._waiting += [result.record for result in results if result.record]
        with _explained(self.path):
            if self._take_lock():
                with self._db:
                    self._database.insert(self._db, self._waiting, are_new=True)
                self._waiting.clear()
        if self._database.is_outgrown or len(self._waiting) > _MOST_WAITING:
            self.checkpoint.revision = -1
            self._waiting.clear()

    def _take_lock(self) -> bool:
        """A reader must not hold up the crawl."""
        try:
            self._db.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
        return self._db.in_transaction

    def settle(self, up_to: float = QUICK_TO_REWRITE) -> None:
        if self.checkpoint.revision != self.store.meta.revision and self._size() <= up_to:
            self._db.close()
            self._recognise([self.checkpoint])  # somebody may have added a table of their own
            self.open()

    def _size(self) -> int:
        with writing(self.path):
            return self.path.stat().st_size

    def close(self, in_a_hurry: bool) -> None:
        try:
            if self.store.is_broken:
                return
            if self._waiting:
                self.checkpoint.revision = -1
            self.settle(QUICK_ENOUGH_TO_STOP if in_a_hurry else math.inf)
        finally:
            self._db.close()
        self._remarks = self._database.remarks()
        if self._has_mark_of(self.checkpoint):  # or else the next run would drop somebody's table
            self.checkpoint = checkpoint_of(self.path)
            self.save_checkpoint()
