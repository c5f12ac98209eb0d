"""What a page says, as lines of text: what two runs are compared by, and a diff shows."""

import re
import zlib

import msgspec
from zlib_ng.zlib_ng import crc32

from tornado_crawl.model import limits
from tornado_crawl.model.body import checksum
from tornado_crawl.model.messages import Item, Record, Response, Stored
from tornado_crawl.model.patterns import regex
from tornado_crawl.parsing.html import Html, Node, decode, is_html

#: Elements that differ between two loads of the same page without its content having changed.
NOT_CONTENT = "script, style, template, noscript, nav, footer"
_TEXT_TYPE = regex(r"text/|[\w.-]+/([\w.-]+\+)?(json|xml)\b", re.I)
#: Sets these digests apart from those of earlier releases, which counted white space.
_IGNORES_SPACING = 1 << 32
_LARGEST_SORTED_JSON = 4 * limits.MIB


def text_digest(title: str | None, text: str) -> int:
    """A checksum to which white space makes no difference."""
    letters = f"{title}{text}".encode(errors="replace").translate(None, b" \t\r\n")
    return crc32(letters) | _IGNORES_SPACING


def is_text_digest(digest: int) -> bool:
    return digest >= _IGNORES_SPACING


def earlier_digest(url: str, response: Response) -> int | None:
    """Return the digest that a state of format 1 or 2 would have for this answer."""
    if response.body is None or not is_html(response):
        return None if response.body is None else checksum(response.body)
    html = Html(url, response)
    text = (html.main or html.document).remove(NOT_CONTENT).text
    return crc32(f"{html.title}{text}".encode(errors="replace"))


def sorted_json(response: Response) -> str | None:
    """Return a JSON body with its keys in order and a value on each line, or None for any other."""
    body = response.body
    if "json" not in response.content_type or not isinstance(body, bytes):
        return None
    try:
        if len(body) <= _LARGEST_SORTED_JSON:
            in_order = msgspec.json.encode(msgspec.json.decode(body), order="sorted")
            return msgspec.json.format(in_order).decode()
    except (msgspec.MsgspecError, RecursionError, UnicodeDecodeError):
        pass
    return None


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
    is_text = _TEXT_TYPE.match(response.content_type)
    return sorted_json(response) or decode(response) if is_text else None


def stored_text(page: Stored, kept: Response | None) -> str | None:
    """Return the text of a page's last good version, whose answer may have been `kept`."""
    if page.notes.text:
        return zlib.decompress(page.notes.text).decode()
    return text_of(page.record.url, kept)


def items_text(record: Record) -> str:
    """Return the title and each item's values, one a line."""
    values = (pair for item in record.items or [record.fields] for pair in sorted(item.items()))
    return "\n".join([record.title or "", *(f"{name}: {spelled(value)}" for name, value in values)])


def spelled(value: object) -> str:
    """Return a value as JSON that is the same whatever its spacing and the order of its keys."""
    return msgspec.json.encode(_squeezed(value), order="sorted").decode()


def _squeezed(value: object) -> object:
    if isinstance(value, str):
        return " ".join(value.split())
    if isinstance(value, dict):
        return {name: _squeezed(inner) for name, inner in value.items()}
    return [*map(_squeezed, value)] if isinstance(value, list) else value


def rows_in_order(rows: list[Item], without: list[str]) -> list[str]:
    return sorted(spelled({n: v for n, v in row.items() if n not in without}) for row in rows)
