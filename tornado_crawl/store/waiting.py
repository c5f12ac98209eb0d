"""A state's waiting links. Each is also set aside among the refused, where its task is kept."""

import sqlite3
from collections import Counter
from collections.abc import Mapping

from tornado_crawl.model.messages import Task
from tornado_crawl.model.waiting import Lines, Queue, Yield
from tornado_crawl.store.format import decode_task
from tornado_crawl.store.rows import insert

_STILL_WAITING = "FROM waiting JOIN refused USING (key) WHERE key NOT IN (SELECT key FROM tasks)"


class Waiting:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        #: Kept up since the last `count`. It is too high by the links that got in another way.
        self.estimate = 0

    def count(self) -> int:
        """It reads them all, which is too slow for a progress line."""
        self.estimate = int(self._db.execute(f"SELECT count(*) {_STILL_WAITING}").fetchone()[0])
        return self.estimate

    def lines(self) -> Lines:
        sizes = self._db.execute("SELECT queue, count(*) FROM waiting GROUP BY 1 ORDER BY min(id)")
        yields = self._db.execute("SELECT * FROM yields")
        return Lines(
            {Queue.parse(name): size for name, size in sizes},
            {shape: Yield(pages, gain) for shape, pages, gain in yields},
        )

    # For use inside a transaction:

    def add(self, links: list[tuple[Queue, Task]]) -> None:
        names = {queue: str(queue) for queue in {queue for queue, _ in links}}
        rows = [(names[queue], task.key) for queue, task in links]
        before = self._db.total_changes
        insert(self._db, "INSERT OR IGNORE INTO waiting (queue, key)", rows)
        self.estimate += self._db.total_changes - before

    def take(self, calls: list[Queue]) -> list[Task]:
        """Return the oldest task of the queue for each call, unless it was taken back since."""
        taken = {queue: iter(self._take(str(queue), n)) for queue, n in Counter(calls).items()}
        blobs = (next(taken[queue], None) for queue in calls)
        return list(map(decode_task, filter(None, blobs)))

    def _take(self, queue: str, count: int) -> list[bytes | None]:
        rows = self._db.execute(
            "SELECT id, task FROM waiting LEFT JOIN refused USING (key) "
            "WHERE queue = ? ORDER BY id LIMIT ?",
            [queue, count],
        ).fetchall()
        taken = "FROM waiting WHERE queue = ? AND id <= ?"
        bounds = [queue, rows[-1][0] if rows else 0]
        self._db.execute(
            f"DELETE FROM refused WHERE key IN (SELECT key {taken}) AND task IS NOT NULL", bounds
        )
        self._db.execute(f"DELETE {taken}", bounds)
        self.estimate = max(0, self.estimate - len(rows))
        return [blob for _, blob in rows]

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
