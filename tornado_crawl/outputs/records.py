"""A file of records: appended to while crawling, and rewritten from the state when outdated."""

import math
from itertools import chain

from tornado_crawl.model import limits
from tornado_crawl.model.messages import Result
from tornado_crawl.outputs.base import Output
from tornado_crawl.outputs.file_formats import format_of
from tornado_crawl.outputs.formats import Layout
from tornado_crawl.outputs.tracked import TrackedFile, recognise, replacement
from tornado_crawl.store.format import Checkpoint

#: Up to this size an outdated file is rewritten at once; a larger one when the crawl ends.
QUICK_TO_REWRITE = limits.MIB // 4
QUICK_ENOUGH_TO_STOP = 16 * limits.MIB


class RecordFile(Output):
    holds_records = True

    def examine(self, known: list[Checkpoint], batch: int) -> None:
        self._format = format_of(self.path)(Layout.of(vars(self.job)))
        self.checkpoint, condition = (
            (Checkpoint(), "short") if self.job.overwrite else recognise(self.path, known)
        )
        self._is_whole = condition == "whole" and self.checkpoint.size > 0

    def open(self) -> None:
        found, meta = self.checkpoint, self.store.meta
        is_current = (found.batch, found.revision) == (meta.batch, meta.revision)
        can_append = found.style == self._format.layout.style and not self._format.footer
        if self._is_whole and is_current and can_append and not meta.is_swapping:
            self._format.columns = found.columns
        else:
            self._format.learn(self.store.records())
            self._rewrite()
        if not meta.is_swapping:  # nothing is added after a swap
            self._open_file()

    def _open_file(self) -> None:
        self.checkpoint.is_closed = False
        self.save_checkpoint()
        self._file = TrackedFile(self.path, self.checkpoint)

    def append(self, results: list[Result]) -> None:
        records = [result.record for result in results if result.record]
        if self._format.learn(records):
            self.checkpoint.revision = -1  # the header lacks a column
        self._file.append(self._format.encode(records))

    def settle(self, up_to: float = QUICK_TO_REWRITE) -> None:
        if self.checkpoint.revision != self.store.meta.revision and self.checkpoint.size <= up_to:
            self._file.close()
            self._format.relearn(self.store.records())
            self._rewrite()
            self._open_file()

    def _rewrite(self) -> None:
        meta = self.store.meta
        footer = self._format.footer if meta.is_swapping else b""
        pieces = chain(self._format.encode_all(self.store.records()), [footer])
        with replacement(self.path, pieces) as new:
            new.batch, new.revision, new.columns = meta.batch, meta.revision, self._format.columns
            new.style, new.is_closed = self._format.layout.style, meta.is_swapping
            self.save_checkpoint(new)  # a crash around the rename leaves either file
        self.checkpoint = new

    def remarks(self) -> list[str]:
        return self._format.remarks()

    def close(self, in_a_hurry: bool) -> None:
        if self.checkpoint.is_closed:
            return
        try:
            if not self.store.is_broken:
                if self._format.is_loose and not in_a_hurry:
                    self.checkpoint.revision = -1
                self.settle(QUICK_ENOUGH_TO_STOP if in_a_hurry else math.inf)
                self._file.append(self._format.footer)
                self.checkpoint.is_closed = True
        finally:
            self._file.close()
