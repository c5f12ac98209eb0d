"""Parses HTML, and reads from it what every crawl needs: the title and the links."""

import re
from collections.abc import Callable
from typing import Any, TypeVar, cast

import turbohtml
from turbohtml import Document, Element, Namespace, Node, Text, XPath

from tornado_crawl import urls
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Response
from tornado_crawl.model.patterns import regex
from tornado_crawl.parsing.robots import says_nofollow

__all__ = ["Document", "Element", "Html", "Node", "Text", "collapse", "is_html", "strings"]

T = TypeVar("T")
HTML_TYPES = ("text/html", "application/xhtml")
XML_TYPES = ("text/xml", "application/xml")
_XHTML_ROOT = regex(
    rb"(?:[^<]++|<!--.*?-->|<[?!][^>]*+>)*+"  # the prolog
    rb"<(?:\w+:)?html\s[^>]*[\"']http://www\.w3\.org/1999/xhtml[\"']",
    re.S,
)
_CHARSET = regex(r"charset\s*=\s*[\"']?([\w.:-]+)", re.I | re.ASCII)
_LOOKS_LIKE_HTML = regex(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<[!a-zA-Z]")

_OTHER_LINKS = {"area": "href", "frame": "src", "iframe": "src"}
_NOTABLE = (*_OTHER_LINKS, "title", "base", "meta", "link", "svg", "main", "template")
#: A template is no part of the page, unless it declares a shadow root.
INERT = "template:not([shadowrootmode])"


def strings(expression: str) -> Callable[[Node], list[str]]:
    """Compile an XPath that selects attributes or text."""
    return cast(Callable[[Node], list[str]], XPath(expression))


_anchor_hrefs = strings("/descendant::a/@href")
nofollow_hrefs = strings(
    "//a[contains(concat(' ', lower-case(normalize-space(@rel)), ' '), ' nofollow ')]/@href"
)
_anchor_hrefs_outside_templates = strings(
    "//a[not(ancestor::template[not(@shadowrootmode)])]/@href"
)
_xlink_hrefs = strings(
    ".//a[not(@href or ancestor::template[not(@shadowrootmode)])]/@*[name() = 'xlink:href']"
)


def collapse(text: str) -> str:
    """Collapse white space. A no-break space counts: nobody searches a table for one."""
    return " ".join(text.split())


def is_html(response: Response) -> bool:
    """Before the body has come, one without a Content-Type is given the benefit of the doubt."""
    if response.content_type:
        return response.content_type.lower().startswith(HTML_TYPES) or is_xhtml(response)
    return response.body is None or bool(_LOOKS_LIKE_HTML.match(response.body[:1024]))


def charset_of(response: Response) -> str | None:
    match = ";" in response.content_type and _CHARSET.search(response.content_type)
    return match[1] if match else None


def is_xhtml(response: Response) -> bool:
    """As in a browser, plain XML counts too if its root is XHTML's."""
    media_type, body = response.content_type.lower(), response.body
    if not media_type.startswith(XML_TYPES):
        return media_type.startswith("application/xhtml")
    if not body or len(body) > limits.XML_PAGE_SIZE:
        return False
    return bool(_XHTML_ROOT.match(body[: 8 * limits.KIB]))


def _parse(body: bytes | str, charset: str | None, with_lines: bool) -> Document:
    """A declarative shadow root stays a <template>, where links and selectors can reach it."""
    try:
        return turbohtml.parse(
            body,
            encoding=charset,
            detect_encoding=True,
            positions=with_lines,
            allow_declarative_shadow_roots=False,
        )
    except LookupError:  # the header names an encoding that does not exist
        return _parse(body, None, with_lines)


class Html:
    """A parsed page. One walk over its tree finds every element that the crawl cares about."""

    __slots__ = (
        "_hrefs",
        "_known",
        "base",
        "document",
        "encoding",
        "has_templates",
        "main",
        "nofollow",
        "problem",
        "title",
    )

    def __init__(
        self, url: str, response: Response, robots_token: str = "", with_lines: bool = False
    ) -> None:
        body, charset = bytes(response.body or b""), charset_of(response)
        #: Why the page was not parsed, in which case its tree is empty.
        self.problem: str | None = None
        if most := limits.tag_limit_passed(body):
            body, self.problem = b"", f"page with more than the limit of {most:,} tags"
        if is_xhtml(response):
            from tornado_crawl.parsing.charsets import xml_encoding

            self.encoding = xml_encoding(body, charset)
            self.document = _parse(self.markup(response), None, with_lines)
        else:
            self.document = _parse(body, charset, with_lines)
            self.encoding = self.document.encoding or "utf-8"
        self._known: dict[object, Any] = {}
        self._walk(url, robots_token)
        if self.has_templates and b"<!--$?-->" in body:
            from tornado_crawl.parsing.streaming import fill_gaps

            fill_gaps(self.document)
            self._walk(url, robots_token)

    def _walk(self, url: str, robots_token: str) -> None:
        self.title: str | None = None
        self.nofollow = False
        self._hrefs: list[str] = []
        self.main: Element | None = None
        #: What a template holds is a pattern for a script, and no part of the page.
        self.has_templates = False
        base = None
        for element in self.document.iter_elements(_NOTABLE):
            tag = element.tag
            if tag == "template" or (self.has_templates and element.closest(INERT)):
                self.has_templates = True
            elif tag == "link":
                if "next" in (element.attr("rel") or "").lower().split():
                    self._hrefs += filter(None, [element.attr("href")])
            elif tag == "svg":
                self._hrefs += _xlink_hrefs(element)
            elif tag == "meta":
                self._read_meta(element, robots_token)
            elif tag == "title":
                if self.title is None and element.namespace is Namespace.HTML:
                    self.title = collapse(element.text)[: limits.TITLE_LENGTH]
            elif tag == "base":
                base = element.attr("href") if base is None else base
            elif tag == "main":
                self.main = self.main or element
            elif href := element.attr(_OTHER_LINKS[tag]):
                self._hrefs.append(href)
        self.base = (base and urls.normalise(base, url)) or url.partition("#")[0]

    def _read_meta(self, meta: Element, robots_token: str) -> None:
        if name := meta.attr("name"):
            if name.lower() in ("robots", robots_token):
                self.nofollow |= says_nofollow(meta.attr("content") or "", robots_token)
        elif (pragma := meta.attr("http-equiv")) and pragma.lower() == "refresh":
            self._hrefs += refresh_target(meta.attr("content") or "")

    def source(self, body: bytes) -> str:
        """Return the page's markup as text, in the encoding that the parser settled on."""
        import turbohtml.detect  # noqa: F401  (it registers the browsers' decoders with Python)

        return body.decode(f"whatwg-{self.encoding}", "replace").removeprefix("\ufeff")

    def markup(self, response: Response) -> str:
        """Return the HTML that the tree is built from."""
        source = "" if self.problem else self.source(bytes(response.body or b""))
        if not is_xhtml(response):
            return source
        from tornado_crawl.parsing.xhtml import as_html

        return as_html(source.lstrip())

    def hrefs(self) -> list[str]:
        """Return every link to another page, as written."""
        find = _anchor_hrefs_outside_templates if self.has_templates else _anchor_hrefs
        return find(self.document) + self._hrefs

    def once(self, read: Callable[["Html"], T]) -> T:
        """Return `read(self)`, which several readers may want, working it out only once."""
        if read not in self._known:
            self._known[read] = read(self)
        return cast(T, self._known[read])

    def absolute(self, href: str) -> str:
        """Resolve an attribute's value. What is not a web URL stays as it is."""
        url = urls.normalise(href, self.base, self.encoding)
        _, mark, fragment = href.strip().partition("#")
        return url + mark + fragment if url else href.strip()


def refresh_target(content: str) -> list[str]:
    """Return the URL, if any, in a refresh directive such as `5; url='/next'`."""
    match = re.match(r"\s*[\d.]+[\s;,]+(?:url\s*=\s*)?(?:'([^']*)|\"([^\"]*)|(.+))", content, re.I)
    return [href for href in match.groups() if href] if match else []


def decode(response: Response) -> str:
    """Return a body that is not HTML as text."""
    try:
        return bytes(response.body or b"").decode(charset_of(response) or "utf-8-sig", "replace")
    except LookupError:
        return bytes(response.body or b"").decode("utf-8-sig", "replace")
