"""Reads a sitemap in any format of sitemaps.org: XML, an index, RSS, Atom or text, gzipped or not.

XML parsers stop at the first fault, and libxml2's recovering mode drops `&b` from `?a=1&b=2`. So
the markup goes through HTML's tokenizer, which has a rule for every fault.
"""

import gzip
import html
import io
import re
import zlib
from collections.abc import Iterator
from urllib.parse import urljoin

from turbohtml import Token, TokenType, tokenize

from tornado_crawl.model import limits
from tornado_crawl.parsing.charsets import decode_xml

_PIECE = 64 * limits.KIB
_DEEPEST = 32
_LONGEST_DATE = 40
#: Each root element, and the element of one entry in it.
_ROOTS = {"urlset": "url", "sitemapindex": "sitemap", "rss": "item", "rdf": "item", "feed": "entry"}
_FEEDS = ("rss", "rdf", "feed")
_ROOT = re.compile(rf"<!--.*?(?:-->|\Z)|<(?:\w+:)?({'|'.join(_ROOTS)})[\s/>]", re.I | re.S)
#: Text before the root may be a script's warning, but not the start of another document.
_PAGE = re.compile(r"<(?:!doctype\s+html|html|head|body)\b", re.I)
_OTHER_XML = re.compile(r"\A<\?xml.*?<(?!br\b|b>)\w", re.S)
_URL_LINE = re.compile(r"[ \t]*(https?://[^\r\n]*)", re.I)
_LINE = re.compile(r"\S[^\r\n]*")
#: What XML and HTML tokenize differently: CDATA, and the elements whose content HTML takes as text.
#: A comment goes too, since one may span entries.
_CDATA_OR_COMMENT = re.compile(
    r"<!\[CDATA\[(.*?)(?:\]\]>|(?=</loc>)|\Z)|<!--(?>.*?(?:-->|<!--))(?<=-->)", re.S
)
_RAW_TEXT = re.compile(
    r"<(/?)(?=title|script|style|textarea|xmp|iframe|noembed|noframes|plaintext)", re.I
)
_BOUNDARY = re.compile(
    rf"(?=<(?:\w+:)?(?:{'|'.join(_ROOTS.values())})[\s>]|</(?:{'|'.join(_ROOTS)})>)", re.I
)


class SitemapError(Exception):
    pass


class Sitemap:
    """The entries of one sitemap. A fault in one entry costs that entry alone."""

    def __init__(self, body: bytes, charset: str | None = None, is_expected: bool = False) -> None:
        """Unless `is_expected`, text counts as a sitemap only if it begins with a URL."""
        self.pages: list[str] = []
        self.sitemaps: list[str] = []
        #: When each page last changed, as it is written, for those entries that say so.
        self.lastmods: dict[str, str] = {}
        #: How many entries name no URL.
        self.unreadable = 0
        self.is_sitemap = self.is_feed = False
        self.problem: str | None = None
        if body.startswith(b"\x1f\x8b"):
            body, charset = self._unpacked(body), None
        if len(body) > limits.SITEMAP_SIZE:
            self.problem = f"sitemap larger than {limits.SITEMAP_SIZE:,} bytes"
        try:
            self._read(body, charset, is_expected)
        except SitemapError as error:
            self.problem = self.problem or str(error)

    def _unpacked(self, body: bytes) -> bytes:
        whole = io.BytesIO()
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as file:
            try:
                while whole.tell() <= limits.SITEMAP_SIZE and (piece := file.read1(_PIECE)):
                    whole.write(piece)
            except gzip.BadGzipFile as error:
                if "Not a gzipped file" not in str(error):  # which is junk after the end
                    self.problem = f"damaged sitemap: {error}"
            except (EOFError, zlib.error) as error:
                self.problem = f"damaged sitemap: {error}"
        return whole.getvalue()

    def _read(self, body: bytes, charset: str | None, is_expected: bool) -> None:
        start = decode_xml(body[:_PIECE], charset)
        root = next((found for found in _ROOT.finditer(start) if found[1]), None)
        before = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", start[: root.start()] if root else start)
        if _PAGE.search(before) or (_OTHER_XML.match(before) and not is_expected):
            return
        if root:
            self.is_sitemap, self.is_feed = True, root[1].lower() in _FEEDS
            if "<!ENTITY" in before:
                raise SitemapError("damaged sitemap: it declares XML entities")
            if most := limits.tag_limit_passed(body):
                raise SitemapError(f"sitemap with more than the limit of {most:,} tags")
            self._read_xml(decode_xml(body, charset), root.start())
        elif any(map(_URL_LINE.match, start.splitlines()[: None if is_expected else 1])):
            self.is_sitemap = True
            self._read_text(decode_xml(body, charset))

    def _read_text(self, text: str) -> None:
        for line in _LINE.finditer(text):
            is_cut = self.problem and line.end() == len(text)
            if not (is_cut or line[0].startswith("#")):
                self._add(self.pages, line[0] if _URL_LINE.match(line[0]) else "")

    def _read_xml(self, text: str, start: int) -> None:
        entries = _Entries()
        for is_sitemap, location, lastmod in entries.read(_tokens(text, start)):
            self._add(self.sitemaps if is_sitemap else self.pages, location)
            if not is_sitemap and 0 < len(lastmod) <= _LONGEST_DATE:
                self.lastmods[location.strip()] = lastmod
        if entries.root:
            raise SitemapError(f"damaged sitemap: it ends before </{entries.root}>")

    def _add(self, found: list[str], location: str) -> None:
        if len(self.pages) + len(self.sitemaps) + self.unreadable == limits.SITEMAP_ENTRIES:
            raise SitemapError(f"sitemap with more than {limits.SITEMAP_ENTRIES:,} entries")
        if location := location.strip():
            found.append(location)
        else:
            self.unreadable += 1


