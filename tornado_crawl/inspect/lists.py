"""Finds the groups of elements that look like the rows of a list, and ranks them.

Rows are siblings or cousins that are built alike. The main list is the one that has many rows,
several kinds of value in each, and a title with a link of its own, in the page's main part.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate
from statistics import fmean, median
from typing import NamedTuple, TypeVar

from tornado_crawl.inspect.boxes import HEADINGS, Box, boxes_of
from tornado_crawl.inspect.kinds import MONEY
from tornado_crawl.inspect.places import weights_of
from tornado_crawl.parsing.html import Html

T = TypeVar("T")
_NO_ROWS = frozenset(
    {"td", "th", "thead", "label", "button", "b", "i", "em", "strong", "sup", "code"}
)
_MOST_JUDGED, _SAMPLE = 150, 16


class Group(NamedTuple):
    score: float
    rows: list[Box]
    #: How far the rows stand clear of boilerplate, from 0 to 1.
    place: float


def ranked_groups(html: Html) -> list[Group]:
    """Return the page's groups, the likeliest to be its main list first."""
    page, weights = html.once(boxes_of), html.once(weights_of)

    def promise(rows: Sequence[Box]) -> float:
        return sum(weights[row.start] * min(row.size, 150) for row in rows) / math.sqrt(len(rows))

    likely = sorted(dict.fromkeys(_groups(page)), key=promise, reverse=True)[:_MOST_JUDGED]
    setting = _Setting(page, weights)
    groups = sorted(map(setting.judged, likely), key=lambda group: -group.score)
    if groups:
        groups.insert(0, groups.pop(_widest(groups)))
    return [group for group in groups if group.score]


def _widest(groups: list[Group]) -> int:
    """A part of a list is more alike than the whole, and may outscore it. Find the whole."""
    best = 0
    for number, (score, rows, place) in enumerate(groups):
        part = groups[best]
        if score < 0.65 * groups[0].score:
            break
        if len(rows) > len(part.rows) and place > 0.95 * part.place:
            some = sample(part.rows, _SAMPLE)
            twins = [[row for row in rows if row.holds(one) or one.holds(row)] for one in some]
            if len({found[0] for found in twins if len(found) == 1}) >= 0.9 * len(some):
                best = number
    return best


