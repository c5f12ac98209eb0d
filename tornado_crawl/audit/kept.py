"""What `export` makes of a state: its records, and the Markdown and WARC of its kept bodies."""

from collections.abc import Iterator
from pathlib import Path

from tornado_crawl.job.options import DEFAULTS
from tornado_crawl.model.messages import Notes, Record, Response, Result, Stored, Task
from tornado_crawl.parsing.robots import product_token
from tornado_crawl.refresh import earlier
from tornado_crawl.store.state import Store


class Kept:
    def __init__(self, store: Store, wants_last_good: bool) -> None:
        self._store = store
        self._wants_last_good = wants_last_good
        #: How many URLs were passed over for want of a body.
        self.left_out = 0

    def records(self, adds_links: bool) -> Iterator[Record]:
        if not (adds_links or self._wants_last_good):
            yield from self._store.records()
            return
        for task, page in self._store.tasks_and_pages():
            record = self._stand_in(task, page) or page.record
            if adds_links:
                record.links = page.links
            yield record

    def _stand_in(self, task: Task, page: Stored) -> Record | None:
        if not (self._wants_last_good and earlier.merely_fails(page.record)):
            return None
        # Format 1 noted no last good record, but may have it in the run before.
        previous = self._store.previous_page(task.key)
        return page.notes.last_good or (earlier.last_good(previous) if previous else None)

    def _responses(self) -> Iterator[tuple[Task, Stored, Response]]:
        bodies, self.left_out = self._store.bodies, 0
        for task, page in self._store.tasks_and_pages():
            find = bodies.good_response if self._stand_in(task, page) else bodies.response
            response = find(task.key)
            if response and response.body is not None and not response.fault:
                yield task, page, response
            elif page.record.outcome == "ok":
                self.left_out += 1

    def warc(self, path: Path) -> Iterator[bytes]:
        from tornado_crawl.outputs.warc import Warc

        warc = Warc(path, DEFAULTS["user_agent"])
        yield warc.header()
        yield from warc.stream(
            Result(task, None, [], page.notes, response)
            for task, page, response in self._responses()
        )

    def markdown(self) -> Iterator[tuple[str, Notes]]:
        """Yield each page's key and notes, with the crawl's file or one made from its body."""
        job = self._store.meta.job
        if job["markdown"]:
            yield from ((key, notes) for key, _, notes in self._store.results())
            return
        from tornado_crawl.markdown.file import Writer

        writer = Writer(None if job["ignore_robots"] else product_token(DEFAULTS["user_agent"]))
        for task, _, response in self._responses():
            if task.role == "page" and 200 <= (response.status or 0) < 300:
                yield task.key, writer.notes_of(task, response)
