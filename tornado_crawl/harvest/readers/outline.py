"""What a page that may be one of endless variants shows, for `traps/variants.py` to judge."""

from functools import cached_property

from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model.messages import Record, Result
from tornado_crawl.urls.parameters import Parameters


class Outlines(Reader):
    uses = frozenset({"links", "items"})

    @cached_property
    def _parameters(self) -> Parameters:
        return Parameters(self.job.ignore_param, self.job.keep_param)

    def read(self, document: Document, result: Result, record: Record) -> None:
        if document.task.watch and document.html:
            from tornado_crawl.traps.outline import outline_of

            result.outline = outline_of(record.url, document.html, result.links, self._parameters)
            result.outline.lines += map(repr, record.rows)  # they may come from a script's data
