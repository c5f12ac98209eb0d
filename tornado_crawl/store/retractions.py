"""When a disproved answer is replaced, takes back the pages that only its links had led to."""

import sqlite3
from collections.abc import Iterable, Iterator

from tornado_crawl.model.messages import Notes, Record, Result, Task, request_of
from tornado_crawl.store.format import (
    decode_notes,
    decode_record,
    decode_task,
    encode,
    encode_record,
)

_REMOVED = "only an answer that was replaced had linked to it"


def leads_of(links: list[str], notes: Notes) -> list[str]:
    """Return the keys of all the tasks that a result asks for, in the order that it does."""
    return [*(task.key for task in notes.tasks), *links, *notes.assets]


def notice_of_removal(key: str) -> Record:
    """Return what tells the reader of a stream that a task's record is no more."""
    method, url, variant = request_of(key)
    notice = Record(url, None, "skipped", None, 0, None, None, None, 0.0, None, _REMOVED, {})
    notice.method, notice.variant, notice.replaces = method, variant, True
    return notice


def is_notice_of_removal(record: Record) -> bool:
    return record.replaces and record.error == _REMOVED


class Retractions:
    """The methods that change anything are for use inside a transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def note_replaced(self, links: list[str], notes: Notes, new: Result) -> None:
        """`links` and `notes` are those of the result that `new` replaces."""
        if not notes.unchanged:  # or the outputs hold an earlier run's answer, which was true
            self.withdraw(new.task.key, notes)
        dropped = set(leads_of(links, notes)).difference(leads_of(new.links, new.notes))
        self.note_strays(new.task.url, dropped)

    def note_strays(self, referrer: str, keys: Iterable[str]) -> None:
        """That page may lead to these no more."""
        rows = [(key, referrer) for key in keys]
        self._db.executemany("INSERT OR IGNORE INTO stray_links VALUES (?, ?)", rows)

    def withdraw(self, key: str, notes: Notes, removed_in: int | None = None) -> None:
        """`removed_in` is the batch that takes a record away with nothing in its place."""
        self._db.execute(
            "INSERT INTO withdrawn VALUES (?, ?, ?)", [key, notes.finished, removed_in]
        )

    def withdrawn(self) -> list[tuple[str, float]]:
        """Return the answers that no output is to hold: their tasks' keys, and their times."""
        return self._db.execute("SELECT url, finished FROM withdrawn ORDER BY rowid").fetchall()

    def has_strays(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM stray_links").fetchone())

    def find_orphans(self) -> dict[str, Task]:
        """Return the tasks that nothing leads to any more. Others get a referrer that does."""
        strays = dict(
            self._db.execute("SELECT key, referrer FROM stray_links JOIN tasks USING (key)")
        )
        suspects = self._found_through(strays) if strays else {}
        refused = self._db.execute("SELECT key FROM stray_links JOIN refused USING (key, referrer)")
        unwanted = {key for (key,) in refused}
        urls = {task.url for task in suspects.values()}
        rows = self._db.execute("SELECT key, referrer FROM refused") if urls else ()
        unwanted |= {key for key, referrer in rows if referrer in urls}
        if suspects or unwanted:
            self._spare_those_linked(suspects, unwanted)
        self._db.executemany("DELETE FROM refused WHERE key = ?", [(key,) for key in unwanted])
        self._db.execute("DELETE FROM stray_links")
        return suspects

    def _found_through(self, strays: dict[str, str]) -> dict[str, Task]:
        """Return the tasks that were first found by a stray link, or on a page that was."""
        found: dict[str, Task] = {}
        urls: set[str] = set()
        is_stray = "SELECT 1 FROM stray_links WHERE key = ? AND referrer = ?"
        while True:  # a cluster's export may have a page before its referrer
            known = len(found)
            for key, blob in self._db.execute("SELECT key, task FROM tasks"):
                task = decode_task(blob)
                if task.referrer in urls or (
                    key in strays and self._db.execute(is_stray, [key, task.referrer]).fetchone()
                ):
                    found[key] = task
                    urls.add(task.url)
            if len(found) == known:
                return found

    def _spare_those_linked(self, suspects: dict[str, Task], unwanted: set[str]) -> None:
        spared: list[tuple[Task, list[str]]] = []
        for task, leads in self._pages():
            if task.key not in suspects:
                spared += self._spare(task, leads, suspects, unwanted)
        while spared:
            spared += self._spare(*spared.pop(), suspects, unwanted)

    def _pages(self, key: str | None = None) -> Iterator[tuple[Task, list[str]]]:
        query = "SELECT task, links, notes FROM records JOIN tasks USING (id)"
        rows = self._db.execute(f"{query} WHERE key = ?", [key]) if key else self._db.execute(query)
        for task, links, notes in rows:
            yield decode_task(task), leads_of(links.split(), decode_notes(notes))

    def _spare(
        self, page: Task, leads: list[str], suspects: dict[str, Task], unwanted: set[str]
    ) -> Iterator[tuple[Task, list[str]]]:
        for key in unwanted.intersection(leads):
            unwanted.remove(key)
            self._db.execute("UPDATE refused SET referrer = ? WHERE key = ?", [page.url, key])
        for key in leads:
            if task := suspects.pop(key, None):
                if task.referrer != page.url:
                    self._set_referrer(task, page)
                yield from self._pages(key)

    def _set_referrer(self, task: Task, page: Task) -> None:
        task.referrer, task.depth = page.url, page.depth + task.counts_as_page
        self._db.execute("UPDATE tasks SET task = ? WHERE key = ?", [encode(task), task.key])
        query = "SELECT id, record, notes FROM records JOIN tasks USING (id) WHERE key = ?"
        for task_id, blob, packed in self._db.execute(query, [task.key]).fetchall():
            notes = decode_notes(packed)
            if notes.scraped and notes.scraped.held:
                notes.scraped.held = _found_by(task, notes.scraped.held)
            self._db.execute(
                "UPDATE records SET record = ?, notes = ? WHERE id = ?",
                [blob and _found_by(task, blob), encode(notes), task_id],
            )


def _found_by(task: Task, blob: bytes) -> bytes:
    record = decode_record(blob)
    record.referrer, record.depth = task.referrer, task.depth
    return encode_record(record)
