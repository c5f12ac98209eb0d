"""Finds answers that are alike and come in a row: on their host, or in their folder.

A wall may cover only one folder, and the crawl takes turns among them. So two answers are in a row
if nothing else was asked for between them in the folder that they share.
"""

from collections.abc import Container
from itertools import islice
from typing import NamedTuple

from tornado_crawl.model.messages import Lease
from tornado_crawl.model.patterns import regex
from tornado_crawl.verify.signatures import Signature

#: The latest answers are remembered, and so is the last one in each of the latest folders.
REMEMBERED, MOST_FOLDERS = 32, 256
#: It matches every URL, up to the end of its first two folders.
FOLDERS = regex(r"(?:(\w+://[^/]*/[^/?]*[/?])((?<=/)[^/?\d]+/(?=[^?]))?)?")


def folders_of(url: str) -> list[str]:
    """Return how the URLs begin in its first two folders, the inner one first.

    A script with a query counts as a folder, and a number below the top as part of a page's name.

    >>> folders_of("http://h/en/shop/7"), folders_of("http://h/a?b/c"), folders_of("http://h/a")
    (['http://h/en/shop/', 'http://h/en/'], ['http://h/a?'], [])
    """
    top, inner = FOLDERS.match(url).groups()  # type: ignore[union-attr]
    return [top + inner, top] if inner else [top] if top else []


class Row(NamedTuple):
    """How many answers are alike and in a row, and the last but one of them."""

    length: int
    earlier: tuple[Lease, Signature]


class Repeats:
    def __init__(self, held: Container[tuple[int, bytes]]) -> None:
        """While answers of some kind are `held`, another like them is a repeat in any order."""
        self._held = held
        #: By label, or by status if it has none, the latest answer: its start, and its row.
        self._recent: dict[bytes | int, tuple[float, Signature, Lease, Row | None]] = {}
        self._most = 2 * REMEMBERED

    def note(self, lease: Lease, signature: Signature, started: float) -> Row | None:
        """Return the row that an answer ends, if it follows its like."""
        recent, label = self._recent, signature.label or signature.status
        row = self._row_of(lease, signature, started) if label in recent else None
        recent[label] = started, signature, lease, row
        if len(recent) > self._most:
            self._forget_older()
        return row

    def has_like(self, signature: Signature) -> bool:
        latest = self._recent.get(signature.label or signature.status)
        return bool(latest and signature.is_like(latest[1]))

    def url_titled_like(self, signature: Signature) -> str:
        latest = self._recent.get(signature.label)
        return latest[2].task.url if latest else ""

    def _row_of(self, lease: Lease, signature: Signature, started: float) -> Row | None:
        label = signature.label or signature.status
        is_next = next(reversed(self._recent)) == label
        other_start, other, earlier, row = self._recent.pop(label)
        is_same_page = earlier.task.key == lease.task.key
        if is_same_page and earlier.id != lease.id:
            return None  # a session may ask for one page again and again
        if not signature.is_like(other):
            return None
        if not (is_next or signature.kind in self._held):
            # Answers overtake each other, so this goes by the order in which they were asked for.
            first, last = sorted([started, other_start])
            # A page that is fetched again is like itself, which begins no row in its folder.
            folders = folders_of(lease.task.url) if row or not is_same_page else []
            folder = next(filter(earlier.task.url.startswith, folders), "")
            if any(
                first < start < last and between.task.url.startswith(folder)
                for start, _, between, _ in self._recent.values()
            ):
                return None
        return Row(row.length + 1 if row else 2, (earlier, other))

    def _forget_older(self) -> None:
        recent = self._recent
        last_in = {
            FOLDERS.match(lease.task.url)[0]: label  # type: ignore[index]
            for label, (_, _, lease, _) in recent.items()
        }
        kept = {
            *islice(reversed(recent), REMEMBERED),
            *islice(reversed(last_in.values()), MOST_FOLDERS),
        }
        self._recent = {label: entry for label, entry in recent.items() if label in kept}
        self._most = 2 * len(kept)
