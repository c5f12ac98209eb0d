"""Makes a response's Markdown file: front matter, then the content."""

import re
from collections.abc import Callable, Sequence
from hashlib import blake2b

import msgspec
from turbohtml import Document, Node

from tornado_crawl import urls
from tornado_crawl.markdown.characters import CONTROL_BYTES
from tornado_crawl.markdown.page import content_of
from tornado_crawl.markdown.pdf import can_read_pdfs, pdf_text
from tornado_crawl.markdown.targets import Targets
from tornado_crawl.model import limits
from tornado_crawl.model.markdown import Facts
from tornado_crawl.model.messages import Notes, Response, Task
from tornado_crawl.model.patterns import regex
from tornado_crawl.model.times import iso_time
from tornado_crawl.parsing.html import Html, collapse, decode, is_html
from tornado_crawl.parsing.robots import says_noindex
from tornado_crawl.urls.filetypes import extension_in

_TYPES = {"text/plain": "text", "text/markdown": "text", "text/x-markdown": "text"}
_TYPES |= {"application/pdf": "pdf"}
_EXTENSIONS = {"txt": "text", "md": "text", "markdown": "text", "pdf": "pdf"}
_NOT_YAML = regex("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_DESCRIPTION_LENGTH = 300

#: A selector's `find`.
Find = Callable[[Node, Callable[[str], str]], list[Node | str]]
File = tuple[bytes | None, Facts]


class Writer:
    def __init__(
        self,
        robots_token: str | None = "",
        content: Sequence[Find] = (),
        drop: Sequence[Find] = (),
        keeps_links: bool = True,
    ) -> None:
        """With None for a token, `noindex` is ignored."""
        self._targets = Targets()
        self._token = robots_token
        self._content = content
        self._drop = drop
        self._keeps_links = keeps_links
        self._reads_pdfs = can_read_pdfs()

    def reads(self, url: str, response: Response) -> bool:
        """Given the headers of a file that is not HTML: whether its body is of use."""
        kind = _kind_of(url, response)
        return kind == "text" or (kind == "pdf" and self._reads_pdfs)

    def page(
        self, url: str, response: Response, fetched: float, html: Html, tree: Document
    ) -> File:
        """This uses up `tree`, which is the page's or a copy."""
        for element in _matches(self._drop, tree, html):
            element.extract()
        facts = Facts(html.title or "", noindex=self._header_says_noindex(response))
        self._read_head(tree, url, html, facts)
        chosen = _matches(self._content, tree, html)
        if self._content and not chosen:
            facts.remark = "with no match for --content, so chosen by the usual rules"
        text, facts.is_guessed = content_of(tree, self._targets.of(html), chosen, self._keeps_links)
        body = _encoded(text)
        facts.digest = _digest(facts.title, _without_own_address(body, html.base))
        if not text:
            facts.remark = "with no text"
        return front_matter(url, html.title, iso_time(int(fetched))) + body, facts

    def other(self, url: str, response: Response, fetched: float, most_bytes: int) -> File:
        """For a response that is not HTML."""
        kind, title = _kind_of(url, response), ""
        if not kind:
            return None, Facts(remark="not text")
        if not self.reads(url, response):
            return None, Facts(remark="PDF, which needs: pip install 'tornado-crawl[pdf]'")
        if response.body is None or len(response.body) > most_bytes:
            return None, Facts(remark="larger than --max-size")
        if kind == "text":
            text = decode(response).removeprefix("\ufeff")
            if "\0" in text:
                return None, Facts(remark="not text")
            text = text.removesuffix("\n")
        else:
            try:
                title, text = pdf_text(bytes(response.body))
            except ValueError:
                return None, Facts(remark="PDF that is damaged or locked")
            if not text:
                return None, Facts(remark="PDF with no text")
        title, body = collapse(title)[: limits.TITLE_LENGTH], _encoded(text)
        facts = Facts(title, digest=_digest("", body), noindex=self._header_says_noindex(response))
        return front_matter(url, title or None, iso_time(int(fetched))) + body, facts

    def notes_of(self, task: Task, response: Response) -> Notes:
        """Read a response that was kept."""
        fetched = response.started + response.elapsed
        if is_html(response):
            html = Html(task.url, response)
            file, facts = self.page(task.url, response, fetched, html, html.document)
        else:
            file, facts = self.other(task.url, response, fetched, limits.PARSED_SIZE)
        facts.is_start = task.seed
        return Notes(markdown=file, markdown_facts=facts)

    def _header_says_noindex(self, response: Response) -> bool:
        return response.header("x-robots-tag") is not None and any(
            name.lower() == "x-robots-tag" and self._says_noindex(value)
            for name, value in response.headers()
        )

    def _says_noindex(self, directives: str) -> bool:
        return self._token is not None and says_noindex(directives, self._token)

    def _read_head(self, tree: Document, url: str, html: Html, facts: Facts) -> None:
        for element in tree.iter_elements(("meta", "link")):
            name = (element.attr("name") or element.attr("rel") or "").lower()
            if name == "description":
                facts.description = collapse(element.attr("content") or "")[:_DESCRIPTION_LENGTH]
            elif name and name in ("robots", self._token):
                facts.noindex |= self._says_noindex(element.attr("content") or "")
            elif name == "canonical" and not facts.canonical and (href := element.attr("href")):
                canonical = urls.normalise(href, html.base, html.encoding) or ""
                # Some templates give every page the front page's address.
                is_mistake = _is_front_page(canonical) and not _is_front_page(url.partition("?")[0])
                facts.canonical = "" if is_mistake else canonical


def _matches(selectors: Sequence[Find], tree: Document, html: Html) -> list[Node]:
    found = {match for find in selectors for match in find(tree, html.absolute)}
    return [element for element in tree.iter_elements() if element in found] if found else []


def _kind_of(url: str, response: Response) -> str:
    declared = response.content_type.partition(";")[0].strip().lower()
    if declared in ("", "application/octet-stream"):
        return _EXTENSIONS.get(extension_in(url), "")
    return _TYPES.get(declared, "")


def _is_front_page(url: str) -> bool:
    return bool(re.fullmatch(r"\w+://[^/]+/((index|default|home)(\.\w+)?)?", url))


def _without_own_address(body: bytes, base: str) -> bytes:
    """Links within a page are the same at whichever of its addresses it was fetched."""
    path = base.partition("?")[0]
    for address in dict.fromkeys([base, path, f"{path}index.html" if path[-1] == "/" else path]):
        body = body.replace(f"{address}#".encode(), b"#")
    return body


def _digest(title: str, body: bytes) -> bytes:
    if not body.strip():
        return b""
    return blake2b(title.encode(errors="replace") + b"\n" + body, digest_size=16).digest()


def _encoded(text: str) -> bytes:
    """A terminal would obey control characters."""
    return f"{text}\n".encode(errors="replace").translate(None, CONTROL_BYTES)


def front_matter(url: str, title: str | None, when: str | None) -> bytes:
    return _encoded(f"---\nurl: {_quoted(url)}\ntitle: {_quoted(title)}\ntime: {when}\n---\n")


def _quoted(text: str | None) -> str:
    """JSON is YAML too, but for a few characters that YAML wants escaped."""
    return _NOT_YAML.sub(lambda c: f"\\u{ord(c[0]):04x}", msgspec.json.encode(text).decode())
