"""The dates that sitemaps give their pages, in a table that lasts as long as the process."""

from collections.abc import Callable, Iterator, Mapping
from zlib import crc32

from tornado_crawl.model.messages import Notes, Stored, Task
from tornado_crawl.store.format import decode_notes, decode_page, decode_task
from tornado_crawl.store.state import Store
from tornado_crawl.urls import host_of

#: A record that was still in doubt when its run ended may be a wall, or a guest's page.
_FIND_UNMOVED = """
UPDATE lastmods SET is_unmoved = 1
WHERE now != '' AND key NOT IN (SELECT key FROM published_doubts)
AND key NOT IN (SELECT key FROM published_pending JOIN published_tasks USING (id))
AND (SELECT is_unmoved(record, notes, before, now) FROM previous
     WHERE previous.key = lastmods.key AND record IS NOT NULL)"""
_IN_RINGS = """
SELECT key, row_number() OVER (host ORDER BY shuffled(key), key) - 1, count(*) OVER host
FROM lastmods WHERE is_unmoved WINDOW host AS (PARTITION BY host_of(key))"""


class Lastmods:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.db
        self._db.execute(
            "CREATE TEMP TABLE lastmods (key TEXT PRIMARY KEY, before TEXT DEFAULT '', "
            "now TEXT DEFAULT '', is_unmoved INTEGER DEFAULT 0) WITHOUT ROWID"
        )

    def published_sitemaps(self) -> Iterator[tuple[Task, Notes]]:
        rows = self._db.execute(
            "SELECT task, notes FROM published_tasks JOIN published_records USING (id) "
            "WHERE instr(notes, ?)",
            [b"lastmods"],
        )
        for task, blob in rows:
            if (notes := decode_notes(blob)).lastmods is not None:
                yield decode_task(task), notes

    def add(self, lastmods: Mapping[str, str], is_of_last_run: bool = False) -> None:
        """A page that two sitemaps list has the later date."""
        column = "before" if is_of_last_run else "now"
        with self._store.transaction() as db:
            db.executemany(
                f"INSERT INTO lastmods (key, {column}) VALUES (?, ?) "
                f"ON CONFLICT (key) DO UPDATE SET {column} = max({column}, excluded.{column})",
                lastmods.items(),
            )

    def find_unmoved(self, is_unmoved: Callable[[Stored, str, str], bool]) -> None:
        """`is_unmoved` is given the last run's page, that run's date for it, and this run's."""
        self._db.create_function(
            "is_unmoved",
            4,
            lambda record, notes, *dates: is_unmoved(decode_page(record, notes), *dates),
        )
        with self._store.transaction() as db:
            db.execute(_FIND_UNMOVED)

    def unmoved(self) -> Iterator[tuple[str, int, int]]:
        """Yield each key, its place among those of its host, and their number.

        The order is the same in every run, and has nothing to do with the site's sections.
        """
        self._db.create_function("host_of", 1, host_of)
        self._db.create_function("shuffled", 1, lambda key: crc32(key.encode()))
        return self._db.execute(_IN_RINGS)

    def of(self, key: str) -> tuple[str, bool]:
        """Return a page's date in this run, and whether it is unmoved."""
        query = "SELECT now, is_unmoved FROM lastmods WHERE key = ?"
        return self._db.execute(query, [key]).fetchone() or ("", False)
