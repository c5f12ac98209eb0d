"""Notes a page that looks script-built in a crawl that renders none, for the summary to say so."""

from tornado_crawl.extract import scripts
from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model.messages import Record, Result

#: A page with this many links is spared the search.
_LINKS_OF_A_WHOLE_PAGE = 15
#: Less than a shell may have, since a short page with a counter of visits is no reason to speak.
_LITTLE_TEXT = 100


class Shells(Reader):
    uses = frozenset({"links"})

    def read(self, document: Document, result: Result, record: Record) -> None:
        body = document.response.body
        if document.is_page and len(result.links) < _LINKS_OF_A_WHOLE_PAGE and body:
            body = bytes(body)
            record.script_built = scripts.text_size(body, _LITTLE_TEXT) < _LITTLE_TEXT and any(
                scripts.scripts_of(body)
            )
