"""What a link promises before any page of its shape has been seen."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from tornado_crawl.model import limits
from tornado_crawl.model.patterns import regex

_HASH = regex(r"(?=[a-f]*\d)[0-9a-f]{8,}")
_ID = regex(r"(?=[a-f]*\d)[0-9a-f]{8,}|\d+")
_WORD = regex(r"[A-Za-z_/-]{1,24}")
#: Parameters whose value picks the kind of page, as a folder does.
_PICK_A_KIND = frozenset({"action", "act", "do", "op", "route", "template", "view", "format"})
#: So many links of one form on one page are a list of things.
_A_LIST = 3

#: It has a name or a number that no earlier link had, or it is the plainest link to have one.
_NEW = "+"
#: It has one that is new only to its family, as an item's history has.
_NEW_HERE = "="
#: It is in no list. It adds parameters to its own page. It names a version by its hash.
_ALONE, _VIEW, _HASHED = "1", "?", "#"
_PROMISE_OF_MARK = {_NEW: 1.0, _NEW_HERE: 0.6, _ALONE: 0.5, _VIEW: 0.1, _HASHED: 0.5}
_FOR_NOTHING_NEW, _FOR_A_QUERY = 0.3, 0.4
#: Several parameters promise less still, unless the link is one of a list of things.
_FOR_A_LONG_QUERY = 0.25


class Shape(NamedTuple):
    host: str
    #: Its first folders, and where its ids stand.
    path: str
    #: The names of its parameters, in order, with & between them.
    query: str
    marks: str

    def __str__(self) -> str:
        return " ".join(self)

    @classmethod
    def parse(cls, name: str) -> "Shape":
        return cls(*name.split(" "))

    @property
    def family(self) -> str:
        return _family_of(self.path, self.query)

    @property
    def names_something_new(self) -> bool:
        return _NEW in self.marks or _NEW_HERE in self.marks

    @property
    def promise(self) -> float:
        """From 1, for a plain path in a list of new things, down to 0."""
        promise = 1.0 if self.names_something_new else _FOR_NOTHING_NEW
        for mark in self.marks:
            promise *= _PROMISE_OF_MARK[mark]
        if self.query:
            is_long = "&" in self.query and (_ALONE in self.marks or _VIEW in self.marks)
            promise *= _FOR_A_LONG_QUERY if is_long else _FOR_A_QUERY
        return promise


class _Address(NamedTuple):
    #: The path and the query of its shape.
    form: tuple[str, str]
    names: frozenset[str]
    #: It grows with each part of the path, and faster with each parameter.
    length: int
    path: str


class Shaper:
    """It remembers the names and numbers that links have had. To forget them does no harm."""

    def __init__(self) -> None:
        #: By the hash of a name, or of a name and a family, the length of its plainest link.
        self._plainest: dict[int, int] = {}

    def shapes_of(self, host: str, links: list[str], page: str) -> list[Shape]:
        """
        >>> links = ["/issues/8", "/issues/9", "/issues/10", "/log/8", "/issues/7?do=print"]
        >>> shapes = Shaper().shapes_of("h", [f"http://h{x}" for x in links], "http://h/issues/7")
        >>> [str(shape) for shape in shapes[2:]]
        ['h issues/#  +', 'h log/#  +1', 'h issues/# do=print +1?']
        """
        if len(self._plainest) > limits.SEEN_CACHE:
            self._plainest.clear()
        own, addresses = _address_of(page), list(map(_address_of, links))
        siblings = Counter([address.form for address in addresses])
        own_parameters, shapes = set(own.form[1].split("&")) - {""}, []
        for link, address in zip(links, addresses, strict=True):
            path, query = address.form
            marks = self._novelty(host, address, own)
            if siblings[address.form] < _A_LIST:
                marks += _ALONE
            if query and address.path == own.path and set(query.split("&")) > own_parameters:
                marks += _VIEW
            if _HASH.search(link, link.index("/", 8)):
                marks += _HASHED
            shapes.append(Shape(host, path, query, marks))
        return shapes

    def _novelty(self, host: str, link: _Address, page: _Address) -> str:
        plainest, length, novelty = self._plainest, link.length, ""
        family = _family_of(*link.form)
        for name in link.names - page.names:
            if length < plainest.get(anywhere := hash((host, name)), length + 1):
                plainest[anywhere], novelty = length, _NEW
            if (here := hash((anywhere, family))) not in plainest:
                plainest[here], novelty = length, novelty or _NEW_HERE
        return novelty


def _address_of(url: str) -> _Address:
    path, _, query = url[url.index("/", 8) :].partition("?")
    folder, _, last = path.rstrip("/").rpartition("/")
    if query and not folder:  # the script that a query goes to
        ending = _ID.sub("#", last)[:40]
    else:  # a page's own name
        ending = "#" if _ID.fullmatch(last) else last and "*"
    skeleton, names, parent, length = _read_folder(folder, ending)
    names |= {_name(parent, last)}
    if not query:
        return _Address((skeleton, ""), names, length, path)
    pairs = [pair.partition("=")[::2] for pair in query.split("&") if pair]
    names |= {_name(*pair) for pair in pairs}
    parameters = "&".join(sorted({_kind(*pair) for pair in pairs}))[:200]
    return _Address((skeleton, parameters), names, length + 2 * len(pairs), path)


@lru_cache(1024)
def _read_folder(folder: str, ending: str) -> tuple[str, frozenset[str], str, int]:
    """Return the path of a shape, the folder's names, its last part and the number of its parts."""
    parts = [part for part in folder.split("/") if part]
    first = [_ID.sub("#", part)[:40] for part in parts[:2]]
    rest = ["#" if _ID.fullmatch(part) else "*" for part in parts[2:]] + [ending]
    skeleton = "/".join(first + (rest if "#" in rest else rest[:1])[:6])
    return skeleton, frozenset(map(_name, ["", *parts], parts)), "".join(parts[-1:]), len(parts)


@lru_cache(1024)
def _family_of(path: str, query: str) -> str:
    """The parameters of one kind of page come in many combinations, which mostly yield alike."""
    kinds = [name for name in query.split("&") if "=" in name]
    return f"{path}?{'&'.join(kinds)}" if query else path


def _name(label: str, value: str) -> str:
    """A number means nothing without its label, and a hash is written at several lengths."""
    if value.isdigit():
        return label + value
    return value[:8] if _HASH.fullmatch(value) else value


def _kind(name: str, value: str) -> str:
    picks_a_kind = name.lstrip("@") in _PICK_A_KIND and _WORD.fullmatch(value)
    return f"{name}={value}" if picks_a_kind else _ID.sub("#", name)
