"""What an output that saves files must remember. A temporary database keeps memory flat."""

import sqlite3
from array import array
from collections.abc import Iterator, Sequence


class Names:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript("""
            CREATE TABLE names (key TEXT PRIMARY KEY, name TEXT) WITHOUT ROWID;
            CREATE TABLE places (path TEXT PRIMARY KEY, key TEXT) WITHOUT ROWID;
            CREATE TABLE written (key TEXT PRIMARY KEY, targets BLOB);
            CREATE TABLE leads (url TEXT, target TEXT);""")

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return self._db.execute("SELECT key, name FROM names")

    def name_of(self, key: str) -> str:
        row = self._db.execute("SELECT name FROM names WHERE key = ?", [key]).fetchone()
        return str(row[0]) if row else ""

    def set_name(self, key: str, name: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO names VALUES (?, ?)", [key, name])

    def drop(self, key: str) -> None:
        self._db.execute("DELETE FROM names WHERE key = ?", [key])

    def take(self, path: str, key: str) -> bool:
        """Return whether `path` is the key's, which it becomes unless it is another's."""
        if self._db.execute("INSERT OR IGNORE INTO places VALUES (?, ?)", [path, key]).rowcount:
            return True
        (owner,) = self._db.execute("SELECT key FROM places WHERE path = ?", [path]).fetchone()
        return bool(owner == key)

    def note_lead(self, url: str, target: str) -> None:
        """Remember where links to a URL were led. At another time it may be elsewhere."""
        self._db.execute("INSERT INTO leads VALUES (?, ?)", [url, target])

    def leads(self) -> Iterator[tuple[str, str]]:
        return self._db.execute("SELECT url, target FROM leads")

    def note_targets(self, key: str, targets: list[str]) -> None:
        """Remember the hashes of the places that a file's links lead to."""
        hashes = array("q", list(map(hash, targets)))
        self._db.execute("INSERT OR REPLACE INTO written VALUES (?, ?)", [key, hashes])

    def with_targets(self) -> Iterator[tuple[str, str, Sequence[int] | None]]:
        """Yield each key and its name, with those hashes if they were noted."""
        query = "SELECT key, name, targets FROM names LEFT JOIN written USING (key)"
        for key, name, hashes in self._db.execute(query):
            yield key, name, None if hashes is None else array("q", hashes)

    def close(self) -> None:
        self._db.close()
