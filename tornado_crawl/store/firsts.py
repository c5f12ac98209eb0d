"""Which page first had each value. A temporary database keeps memory flat."""

import sqlite3


class Firsts:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE firsts (value BLOB PRIMARY KEY, page TEXT) WITHOUT ROWID")

    def is_first(self, value: bytes, page: str) -> bool:
        """Note that the page has the value, and return whether no other had it before."""
        self._db.execute("INSERT OR IGNORE INTO firsts VALUES (?, ?)", [value, page])
        (first,) = self._db.execute("SELECT page FROM firsts WHERE value = ?", [value]).fetchone()
        return bool(first == page)

    def clear(self) -> None:
        self._db.execute("DELETE FROM firsts")

    def close(self) -> None:
        self._db.close()
