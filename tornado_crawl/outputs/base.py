"""What every output is: a file or a folder that shows a state, and is kept in step with it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from tornado_crawl.job.options import Job
from tornado_crawl.model.holding import Holding
from tornado_crawl.model.messages import Result
from tornado_crawl.outputs.holdings import Pages
from tornado_crawl.store.format import Checkpoint, Meta
from tornado_crawl.store.state import Store


class Output(ABC):
    """Making one must change nothing, and must refuse a file that is not this crawl's."""

    is_folder = False
    holds_records = False
    #: Set just before `open`, since a new state is only made once no output has refused.
    store: Store
    checkpoint: Checkpoint
    #: Set by `examine` if what came after this batch is lost, and only fetching brings it back.
    lost_after: int | None = None

    def __init__(self, job: Job, path: Path, state_path: Path, kept: Meta | None) -> None:
        self.job = job
        self.kept = kept
        self.path = path
        try:  # named from the state's folder, so that the two can be moved together
            self._name = Path(os.path.relpath(path, state_path.parent)).as_posix()
        except ValueError:  # another drive, on Windows
            self._name = os.path.abspath(path)
        self.examine(
            kept.checkpoints.get(self._name, []) if kept else [], kept.batch if kept else 0
        )

    @abstractmethod
    def examine(self, known: list[Checkpoint], batch: int) -> None:
        """Set `checkpoint`, or refuse. `known` and `batch` are what a kept state last committed."""

    @abstractmethod
    def open(self) -> None:
        """Bring the output in step with the state."""

    @abstractmethod
    def append(self, results: list[Result]) -> None:
        """Write results that are about to be committed as the state's next batch."""

    def settle(self) -> None:  # noqa: B027 (most outputs have nothing to do)
        """The results were committed."""

    @abstractmethod
    def close(self, in_a_hurry: bool) -> None: ...

    def remarks(self) -> list[str]:
        """Return what the summary should say of this output."""
        return []

    def holdings(self, pages: Pages) -> Iterator[Holding]:
        """Say what it would hold of a run with these pages, other than their records."""
        return iter(())

    # While a refresh or a new reading is still a draft, these are called in place of the four
    # above, and what the output shows must stay as it is. One that the state can rebuild needs
    # none of them.

    def open_draft(self, is_new: bool) -> None:  # noqa: B027
        """Begin a draft, or go on with one."""

    def append_draft(self, results: list[Result]) -> None:  # noqa: B027
        """Like `append`, but out of sight."""

    def close_draft(self, discard: bool) -> None:  # noqa: B027
        """`discard` may also come for a draft that this process has not opened."""

    def swap(self) -> None:
        """Show a draft that has been believed. After a crash, this is called again."""
        self.open()
        self.close(in_a_hurry=False)

    def save_checkpoint(self, *also: Checkpoint) -> None:
        """Call this before writing anything new, or a crash would leave the output a stranger."""
        self.store.meta.checkpoints[self._name] = [self.checkpoint, *also]
        self.store.save()
