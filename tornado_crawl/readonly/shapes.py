"""The shape of a URL: the part that stays, with a `*` for each part that varies."""

import re
from collections.abc import Container
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_plus

from tornado_crawl.model.patterns import regex
from tornado_crawl.readonly import tokens
from tornado_crawl.readonly.address import is_id

ANY = "*"
_DIGITS = regex(r"\d+")
#: A longer value of a parameter is data, such as a way back, and says nothing of the link's kind.
_WORD = regex(r"[\w-]{0,40}")
#: A part of the path or a parameter's value, with all that stands between it and the one before.
_PIECE = regex(r"(/|[?&][^=&]*=?)((?<=/)[^/?]*|[^&]*)")
_MOST_PIECES = 24


class Pieces(NamedTuple):
    """A URL is its origin, and then each of the `joints` followed by one of the `values`."""

    origin: str
    joints: tuple[str, ...]
    values: tuple[str, ...]

    def join(self, values: list[str] | tuple[str, ...]) -> str:
        return self.origin + "".join(map(str.__add__, self.joints, values))


def pieces_of(url: str) -> Pieces:
    cut = url.index("/", 8)
    joints, values = zip(*_PIECE.findall(url, cut), strict=True)
    return Pieces(url[:cut], joints, values)


def _without_ids(pieces: Pieces) -> list[str]:
    return [
        ANY
        if is_id(value) or tokens.is_random(value) or not (joint == "/" or _WORD.fullmatch(value))
        else _DIGITS.sub(ANY, value)
        for joint, value in zip(pieces.joints, pieces.values, strict=True)
    ]


def shape_of(url: str, names: Container[str] = ()) -> str:
    """Ids vary, and so do the parts that are among `names`.

    >>> shape_of("https://example.org/issue12/files/3?do=pin&back=%2Fx", {"files"})
    'https://example.org/issue*/*/*?do=pin&back=*'
    """
    pieces = pieces_of(url)
    pairs = zip(pieces.values, _without_ids(pieces), strict=True)
    return pieces.join([ANY if value in names else stays for value, stays in pairs])


@lru_cache(8192)  # a site repeats most of its links
def shapes_of(url: str) -> tuple[tuple[str, str], ...]:
    """Return each shape that a URL may share with its siblings, and the name that varies in it.

    In the first only ids vary, so it has no name.
    """
    pieces = pieces_of(url)
    stays = _without_ids(pieces)
    shapes = [(pieces.join(stays), "")]
    for at, value in enumerate(pieces.values[:_MOST_PIECES]):
        if value and not is_id(value):
            shapes.append((pieces.join([*stays[:at], ANY, *stays[at + 1 :]]), unquote_plus(value)))
    return tuple(shapes)


def own_name(url: str) -> str:
    """Return the last part of a page's path, which links about that page often repeat."""
    return url[url.index("/", 8) :].partition("?")[0].rstrip("/").rpartition("/")[2]


def family_of(url: str) -> tuple[str, ...]:
    """A wider shape, in which all but the first part of the path may vary."""
    pieces = pieces_of(url)
    return pieces.origin, _DIGITS.sub(ANY, pieces.values[0]), *pieces.joints


class Pattern:
    """The narrowest regular expression for some URLs of one family."""

    def __init__(self, url: str) -> None:
        self._pieces = pieces_of(url)
        self._parts = list(map(_escaped, self._pieces.values))

    def widen(self, url: str) -> None:
        pairs = zip(self._pieces.values, pieces_of(url).values, strict=True)
        for at, (first, value) in enumerate(pairs):
            if first != value and not re.fullmatch(self._parts[at], value):
                numbered = _DIGITS.sub(r"\\d+", _escaped(first))
                anything = "[^/?]*" if self._pieces.joints[at] == "/" else "[^&]*"
                is_numbered = "%" not in first and re.fullmatch(numbered, value)
                self._parts[at] = numbered if is_numbered else anything

    def __str__(self) -> str:
        joints = map(_escaped, self._pieces.joints)
        path = "".join(map(str.__add__, joints, self._parts))
        return f"^{_escaped(self._pieces.origin)}{path}$"


def _escaped(text: str) -> str:
    """Unlike `re.escape`, it leaves alone what needs no escape outside brackets."""
    return re.sub(r"([.?*+^$|\\(){}\[\]])", r"\\\1", text)