def sample(rows: Sequence[T], most: int) -> list[T]:
    """Return at most so many, spread evenly."""
    count = min(most, len(rows))
    return [rows[place * len(rows) // count] for place in range(count)]


def _groups(page: list[Box]) -> Iterator[tuple[Box, ...]]:
    alike: dict[Hashable, list[Box]] = defaultdict(list)
    in_headers = _in_headers(page)
    for box in page:
        parent = box.parent
        if parent is None or box.tag in _NO_ROWS or not box.size:
            continue
        if box in in_headers or (box.tag == "tr" and all(c.tag == "th" for c in box.children)):
            continue
        around = parent.parent or parent
        keys: list[Hashable] = [
            (parent, box.tag),
            (around, parent.tag, box.kind),
            (around.parent, around.kind, parent.kind, box.kind),
            (around.kind, parent.kind, box.kind),
        ]
        for name in (*box.classes[:4], box.element.attr("data-testid")):
            if name:
                keys += [(parent, box.tag, name), (box.tag, name)]
        if box.tag == "article" or "-" in box.tag:
            keys.append(box.tag)
        keys += [(box.tag, child.kind) for child in box.children[:3] if child.tag in HEADINGS][:1]
        for key in keys:
            rows = alike[key]
            if not rows or not rows[-1].holds(box):
                rows.append(box)
    return (tuple(rows) for rows in alike.values() if len(rows) > 1 or has_header(rows[0]))


def _in_headers(page: list[Box]) -> set[Box]:
    """A grid that a script draws has no `thead`, and says by roles which row is its header."""
    found = {inner for box in page if box.tag == "thead" for inner in box.inside()}
    for box in page:
        if box.element.attr("role") == "columnheader":
            found.update(box.inside(), box.up_to()[:4])
    return found


class _Setting:
    """What the rest of the page says of a group."""

    def __init__(self, page: list[Box], weights: list[float]) -> None:
        self._weights = weights
        sizes = [(sum(map(len, box.own)), weights[box.start]) for box in page]
        #: How much text comes before each box, of which boilerplate counts for little.
        self._text = [0, *accumulate(size * weight**2 for size, weight in sizes)]
        self._pagers = [box.start for box in page if _is_pager(box)]

    def judged(self, rows: Sequence[Box]) -> Group:
        text = self._text
        places = [*map(self._place, sample(rows, 200))]
        # Cards that stand apart from the others, as related ones do, belong to another list.
        place = fmean(places) * Counter(places).most_common(1)[0][1] / len(places)
        share = sum(text[row.end] - text[row.start] for row in rows) / max(1, text[-1])
        end = rows[-1].end
        pager = bisect_left(self._pagers, end)
        is_paged = pager < len(self._pagers) and text[self._pagers[pager]] - text[end] < 150
        weight = place * min(share, 0.6) ** 0.3 * (1.6 if is_paged else 1)
        return Group(weight * _score(rows), list(rows), place)

    def _place(self, row: Box) -> float:
        """A row is judged by the weightiest text in it, so a frame around a menu is a menu."""
        return max((self._weights[box.start] for box in row.inside(100) if box.own), default=0.5)


def _is_pager(box: Box) -> bool:
    if box.tag == "a":
        return box.element.attr("rel") == "next"
    return any("pagin" in name or "pager" in name for name in box.classes) and box.size < 200


def _score(rows: Sequence[Box]) -> float:
    some = sample(rows, _SAMPLE)
    insides = [row.inside() for row in some]
    titles = [_title(row, inside) for row, inside in zip(some, insides, strict=True)]
    # A page may have each row twice, once for a phone.
    copies = len({_identity(row) for row in rows[:60]}) / len(rows[:60])
    count, is_table = len(rows) * copies, has_header(rows[0])
    links = len({title.href for title in titles} - {""}) / len(titles)
    if (count < 2 and not is_table) or all(map(is_labelled_value, some)):
        return 0
    return math.prod(
        [
            math.pow(math.log2(min(count, 60 + count / 10) + is_table), 1.5),
            copies,
            math.pow(_likeness(insides), 1.5),
            _richness(some, insides),
            fmean(title.worth for title in titles),
            math.sqrt(0.1 + len({title.text for title in titles}) / len(titles)),
            1.8 if is_table else 0.35 + links,
            1 if is_table else fmean(map(_singleness, insides)),
        ]
    )


def has_header(row: Box) -> bool:
    """Whether it is a row of a table whose columns have headings."""
    table = row.element.closest("table") if row.tag == "tr" else None
    first = table.select_one("tr") if table is not None else None
    return first is not None and first.matches("thead > tr, :has(> th + th)")


def is_labelled_value(row: Box) -> bool:
    """Whether it is a line of one thing's particulars, such as its weight."""
    return [cell.tag for cell in row.children] in (["th", "td"], ["dt", "dd"]) and not (
        has_header(row) or any(box.href for box in row.children[0].inside())
    )


def _identity(row: Box) -> tuple[str, str]:
    inside = row.inside(100)
    texts = [text for box in inside for text in box.own]
    if row.tag != "tr" and (links := {box.href for box in inside} - {""}):
        return " ".join(sorted(links)), max(texts, key=len, default="")
    return "", " ".join(texts)


def usual_kinds(insides: list[list[Box]]) -> set[tuple[str, str]]:
    """Return the kinds of box that most rows hold."""
    counts = Counter(kind for inside in insides for kind in {box.kind for box in inside[1:]})
    return {kind for kind, count in counts.items() if count > len(insides) / 2}


def _likeness(insides: list[list[Box]]) -> float:
    """Return how much the rows have in common with what most of them are made of."""
    usual = usual_kinds(insides)
    shapes = ({box.kind for box in inside[1:]} for inside in insides)
    return fmean((1 + len(s & usual)) / (1 + len(usual) + len(s - usual) / 3) for s in shapes)


def _richness(rows: list[Box], insides: list[list[Box]]) -> float:
    """Return a measure of the values that most rows have, and that differ between them."""
    values: dict[Hashable, dict[int, str]] = defaultdict(dict)
    for number, inside in enumerate(insides):
        for box in inside:
            if box.own and box.parent:
                cell = next((b.nth for b in (box, box.parent) if b.tag == "td"), 0)
                values[box.kind, box.parent.kind, cell].setdefault(number, box.own[0])
    varying = {
        tuple(texts.values()): len(texts) / len(rows)
        for texts in values.values()
        if len(texts) > len(rows) / 3 and len(set(texts.values())) > 1
    }
    pictures = fmean(any(box.tag == "img" for box in inside) for inside in insides)
    prices = fmean(
        bool(MONEY.search(" ".join(text for box in inside for text in box.own)))
        for inside in insides
    )
    kinds = sum(varying.values())
    length = median(row.size for row in rows)
    return (min(kinds, 4) + kinds / 20 + pictures + prices) * min(1, 0.4 + length / 100)


class _Title(NamedTuple):
    worth: float
    text: str
    href: str


def _title(row: Box, inside: list[Box]) -> _Title:
    """Guess at a row's title, well enough to compare lists. `columns` makes the real choice."""
    links = [box for box in inside if box.href]
    around = row.parent.href if row.parent else ""
    named = (
        box
        for box in inside
        if 2 < box.size < 300 and (box.tag in HEADINGS or _is_called_title(box))
    )
    if heading := next(named, None):
        own = (link for link in links if link.holds(heading) or heading.holds(link))
        link = next(own, links[0] if links else None)
        return _Title(1, heading.text, link.href if link else around)
    if link := max(links, key=lambda box: min(box.size, 60), default=None):
        worth = 0.9 if link.size > 15 else 0.7 if link.size > 3 else 0.5
        # A link in the middle of a sentence is no title.
        if row.tag == "p" and row.own:
            worth /= 3
        return _Title(worth, link.text or row.text, link.href)
    return _Title(0.3 if row.tag == "p" else 0.7, row.text, around)


def _is_called_title(box: Box) -> bool:
    return any(name.lower().endswith(("title", "name", "headline")) for name in box.classes)


def _singleness(inside: list[Box]) -> float:
    """Return less than 1 for a row that is a list itself, as a section or a line of a grid is."""
    row = inside[0]
    repeated: dict[tuple[str, Hashable], dict[str, int]] = defaultdict(dict)
    for box in inside:
        if box.parent and box.size and (box.tag in HEADINGS or box.href):
            repeated[box.tag, box.parent.kind][box.href or box.text] = box.size
    whole = sum(sum(map(len, box.own)) for box in inside)
    # Tags and authors repeat too, but they are short, and the lesser part of their row.
    most = max(
        (
            len(sizes)
            for (tag, _), sizes in repeated.items()
            if tag in HEADINGS or median(sizes.values()) > 25 or sum(sizes.values()) > 0.7 * whole
        ),
        default=1,
    )
    return (1 if row.size < 3000 else 0.3) / math.pow(most, 0.8)
