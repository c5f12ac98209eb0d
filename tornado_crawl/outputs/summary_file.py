"""`--summary`: a JSON file that says how the latest run stands, or how it ended."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from tornado_crawl.job.options import PathLike
from tornado_crawl.model.errors import CrawlError, UsageError
from tornado_crawl.model.summary import Summary
from tornado_crawl.outputs.export import check_target, write_file

_OURS = rb'\A\s*\{\s*"outcome":'


class SummaryFile:
    """With no path, it writes nothing."""

    def __init__(self, path: PathLike | None, overwrite: bool, now: Callable[[], float]) -> None:
        self._path, self._now, self._started = Path(path) if path else None, now, now()
        if self._path:
            if self._path.suffix.lower() != ".json":
                raise UsageError("--summary: the name must end in .json.")
            check_target(self._path, overwrite, ours=_OURS)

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
