"""Which of a page's links its markup shows to be orders."""

from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model.messages import Record, Result
from tornado_crawl.readonly import markup
from tornado_crawl.readonly.actions import THIRD_PARTY
from tornado_crawl.readonly.rules import STRONG_ONLY


class Actions(Reader):
    uses = frozenset({"links"})
    reads_files = True

    def read(self, document: Document, result: Result, record: Record) -> None:
        html, notes, url = document.html, result.notes, document.task.url
        if self.needs.credentials:
            notes.actions = {}
            if html and result.links:
                notes.actions, notes.controls = markup.all_signs(url, html, self.links)
            if rendering := document.response.rendering:
                notes.actions |= dict.fromkeys(rendering.third_party_links, THIRD_PARTY)
        elif html and result.links:
            signs = markup.strong_signs(url, html, self.links, result.links)
            notes.actions = {**signs, STRONG_ONLY: ""} if signs else None
