"""Pairs the rows of two runs, in a scratch database on disk, so that memory stays flat."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator

OLD, NEW = 0, 1
#: Numbers the rows that are alike in a column, so that the first is paired with the first.
_NUMBERED = "SELECT *, row_number() OVER (PARTITION BY run, {0} ORDER BY rowid) AS nth FROM {1}"


class RowPairs:
    """Call `add`, then `set_equals_aside`, and then the rest."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE rows (run, page, row, spelled)")

    def close(self) -> None:
        self._db.close()

    def add(self, run: int, page: str, rows: Iterable[tuple[str, str]]) -> None:
        """Each row comes with a spelling that is the same for equal rows."""
        self._db.executemany(
            "INSERT INTO rows VALUES (?, ?, ?, ?)", ((run, page, *r) for r in rows)
        )

    def set_equals_aside(self) -> None:
        self._db.execute(
            "CREATE TABLE unequal AS SELECT run, page, row FROM "
            f"({_NUMBERED.format('spelled', 'rows')}) GROUP BY spelled, nth HAVING count(*) = 1"
        )

    def unequal(self, run: int) -> Iterator[str]:
        return (row for (row,) in self._db.execute("SELECT row FROM unequal WHERE run = ?", [run]))

    def by_key(self, key_of: Callable[[str], str]) -> Iterator[tuple[str | None, str | None, str]]:
        """Yield the old row, the new one, and the later of their pages. One row may be missing."""
        self._db.create_function("key_of", 1, key_of)
        self._db.execute("CREATE TABLE keyed AS SELECT *, key_of(row) AS key FROM unequal")
        return self._db.execute(
            "SELECT max(iif(run, NULL, row)), max(iif(run, row, NULL)), "
            "coalesce(max(iif(run, page, NULL)), page) "
            f"FROM ({_NUMBERED.format('key', 'keyed')}) GROUP BY key, nth"
        )
