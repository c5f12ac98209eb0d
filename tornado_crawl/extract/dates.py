"""`::date`: the one date in a text, in ISO 8601.

dateparser knows the languages, but it fills in what a text lacks and picks one reading of
04/03/2025. So dates in figures are read here, and whatever it reads is checked against the text.
"""

import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Any

from tornado_crawl.extract import locales

_ISO = re.compile(r"(\d{4}-\d\d-\d\d|(?:19|20)\d{6})([T ]\d\d:?\d\d[\d:.,+Z-]*)?")
_UNIX_TIME = re.compile(r"1\d{9}(\d{3})?")
_IN_FIGURES = re.compile(r"(?<![\d:])(\d{4}|\d\d?)([./-] ?| )(\d\d?)\2(\d{4}|\d\d?)(?![\d:])")
_DAY, _NAME = r"(\d\d?)(?:st|nd|rd|th|\.)?", r"([^\W\d]+)\.?"
_WITH_A_NAME = re.compile(rf"\b(?:{_DAY} (?:de )?{_NAME}|{_NAME} {_DAY}),? (?:de )?(\d{{4}})\b")
_NUMBER = re.compile(r"\d+")
_CLOCK = re.compile(
    r"\d\d?(?:(?: ?[:h時时시] ?\d\d){1,2}(?:[.,]\d+)?|(?:\.\d\d)?(?= ?(?:[ap]\.?m\b|uhr)))"
    r"(?: ?(?:GMT|UTC)? ?[-+]\d\d?(?::?\d\d)?\b)?",
    re.I,
)
#: Each is the name of several time zones.
_UNCLEAR_ZONE = re.compile(r"\b(?:[ABCI]ST|CDT)\b")
_WITHOUT_A_LANGUAGE = ("de", "fr", "es", "it", "pt", "nl", "ru", "zh", "ja", "ko")
#: Outside these, a year in figures is of another calendar, such as the Persian or the Thai.
_YEARS = range(1500, 2200)
_LONGEST = 200


def date_of(text: str, language: str = "") -> str:
    """Return a date, with its time if it has one. Raise ValueError if it is in any doubt.

    >>> date_of("04.03.2025", "de"), date_of("Posted on March 4, 2025 at 1:05 pm")
    ('2025-03-04', '2025-03-04T13:05:00')
    """
    if len(text) > _LONGEST:
        raise ValueError("too long for a date")
    text = " ".join(text.split())
    if iso := _ISO.fullmatch(text):
        with suppress(ValueError):
            return (datetime if iso[2] else date).fromisoformat(text).isoformat()
    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(text) / (1000 if unix[1] else 1), UTC).isoformat()
    numbers = _NUMBER.findall(text)
    if len(numbers) < 2:
        raise ValueError("no whole date")
    if len(numbers) == 2 and (named := _by_month_name(text, language)):
        return named
    if figures := _IN_FIGURES.search(text):
        found = _from_figures(figures[1], figures[3], figures[4], language)
        if len(numbers) == 3:
            return found.isoformat()
        # With its month by name, it has only one reading. What came before it may be the time.
        rest = f"{text[figures.end() :].removeprefix('T')} {text[: figures.start()]}"
        text = f"{found.day} {locales.MONTHS[found.month - 1]} {found.year} {rest}"
    return _parsed(text, language)


def _from_figures(first: str, second: str, third: str, language: str) -> date:
    orders = ["ymd"] if len(first) == 4 else ["dmy", "mdy"] + (["ymd"] if len(third) < 4 else [])
    readings = {}
    for order in orders:
        year, month, day = ((first, second, third)[order.index(part)] for part in "ymd")
        if len(year) == 2:  # as POSIX has it
            year = f"{19 if int(year) > 68 else 20}{year}"
        if int(year) in _YEARS:
            with suppress(ValueError):
                readings[order] = date(int(year), int(month), int(day))
    if not readings:
        raise ValueError("no such date")
    if len(set(readings.values())) == 1:
        return readings.popitem()[1]
    if (usual := locales.date_order(language)) in readings:
        return readings[usual]
    raise ValueError("an ambiguous order of day and month, and the page names no country")


def _by_month_name(text: str, language: str) -> str | None:
    """dateparser takes a millisecond for each, so the most usual form is spared it."""
    if named := _WITH_A_NAME.search(text):
        day, name = (named[1], named[2]) if named[1] else (named[4], named[3])
        if (month := locales.month_of(name.lower(), language)) and int(named[5]) < _YEARS.stop:
            try:
                return date(int(named[5]), month, int(day)).isoformat()
            except ValueError:
                raise ValueError("no such date") from None
    return None


def _parsed(text: str, language: str) -> str:
    if found := _reading(text, language):
        return found
    raise ValueError("no whole date, or more than one")


@lru_cache(maxsize=4096)
def _reading(text: str, language: str) -> str | None:
    found = _parser(language).get_date_data(_UNCLEAR_ZONE.sub("", text))
    if not {"year", "month", "day"} <= set(found.parts) or found.date_obj.year >= _YEARS.stop:
        return None
    moment: datetime = found.date_obj
    has_time = "time" in found.parts
    # It takes "10:30" for today, and passes over the 9 in "4-9 March 2025".
    written = Counter(map(int, _NUMBER.findall(_CLOCK.sub("", text, 1) if has_time else text)))
    needed = Counter([moment.day, moment.year if moment.year in written else moment.year % 100])
    if not needed <= written <= needed + Counter([moment.month]):
        return None
    return (moment if has_time else moment.date()).isoformat()


@lru_cache(maxsize=64)
def _parser(language: str) -> Any:
    from dateparser.data.languages_info import language_order  # type: ignore[import-untyped]
    from dateparser.date import DateDataParser  # type: ignore[import-untyped]

    own = re.split("[-_]", language.lower())[0]
    own = "nb" if own == "no" else own
    languages = [own, "en"] if own in language_order else ["en", *_WITHOUT_A_LANGUAGE]
    return DateDataParser(
        list(dict.fromkeys(languages)),
        use_given_order=True,
        settings={"PARSERS": ["absolute-time"], "IGNORE_SURROUNDING_TEXT": True},
    )
