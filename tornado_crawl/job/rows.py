"""The rows of `-i FILE` as requests, where the job names the file's columns.

Rows that make the same request share one task, however far apart they stand in the file.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from zlib import crc32

import msgspec

from tornado_crawl.job.lists import Reader
from tornado_crawl.job.options import Job
from tornado_crawl.job.ranges import UrlRange
from tornado_crawl.job.templates import columns_in, filled_url, start_request
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.messages import Task

_MOST_URLS_OF_A_ROW = 10_000


class RowRequests:
    """A temporary database keeps memory flat."""

    def __init__(self, job: Job, carried: list[str]) -> None:
        """`carried` names the columns that the job's fields take."""
        self._job = job
        self._of_steps = columns_in(*job.do)
        self._carried = [*carried, *self._of_steps]
        self._has_items = bool(job.field or job.each or job.table or job.detail or job.handler)
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute("CREATE TABLE requests (key TEXT UNIQUE, task BLOB)")
        self._db.execute("CREATE TABLE rows (request INTEGER, cells BLOB)")
        self._db.execute("CREATE INDEX by_request ON rows (request)")
        self.rows = self.size = 0
        #: Of the cells that are carried. If only those change, no page need be fetched again.
        self.checksum = 0

    def read(
        self, reader: Reader, templates: list[str], clean: Callable[[str], str]
    ) -> Iterator[str]:
        """Store each row's requests, and yield their keys. `clean` takes each URL."""
        in_body = columns_in(self._job.data, self._job.json)
        needed = [*columns_in(*templates), *in_body, *self._carried]
        patterns = [url for text in templates for url in _expanded(UrlRange(text))]
        for url, row in reader.rows(needed, takes_all=bool(self._job.handler)):
            self.rows += 1
            try:
                urls = [reader.url_in(filled_url(text, row)) for text in patterns] or [url]
                tasks = [start_request(self._job, clean(each), row) for each in urls]
            except UsageError:
                raise
            except ValueError as error:
                raise reader.error(str(error)) from None
            cells = msgspec.json.encode(row)
            self.checksum = crc32(cells, self.checksum)
            for task in tasks:
                task.variant = "\0".join(f"={row[name]}" for name in self._of_steps)
                yield self._add(task, cells)

    def _add(self, task: Task, cells: bytes) -> str:
        key, execute = task.key, self._db.execute
        packed = msgspec.msgpack.encode(task)
        self.size += execute("INSERT OR IGNORE INTO requests VALUES (?, ?)", [key, packed]).rowcount
        execute("INSERT INTO rows SELECT rowid, ? FROM requests WHERE key = ?", [cells, key])
        return key

    def tasks(self) -> Iterator[Task]:
        joined = self._db.execute(
            "SELECT task, cells FROM requests JOIN rows ON request = requests.rowid "
            "ORDER BY requests.rowid, rows.rowid"
        )
        for packed, rows in groupby(joined, itemgetter(0)):
            task = msgspec.msgpack.decode(packed, type=Task)
            if self._has_items or self._of_steps:
                task.inputs = [msgspec.json.decode(cells) for _, cells in rows]
            yield task

    def close(self) -> None:
        self._db.close()


def _expanded(pattern: UrlRange) -> Iterable[str]:
    if pattern.size > _MOST_URLS_OF_A_ROW:
        raise UsageError(
            f"A range in a template may stand for {_MOST_URLS_OF_A_ROW:,} URLs at most."
        )
    return (pattern[index] for index in range(pattern.size))
