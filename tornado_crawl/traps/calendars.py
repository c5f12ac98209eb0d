"""Calendars, which offer a next month for ever. One ends after a long time with nothing in it."""

import re
from collections import Counter

from tornado_crawl.model import limits
from tornado_crawl.model.patterns import regex

_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
DATE_WORDS = frozenset(word for name in f"{_MONTHS} {_DAYS}".split() for word in (name, name[:3]))
YEAR = regex(r"(?<!\d)\d{4}(?!\d)")

_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS.split())
#: A date as a page shows it.
DATE = regex(
    rf"\b(?:\d\d?\w*\.? )?(?:{_MONTH})\.? (?:\d\d?\w*,? )?\d{{4}}\b"
    r"|\b\d{4}-\d\d(?:-\d\d)?\b|\b\d\d?[./]\d\d?[./]\d{4}\b",
    re.I,
)
_DATED = regex(
    rf"(?:[/=_-]\d{{4}}[-/_.](?:w?\d\d?|{_MONTH})(?:[-/_.]\d\d?)?|/[ck]alend[a-z]+/(?:[a-z]+/)?-?\d+)"
    r"(?:/?$|/?[?&]|\.[a-z]+$|/(?:day|week|month|list)/?$)"
    r"|[?&][\w%]*(?:year|month|week|day|date|ym|cal)(?:%5D)?=-?\d"
    r"|[?&]y=\d{4}&m=|[ck]alend[a-z]+[^?]*\?.*=-?\d",
    re.I,
)
#: Every new link is tested, and this turns most away in half the time.
_MAY_BE_DATED = regex(r"\d\d\d\d[-/_.][^hp]|\?|alend")
_DATED_ENDING = 28  # a path is dated only by how it ends
_DAY = regex(r"\d{4}(?:[-/_.]\w{1,3}[-/_.]|\d\d)(\d\d?)\b|(?:day|[?&]d)=(-?\d+)", re.I)
_PART_OF_DATE = regex(rf"-?\d+|\b(?:{_MONTH})\b", re.I)


def is_dated(url: str) -> bool:
    start = 8 if "?" in url else len(url) - _DATED_ENDING
    return bool(_MAY_BE_DATED.search(url, start) and _DATED.search(url, start))


def _day_of(url: str) -> str | None:
    day = _DAY.search(url)
    return day and (day[1] or day[2])


class Calendars:
    def __init__(self) -> None:
        #: By the form of their URLs, how many pages in a row were near-duplicates.
        self._near_duplicates: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._near_duplicates)

    def has(self, url: str) -> bool:
        """A URL need not show a date: it is enough that its like have shown nothing else."""
        return is_dated(url) or _PART_OF_DATE.sub("0", url) in self._near_duplicates

    def learn(self, url: str, is_near_duplicate: bool) -> None:
        form = _PART_OF_DATE.sub("0", url)
        self._near_duplicates[form] = self._near_duplicates[form] + 1 if is_near_duplicate else 0

    def ends_at(self, url: str, referrer: str, near_duplicates_in_a_row: int) -> bool:
        """Days get more pages than months do, so that a summer's break ends no archive."""
        day, is_plain = _day_of(url), is_dated(url)
        most = limits.MONTH_PAGES if is_plain and not day else limits.DAY_PAGES
        is_monthly = is_plain and day == _day_of(referrer)
        longest = limits.MONTHS_IN_A_ROW if is_monthly else limits.DAYS_IN_A_ROW
        return (
            near_duplicates_in_a_row >= longest
            or self._near_duplicates[_PART_OF_DATE.sub("0", url)] >= most
        )
