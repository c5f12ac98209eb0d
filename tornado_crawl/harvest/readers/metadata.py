"""What a page says of itself."""

import json

import msgspec

from tornado_crawl.extract.metadata import metadata_of
from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model.messages import Record, Result


class Metadata(Reader):
    def read(self, document: Document, result: Result, record: Record) -> None:
        if document.html and document.is_page:
            record.meta = meta = metadata_of(document.html, document.response)
            if meta["json_ld"]:
                # Half a surrogate pair is legal there, and could not be stored.
                text = json.dumps(meta["json_ld"], ensure_ascii=False).encode(errors="replace")
                meta["json_ld"] = msgspec.json.decode(msgspec.json.encode(json.loads(text)))
