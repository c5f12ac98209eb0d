"""An order of a crawl's pages that does not depend on which of them happened to arrive first."""

import contextlib
import sqlite3
from collections.abc import Iterator

from tornado_crawl.store.format import decode_notes, decode_task
from tornado_crawl.store.retractions import leads_of

_ADD = "INSERT OR IGNORE INTO line (key) VALUES (?)"


def in_link_order(state: sqlite3.Connection) -> Iterator[str]:
    """Yield the finished tasks' keys: the start URLs as given, then their links, breadth first."""
    with contextlib.closing(sqlite3.connect("")) as db:  # a temporary file keeps memory flat
        db.execute("CREATE TABLE line (place INTEGER PRIMARY KEY, key TEXT UNIQUE)")
        db.execute("CREATE TABLE starts (rank INTEGER, key TEXT)")
        tasks = (
            decode_task(blob) for (blob,) in state.execute("SELECT task FROM tasks WHERE depth = 0")
        )
        starts = ((task.rank, task.key) for task in tasks if task.referrer is None)
        db.executemany("INSERT INTO starts VALUES (?, ?)", starts)
        db.execute("INSERT INTO line (key) SELECT key FROM starts ORDER BY rank, rowid")
        place = 0
        for is_walked in (False, True):
            if is_walked:  # a resolve step may have made a task that no link names
                db.executemany(_ADD, state.execute("SELECT key FROM tasks ORDER BY key"))
            while row := db.execute("SELECT key FROM line WHERE place = ?", [place + 1]).fetchone():
                place += 1
                query = "SELECT links, notes FROM records JOIN tasks USING (id) WHERE key = ?"
                for links, notes in state.execute(query, row).fetchall():
                    db.executemany(_ADD, zip(leads_of(links.split(), decode_notes(notes))))
                    yield row[0]