def _tokens(text: str, start: int) -> Iterator[Token]:
    """Each entry is tokenized afresh, so that an open quote or comment ends with it."""
    text = _CDATA_OR_COMMENT.sub(lambda m: html.escape(m[1] or "", quote=False), text[start:])
    for piece in _BOUNDARY.split(_RAW_TEXT.sub(r"<\1x:", text)):
        yield from tokenize(piece, resolve_references=False)


class _Entries:
    """Follows the tags. Each entry starts afresh, whatever the one before it left open."""

    def __init__(self) -> None:
        #: The root element that is open, and the prefix that marks its vocabulary.
        self.root = self._prefix = ""
        #: The entry and the elements that are open in it.
        self._open: list[str] = []
        #: The text of its location or its date so far, while that is open.
        self._text: io.StringIO | None = None
        self._found: dict[str, str] = {}
        self._root_base = self._base = ""

    def read(self, tokens: Iterator[Token]) -> Iterator[tuple[bool, str, str]]:
        """Yield for each entry whether it is another sitemap, and its location and date, if any."""
        for token in tokens:
            if tag := token.tag:
                is_start = token.type is TokenType.START_TAG
                name = tag.removeprefix(self._prefix)
                is_root = tag.rpartition(":")[2] in _ROOTS and len(self._open) < 2
                is_entry = name == _ROOTS.get(self.root) or name in self._entry_names()
                if self._text and not (is_start and not is_entry):
                    self._found.setdefault(self._open[-1], self._text.getvalue())
                self._text = None
                is_stray = is_start and name == "loc" and self._lacks_an_entry()
                if is_root or is_entry or is_stray:
                    yield from self._end_entry()
                if is_stray:
                    self._open.append(_ROOTS[self.root])
                if is_root:
                    self._note_root(token, is_start and not token.self_closing)
                elif is_start and (is_entry or self._open):
                    self._enter(name, token)
                elif name in self._open:
                    del self._open[self._open.index(name) :]
            elif self._text and token.type is TokenType.TEXT:
                self._text.write(token.data or "")
            elif self._text and token.type is TokenType.CHARACTER_REFERENCE:
                source = token.source or ""  # HTML would read "&copy=2" as "©=2"
                self._text.write((token.data or "") if source.endswith(";") else source)
        if self._found:
            yield from self._end_entry()

    def _entry_names(self) -> tuple[str, ...]:
        """An index and a list of pages are often mixed up."""
        return () if self.root in _FEEDS or len(self._open) > 1 else ("url", "sitemap")

    def _lacks_an_entry(self) -> bool:
        """Whether a `loc` here would stand outside any entry, or be the second of one."""
        is_second = len(self._open) == 1 and "loc" in self._found
        return self.root not in ("", *_FEEDS) and (is_second or not self._open)

    def _note_root(self, token: Token, is_open: bool) -> None:
        prefix, colon, name = (token.tag or "").rpartition(":")
        self.root = name if is_open else ""
        self._prefix = "" if name == "rdf" else prefix + colon
        self._root_base = token.attr("xml:base") or ""

    def _enter(self, name: str, token: Token) -> None:
        if not self._open:
            self._base = _joined(self._root_base, token.attr("xml:base"))
        elif len(self._open) == 1:  # an image's or a video's <loc> lies one level deeper
            if name == "link" and self.root == "feed":
                if token.attr("rel", "alternate") == "alternate" and (href := token.attr("href")):
                    base = _joined(self._base, token.attr("xml:base"))
                    self._found.setdefault(name, _joined(base, href))
            elif name in ("loc", "link", "guid", "lastmod", "updated") and not token.self_closing:
                self._text = None if token.attr("ispermalink") == "false" else io.StringIO()
        if not token.self_closing and len(self._open) < _DEEPEST:
            self._open.append(name)

    def _end_entry(self) -> Iterator[tuple[bool, str, str]]:
        found, self._found = self._found, {}
        if self._open:
            location = found.get("link" if self.root in _FEEDS else "loc", "")
            if not location.strip() and _URL_LINE.match(found.get("guid", "").strip()):
                location = found["guid"]
            lastmod = found.get("updated" if self.root == "feed" else "lastmod", "").strip()
            yield self.root == "sitemapindex" or self._open[0] == "sitemap", location, lastmod
            self._open = []


def _joined(base: str, href: str | None) -> str:
    try:
        return urljoin(base, href or "")
    except ValueError:
        return ""
