"""Every question that is put to a state. An iterator reads as it goes, in flat memory."""

import sqlite3
from collections.abc import Iterator
from typing import TypeVar

from msgspec import Struct

from tornado_crawl.model.messages import Notes, Record, Refusal, Stored, Task
from tornado_crawl.model.summary import cause_of
from tornado_crawl.model.waiting import WAITING
from tornado_crawl.readonly.actions import MAY_CHANGE
from tornado_crawl.store.format import (
    Meta,
    decode_notes,
    decode_page,
    decode_record,
    decode_task,
    decoder,
)
from tornado_crawl.store.retractions import notice_of_removal
from tornado_crawl.traps.shapes import TRAP

T = TypeVar("T")
#: The name under which links that may change the site are counted.
ACTIONS = cause_of(MAY_CHANGE)
_KEYS_A_QUERY = 64
_FINISHED = "records JOIN tasks USING (id)"
_NEVER_ADMITTED = "key NOT IN (SELECT key FROM tasks)"
#: A task that was admitted may yet be dropped as a trap or an order, and then has no record.
_NEVER_FETCHED = (
    "NOT EXISTS (SELECT 1 FROM tasks LEFT JOIN records USING (id) WHERE tasks.key = refused.key "
    "AND (record IS NOT NULL OR records.id IS NULL "
    f"OR 1 NOT IN (instr(reason, '{TRAP}'), instr(reason, '{MAY_CHANGE}'))))"
)


class _Unchanged(Struct):
    """The one part of a page's notes that is read of every page, and so must be quick to read."""

    unchanged: bool = False


_decode_unchanged = decoder(_Unchanged)


