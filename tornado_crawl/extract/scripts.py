"""What the bytes of a page say about its scripts. Nothing is parsed, since every page is asked."""

import re
from collections.abc import Iterator

from tornado_crawl.model.patterns import regex

#: A page with scripts and less text than this may be only a shell for them to fill.
SHELL_TEXT = 500
#: With less than this, it says no more than "Loading" or "Please enable JavaScript".
NO_TEXT = 50

_TEXT = regex(rb"<(script|style|noscript|title)\b[^<]*+(?:<(?!/\1)[^<]*+)*+|>([^<]+)", re.I)
_SOURCE = regex(rb"""\ssrc\s*=\s*["']?(?:[^"'\s>?]*/)?([^"'\s>?/]*)""", re.I)
_IS_DATA = regex(rb"""\stype\s*=\s*["']?[\w/+.-]*(?:json|template)""", re.I)
_WORD = regex(rb"[A-Za-z]+")
_GAP = regex(
    rb"<(div|span|p|ul|ol|section|table|tbody|td|dd|h[1-6]|b|strong|[a-z]+-[a-z-]+)"
    rb"(\s[^<>]{0,300}|)>\s*+(?:&nbsp;|[-.?]{1,3}|\xe2\x80.|[Ll]oading[^<]{0,20})?\s*+</\1>"
)
_NAME = regex(rb"""\s(?:id|class)=["']?([A-Za-z_-]+)""")
_LONGEST_TAG = 1000


def scripts_of(body: bytes) -> Iterator[bytes]:
    """Name each script that would run: by its file, or by its first words."""
    opening = b"<script"
    if (at := body.find(opening)) < 0:
        at = body.find(opening := b"<SCRIPT")
    while at >= 0:
        end = body.find(b">", at, at + _LONGEST_TAG) + 1 or at + _LONGEST_TAG
        if source := _SOURCE.search(body, at, end):
            yield source[1]
        elif not _IS_DATA.search(body, at, end):
            yield b" ".join(_WORD.findall(body, end, end + 80)[:2])
        at = body.find(opening, end)


def gaps_of(body: bytes) -> set[tuple[bytes, bytes]]:
    """Return the tag and the name of each element that is empty, as if for a script to fill."""
    gaps = ((tag, b" ".join(_NAME.findall(rest))) for tag, rest in set(_GAP.findall(body)))
    return {(tag, name) for tag, name in gaps if name or b"-" in tag or tag in (b"ul", b"tbody")}


def text_size(body: bytes, enough: int = SHELL_TEXT) -> int:
    """Return roughly how much text a page shows without its scripts, counting up to `enough`."""
    size = 0
    for piece in _TEXT.finditer(body):
        if piece[2] and (size := size + len(piece[2].strip())) >= enough:
            break
    return size
