"""A checksum of what a document says, by which `changes` compares two runs."""

from zlib_ng.zlib_ng import crc32

from tornado_crawl.extract.content import NOT_CONTENT, packed_text, sorted_json, text_digest
from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model.body import checksum
from tornado_crawl.model.messages import Record, Result


class Digest(Reader):
    uses = frozenset({"items"})
    reads_files = True

    def read(self, document: Document, result: Result, record: Record) -> None:
        notes, html, response = result.notes, document.html, document.response
        if notes.digest is not None:
            return  # a page with items is judged by those, and a sitemap by its entries
        if html:
            content = document.without(NOT_CONTENT, html.main or html.document)
            notes.digest = text_digest(html.title, content.text)
            # A page with no date is made for each request, and may show a clock or a token.
            if self.needs.text and (self.job.refresh or not notes.last_modified):
                notes.text = packed_text(html.title, content)
        elif text := sorted_json(response):
            notes.digest = text_digest(None, text)
        elif response.body is not None:
            notes.digest = checksum(response.body)
        else:
            notes.digest = crc32(f"{notes.etag or notes.last_modified} {response.size}".encode())
