"""Tells a change from noise: a clock, a token or a counter, which differs on every fetch."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from tornado_crawl.extract.content import spelled
from tornado_crawl.model.messages import Item, Verdict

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
#: A line is known once so many pages have agreed on it. One page in fifty then checks that.
_PROOFS, _PAGES_TO_A_CHECK = 8, 50
_MOST_LINES = 256
#: A bare number goes with the words before it, as in "Price: <b>5</b>".
_LINE_BREAK = re.compile(r"\n(?=.*[^\W\d_])")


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


class KnownLines:
    """Which lines of a site's template have numbers that differ between any two fetches.

    Without this, a clock on every page, or a rise of all prices, has every page fetched twice.
    """

    def __init__(self) -> None:
        #: By a line's form, on how many pages a second fetch has found it otherwise, or the same.
        self._noisy: Counter[str] = Counter()
        self._steady: Counter[str] = Counter()
        self._judged = 0

    def learn(self, old: str, new: str, again: str) -> None:
        """`again` was fetched just after `new`."""
        forms = _forms_that_differ(old, new) | _forms_that_differ(new, again)
        lines_again = set(_LINE_BREAK.split(again))
        for line in _LINE_BREAK.split(new):
            counts = self._steady if line in lines_again else self._noisy
            form = _form(line)
            is_known = form in self._noisy or form in self._steady
            if is_known or (form in forms and len(counts) < _MOST_LINES):
                counts[form] += 1

    def verdict(self, old: str, new: str) -> Verdict:
        """Return "" if it takes a second fetch to tell."""
        forms, noisy, steady = _forms_that_differ(old, new), self._noisy, self._steady
        verdict: Verdict = ""
        if any(steady[form] >= _PROOFS and not noisy[form] for form in forms):
            verdict = "changed"
        elif forms and all(noisy[form] >= _PROOFS and not steady[form] for form in forms):
            verdict = "same"
        self._judged += bool(verdict)
        return verdict if self._judged % _PAGES_TO_A_CHECK else ""


def _forms_that_differ(text: str, other: str) -> set[str]:
    """Return none unless each such line differs in numbers alone, and is known by its words."""
    lines, others = _LINE_BREAK.split(text), _LINE_BREAK.split(other)
    if len(lines) != len(others):
        return set()
    pairs = {(_form(a), _form(b)) for a, b in zip(lines, others, strict=True) if a != b}
    uses = Counter(map(_form, lines))
    is_known = all(a == b and uses[a] == 1 and any(map(str.isalpha, a)) for a, b in pairs)
    return {form for form, _ in pairs} if is_known else set()


def _form(line: str) -> str:
    return _WORD.sub(lambda word: "0" if any(map(str.isdigit, word[0])) else word[0], line)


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
