"""What a page says of itself."""

from tornado_crawl.extract.embedded import json_ld_of
from tornado_crawl.extract.metadata import metadata_of
from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model.messages import Record, Result


class Metadata(Reader):
    uses = frozenset({"items"})  # whose unreadable values it adds to

    def read(self, document: Document, result: Result, record: Record) -> None:
        if document.html and document.is_page:
            json_ld, broken = json_ld_of(document.html)
            record.meta = metadata_of(document.html, document.response, json_ld)
            if broken:
                counted = {"--meta json_ld\nnot JSON": (len(broken), broken[0].strip()[:80])}
                result.notes.unreadable = (result.notes.unreadable or {}) | counted
