"""The encodings that browsers know: which one a label names, and which one XML is in."""

import codecs
import re
from collections.abc import Iterable
from contextlib import suppress

import turbohtml.detect

_SIGNATURES: dict[tuple[bytes, ...], str] = {
    (codecs.BOM_UTF8,): "utf-8",
    (codecs.BOM_UTF16_LE, b"<\0"): "utf-16le",
    (codecs.BOM_UTF16_BE, b"\0<"): "utf-16be",
}
# A declaration that can be read as ASCII is wrong if it says UTF-16.
_DECLARED = re.compile(rb"""<\?xml\s[^>]*?encoding\s*=\s*["'](?!utf-?16)([\w.:-]+)""", re.I)


def xml_encoding(body: bytes, charset: str | None) -> str:
    """By RFC 7303: the byte order mark, then the header's `charset`, then the declaration."""
    for signature, name in _SIGNATURES.items():
        if body.startswith(signature):
            return name
    declared = _DECLARED.search(body, 0, 1024)
    return first_known([charset, declared[1].decode() if declared else None]) or "utf-8"


def first_known(labels: Iterable[str | None]) -> str | None:
    """Return the encoding that the first label which browsers know stands for."""
    for label in filter(None, labels):
        with suppress(LookupError):
            return turbohtml.parse(b"", encoding=label).encoding
    return None


def decode_xml(body: bytes, charset: str | None) -> str:
    return body.decode(f"whatwg-{xml_encoding(body, charset)}", "replace").lstrip("\ufeff \t\r\n")
