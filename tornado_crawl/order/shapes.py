"""What a link's URL promises before any page of its shape has been seen."""

from typing import NamedTuple

from tornado_crawl.model import limits
from tornado_crawl.model.patterns import regex

_HASH = regex(r"(?=[a-f]*\d)[0-9a-f]{8,}")
_ID = regex(r"(?=[a-f]*\d)[0-9a-f]{8,}|\d+")
_WORD = regex(r"[A-Za-z_/-]{1,24}")
#: Parameters whose value picks the kind of page, as a folder does.
_PICK_A_KIND = frozenset({"action", "act", "do", "op", "route", "template", "view", "format"})
#: Views, sorts and diffs have parameters, name versions by their hashes, and name nothing new.
_FOR_A_QUERY, _FOR_SEVERAL, _FOR_A_HASH, _FOR_NOTHING_NEW = 0.05, 0.2, 0.25, 0.1


class Shape(NamedTuple):
    host: str
    #: Its first folders, and where its ids stand.
    path: str
    #: The names of its parameters, in order, with & between them.
    query: str
    #: "#" if it has a hash, and "+" if it has a part or a value that no earlier link had.
    marks: str

    def __str__(self) -> str:
        return " ".join(self)

    @classmethod
    def parse(cls, name: str) -> "Shape":
        return cls(*name.split(" "))

    @property
    def names_something_new(self) -> bool:
        return "+" in self.marks

    @property
    def promise(self) -> float:
        """From 1, for a plain path to something new, down to 0."""
        promise = _FOR_A_HASH if "#" in self.marks else 1.0
        if self.query:
            promise *= _FOR_A_QUERY * (_FOR_SEVERAL if "&" in self.query else 1.0)
        return promise if self.names_something_new else promise * _FOR_NOTHING_NEW


class Shaper:
    """It remembers the names and numbers that links have had. To forget them does no harm."""

    def __init__(self) -> None:
        self._values: set[int] = set()

    def shape_of(self, host: str, url: str) -> Shape:
        """
        >>> shaper, site = Shaper(), "https://example.org"
        >>> [str(shaper.shape_of("h", f"{site}/issues/7{query}")) for query in ("", "?do=log&n=")]
        ['h issues/#  +', 'h issues/# do=log&n +']
        """
        address = url[url.index("/", 8) :]
        path, _, query = address.partition("?")
        parts = [part for part in path.split("/") if part]
        pairs = [pair.partition("=")[::2] for pair in query.split("&") if pair]
        named = [*zip(["", *parts], parts, strict=False), *pairs]
        # A number means nothing without its name, and a hash is written at several lengths.
        values = {hash((host, name + v if v.isdigit() else _short(v))) for name, v in named}
        marks = "#" if _HASH.search(address) else ""
        if not values <= self._values:
            if len(self._values) > limits.SEEN_CACHE:
                self._values.clear()
            self._values |= values
            marks += "+"
        names = {_kind(name, value) for name, value in pairs}
        return Shape(host, _skeleton(parts, bool(pairs)), "&".join(sorted(names))[:200], marks)


def _short(value: str) -> str:
    return value[:8] if _HASH.fullmatch(value) else value


def _kind(name: str, value: str) -> str:
    picks_a_kind = name.lstrip("@") in _PICK_A_KIND and _WORD.fullmatch(value)
    return f"{name}={value}" if picks_a_kind else _ID.sub("#", name)


def _skeleton(parts: list[str], has_query: bool) -> str:
    """The last part is a page's own name, unless it is the script that a query goes to."""
    kept = min(2, len(parts) - (not has_query or len(parts) > 1))
    first = [_ID.sub("#", part)[:40] for part in parts[: max(0, kept)]]
    rest = ["#" if _ID.fullmatch(part) else "*" for part in parts[len(first) :]]
    return "/".join(first + (rest if "#" in rest else rest[:1])[:6])
