"""The links, assets and anchors of a file in a checked folder, with the line of each link.

It takes the place of three readers, since no robots directive applies and one pass is quicker.
"""

import re
from operator import attrgetter

from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.harvest.readers.audit import NAMES_A_HOST, Referred, anchors_of
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Audit, Record, Response, Result, Task
from tornado_crawl.parsing import references
from tornado_crawl.parsing.html import Html, decode
from tornado_crawl.urls import origin_of

_line = attrgetter("source_line")


class FolderLinks(Reader):
    makes = frozenset({"links", "audit"})
    reads_files = True

    def size_limit(self, task: Task, response: Response) -> int:
        return self.job.parsed_size if references.is_css(response) else 0

    def read(self, document: Document, result: Result, record: Record) -> None:
        task, html, notes = document.task, document.html, result.notes
        document.may_follow = True
        # Each page is a start, which leaves only anchors to read under its other URLs.
        if html and not (task.seed or "#" in task.url):
            notes.audit = Audit(anchors=anchors_of(html))
            return
        if html:
            audit = self._read_page(html, result)
        elif references.is_css(document.response) and document.response.body:
            audit = self._read_style_sheet(document, result)
        else:
            return
        notes.audit = audit
        if strays := set(audit.strays):
            result.links = [url for url in result.links if url not in strays]
            notes.assets = [url for url in notes.assets if url not in strays]
        if max(len(result.links), len(notes.assets)) > limits.LINKS_PER_PAGE:
            del result.links[limits.LINKS_PER_PAGE :], notes.assets[limits.LINKS_PER_PAGE :]
            result.warning = f"only its first {limits.LINKS_PER_PAGE:,} links are followed"

    def _read_page(self, html: Html, result: Result) -> Audit:
        referred = Referred(result.task.url, html, self._resolve_each)
        result.links, result.notes.assets = list(referred.pages), list(referred.assets)
        audit = referred.audit()
        audit.strays = self._strays(referred.urls)
        if not self.needs.render:  # what a browser has made of a page is not the file's text
            audit.lines = _lines(referred)
        return audit

    def _read_style_sheet(self, document: Document, result: Result) -> Audit:
        hrefs = references.css_hrefs(document.response)
        found = self.links.resolve_each(hrefs, document.task.url, "utf-8")
        urls = dict(zip(hrefs, found, strict=True))
        lines = _lines_in_css(decode(document.response), urls)
        result.notes.assets = list(lines)
        return Audit(
            {url: {"": "url()"} for url in lines},
            lines={url: [line] for url, line in lines.items()},
            strays=self._strays(urls),
        )

    def _resolve_each(self, hrefs: list[str], base: str, encoding: str) -> list[str]:
        """A host adds the slash to /docs, which would otherwise lie outside the scope /docs/."""
        found, base_url = self.links.resolve_each(hrefs, base, encoding), self.job.base_url or ""
        bare = base_url[:-1]
        return [base_url if url == bare else url for url in found] if bare in found else found

    def _strays(self, urls: dict[str, str]) -> list[str]:
        """Return the URLs that leave the base URL by mistake. One that names the host means to."""
        job, base_url = self.job, self.job.base_url or ""
        root = origin_of(base_url) + "/"
        return [
            url
            for href, url in urls.items()
            if not url.startswith(base_url)
            and url.startswith(root)
            and not (job.is_in_folder(url) or NAMES_A_HOST.match(href))
            and not any(re.search(pattern, url) for pattern in job.exclude)
        ]


def _lines(referred: Referred) -> dict[str, list[int]]:
    lines = {url: list(map(_line, found.values())) for url, found in referred.elements.items()}
    for style in {referred.elements[url][""] for url in referred.assets}:
        if style.tag == "style":
            urls = {h: referred.urls.get(h.partition("#")[0], "") for _, _, h in style.links()}
            for url, line in _lines_in_css(style.text, urls).items():
                if url in lines and referred.elements[url].get("") == style:
                    lines[url][0] += line - 1
    return lines | {href: [_line(e)] for href, e in referred.malformed.items()}


def _lines_in_css(text: str, urls: dict[str, str]) -> dict[str, int]:
    """Return each URL's first line. `urls` is by href, in the order of the text."""
    lines: dict[str, int] = {}
    line, place = 1, 0
    for href, url in urls.items():
        if url and (found := text.find(href, place)) >= 0:
            line, place = line + text.count("\n", place, found), found
        if url:
            lines.setdefault(url, line)
    return lines
