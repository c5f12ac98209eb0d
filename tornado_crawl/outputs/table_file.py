"""A file whose columns have types. They depend on every value, so it is made from the state."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import ClassVar

from tornado_crawl.model.messages import Record
from tornado_crawl.outputs.base import Output
from tornado_crawl.outputs.formats import Layout
from tornado_crawl.outputs.tracked import checkpoint_of, draft_of, recognise
from tornado_crawl.store.format import Checkpoint

Records = Callable[[], Iterable[Record]]


class Writer(ABC):
    """Writes one file. It reads the records twice, first for the types."""

    @abstractmethod
    def __init__(self, layout: Layout) -> None: ...

    @abstractmethod
    def write(self, path: Path, records: Records) -> None: ...

    @abstractmethod
    def remarks(self) -> list[str]: ...

    @contextlib.contextmanager
    def replacing(self, path: Path, records: Records) -> Iterator[Path]:
        """Yield a whole new file, and move it to `path` once the block has run."""
        with draft_of(path) as draft:
            self.write(draft, records)
            yield draft


class TableFile(Output):
    holds_records = True
    writer: ClassVar[type[Writer]]

    @classmethod
    def export(cls, path: Path, records: Records, layout: Layout) -> list[str]:
        """Write such a file without a crawl, and return the remarks on it."""
        writer = cls.writer(layout)
        with writer.replacing(path, records):
            return writer.remarks()

    def examine(self, known: list[Checkpoint], batch: int) -> None:
        self._layout = Layout.of(vars(self.job))
        self._remarks: list[str] = []
        self.checkpoint = Checkpoint()
        if not self.job.overwrite:
            self.checkpoint, condition = self._recognise(known)
            if condition != "whole":
                self.checkpoint.revision = -1

    def _recognise(self, known: list[Checkpoint]) -> tuple[Checkpoint, str]:
        return recognise(self.path, known)

    def _rewrite(self, writer: Writer, is_closed: bool = True) -> None:
        meta = self.store.meta
        with writer.replacing(self.path, self.store.records) as draft:
            new = checkpoint_of(draft)
            new.batch, new.revision, new.style = meta.batch, meta.revision, self._layout.style
            new.is_closed = is_closed
            self.save_checkpoint(new)  # a crash around the rename leaves either file
        self.checkpoint = new
        self._remarks = writer.remarks()
        self.save_checkpoint()

    def remarks(self) -> list[str]:
        return self._remarks
