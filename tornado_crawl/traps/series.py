"""Numbered pages that go on after their list has ended, with nothing new but "Page 5001"."""

from collections import Counter
from typing import NamedTuple

from tornado_crawl.model import limits
from tornado_crawl.model.patterns import regex
from tornado_crawl.traps.facets import list_of
from tornado_crawl.traps.novelty import Judgement
from tornado_crawl.urls.parameters import PAGING, differing, key_without, split, without_numbers

PAGED_PATH = regex(r"/page[/-]?\d")
_PAGE_NUMBER = regex(r"\W*\d+\W*")
#: The lines that a page may spend on its own number: a title, a heading, a count and a pager.
_NUMBERING = 4


class _Latest(NamedTuple):
    #: How many lines were new on the latest page, and the most that two in a row have had.
    new: int = 0
    usual: int = 0
    #: A hash of its other lines.
    rest: int = 0


def _series_of(url: str) -> str:
    path, pairs = split(url)
    return list_of(path, pairs) if pairs else without_numbers(path)


class Series:
    def __init__(self) -> None:
        self._latest: dict[int, _Latest] = {}
        #: How many pages of a series have shown nothing but their URL since one showed more.
        self._echoes: Counter[str] = Counter()
        #: And how many had content of their own.
        self._filled: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._latest) + len(self._echoes)

    def has_run_out(self, url: str, referrer: str, verdict: Judgement) -> bool:
        """Take note of a page. Return whether it lacks the new entries that earlier ones had."""
        series = _series_of(url)
        self._echoes[series] = self._echoes[series] + 1 if verdict.is_echo else 0
        self._filled[series] += not verdict.novelty
        path, pairs = split(url)
        changed = differing(pairs, split(referrer)[1])
        if not all(value.isdecimal() for name, value in pairs if name in changed):
            return False
        key = key_without(series, pairs, changed)
        before, new = self._latest.get(key, _Latest()), len(verdict.new)
        rest = hash(tuple(line for line in verdict.old if not _PAGE_NUMBER.fullmatch(line)))
        self._latest[key] = _Latest(new, max(before.usual, min(before.new, new)), rest)
        if verdict.leads_on or rest != before.rest or new > min(_NUMBERING, before.usual - 2):
            return False
        # "Entries 5001 to 5020" is no echo of ?page=251, but nor is it content.
        is_paged = all(map(PAGING.fullmatch, changed)) if pairs else PAGED_PATH.search(path)
        return verdict.is_echo or bool(is_paged)

    def ends_at(self, url: str, stale_in_a_row: int) -> bool:
        """Paths that never showed entries may be a mere chain of links, which gets more time."""
        series = _series_of(url)
        if stale_in_a_row >= limits.REPEATS_IN_A_ROW and ("?" in url or self._filled[series] > 2):
            return True
        return self._echoes[series] >= limits.ECHO_PAGES
