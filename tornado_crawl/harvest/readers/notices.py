"""Knows a notice in the place of a page that the rest of the crawl depends on."""

from tornado_crawl.extract.content import NOT_CONTENT
from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model.messages import Record, Result
from tornado_crawl.model.notices import is_title_of_a_notice

#: In characters. An article about maintenance has more to say.
_LONGEST_NOTICE = 600


class Notices(Reader):
    uses = frozenset({"items"})

    def read(self, document: Document, result: Result, record: Record) -> None:
        task, html = document.task, document.html
        if not (html and (task.seed or task.trail) and is_title_of_a_notice(record.title)):
            return
        text = document.without(NOT_CONTENT, html.main or html.document).text
        if record.items or len(" ".join(text.split())) > _LONGEST_NOTICE:
            return
        result.notes.is_notice = True
        if task.trail and not (result.notes.scraped and result.notes.scraped.next):
            record.outcome = "failed"
            record.error = f'a notice stands in for the page: "{record.title}"'
