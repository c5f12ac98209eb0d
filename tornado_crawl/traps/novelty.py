"""Whether a page shows anything that the crawl has not seen, besides what its own URL says."""

from collections.abc import Hashable, Iterable
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import unquote_plus

from tornado_crawl.model import limits
from tornado_crawl.model.patterns import regex
from tornado_crawl.model.variants import Novelty, Outline
from tornado_crawl.traps.calendars import DATE, DATE_WORDS, YEAR

_WORD = regex(r"\d+|[^\W\d_]+")
_DIGIT = regex(r"\d")
_LETTER = regex(r"[^\W\d_]")
#: A word with a digit, unless it is part of a price or a measurement.
_COUNT = regex(r"(?<![\w.])(?=\w*\d)\w+\b(?!\.\d)")
_DAYS = f" {' '.join(map(str, range(1, 32)))} "
_FILTER_BYTES = 8 * limits.MIB
_DATE_LINES = 60  # the most that a calendar's page may have: a month's days, and its headings


class PageType(Enum):
    """What a page seems to be, which decides what in it may be new and yet no content."""

    PLAIN = auto()
    #: It names another page as its canonical, and may count its visits.
    COPY = auto()
    #: A view of a list counts its entries, and describes itself in known words.
    VIEW = auto()
    #: A calendar names its own date, and those before and after it.
    DATED = auto()


class Judgement(NamedTuple):
    novelty: Novelty
    #: The lines of text that no earlier page had, and those that one had.
    new: list[str]
    old: list[str]
    #: It has a link or a file that no earlier page had.
    leads_on: bool = False
    #: All that is new in it repeats its URL, or is a date.
    is_echo: bool = False
    is_date: bool = False


class _BloomFilter:
    """A set of hashes in fixed room, so that a large shop's every product can be remembered.

    When full, it takes one new line in 500 for a known one. No rule rests on a single page.
    """

    def __init__(self) -> None:
        self._bits = bytearray()
        self._size = 0

    def add(self, value: Hashable) -> bool:
        """Return whether it is new."""
        if not 0 < self._size < limits.LINES_SEEN:
            self._bits, self._size = bytearray(_FILTER_BYTES), 0
        bits, number, is_new = self._bits, hash(value), False
        for place in (number, number >> 32):
            byte, bit = (place >> 3) % _FILTER_BYTES, 1 << (place & 7)
            is_new |= not bits[byte] & bit
            bits[byte] |= bit
        self._size += is_new
        return is_new


class Seen:
    """The lines of the pages that were judged. Forgetting them only makes pages look newer."""

    def __init__(self) -> None:
        self._known = _BloomFilter()

    def judge(self, said: str, outline: Outline, kind: PageType) -> Judgement:
        """`said` is the part of the URL that may show in the page."""
        new: list[str] = []
        old: list[str] = []
        for line in outline.lines:
            (new if self._known.add(line) else old).append(line)
        links = list(filter(self._known.add, outline.links))
        echo = _words(unquote_plus(said))
        leads_on = self._adds("file", outline.files)
        if kind is PageType.DATED:
            years = [] if YEAR.search(said) else YEAR.findall(" ".join(new))
            echo |= _dates_near(echo).union(years)
            leads_on |= self._adds("link", _gists(links, echo))
        elif links:
            leads_on = True
        is_echo = not self._adds("text", _gists(new, echo))
        is_own = not is_echo
        if kind in (PageType.COPY, PageType.VIEW):
            uncounted = _gists([_COUNT.sub("", line) for line in new], echo)
            words = frozenset[str]().union(*uncounted)
            is_own &= self._adds("uncounted", uncounted if kind is PageType.COPY else words)
        is_date = kind is not PageType.DATED and self._has_only_dates(new)
        if is_date or kind is PageType.DATED:
            is_own = self._adds("figures", [_figures(old)]) or (is_own and not is_date)
        if leads_on or is_own:
            return Judgement(Novelty.OWN, new, old, leads_on)
        novelty = Novelty.ECHO if len(new) > 2 else Novelty.SLIGHT if new else Novelty.NONE
        return Judgement(novelty, new, old, False, is_echo, is_date)

    def _has_only_dates(self, lines: list[str]) -> bool:
        if len(lines) > _DATE_LINES or not any(map(DATE.search, lines)):
            return False
        rest = [DATE.sub("", line) for line in lines if f" {line} " not in _DAYS]
        return not self._adds("undated", rest)

    def _adds(self, kind: str, values: Iterable[Hashable]) -> bool:
        return sum(self._known.add((kind, value)) for value in values) > 0


def _words(text: str) -> frozenset[str]:
    return frozenset([word.lstrip("0") for word in _WORD.findall(text.lower())])


def _gists(lines: list[str], echo: frozenset[str]) -> list[frozenset[str]]:
    return [_words(line) - echo for line in lines]


def _dates_near(words: frozenset[str]) -> frozenset[str]:
    numbers = [int(word or 0) for word in words if len(word) < 5 and not word.isalpha()]
    near = {str(number + step) for number in numbers for step in (-1, 1)}
    return DATE_WORDS | near | {"1", "12", "28", "29", "30", "31"}


def _figures(lines: list[str]) -> frozenset[str]:
    """In an archive of the weather every line has been seen before, but not with the others."""
    labelled = (line for line in lines if _DIGIT.search(line) and _LETTER.search(line))
    return frozenset(x for x in labelled if not YEAR.search(x) and DATE_WORDS.isdisjoint(_words(x)))
