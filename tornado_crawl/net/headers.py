"""Headers on their way out, and those of an answer that a browser does not take as they stand."""

import re
from collections.abc import Mapping
from functools import lru_cache

from tornado_crawl.model.patterns import regex

#: These send back what a server sent, which a `Response` holds with one character for each byte.
_VALIDATORS = ("if-none-match", "if-modified-since", "if-match", "if-range")
_ABOUT_THE_BODY = regex(r"\n(?i:content-(?:type|encoding)):.*", re.A)
_LIST_ITEM = regex(r'(?:[^",]|"(?:[^"\\]|\\.)*"?)+')
_MEDIA_TYPE = regex(r"[\w!#$%&'*+.^`|~-]+/[\w!#$%&'*+.^`|~-]+(?=$|[ \t;(])", re.A)
_CHARSET = regex(r";\s*charset=[^;]+", re.I)
_UNKNOWN_TYPES = ("unknown/unknown", "application/unknown")
_LONGEST_CACHED = 200


def header_lines(headers: Mapping[str, str]) -> tuple[bytes, ...]:
    return tuple(
        header_line(name, value, "latin-1" if _is_echoed(name, value) else "utf-8")
        for name, value in headers.items()
    )


def header_line(name: str, value: str, encoding: str) -> bytes:
    # To libcurl "Name:" removes a header, and "Name;" sends an empty one.
    return (f"{name}: {value}" if value else f"{name};").encode(encoding, "surrogateescape")


def without_cookies(lines: tuple[bytes, ...]) -> tuple[list[bytes], bytes | None]:
    """Take out a Cookie header, for libcurl to join with its jar's. Of two, servers read only one.

    It leaves out what does not fit in its own header, so a long one stays as it is.
    """
    given = [line for line in lines if line[:7].lower() == b"cookie:" and 7 < len(line) < 4096]
    cookies = b"; ".join(line[7:].strip() for line in given)
    return [line for line in lines if line not in given], cookies or None


def browser_lines(lines: tuple[bytes, ...], cookies: str) -> tuple[bytes, ...]:
    """Add a browser's cookies to the user's, in place of any that has the same name."""
    pairs = cookies.encode(errors="surrogateescape").split(b"; ") if cookies else []
    names = {pair.partition(b"=")[0] for pair in pairs}
    others = []
    for line in lines:
        if line.lower().startswith(b"cookie:"):
            given = map(bytes.strip, line.partition(b":")[2].split(b";"))
            pairs += [pair for pair in given if pair and pair.partition(b"=")[0] not in names]
        else:
            others.append(line)
    if pairs:
        others.append(b"Cookie: " + b"; ".join(pairs))
    if not any(line.lower().startswith(b"content-type") for line in others):
        others.append(b"Content-Type:")  # or libcurl would call any body a form
    return tuple(others)


def _is_echoed(name: str, value: str) -> bool:
    return not value.isascii() and name.lower() in _VALIDATORS and max(value) <= "\xff"


def type_and_coding(head: str) -> tuple[str, str]:
    """Return an answer's Content-Type, empty if the body must tell, and its Content-Encoding."""
    lines = "".join(_ABOUT_THE_BODY.findall(head))
    return _read_cached(lines) if len(lines) <= _LONGEST_CACHED else _read(lines)


def _read(lines: str) -> tuple[str, str]:
    values: dict[str, list[str]] = {"content-type": [], "content-encoding": []}
    for line in lines.split("\n")[1:]:
        name, _, value = line.partition(":")
        values[name.lower()].append(value.strip(" \t\r"))
    return _content_type(values["content-type"]), ",".join(values["content-encoding"])


_read_cached = lru_cache(256)(_read)


def _content_type(values: list[str]) -> str:
    """The Fetch standard's "extract a MIME type": the last wins, and may inherit a charset."""
    chosen = essence = charset = ""
    for item in (item.strip(" \t") for value in values for item in _LIST_ITEM.findall(value)):
        match = _MEDIA_TYPE.match(item)
        if match is None or match[0] == "*/*":
            continue
        if own := _CHARSET.search(item):
            charset = own[0]
        elif match[0].lower() == essence:
            item += charset
        else:
            charset = ""
        chosen, essence = item, match[0].lower()
    return "" if essence in _UNKNOWN_TYPES else chosen
