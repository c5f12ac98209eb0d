"""Tells a change from noise: a clock, a token or a counter, which differs on every fetch."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from tornado_crawl.extract.content import spelled
from tornado_crawl.model.messages import Item

_NAME = r"(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_DATE = (
    rf"\d{{1,4}}[-./]\d\d?[-./]\d{{1,4}}|{_DAY} +{_NAME},?(?: \d{{4}})?"
    rf"|{_NAME} +{_DAY}(?:,? \d{{4}})?"
)
_TIME = r"\d\d?:\d\d:\d\d"
#: A date belongs to the time beside it, though only that differs between two fetches.
_WORD = re.compile(
    rf"(?:{_NAME},? )?(?:(?:{_DATE}),?(?: at)? )?{_TIME}\S*(?: [ap]\.?m\.?)?(?:,? (?:{_DATE}))?"
    r"|[^\s\",<>]+",
    re.I,
)
_SECONDS = re.compile(rf"{_TIME}|\b\d{{10}}\b")
_MOST_WORDS_ALIGNED = 2000


def has_new_time(old: str, new: str) -> bool:
    """Whether the second fetch must wait for a clock to tick."""
    return _SECONDS.findall(old) != _SECONDS.findall(new)


def is_noise(old: str, new: str, again: str) -> bool:
    """Whether `new` differs from `old` only where it differs from `again`, fetched just after."""
    if again == old:
        return False  # a cache is still handing out the old version
    before, words, after = map(_WORD.findall, (old, new, again))
    noisy: set[int] = set()
    for start, stop in _differences(words, after):
        noisy.update(range(start, max(stop, start + 1)))
    if len(after) == len(words):
        if len(before) != len(words):
            return False
    elif 2 * len(noisy) > len(words):
        return False  # that was another page altogether
    return all(
        noisy.issuperset(range(start, stop)) if start < stop else bool(noisy & {start - 1, start})
        for start, stop in _differences(words, before)
    )


def noisy_fields(rows: list[Item], again: list[Item]) -> list[str]:
    """Name the fields in which most rows differ between two fetches, while some other holds."""
    names = dict.fromkeys(name for row in rows for name in row)
    noisy = []
    for name in names:
        first, second = (Counter(spelled(row.get(name)) for row in each) for each in (rows, again))
        if 2 * (first - second).total() > len(rows):
            noisy.append(name)
    return noisy if len(noisy) < len(names) else []


def _differences(words: list[str], others: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the stretches of `words` that `others` has otherwise."""
    if len(words) == len(others):
        pairs = enumerate(zip(words, others, strict=True))
        yield from ((n, n + 1) for n, (word, other) in pairs if word != other)
        return
    start = _shared(words, others)
    end = _shared(words[start:][::-1], others[start:][::-1])
    words, others = words[start : len(words) - end], others[start : len(others) - end]
    if max(len(words), len(others)) > _MOST_WORDS_ALIGNED:
        yield start, start + len(words)
        return
    for tag, first, last, _, _ in SequenceMatcher(None, words, others).get_opcodes():
        if tag != "equal":
            yield start + first, start + last


def _shared(words: list[str], others: list[str]) -> int:
    pairs = enumerate(zip(words, others, strict=False))
    return next((n for n, (word, other) in pairs if word != other), min(len(words), len(others)))
