"""`--summary`: a JSON file that says how the latest run stands, or how it ended."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from tornado_crawl.model.errors import CrawlError, UsageError
from tornado_crawl.model.summary import Summary
from tornado_crawl.outputs.export import write_file
from tornado_crawl.outputs.tracked import check_place, writing

_OURS = rb'\A\s*\{\s*"outcome":'


class SummaryFile:
    """With no path, it writes nothing."""

    def __init__(self, path: object, now: Callable[[], float]) -> None:
        """`path` may be any value, since a job that is refused has its summary too."""
        self._path, self._now, self._started = (
            Path(path) if isinstance(path, str | os.PathLike) else None,
            now,
            now(),
        )
        if self._path:
            if self._path.suffix.lower() != ".json":
                raise UsageError("--summary: the name must end in .json.")
            check_place(self._path)
            if _is_foreign(self._path):
                raise UsageError(
                    f"--summary: {self._path} exists, and is no summary. Name another file."
                )

    def write(self, summary: Summary) -> None:
        if self._path:
            write_file(
                self._path, [msgspec.json.format(msgspec.json.encode(summary.as_dict())), b"\n"]
            )

    def begin(self) -> None:
        """A run that is killed must not leave the word of the one before it."""
        self.write(Summary("running", {}, {}, 0, started=self._started))

    @contextlib.contextmanager
    def noting_a_refusal(self) -> Iterator[None]:
        """For what goes wrong before there is a crawl to sum up."""
        try:
            yield
        except CrawlError as error:
            if error.summary is None:
                started, elapsed = self._started, self._now() - self._started
                error.summary = Summary(
                    "error", {}, {}, 0, elapsed=elapsed, started=started, error=error
                )
            self.write(error.summary)
            raise


def _is_foreign(path: Path) -> bool:
    if not path.exists():
        return False
    with writing(path), path.open("rb") as file:
        start = file.read(64)
    return bool(start) and not re.match(_OURS, start)
