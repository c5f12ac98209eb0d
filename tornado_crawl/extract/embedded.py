"""JSON inside a page, which is seldom quite JSON: JSON-LD, and the data of its scripts."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from tornado_crawl.parsing.html import Html

_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = r"/\*.*?(?:\*/|\Z)|//[^\n]*|<!--(?!\s*[{\[]).*?(?:-->|\Z)|<!--|-->|<!\[CDATA\[|\]\]>"
_COMMENTS = re.compile(rf"({_STRING})|{_COMMENT}", re.S)
_LAST_COMMAS = re.compile(rf"({_STRING})|,(?=\s*+[}}\]])", re.S)
_STRAY_BACKSLASH = re.compile(r"""(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\(')?""")
#: A value comes first, or after another, or is assigned or passed to a function.
_VALUE_START = re.compile(r"(?:^|[=(;,])[\s\ufeff]*+(?=[{\[])")
_NEXT_VALUE = re.compile(r"\s*+(?=[{\[])")
_decoder = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


def json_values(text: str) -> Iterator[Any]:
    """Yield the values in a script, and raise ValueError at the first that cannot be read.

    >>> list(json_values('/* state */ window.shop = {"sizes": [1, 2,]};'))
    [{'sizes': [1, 2]}]
    """
    with suppress(msgspec.MsgspecError, RecursionError, UnicodeError):
        yield msgspec.json.decode(text)
        return
    if '"' not in text:
        text = html.unescape(text)
    text = _LAST_COMMAS.sub(r"\1", _COMMENTS.sub(r"\1", text))
    text = _STRAY_BACKSLASH.sub(lambda found: found[1] or found[2] or r"\\", text)
    start = _VALUE_START.search(text)
    if start is None:
        raise ValueError("not JSON")
    while start:
        try:
            value, end = _decoder.raw_decode(text, start.end())
            # Half a surrogate pair is legal there, and could not be stored.
            stored = json.dumps(value, ensure_ascii=False).encode(errors="replace")
            yield msgspec.json.decode(stored)
        except (ValueError, RecursionError):
            raise ValueError("not JSON") from None
        start = _NEXT_VALUE.match(text, end) or _VALUE_START.search(text, end)


def json_ld_of(page: Html) -> tuple[list[Any], list[str]]:
    """Return a page's JSON-LD, and the text of each block that cannot be read."""
    values: list[Any] = []
    unreadable = []
    scripts = page.document.select("script[type*='ld+json' i]")
    for text in filter(str.strip, (script.text for script in scripts)):
        try:
            values += (value for value in json_values(text) if isinstance(value, dict | list))
        except ValueError:
            unreadable.append(text)
    return values, unreadable
