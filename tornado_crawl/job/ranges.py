"""URL patterns in curl's syntax, such as `/item/[001-100]` and `/{en,fr}/`, expanded lazily."""

import math
import re
from collections.abc import Sequence
from urllib.parse import quote

from tornado_crawl.model import limits
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.patterns import regex

# Only numbers and plain words expand, so that `?tags[]=a`, `[::1]` and JSON stay as they are.
_PATTERN = regex(r"\[([0-9]+)-([0-9]+)(?::([0-9]+))?\]|\{([\w.~-]+(?:,[\w.~-]+)+)\}")


class UrlRange:
    """The URLs that a pattern stands for. The rightmost part changes fastest.

    >>> urls = UrlRange("/{en,fr}/[08-10]")
    >>> urls.size, urls[0], urls[5]
    (6, '/en/08', '/fr/10')
    """

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self._parts: list[tuple[Sequence[int] | Sequence[str], int, str]] = []
        matches = list(_PATTERN.finditer(pattern))
        ends = [match.start() for match in matches] + [len(pattern)]
        self._prefix = pattern[: ends[0]]
        for match, end in zip(matches, ends[1:], strict=True):
            width = len(match[1]) if match[1] and match[1].startswith("0") else 0
            self._parts.insert(0, (_choices(match), width, pattern[match.end() : end]))
        self.size = math.prod(len(choices) for choices, _, _ in self._parts)
        if self.size > limits.RANGE_SIZE:
            raise UsageError(f"A range may stand for at most {limits.RANGE_SIZE:,} URLs.")

    @property
    def expands(self) -> bool:
        return bool(self._parts)

    def __getitem__(self, index: int) -> str:
        tail = ""
        for choices, width, after in self._parts:
            index, position = divmod(index, len(choices))
            tail = f"{str(choices[position]).zfill(width)}{after}{tail}"
        return self._prefix + tail


def without_ranges(url: str) -> str:
    """Spell a URL so that it stands for itself alone.

    >>> without_ranges("http://[::1]/?price=[1-3]&tags[]=a")
    'http://[::1]/?price=%5B1-3%5D&tags[]=a'
    """
    return _PATTERN.sub(lambda found: quote(found[0], safe=":,"), url)


def _choices(match: re.Match[str]) -> Sequence[int] | Sequence[str]:
    if match[4]:
        return match[4].split(",")
    if any(len(number or "") > 18 for number in match.groups()):
        raise UsageError("The numbers in a range may have at most 18 digits.")
    first, last, step = int(match[1]), int(match[2]), int(match[3] or 1)
    if first > last or not step:
        raise UsageError(f"The range {match[0]} must count upwards, as in [1-100].")
    return range(first, last + 1, step)
