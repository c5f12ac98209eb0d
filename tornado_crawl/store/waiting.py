"""A state's waiting links. Each is also set aside among the refused, where its task is kept."""

import sqlite3
from collections.abc import Mapping

from tornado_crawl.model.messages import Task
from tornado_crawl.model.waiting import Lines, Queue, Yield
from tornado_crawl.store.format import decode_task

_STILL_WAITING = "FROM waiting JOIN refused USING (key) WHERE key NOT IN (SELECT key FROM tasks)"


class Waiting:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def count(self) -> int:
        return int(self._db.execute(f"SELECT count(*) {_STILL_WAITING}").fetchone()[0])

    def lines(self) -> Lines:
        sizes = self._db.execute("SELECT queue, count(*) FROM waiting GROUP BY 1 ORDER BY min(id)")
        yields = self._db.execute("SELECT * FROM yields")
        return Lines(
            {Queue.parse(name): size for name, size in sizes},
            {shape: Yield(pages, gain) for shape, pages, gain in yields},
        )

    # For use inside a transaction:

    def add(self, queue: Queue, key: str) -> None:
        query = "INSERT OR IGNORE INTO waiting (queue, key) VALUES (?, ?)"
        self._db.execute(query, [str(queue), key])

    def take(self, queue: Queue) -> Task | None:
        """Return the queue's oldest task, unless that has been taken back since."""
        row = self._db.execute(
            "SELECT key, task FROM waiting LEFT JOIN refused USING (key) "
            "WHERE queue = ? ORDER BY id LIMIT 1",
            [str(queue)],
        ).fetchone()
        key, blob = row or (None, None)
        self._db.execute("DELETE FROM waiting WHERE key = ?", [key])
        self._db.execute("DELETE FROM refused WHERE key = ? AND task IS NOT NULL", [key])
        return decode_task(blob) if blob else None

    def give_reason(self, reason: str) -> None:
        query = (
            "UPDATE refused SET reason = ?1 WHERE reason != ?1 AND key IN (SELECT key FROM waiting)"
        )
        self._db.execute(query, [reason])

    def add_yields(self, yields: Mapping[str, Yield]) -> None:
        self._db.executemany(
            "INSERT INTO yields VALUES (?, ?, ?) ON CONFLICT (shape) DO UPDATE "
            "SET pages = pages + excluded.pages, gain = gain + excluded.gain",
            [(shape, *gained) for shape, gained in yields.items()],
        )
