"""The records that are committed and have not reached their reader: stdout, or `async for`."""

from collections import deque

from msgspec.structs import replace

from tornado_crawl.model.markdown import content_in
from tornado_crawl.model.messages import Notes, Record, Result
from tornado_crawl.store.retractions import notice_of_removal
from tornado_crawl.store.state import Store

#: The crawl waits while there are this many.
_MOST_UNDELIVERED = 1000


class Stream:
    def __init__(self, store: Store, has_markdown: bool) -> None:
        self._store = store
        self._has_markdown = has_markdown
        #: Each batch's number, and its records with their tasks' keys.
        self._batches: deque[tuple[int, list[tuple[str, Record]]]] = deque()
        self._count = 0
        #: How many records of the first batch the reader has had.
        self.taken = 0

    def __bool__(self) -> bool:
        return bool(self._batches)

    @property
    def is_backed_up(self) -> bool:
        return self._count >= _MOST_UNDELIVERED

    def add(self, results: list[Result]) -> int:
        """They are the state's latest batch. Return how many have a record."""
        records = [(result.task.key, record) for result in results if (record := streamed(result))]
        self._add(records)
        return len(records)

    def add_undelivered(self) -> None:
        """Take up what an earlier run has committed, and never delivered."""
        self._add(self._store.records_after(self._store.meta.delivered))

    def _add(self, records: list[tuple[str, Record]]) -> None:
        self._batches.append((self._store.meta.batch, records))
        self._count += len(records)

    def first_batch(self) -> list[Record]:
        records = self._batches[0][1][self.taken :]
        if self._has_markdown:
            return [replace(record, markdown=self._markdown_of(key)) for key, record in records]
        return [record for _, record in records]

    def _markdown_of(self, key: str) -> str | None:
        """The state keeps it beside the record, so that no file of records has it."""
        notes = self._store.notes(key, Notes)
        return content_in(notes.markdown) if notes else None

    def note_delivered(self) -> None:
        number, records = self._batches.popleft()
        self._store.meta.delivered, self.taken = number, 0
        self._count -= len(records)

    def close(self) -> None:
        if self.taken and not self._store.is_broken:
            number, records = self._batches[0]
            with self._store.transaction():
                self._store.set_delivered((key for key, _ in records[: self.taken]), number)


def streamed(result: Result) -> Record | None:
    """A stream cannot take a record back, so the one that replaces it says so."""
    record, task = result.record, result.task
    if not result.replaces:
        return record
    if record:
        return replace(record, replaces=True)
    is_refused_now = task.redone and task.role == "page" and not result.notes.scraped
    return notice_of_removal(task.key) if is_refused_now else None
