"""A draft is a run that is made beside the one that the outputs show, and then adopted or not.

A refresh is one, and so is a new reading of kept bodies. The draft has the ordinary tables, so the
frontier knows nothing of this. Those of the published run wait under other names, with its `Meta`.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, Protocol

from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.messages import Stored, Task
from tornado_crawl.model.trial import RECEIPT
from tornado_crawl.store.bodies import Bodies
from tornado_crawl.store.format import (
    OFFLINE,
    Draft,
    Meta,
    decode_host_state,
    decode_page,
    decode_task,
    decoder,
    encode,
)
from tornado_crawl.urls import host_of

_TABLES = (
    *("tasks", "pending", "records", "refused", "guest_tasks", "waiting", "yields"),
    *("doubts", "stray_links", "withdrawn"),
)
_PUBLISHED = (
    "SELECT task, record, notes, links FROM published_tasks JOIN published_records USING (id)"
)


def _tables_of(draft: Draft) -> tuple[str, ...]:
    return (*_TABLES, "previous") if draft.is_refresh else _TABLES


class _Store(Protocol):
    db: sqlite3.Connection
    meta: Meta
    tally: Counter[str]
    bodies: Bodies
    is_broken: bool

    def transaction(self) -> AbstractContextManager[sqlite3.Connection]: ...

    def covers_previous_run(self) -> bool: ...


class Drafts:
    def __init__(self, store: _Store) -> None:
        self._store = store
        self._db = store.db
        self._meta = store.meta

    def begin(self, job: dict[str, Any], code: int, is_refresh: bool, reads_anew: bool) -> None:
        """Set the present run aside, so that the crawl starts again from its sources."""
        store, meta = self._store, self._meta
        with store.transaction() as db:
            meta.delivered = meta.batch
            meta.draft = draft = Draft(is_refresh, encode(meta))
            for table in _tables_of(draft):
                query = "SELECT sql FROM sqlite_master WHERE name = ?"
                [(creation,)] = db.execute(query, [table]).fetchall()
                db.execute(f"ALTER TABLE {table} RENAME TO published_{table}")
                db.execute(creation)
            if is_refresh:
                db.execute(
                    "INSERT INTO previous SELECT key, record, notes, links "
                    "FROM published_records JOIN published_tasks USING (id)"
                )
                meta.run, meta.objection = meta.run + 1, ""
                meta.previous_is_format_1 = meta.is_format_1 or meta.code is None
                _forget_health(db)
                db.execute("DELETE FROM shapes WHERE shape GLOB ?", [f"{RECEIPT}*"])
            else:  # the kept bodies are no more certain than their records were
                db.execute("INSERT INTO doubts SELECT * FROM published_doubts")
            meta.job, meta.code, meta.is_read_anew = job, code, reads_anew
            meta.finished = meta.is_stalled = meta.is_format_1 = False
            meta.revision += 1
            meta.cursors.clear()
            store.tally.clear()

    def adopt(self) -> None:
        """Make the draft the state's run. `end_swap` follows, once the outputs show it."""
        meta = self._meta
        with self._store.transaction() as db:
            assert meta.draft is not None
            if meta.draft.is_refresh:
                db.execute("DROP TABLE published_previous")
                self._store.bodies.drop_outdated()
            elif not meta.job.get("from_"):
                db.create_function("host_of", 1, lambda task: host_of(decode_task(task).url))
                db.execute("UPDATE tasks SET host = host_of(task) WHERE host = ?", [OFFLINE])
            meta.draft, meta.is_swapping = None, True

    def end_swap(self) -> None:
        with self._store.transaction() as db:
            for table in _TABLES:
                db.execute(f"DROP TABLE published_{table}")
            self._meta.is_swapping = False

    def discard(self, objection: str = "") -> None:
        """Go back to the published run. `objection` is why a refresh was not believed."""
        meta = self._meta
        with self._store.transaction() as db:
            assert meta.draft is not None
            for table in _tables_of(meta.draft):
                db.execute(f"DROP TABLE {table}")
                db.execute(f"ALTER TABLE published_{table} RENAME TO {table}")
            self._restore_meta()
            self._store.bodies.drop_runs_after(meta.run)
            meta.objection = objection or meta.objection

    def hide(self) -> None:
        """Have every query answer for the published run. Nothing may be written after this."""
        if draft := self._meta.draft:
            for table in _tables_of(draft):
                self._db.execute(f"CREATE TEMP VIEW {table} AS SELECT * FROM published_{table}")
            self._restore_meta()
            self._store.is_broken = True

    def _restore_meta(self) -> None:
        meta = self._meta
        assert meta.draft is not None
        published = decoder(Meta)(meta.draft.published)
        for name in {*Meta.__struct_fields__} - {"checkpoints", "body_bytes"}:
            setattr(meta, name, getattr(published, name))
        self._store.tally.clear()
        self._store.tally.update(meta.tally)

    def published_task(self, key: str) -> Task | None:
        row = self._db.execute("SELECT task FROM published_tasks WHERE key = ?", [key]).fetchone()
        return decode_task(row[0]) if row else None

    def published_forms(self) -> Iterator[Task]:
        """The key of a request other than GET begins with its method, and so before any "http"."""
        rows = self._db.execute("SELECT task FROM published_tasks WHERE key < 'a'")
        return (decode_task(task) for (task,) in rows)

    def rekey_previous(self, old: str, new: str) -> None:
        with self._store.transaction() as db:
            db.execute("UPDATE OR IGNORE previous SET key = ? WHERE key = ?", [new, old])

    def was_to_be_redone(self, key: str) -> bool:
        query = (
            "SELECT 1 FROM published_tasks JOIN published_records USING (id) "
            "JOIN published_pending USING (host, id) WHERE key = ?"
        )
        return bool(self._db.execute(query, [key]).fetchone())

    def published_page(self, key: str) -> Stored | None:
        row = self._db.execute(f"{_PUBLISHED} WHERE key = ?", [key]).fetchone()
        return decode_page(*row[1:]) if row and row[1] else None

    def published_starts(self) -> Iterator[str]:
        for (blob,) in self._db.execute("SELECT task FROM published_tasks WHERE depth = 0"):
            if (task := decode_task(blob)).seed and task.counts_as_page:
                yield task.key

    def published_pages(self) -> Iterator[tuple[Task, Stored, bool]]:
        """Yield the published run's pages, less their links, and whether the draft has each."""
        rows = self._db.execute(
            "SELECT task, record, notes, key IN (SELECT key FROM tasks) "
            "FROM published_tasks JOIN published_records USING (id) WHERE record IS NOT NULL"
        )
        for task, record, notes, is_in_draft in rows:
            yield decode_task(task), decode_page(record, notes), is_in_draft

    def pairs(self) -> Iterator[tuple[Stored, Stored | None]]:
        """Yield each page of the published run with what the draft made of it, less the links."""
        rows = self._db.execute(
            "SELECT published_tasks.task, old.record, old.notes, records.record, records.notes "
            "FROM published_tasks JOIN published_records AS old USING (id) "
            "LEFT JOIN tasks USING (key) LEFT JOIN records ON records.id = tasks.id"
        )
        for task, record, notes, new_record, new_notes in rows:
            if decode_task(task).role == "page" and record:
                now = decode_page(new_record, new_notes) if new_record else None
                yield decode_page(record, notes), now

    def unreached(self) -> Iterator[tuple[Task, Stored | None]]:
        """Yield the earlier run's tasks that this one has not finished, each after its referrer.

        Once a draft is adopted, going on with it makes its held-up tasks pending again.
        """
        finished = (
            "SELECT key FROM tasks JOIN records USING (id) WHERE id NOT IN (SELECT id FROM pending)"
        )
        adopted = "SELECT task, record, notes, links FROM tasks JOIN previous USING (key)"
        query = f"{_PUBLISHED if self._meta.draft else adopted} WHERE key NOT IN ({finished})"
        for task, *page in self._db.execute(f"{query} ORDER BY id"):
            yield decode_task(task), decode_page(*page) if page[0] else None

    def abandoned_hosts(self) -> dict[str, str]:
        """Return the hosts that still have tasks, each with the reason why it was given up."""
        query = "SELECT host, pace FROM hosts WHERE host IN (SELECT host FROM pending)"
        paces = (
            (host, decode_host_state(host_state)) for host, host_state in self._db.execute(query)
        )
        return {host: host_state.abandoned or "it asked us to wait" for host, host_state in paces}

    def silent_hosts(self) -> set[str]:
        """Return the hosts that were given up before they had served this refresh a page."""
        states = self._db.execute("SELECT host, pace FROM hosts")
        return {
            host
            for host, packed in states
            if (state := decode_host_state(packed)).abandoned and not state.canary
        }

    def keys_of_both(self) -> Iterator[str]:
        query = "SELECT key FROM published_tasks UNION ALL SELECT key FROM tasks"
        return (key for (key,) in self._db.execute(query))

    def swapped_out(self) -> Iterator[str]:
        """While outputs are being swapped, yield the keys that only the old run has."""
        if self._meta.is_swapping and self._store.covers_previous_run():
            query = "SELECT key FROM published_tasks WHERE key NOT IN (SELECT key FROM tasks)"
            yield from (key for (key,) in self._db.execute(query))


def _forget_health(db: sqlite3.Connection) -> None:
    """A refresh is judged as a whole, so it need not wait for a site to look as it once did."""

    def fresh(stored: bytes) -> bytes:
        host_state = decode_host_state(stored)
        return encode(
            HostState(not_before=host_state.not_before, members_page=host_state.members_page)
        )

    db.create_function("fresh", 1, fresh)
    db.execute("UPDATE hosts SET pace = fresh(pace)")
