"""The marks on a state's provisional records. A record has at most one for each doubt."""

import sqlite3
from collections.abc import Iterable

from tornado_crawl.model.doubts import Doubt, Mark, Provisional
from tornado_crawl.model.messages import Task
from tornado_crawl.store.format import decode_task

_MARKED = "FROM doubts JOIN tasks USING (key) JOIN records USING (id) WHERE doubt = ?"


class Doubts:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def open(self) -> list[Doubt]:
        return [
            Doubt.parse(name) for (name,) in self._db.execute("SELECT DISTINCT doubt FROM doubts")
        ]

    def count_records(self) -> int:
        return int(self._db.execute("SELECT count(DISTINCT key) FROM doubts").fetchone()[0])

    def provisional(self, doubt: Doubt, most: int) -> Provisional:
        """The sample is spread evenly, and begins with the record that was found last."""
        (total,) = self._db.execute(f"SELECT count(*) {_MARKED}", [str(doubt)]).fetchone()
        rows = self._db.execute(
            f"SELECT task FROM (SELECT task, row_number() OVER (ORDER BY id DESC) AS n {_MARKED}) "
            "WHERE (n - 1) % ? = 0",
            [str(doubt), max(1, -(-total // most))],
        )
        return Provisional(total, [decode_task(blob) for (blob,) in rows])

    # For use inside a transaction:

    def confirm(self, doubts: Iterable[Doubt]) -> None:
        self._db.executemany("DELETE FROM doubts WHERE doubt = ?", [(str(d),) for d in doubts])

    def mark_keys(self, doubt: Doubt, keys: Iterable[str]) -> None:
        rows = ((str(doubt), key) for key in keys)
        self._db.executemany("INSERT OR IGNORE INTO doubts VALUES (?, ?)", rows)

    def mark(self, marks: Iterable[Mark]) -> None:
        rows = [(str(mark.doubt), mark.lease.task.key) for mark in marks]
        self._db.executemany("INSERT OR IGNORE INTO doubts VALUES (?, ?)", rows)

    def disprove(self, doubt: Doubt) -> list[Task]:
        """Return the tasks to do again. A mark whose record is yet to come stays for later."""
        name = str(doubt)
        is_pending = "EXISTS (SELECT 1 FROM pending WHERE host = tasks.host AND id = tasks.id)"
        rows = self._db.execute(f"SELECT task {_MARKED} AND NOT {is_pending} ORDER BY id", [name])
        tasks = [decode_task(blob) for (blob,) in rows]
        self._db.execute(
            "DELETE FROM doubts WHERE doubt = ? AND NOT EXISTS "
            f"(SELECT 1 FROM tasks WHERE key = doubts.key AND {is_pending})",
            [name],
        )
        return tasks
