"""`Store`, the only owner of a state file. What it can be asked is in `queries.py`."""

import contextlib
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Self

from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.messages import Notes, Record, Refusal, Result, Task
from tornado_crawl.model.summary import tally_keys
from tornado_crawl.store import file
from tornado_crawl.store.bodies import Bodies
from tornado_crawl.store.doubts import Doubts
from tornado_crawl.store.drafts import Drafts
from tornado_crawl.store.format import (
    OFFLINE,
    Meta,
    decode_notes,
    decode_record,
    encode,
    encode_record,
    read_meta,
)
from tornado_crawl.store.log_sync import LogSync
from tornado_crawl.store.queries import Queries
from tornado_crawl.store.retractions import Retractions, notice_of_removal
from tornado_crawl.store.rows import insert
from tornado_crawl.store.shapes import Shapes
from tornado_crawl.store.waiting import Waiting
from tornado_crawl.urls import host_of

#: The first reason stands, unless it was a limit which has since let the task in.
_REFUSE = """
INSERT INTO refused (key, reason, referrer) VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE
SET reason = excluded.reason, task = NULL
WHERE task IS NOT NULL AND key IN (SELECT key FROM tasks)"""
_SET_ASIDE = """
INSERT INTO refused VALUES (?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE
SET reason = excluded.reason, referrer = excluded.referrer, depth = excluded.depth,
    task = excluded.task
WHERE task IS NULL OR excluded.depth < depth
    OR (excluded.depth = depth AND excluded.reason != reason)"""


