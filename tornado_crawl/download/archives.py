"""`--from`: a source that answers from a WARC file or another crawl's state, and never dials."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path

from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.messages import Response, Task, too_large
from tornado_crawl.net.transfer import Intake
from tornado_crawl.store.file import explained
from tornado_crawl.store.state import Store

NOT_THERE = "not in the archive"
_SQLITE = b"SQLite format 3\0"


def lacking(cause: str = NOT_THERE) -> Response:
    return Response(fault="skipped", error=cause)


class Archive(ABC):
    @abstractmethod
    def pages(self) -> Iterator[str]:
        """Yield the URL of every page in it."""

    @abstractmethod
    def find(self, key: str, limit_of: Callable[[Response], int]) -> Response | None:
        """A body need not be read past the limit for its response."""

    @abstractmethod
    def close(self) -> None: ...

    async def send(
        self,
        url: str,
        method: str,
        body: bytes,
        headers: tuple[bytes, ...],
        intake: Intake,
        guarded: bool,
        *,
        with_cookies: bool,
        with_certificate: bool,
    ) -> Response:
        response = self.find(Task(url, method=method, body=body).key, intake.limit_for)
        if response is None and method == "HEAD":
            response = self.find(url, lambda _: 0)
        if response is None:
            return lacking()
        if response.fault or method == "HEAD" or not (limit := intake.limit_for(response)):
            return response
        if (response.size or 0) > limit:
            response.body, response.fault = None, "too_large"
            response.error = too_large(limit)
        elif response.body is None and (response.status or 0) < 300:
            return lacking(f"{NOT_THERE}: its body was not kept")
        return response


class StateArchive(Archive):
    def __init__(self, path: Path) -> None:
        self._store = Store.open(path)
        if not self._store.meta.body_bytes:
            self.close()
            raise UsageError(f"--from: {path} keeps no bodies. Crawl with --keep-bodies.")

    def pages(self) -> Iterator[str]:
        for task, page in self._store.tasks_and_pages():
            was_fetched = page.record.status or page.notes.last_good
            if task.role == "page" and task.method == "GET" and was_fetched:
                yield task.url

    def find(self, key: str, limit_of: Callable[[Response], int]) -> Response | None:
        with explained(self._store.path):
            # A page that rows of an input led to is kept under a key of theirs.
            found = self._store.bodies.response(key)
            task = None if found else self._store.task(key)
            return self._store.bodies.response(task.key) if task and task.method == "GET" else found

    def close(self) -> None:
        self._store.close()


def is_state(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
