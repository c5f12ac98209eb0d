"""Notes a page that looks script-built in a crawl that renders none, for the summary to say so."""

from tornado_crawl.extract import scripts
from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model.messages import Record, Result
from tornado_crawl.parsing.html import Html

#: A page with this many links is spared the search.
_LINKS_OF_A_WHOLE_PAGE = 15
#: Less than a shell may have, since a short page with a counter of visits is no reason to speak.
_LITTLE_TEXT = 100


class Shells(Reader):
    uses = frozenset({"links"})

    def read(self, document: Document, result: Result, record: Record) -> None:
        html, is_sparse = document.html, len(result.links) < _LINKS_OF_A_WHOLE_PAGE
        if is_sparse and document.is_page and html and html.document.find("script"):
            body = bytes(document.response.body or b"")
            has_scripts = any(scripts.scripts_of(body))
            if has_scripts and scripts.text_size(body, _LITTLE_TEXT) < _LITTLE_TEXT:
                record.script_built = not _is_only_short(html, body)


def _is_only_short(html: Html, body: bytes) -> bool:
    """The server has given it a heading of its own, and left no named place for a script."""
    heading = html.document.select_one("h1")
    text = heading.text.strip() if heading else ""
    if not (text and text in (html.title or "")):
        return False
    return not any(name or b"-" in tag for tag, name in scripts.gaps_of(body))
