"""Many rows in one statement, which takes half as long as a statement for each."""

from collections.abc import Sequence
from itertools import chain
from sqlite3 import Connection

#: Few sizes, so that each statement is compiled only once.
_ROWS_AT_A_TIME = (64, 8, 1)


def insert(db: Connection, statement: str, rows: Sequence[Sequence[object]]) -> None:
    """`statement` ends where VALUES would begin.

    It should say OR FAIL or OR IGNORE. Otherwise SQLite first copies each page that it changes to
    a temporary file, to be able to undo this statement alone.
    """
    start = 0
    for count in _ROWS_AT_A_TIME:
        while len(rows) - start >= count:
            row = f"({','.join('?' * len(rows[start]))})"
            values = list(chain.from_iterable(rows[start : start + count]))
            db.execute(f"{statement} VALUES {','.join([row] * count)}", values)
            start += count
