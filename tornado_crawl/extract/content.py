"""What a page says, as lines of text: what two runs are compared by, and a diff shows."""

import re
import zlib

import msgspec

from tornado_crawl.model import limits
from tornado_crawl.model.messages import Record, Response, Stored
from tornado_crawl.model.patterns import regex
from tornado_crawl.parsing.html import Html, Node, decode, is_html

#: Elements that differ between two loads of the same page without its content having changed.
NOT_CONTENT = "script, style, template, noscript, nav, footer"
_TEXT_TYPE = regex(r"text/|[\w.-]+/([\w.-]+\+)?(json|xml)\b", re.I)


def packed_text(title: str | None, content: Node) -> bytes:
    """For `Notes.text`."""
    return zlib.compress(_lines(title, content).encode(errors="replace"), 1)


def _lines(title: str | None, content: Node) -> str:
    lines = [title or "", *content.stripped_strings]
    return "\n".join(lines[1:] if lines[1:2] == lines[:1] or not title else lines)


def text_of(url: str, response: Response | None) -> str | None:
    """Return None for what is no text."""
    if response is None or response.body is None or len(response.body) > limits.PARSED_SIZE:
        return None
    if is_html(response):
        html = Html(url, response)
        return _lines(html.title, (html.main or html.document).remove(NOT_CONTENT))
    return decode(response) if _TEXT_TYPE.match(response.content_type) else None


def stored_text(page: Stored, kept: Response | None) -> str | None:
    """Return the text of a page's last good version, whose answer may have been `kept`."""
    if page.notes.text:
        return zlib.decompress(page.notes.text).decode()
    return text_of(page.record.url, kept)


def items_text(record: Record) -> str:
    """Return the title and each item's values, one a line."""
    values = (pair for item in record.items or [record.fields] for pair in item.items())
    lines = (f"{name}: {msgspec.json.encode(value).decode()}" for name, value in values)
    return "\n".join([record.title or "", *lines])