class Queries:
    db: sqlite3.Connection
    meta: Meta

    def records(self) -> Iterator[Record]:
        """Yield the current records, in the order in which their URLs were found."""
        query = "SELECT record FROM records WHERE record IS NOT NULL"
        return (decode_record(record) for (record,) in self.db.execute(query))

    def pages(self) -> Iterator[Stored]:
        """Like `records`, with each one's links and notes."""
        query = "SELECT record, notes, links FROM records WHERE record IS NOT NULL"
        return (decode_page(*row) for row in self.db.execute(query))

    def results(self) -> Iterator[tuple[str, Record | None, Notes]]:
        """Yield every finished task's key, with its record if it has one, and its notes."""
        for key, record, notes in self.db.execute(f"SELECT key, record, notes FROM {_FINISHED}"):
            yield key, record and decode_record(record), decode_notes(notes)

    def tasks_and_pages(self, with_links: bool = True) -> Iterator[tuple[Task, Stored]]:
        links = "links" if with_links else "''"
        query = f"SELECT task, record, notes, {links} FROM {_FINISHED} WHERE record IS NOT NULL"
        return ((decode_task(task), decode_page(*row)) for task, *row in self.db.execute(query))

    def records_after(self, batch: int) -> list[tuple[str, Record]]:
        """Return the records of the later commits, each with its task's key."""
        query = f"SELECT task, record FROM {_FINISHED} WHERE batch > ? AND record IS NOT NULL"
        records = []
        for packed, blob in self.db.execute(query, [batch]):
            task, record = decode_task(packed), decode_record(blob)
            record.replaces = bool(task.redone)
            records.append((task.key, record))
        removed = self.db.execute("SELECT url FROM withdrawn WHERE batch > ?", [batch])
        return records + [(key, notice_of_removal(key)) for (key,) in removed]

    def finished_keys(self) -> Iterator[str]:
        """Like `results`, but the state may be changed meanwhile."""
        query, last = f"SELECT id, key FROM {_FINISHED} WHERE id > ? ORDER BY id LIMIT 1000", 0
        while rows := self.db.execute(query, [last]).fetchall():
            yield from (key for _, key in rows)
            last = rows[-1][0]

    def keys_in_link_order(self) -> Iterator[str]:
        from tornado_crawl.store.link_order import in_link_order

        return in_link_order(self.db)

    def first_unfinished(self, after: int, before: int) -> int | None:
        """Return the first id between these two of a task that has no result."""
        query = (
            "SELECT id FROM tasks WHERE id > ? AND id < ? "
            "AND id NOT IN (SELECT id FROM records) ORDER BY id LIMIT 1"
        )
        row = self.db.execute(query, [after, before]).fetchone()
        return int(row[0]) if row else None

    def markdown(self) -> Iterator[tuple[str, Notes]]:
        """Yield the key and the notes of each page that has a Markdown file."""
        for key, blob in self.db.execute(f"SELECT key, notes FROM {_FINISHED}"):
            if (notes := decode_notes(blob)).markdown:
                yield key, notes

    def notes_with(self, name: str) -> Iterator[tuple[Task, Notes]]:
        """Yield at least the notes in which this field is set, without decoding the others."""
        query = f"SELECT task, notes FROM {_FINISHED} WHERE instr(notes, ?) ORDER BY id"
        rows = self.db.execute(query, [name.encode()])
        return ((decode_task(task), decode_notes(notes)) for task, notes in rows)

    def records_of_tasks_with(self, name: str) -> Iterator[tuple[Task, Record]]:
        """Like `notes_with`, for a field of the task."""
        query = f"SELECT task, record FROM {_FINISHED} WHERE instr(task, ?) AND record IS NOT NULL"
        rows = self.db.execute(query, [name.encode()])
        return ((decode_task(task), decode_record(record)) for task, record in rows)

    def notes_without_records(self) -> Iterator[Notes]:
        """Yield the notes of the requests that were made for the crawl's own use."""
        query = "SELECT notes FROM records WHERE record IS NULL"
        return (decode_notes(notes) for (notes,) in self.db.execute(query))

    def unfinished(self) -> Iterator[str]:
        query = "SELECT key FROM tasks WHERE id NOT IN (SELECT id FROM records)"
        return (key for (key,) in self.db.execute(query))

    def tasks_to_redo(self) -> Iterator[Task]:
        """Yield those that are pending again, while their records still stand."""
        query = "SELECT task FROM pending CROSS JOIN records USING (id) JOIN tasks USING (id)"
        return (decode_task(blob) for (blob,) in self.db.execute(query).fetchall())

    def refusals(self, begins: str = "") -> Iterator[Refusal]:
        """Yield those whose reason `begins` so."""
        wanted = f"instr(reason, ?) = 1 AND {_NEVER_FETCHED}"
        rows = self.db.execute(
            f"SELECT key, reason, referrer FROM refused WHERE {wanted}", [begins]
        )
        return (Refusal(*row) for row in rows)

    def refusal_counts(self) -> dict[str, tuple[int, str]]:
        """For each reason, how many URLs were never admitted, and one of them.

        Actions are counted together, whatever their signs.
        """
        rows = self.db.execute(
            "SELECT CASE instr(reason, ?) WHEN 1 THEN ? ELSE reason END, count(*), min(key) "
            f"FROM refused WHERE reason != ? AND {_NEVER_FETCHED} GROUP BY 1",
            [MAY_CHANGE, ACTIONS, WAITING],
        )
        return {reason: (count, example) for reason, count, example in rows}

    def keys_containing(self, text: str) -> Iterator[str]:
        """Yield the admitted and refused keys that hold `text`, which is in lower case."""
        query = (
            "SELECT key FROM tasks WHERE instr(lower(key), ?1) "
            "UNION SELECT key FROM refused WHERE instr(lower(key), ?1)"
        )
        return (key for (key,) in self.db.execute(query, [text]))

    def known_among(self, keys: list[str]) -> set[str]:
        """Return those that are the keys of tasks."""
        known: set[str] = set()
        for start in range(0, len(keys), _KEYS_A_QUERY):
            some = keys[start : start + _KEYS_A_QUERY]
            query = f"SELECT key FROM tasks WHERE key IN ({','.join('?' * len(some))})"
            known.update(key for (key,) in self.db.execute(query, some))
        return known

    # About one URL:

    def task(self, url: str) -> Task | None:
        """Return the GET of `url`, or failing that another request for it."""
        row = self.db.execute("SELECT task FROM tasks WHERE key = ?", [url]).fetchone()
        # The key of a request other than GET is "METHOD URL HASH", which sorts before any "http".
        other = "SELECT task FROM tasks WHERE key < 'a' AND instr(key, ?)"
        row = row or self.db.execute(other, [f" {url} "]).fetchone()
        return decode_task(row[0]) if row else None

    def id_of(self, key: str) -> int:
        return int(self.db.execute("SELECT id FROM tasks WHERE key = ?", [key]).fetchone()[0])

    def task_of(self, key: str) -> Task | None:
        row = self.db.execute("SELECT task FROM tasks WHERE key = ?", [key]).fetchone()
        return decode_task(row[0]) if row else None

    def result(self, key: str) -> tuple[Record | None, Notes] | None:
        query = f"SELECT record, notes FROM {_FINISHED} WHERE key = ?"
        row = self.db.execute(query, [key]).fetchone()
        return (row[0] and decode_record(row[0]), decode_notes(row[1])) if row else None

    def record(self, key: str) -> Record | None:
        row = self.db.execute(f"SELECT record FROM {_FINISHED} WHERE key = ?", [key]).fetchone()
        return decode_record(row[0]) if row and row[0] else None

    def page(self, key: str) -> Stored | None:
        return self._page_in(_FINISHED, key)

    def _page_in(self, table: str, key: str) -> Stored | None:
        query = f"SELECT record, notes, links FROM {table} WHERE key = ? AND record IS NOT NULL"
        row = self.db.execute(query, [key]).fetchone()
        return decode_page(*row) if row else None

    def notes(self, key: str, wanted: type[T]) -> T | None:
        """`wanted` is `Notes`, or a struct with a few of its fields, which is quicker to read."""
        row = self.db.execute(f"SELECT notes FROM {_FINISHED} WHERE key = ?", [key]).fetchone()
        return decoder(wanted)(row[0]) if row else None

    def refusal(self, url: str) -> Refusal | None:
        query = "SELECT key, reason, referrer FROM refused WHERE key = ?"
        row = self.db.execute(query, [url]).fetchone()
        return Refusal(*row) if row else None

    # About the run before the last refresh:

    def previous_page(self, key: str) -> Stored | None:
        return self._page_in("previous", key)

    def both_runs(
        self, skips_unchanged: bool = False
    ) -> Iterator[tuple[str, Stored | None, Stored | None]]:
        """Yield each key with its page before and now, less the links. One may be missing."""
        rows = self.db.execute(
            "SELECT key, previous.record, previous.notes, records.record, records.notes "
            f"FROM {_FINISHED} LEFT JOIN previous USING (key) WHERE records.record IS NOT NULL "
            "UNION ALL SELECT key, record, notes, NULL, NULL FROM previous "
            f"WHERE record IS NOT NULL AND key NOT IN (SELECT key FROM {_FINISHED})"
        )
        for key, before, old_notes, now, notes in rows:
            if skips_unchanged and before and now and _decode_unchanged(notes).unchanged:
                continue
            yield key, before and decode_page(before, old_notes), now and decode_page(now, notes)

    def queries_of_one_run(self) -> Iterator[tuple[str, Stored, bool]]:
        """Yield the pages with a query that only one run has, and whether that is the latest."""
        wanted = "record IS NOT NULL AND instr(key, '?') AND key NOT IN"
        rows = self.db.execute(
            f"SELECT key, record, notes, 1 FROM {_FINISHED} WHERE {wanted} "
            "(SELECT key FROM previous) UNION ALL "
            f"SELECT key, record, notes, 0 FROM previous WHERE {wanted} (SELECT key FROM tasks)"
        )
        return (
            (key, decode_page(record, notes), bool(is_new)) for key, record, notes, is_new in rows
        )

    def covers_previous_run(self) -> bool:
        """Whether a page that this run did not reach is out of reach, not merely left for later."""
        return not self.db.execute(
            "SELECT 1 FROM pending WHERE NOT ? UNION ALL SELECT 1 FROM refused "
            f"JOIN previous USING (key) WHERE task IS NOT NULL AND {_NEVER_ADMITTED}",
            [self.meta.is_stalled],
        ).fetchone()
