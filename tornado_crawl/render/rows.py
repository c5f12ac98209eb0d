"""Keeps the rows that a page removes as it shows others, once each and in order. It does no I/O.

The page is glanced at after every move. A row that it shows then is either one that is kept
already, or a new one. Equal content does not decide that, since two rows may look alike; nor does
being the same element, since a list may fill its old elements with new rows.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

#: What was done before a glance. A *turn* is a click that is known to ask for the next page.
Move = Literal["scroll", "click", "turn"]
#: How many rows, beyond two screens of them, a scroll may go back.
_LOOK_BACK = 200
#: A list that recycles its elements puts the spare ones at least so far above its top.
_OUT_OF_REACH = -9_000
_GAP = re.compile(r"<!--row (\d+)-->")


class Content(Struct):
    html: str
    #: Its text and its links, and the number or id that the page gives it.
    signature: str


class Row(Struct):
    """What `page/rows.js` says of a row."""

    #: That of its element.
    number: int
    list: str
    #: Its place in the whole list, if the page says so.
    index: str | None
    #: Its place in what is scrolled.
    left: int
    top: int
    height: int
    #: Its place does not follow from the order of the elements.
    is_placed: bool
    #: None if it is as it was at the last glance.
    content: Content | None

    @property
    def signature(self) -> str:
        return self.content.signature if self.content else ""

    @property
    def is_stand_in(self) -> bool:
        """A spacer, a place that is yet to be filled, or a spare element with a stale row."""
        is_spare = self.is_placed and self.top < _OUT_OF_REACH
        return is_spare or not self.signature.partition("\n")[2].strip()


class Glance(Struct):
    rows: list[Row]
    #: Of the whole document, and of its text.
    size: int
    checksum: int
    number: int = 0


@dataclass(eq=False)
class _Kept:
    #: As it was last seen.
    row: Row


#: For some of the rows of a glance, by their places in it, the kept rows that they are.
_Pairs = dict[int, _Kept]


class RowList:
    def __init__(self) -> None:
        self.kept: list[_Kept] = []
        self.shown: list[_Kept] = []
        #: The rows of the present page, by their indexes and by their places, and where they begin.
        self._indexed: dict[str | None, _Kept] = {}
        self._placed: dict[tuple[int, int], _Kept] = {}
        self._page_start = 0
        self._pages: set[int] = set()
        #: Pages like the one before them. They were real only if another page comes after.
        self._repeats: list[_Kept] = []

    def add(self, rows: list[Row], move: Move) -> list[Row]:
        """Take in the rows that are shown now, and return those that are new."""
        if all(row.is_placed for row in rows):
            rows = sorted(rows, key=lambda row: (row.top, row.left))
        page = hash(tuple(row.signature for row in rows))
        pairs = self._pair_scrolled(rows) if move == "scroll" else self._pair_clicked(rows, move)
        if move != "scroll" and len(pairs) < len(rows):
            if page in self._pages:  # the last page has led back to the first
                self.shown = []
                return []
            if len(pairs) < len(self.shown):
                self.kept += self._repeats
                self._indexed, self._placed, self._page_start = {}, {}, len(self.kept)
            self._repeats = []
        self._pages.add(page)
        self.shown = [pairs.get(place) or _Kept(row) for place, row in enumerate(rows)]
        new: list[_Kept] = []
        for place, (row, kept) in enumerate(zip(rows, self.shown, strict=True)):
            kept.row = row
            self._indexed[row.index] = self._placed[row.top, row.left] = kept
            if place not in pairs:
                new.append(kept)
            elif new:
                at = self.kept.index(kept)
                self.kept[at:at], new = new, []
        self.kept += new
        return [row for place, row in enumerate(rows) if place not in pairs]

    def note_repeat(self) -> None:
        self._repeats += [_Kept(kept.row) for kept in self.shown]

    def _pair_scrolled(self, rows: list[Row]) -> _Pairs:
        indexes = {row.index for row in rows}
        if None not in indexes and len(indexes) == len(rows):
            return _found(self._indexed.get(row.index) for row in rows)
        in_place = _found(self._at_place_of(row) for row in rows)
        recent = self.kept[max(self._page_start, len(self.kept) - _LOOK_BACK - 2 * len(rows)) :]
        by_number = {kept.row.number: kept for kept in recent}
        same = _found(by_number.get(row.number) for row in rows)
        # Places shift as rows are measured, and a list that makes no new elements refills the old.
        for clue in (same, in_place) if len(same) < len(rows) else (in_place, same):
            for place, kept in list(clue.items())[:1]:
                if kept in recent and (run := _run(recent, recent.index(kept) - place, rows)):
                    return run
        # Some rows have changed, or stay while the others scroll.
        if len(same) < len(rows) and 2 * len(_unchanged(same, rows)) > len(same):
            return {n: kept for n, kept in same.items() if _is_akin(kept.row, rows[n])}
        if 2 * len(_unchanged(in_place, rows)) > len(in_place):
            taken = set(in_place.values())
            return {n: k for n, k in _unchanged(same, rows).items() if k not in taken} | in_place
        return _unchanged(same, rows) or _overlap(recent, rows)

    def _at_place_of(self, row: Row) -> _Kept | None:
        """Places are rounded. Rows that are not shown all have the same one."""
        near = (self._placed.get((row.top + off, row.left)) for off in (0, -1, 1))
        return next(filter(None, near), None) if row.height else None

    def _pair_clicked(self, rows: list[Row], move: Move) -> _Pairs:
        before, now = [kept.row.signature for kept in self.shown], [row.signature for row in rows]
        if now[: len(before)] == before:
            return dict(enumerate(self.shown))
        if Counter(now) == Counter(before):
            return self._pair_by(rows, lambda row: row.signature)
        pairs = self._pair_by(rows, lambda row: row.number)
        if not pairs and move == "click" and len(now) == len(before):
            pairs = dict(enumerate(self.shown))  # it may have drawn all anew to change one
        changed = sum(not _is_akin(kept.row, rows[place]) for place, kept in pairs.items())
        if move == "turn":
            is_refilled = len(now) <= len(before) and any(
                kept.row.signature != now[place] for place, kept in pairs.items()
            )
        else:
            is_refilled = 2 * changed > len(pairs)
        if pairs and not is_refilled:
            return pairs
        return _overlap(self.shown, rows) if move == "click" else {}

    def _pair_by(self, rows: list[Row], key: Callable[[Row], Hashable]) -> _Pairs:
        waiting = defaultdict[Hashable, list[_Kept]](list)
        for kept in reversed(self.shown):
            waiting[key(kept.row)].append(kept)
        return _found(alike.pop() if (alike := waiting[key(row)]) else None for row in rows)


def _run(kept: list[_Kept], start: int, rows: list[Row]) -> _Pairs:
    """Pair the rows with the kept ones from `start` on, if all of those are alike."""
    pairs = dict(zip(range(len(rows)), kept[start:], strict=False)) if start >= 0 else {}
    return pairs if _unchanged(pairs, rows) == pairs else {}


def _overlap(kept: list[_Kept], rows: list[Row]) -> _Pairs:
    """The rows begin as the kept ones end, with a run too varied to be chance."""
    starts = (n for n, each in enumerate(kept) if rows and each.row.signature == rows[0].signature)
    run = next(filter(None, (_run(kept, start, rows) for start in starts)), {})
    return run if len({each.row.signature for each in run.values()}) > 1 else {}


def _unchanged(pairs: _Pairs, rows: list[Row]) -> _Pairs:
    return {n: kept for n, kept in pairs.items() if kept.row.signature == rows[n].signature}


def _found(candidates: Iterable[_Kept | None]) -> _Pairs:
    return {place: kept for place, kept in enumerate(candidates) if kept}


def _is_akin(one: Row, other: Row) -> bool:
    """A row that is opened or closed keeps the words that it begins with."""
    short, long = sorted((each.signature.rpartition("\n")[0] for each in (one, other)), key=len)
    return long.startswith(short) and not long[len(short) :][:1].isdigit()


class Rows:
    """The lists of a page and of its frames."""

    def __init__(self, scrolls: bool) -> None:
        self._scrolls = scrolls
        self._lists: dict[str, RowList] = {}
        self._contents: dict[int, Content | None] = {}
        #: How many rows are kept, and the length of their markup.
        self.count = self.size = 0

    @property
    def names(self) -> list[str]:
        return list(self._lists)

    @property
    def incomplete_lists(self) -> dict[str, int]:
        """Name and number the lists of which the page does not show all rows, or not in order."""
        return {
            name: number
            for number, (name, rows) in enumerate(self._lists.items())
            if len(rows.kept) > len(rows.shown) or all(kept.row.is_placed for kept in rows.kept)
        }

    def add(self, glances: Mapping[str, Glance], move: Move) -> bool:
        """Take in a glance at each frame. Return whether there is a new row."""
        by_list, known, self._contents = defaultdict[str, list[Row]](list), self._contents, {}
        for row in (row for glance in glances.values() for row in glance.rows):
            self._contents[row.number] = row.content = row.content or known.get(row.number)
            if not (self._scrolls and row.is_stand_in):
                by_list[row.list].append(row)
        count = self.count
        for name in {**self._lists, **by_list}:
            new = self._lists.setdefault(name, RowList()).add(by_list[name], move)
            self.count += len(new)
            self.size += sum(len(row.content.html) for row in new if row.content)
        return self.count > count

    def note_repeat(self) -> None:
        """The page says that it has turned, though its rows look the same."""
        max(self._lists.values(), key=lambda rows: len(rows.kept)).note_repeat()

    def written_into(self, html: str, are_all_wanted: bool) -> str | None:
        """Fill the gaps of a snapshot. Return None if it has no place for the wanted rows."""
        gaps = Counter(map(int, _GAP.findall(html)))
        lists = list(self._lists.values())
        fillings = {number: _fillings(lists[number], count) for number, count in gaps.items()}
        if are_all_wanted and (strays := set(self.incomplete_lists.values()) - set(gaps)):
            if not gaps:
                return None
            first = min(gaps)
            for number in sorted(strays, reverse=True):
                markup = _fillings(lists[number], 1)[0]
                if number < first:
                    fillings[first][0] = markup + fillings[first][0]
                else:
                    fillings[first][-1] += markup
        pieces = {number: iter(each) for number, each in fillings.items()}
        return _GAP.sub(lambda gap: next(pieces[int(gap[1])]), html)


def _fillings(rows: RowList, gaps: int) -> list[str]:
    """Each gap gets a row that is shown, after those that went before it."""
    pieces: list[list[str]] = [[] for _ in range(gaps)]
    shown, place = set(rows.shown), 0
    for kept in rows.kept:
        if kept.row.content:
            pieces[min(place, gaps - 1)].append(kept.row.content.html)
        place += kept in shown
    return ["".join(piece) for piece in pieces]