class Store(Queries):
    """An open state file. No other process can open it meanwhile."""

    def __init__(self, path: Path, db: sqlite3.Connection) -> None:
        self.path = path
        self.db = db
        self.meta = read_meta(db)
        self.tally = Counter(self.meta.tally)
        self.bodies = Bodies(db, self.meta)
        self.drafts = Drafts(self)
        self.doubts = Doubts(db)
        self.shapes = Shapes(db)
        self.waiting = Waiting(db)
        self.retractions = Retractions(db)
        #: Says which tasks need no request. They wait apart, so that no host's pace holds them up.
        self.is_offline: Callable[[Task], bool] | None = None
        self._saved = encode(self.meta)
        self._log_sync = LogSync(path)
        #: A write failed, so what is in memory may be ahead of the file and must not be saved.
        self.is_broken = False

    @property
    def _fields(self) -> list[str]:
        return list(self.meta.job.get("field", ()))

    @classmethod
    def create(cls, path: Path, job: dict[str, Any]) -> Self:
        return cls(path, file.create(path, Meta(job)))

    @classmethod
    def open(cls, path: Path, with_draft: bool = False) -> Self:
        """Open a kept state to ask about the run that its outputs show, or say what is wrong."""
        store = cls.find(path)
        if store is None:
            raise UsageError(f"There is no state file {path}.")
        if not with_draft:
            store.drafts.hide()
        return store

    @classmethod
    def find(cls, path: Path, check: Callable[[Meta], None] = lambda meta: None) -> Self | None:
        """Like `open`, but None if no crawl has stored anything there. `check` may refuse it."""
        db = file.find(path, check)
        return cls(path, db) if db else None

    def close(self) -> None:
        self._log_sync.wait()
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def sync_each_commit(self) -> None:
        """Make commits outlast a power cut too, for records that have no other copy."""
        self.db.execute("PRAGMA synchronous = FULL")

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """If the block fails halfway, nothing more is saved."""
        assert not self.is_broken, "a state is not written to again after a failure"
        try:
            with file.explained(self.path):
                yield
        except BaseException:
            self.is_broken = True
            raise

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Commit the block's statements together with `meta`."""
        with self.changing():
            self.db.execute("BEGIN")
            yield self.db
            self.meta.tally = self.tally
            meta = encode(self.meta)
            if meta != self._saved:
                self.db.execute("UPDATE meta SET meta = ?", [meta])
            self.db.execute("COMMIT")
            self._saved = meta
            self._log_sync.after_commit(self.db.total_changes)

    def save(self) -> None:
        with self.transaction():
            pass

    def drop_bodies(self) -> None:
        with self.transaction():
            self.bodies.drop_runs_after(0)
        with self.changing():
            self.db.execute("VACUUM")  # or they would stay on the disk

    def take_back_after(self, batch: int) -> None:
        """Make the tasks of the later commits pending again, since an output has lost them."""
        with self.transaction() as db:
            later = db.execute("SELECT id FROM records WHERE abs(batch) > ?", [batch])
            for (task_id,) in later.fetchall():
                self.remove_result(task_id)
            self.recount_pending()
            self.meta.finished = False

    def commit_finished(
        self, results: list[Result], refusals: list[Refusal], cursors: dict[str, int]
    ) -> None:
        """Commit what another frontier has finished. A task's later result replaces its earlier."""
        with self.transaction():
            self.add_tasks(result.task for result in results)
            latest: dict[int, Result] = {}
            for result in results:
                task_id = self.replace_task(result.task)
                if earlier := latest.get(task_id):
                    self.meta.revision += 1
                    self._note_replaced(earlier.links, earlier.notes, result)
                self.make_way(task_id, result)
                latest[task_id] = result
            self.db.executemany(
                "DELETE FROM pending WHERE (host, id) = (SELECT host, id FROM tasks WHERE id = ?)",
                zip(latest),
            )
            self.add_batch(list(latest.items()), refusals, cursors)
            self.meta.delivered = self.meta.batch

    def publish(self, results: list[Result]) -> None:
        """Commit the records that finished tasks were stored without, or better ones."""
        with self.transaction():
            self.meta.batch += 1
            for result in results:
                self._set_record(result.task.key, result.record)

    def remove_orphans(self) -> list[Result]:
        """Remove the pages that only replaced answers had led to. Return notices of that."""
        with self.transaction() as db:
            orphans, notices = self.retractions.find_orphans(), []
            self.meta.batch += 1
            self.meta.revision += 1
            for key, task in orphans.items():
                record, notes = self.result(key) or (None, Notes())
                if record:
                    self.retractions.withdraw(key, notes, removed_in=self.meta.batch)
                    notices.append(Result(task, notice_of_removal(key), [], Notes(), replaces=True))
                self.remove_result(task_id := self.id_of(key))
                db.execute("DELETE FROM tasks WHERE id = ?", [task_id])
                db.execute("DELETE FROM doubts WHERE key = ?", [key])
                if self.tally["pages"]:
                    self.tally["pages"] -= task.counts_as_page
            self.recount_pending()
        return notices

    def _set_record(self, key: str, record: Record | None) -> None:
        query = "SELECT id, record FROM records JOIN tasks USING (id) WHERE key = ?"
        task_id, old = self.db.execute(query, [key]).fetchone()
        if old:
            self.tally.subtract(tally_keys(decode_record(old), self._fields))
            self.meta.revision += 1
        if record:
            self.tally.update(tally_keys(record, self._fields))
        self.db.execute(
            "UPDATE records SET batch = ?, record = ? WHERE id = ?",
            [self.meta.batch, record and encode_record(record), task_id],
        )

    # The parts of a commit, for use inside a transaction:

    def add_batch(
        self, results: list[tuple[int, Result]], refusals: list[Refusal], cursors: dict[str, int]
    ) -> None:
        """Each result comes with the id of its task."""
        self.meta.batch += bool(results)
        batch, fields, rows = self.meta.batch, self._fields, []
        counted: list[str] = []
        for task_id, result in results:
            record = result.record
            if record:
                counted += tally_keys(record, fields)
            blob = record and encode_record(record)
            rows.append((task_id, batch, blob, encode(result.notes), result.link_lines))
        insert(self.db, "INSERT OR FAIL INTO records", rows)
        self.db.executemany(_REFUSE, [(each.url, each.reason, each.referrer) for each in refusals])
        self.bodies.flush()
        self.tally.update(counted)
        self.tally["done"] += len(results)
        self.meta.cursors.update(cursors)

    def make_way(self, task_id: int, result: Result) -> None:
        """Remove the task's earlier result, if it has one."""
        query = "SELECT links, notes FROM records WHERE id = ?"
        for links, notes in self.db.execute(query, [task_id]).fetchall():
            self._note_replaced(links.split(), decode_notes(notes), result)
            self.remove_result(task_id)

    def _note_replaced(self, links: list[str], notes: Notes, result: Result) -> None:
        result.replaces = True
        if result.task.redone:  # any other earlier answer was true, as a redirect for a cookie is
            self.retractions.note_replaced(links, notes, result)

    def remove_result(self, task_id: int) -> None:
        rows = self.db.execute("SELECT record FROM records WHERE id = ?", [task_id]).fetchall()
        for (blob,) in rows:
            self.db.execute("DELETE FROM records WHERE id = ?", [task_id])
            if blob:
                self.tally.subtract(tally_keys(decode_record(blob), self._fields))
            self.meta.revision += 1

    def add_tasks(self, tasks: Iterable[Task]) -> None:
        """Those that are known already stay as they are."""
        is_offline = self.is_offline
        insert(
            self.db,
            "INSERT OR IGNORE INTO tasks (key, host, depth, task)",
            [
                (
                    task.key,
                    OFFLINE if is_offline and is_offline(task) else host_of(task.url),
                    task.depth,
                    encode(task),
                )
                for task in tasks
            ],
        )

    def replace_task(self, task: Task) -> int:
        """Put `task` in place of the known one with its key, and return its id."""
        self.db.execute("UPDATE tasks SET task = ? WHERE key = ?", [encode(task), task.key])
        return self.id_of(task.key)

    def set_aside(self, tasks: list[Task], reason: str) -> None:
        """Refuse tasks that a shorter path or a higher limit could still admit."""
        rows = [(task.key, reason, task.referrer, task.depth, encode(task)) for task in tasks]
        self.db.executemany(_SET_ASIDE, rows)

    def set_delivered(self, keys: Iterable[str], batch: int) -> None:
        """These records have reached their reader, though the rest of `batch` has not."""
        self.db.executemany(
            "UPDATE records SET batch = -abs(batch) "
            "WHERE batch <= ? AND id = (SELECT id FROM tasks WHERE key = ?)",
            [(batch, key) for key in keys],
        )

    def recount_pending(self) -> int:
        """Make the tasks without a result pending, beside those that are to be done again.

        Return how many are pending now.
        """
        self.db.execute("DELETE FROM pending WHERE id NOT IN (SELECT id FROM records)")
        self.db.execute(
            "INSERT INTO pending SELECT host, id FROM tasks "
            "WHERE id NOT IN (SELECT id FROM records)"
        )
        (pending,) = self.db.execute("SELECT count(*) FROM pending").fetchone()
        (self.tally["admitted"],) = self.db.execute("SELECT count(*) FROM tasks").fetchone()
        self.tally["done"] = self.tally["admitted"] - pending
        return int(pending)
