"""What the report's audit needs of a page, besides its links."""

from hashlib import blake2b

from tornado_crawl.extract import profile as parts
from tornado_crawl.extract.content import NOT_CONTENT
from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model.messages import Record, Result


class Profiles(Reader):
    def read(self, document: Document, result: Result, record: Record) -> None:
        if not (html := document.html):
            return

        def urls(hrefs: list[str]) -> list[str]:
            return self.links.resolve(hrefs, html.base, html.encoding)

        result.notes.profile = profile = parts.profile_of(html, document.response, record.url)
        content = html.main or html.document.select_one("body")
        words = document.without(NOT_CONTENT, content).text.split() if content else []
        profile.words = len(words)
        text = " ".join(words).encode(errors="replace")
        profile.content_hash = blake2b(text, digest_size=8).digest()
        if related := urls(parts.related_hrefs(html.document)):
            clickable = set(urls(html.hrefs()))
            profile.unclickable = [url for url in related if url not in clickable]
        profile.frames = urls(parts.frame_hrefs(html.document))
        profile.spare_assets = urls(parts.spare_hrefs(html))
        profile.forwards_to = "".join(urls(parts.forwarding_hrefs(html))[:1])
