"""Chooses a list's columns: the title, then each other value once, the link and the picture."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from statistics import fmean, median

from tornado_crawl.extract.fields import Content
from tornado_crawl.inspect import kinds, labels
from tornado_crawl.inspect.boxes import HEADINGS, Box
from tornado_crawl.inspect.cells import Column, columns_in
from tornado_crawl.inspect.fields import (
    Field,
    is_struck,
    name_for,
    typed,
    with_old_price,
    with_own_names,
)
from tornado_crawl.inspect.hooks import TAG, words
from tornado_crawl.parsing.text import text_of

_MOST_VALUES = 10
_TITLE_WORDS = frozenset({"title", "name", "headline", "heading", "subject"})
_PEOPLE = frozenset({"author", "user", "username", "brand", "vendor", "category", "byline", "sub"})
#: These are worth a column though every row of one page says the same.
_STATES = frozenset({"availability", "stock", "status", "state", "brand", "vendor", "author"})
_PICTURE_ATTRIBUTES = ("data-src", "src")


class Columns:
    """The columns of some rows."""

    def __init__(self, rows: Sequence[Box], source: Content, sequels: Mapping[Box, Box]) -> None:
        self.rows = rows
        self._places = [(source, row.element) for row in rows]
        self.all = columns_in(rows, sequels)
        #: The boxes whose text some field gives already, and those that hold such boxes.
        self._given: set[Box] = set()
        self._opened: set[Box] = set()
        self._seen: list[dict[Box, str]] = []
        self.title = self._title()
        self.link = self._link()

    def fields(self) -> list[Field]:
        first = [self._title_field(self.title)] if self.title else []
        values = sorted(self.values(), key=lambda pair: pair[0])
        fields = with_old_price([field for _, field in values], self._places)
        return [*first, *with_own_names(fields, ("title", "url", "image")), *self.addresses()]

    def addresses(self) -> list[Field]:
        link = [Field("url", f"{self.link.css}::attr(href)", "url")] if self.link else []
        return link + self._picture()

    # The title, the link and the picture

    def _title(self) -> Column | None:
        leads = {row: _main_href(row) for row in self.rows}
        signs = cache(lambda row, core: _signs_of_title(core, row, leads[row]))
        judged = [(_worth_as_title(c, signs), c) for c in self.all if c.fill >= 0.5]
        ranked = sorted(judged, key=lambda pair: -pair[0])
        best = next((column for worth, column in ranked if worth and column.is_true), None)
        same = (c for c in self.all if best and c.texts == best.texts and c.cost < TAG)
        called = (c for c in same if _TITLE_WORDS.intersection(words(c.css)) and c.is_true)
        return next(called, best)

    def _title_field(self, title: Column) -> Field:
        self._take(title)
        cells = [cell.core for cell in title.cells.values()]
        is_cut = any(text.endswith(("...", "…")) for text in title.texts)
        if is_cut and all(_has_whole_title(cell) for cell in cells):
            whole = (c for c in self.all if list(c.cells.values()) == cells and c.is_true)
            if column := next(whole, None):
                return Field("title", f"{column.css}::attr(title)")
        has_label = len(cells) > 2 and _label_in(title.cells.values())
        return Field("title", f"{title.css}::text" if has_label else title.css)

    def _link(self) -> Column | None:
        """Return the link in or around the title, or else the one that the row repeats."""
        titles = self.title.cells if self.title else {}
        wanted = {row: _href_near(titles.get(row), row) for row in self.rows}
        hrefs = set(wanted.values()) - {""}
        if len(hrefs) < max(len(self.rows) / 2, min(2, len(self.rows))):
            return None

        def hits(column: Column) -> int:
            return sum(bool(c.href) and c.href == wanted[row] for row, c in column.cells.items())

        def is_apart(column: Column) -> bool:
            row, link = next(iter(column.cells.items()))
            return row in titles and not (link.holds(titles[row]) or titles[row].holds(link))

        ranked = sorted(self.all, key=lambda c: (-hits(c), c.rank + 2 * is_apart(c)))
        return next((c for c in ranked if hits(c) >= len(hrefs) / 2 and c.is_true), None)

    def _picture(self) -> list[Field]:
        for column in self.all:
            cells = column.cells.values()
            if len(cells) < len(self.rows) / 2 or any(cell.tag != "img" for cell in cells):
                continue
            for name in _PICTURE_ATTRIBUTES:
                found = {cell.element.attr(name) or "data:" for cell in cells}
                real = [address for address in found if not address.startswith("data:")]
                if len(real) > 0.6 * len(cells) and column.is_true:
                    return [Field("image", f"{column.css}::attr({name})", "url")]
        return []

    # The other values

    def values(self) -> Iterator[tuple[float, Field]]:
        """Yield each value's field, with its usual place in a row."""
        least = min(2, len(self.rows))
        filled = [c for c in self.all if len(c.texts) >= least and c.fill >= 0.15 and c.is_steady]
        filled.sort(key=lambda column: -round(column.fill, 1))
        count = 0
        for make in (self._price, self._list, self._value, self._remainder):
            for column in filled:
                if count < _MOST_VALUES and self._is_free(column) and (field := make(column)):
                    count += 1
                    yield fmean(c.start - row.start for row, c in column.cells.items()), field

    def _price(self, column: Column) -> Field | None:
        """A price goes first, since its sign, its units and its cents may be three elements."""
        are_prices = [kinds.is_price(text) or kinds.are_prices(text) for text in column.texts]
        if self._is_opened(column) or not kinds.are_mostly(are_prices):
            return None
        selector = self._without_old_price(column)
        if selector is None or not column.is_true or self._repeats(column):
            return None
        # An old price inside it is left for a column of its own.
        inside = [box for cell in column.cells.values() for box in cell.inside()]
        current = [box for box in inside if box.own and not is_struck(box.up_to())]
        has_both = current and any(box.own and is_struck(box.up_to()) for box in inside)
        name = "price" if has_both else name_for(column.chain(), column.texts)
        if (field := typed(name, selector, self._places)).type != "number":
            return None
        self._take(column, [box for box in current if not box.children] if has_both else ())
        return field

    def _without_old_price(self, column: Column) -> str | None:
        """Return a selector for the price that holds, where some cells show an old one too."""
        struck = [is_struck(cell.core.up_to()) for cell in column.cells.values()]
        if any(struck) and not all(struck):
            return None
        # `::number` itself passes over what a tag strikes out.
        pairs = {
            row: cell
            for row, cell in column.cells.items()
            if len(kinds.MONEY.findall(text_of(cell.element, as_number=True))) > 1
        }
        if not pairs:
            return column.css
        if all(cell.own and kinds.is_price(cell.own[0]) for cell in column.cells.values()):
            return f"{column.css}::text"
        for inner in self.all:
            if pairs.keys() <= inner.cells.keys() and all(
                row in column.cells
                and column.cells[row].holds(cell)
                and kinds.is_price(cell.text)
                and not is_struck(cell.core.up_to())
                for row, cell in inner.cells.items()
            ):
                if len(inner.cells) == len(column.cells):
                    return None  # it has its own turn
                return f":is({inner.css}, {column.css}:not(:has({inner.css})))"
        return column.css

    def _list(self, column: Column) -> Field | None:
        boxes = [box for found in column.matches.values() for box in found]
        if not are_several(column) or any(box.pieces > 1 or box in self._given for box in boxes):
            return None
        if self._is_no_data(column) or not column.is_true:
            return None
        self._take(column, boxes)
        name = name_for(column.chain(), []).replace("text", "item")
        return Field(name if name.endswith("s") else f"{name}s", column.css, "list")

    def _value(self, column: Column) -> Field | None:
        cores = [cell.core for cell in column.cells.values() if cell.text]
        if self._is_opened(column) or not kinds.are_mostly([*map(is_one_value, cores)], 0.7):
            return None
        if self._is_no_data(column) or self._repeats(column) or not column.is_true:
            return None
        name = name_for(column.chain(), column.texts, _label_before(cores))
        self._take(column)
        if label := _label_in(column.cells.values()):
            return typed(name_for(cores, [], label), f"{column.css}::text", self._places)
        return typed(name, column.css, self._places)

    def _remainder(self, column: Column) -> Field | None:
        """What stands loose between other values, as a date before its author's link may."""
        texts = [cell.own[0] for cell in column.cells.values() if cell.own]
        telling = [text for text in texts if re.search(r"\w\w", text)]
        if len(telling) < 0.7 * len(column.cells) or len(set(telling)) < 2 or not column.is_true:
            return None
        if self._is_no_data(column):
            return None
        self._given.update(column.cells.values())
        return typed(name_for(column.chain(), telling), f"{column.css}::text", self._places)

    def _is_no_data(self, column: Column) -> bool:
        """Whether it is a button, a label, or a sentence that is made around the title."""
        chain, titles = column.chain(), self.title.cells if self.title else {}
        if any(
            box.tag in ("button", "label") or "btn" in box.words or "button" in box.words
            for box in chain
        ):
            return True
        if any(box.is_hidden for box in chain):
            return True
        if len(set(column.texts)) == 1 and len(self.rows) > 1:
            said = {word for box in chain[:2] for word in box.words}
            text = column.texts[0]
            if text.endswith(":") or len(text) < 3 or "_" in text:
                return True
            is_badge = (
                column.fill < 0.8 and column.cost < TAG and not any(b.href for b in chain[:2])
            )
            return not (
                said & _STATES or is_badge or kinds.are_dates([text]) or kinds.is_price(text)
            )
        echoes = [
            row in titles
            and len(titles[row].text) > 8
            and titles[row].text in cell.text
            and len(cell.text) < len(titles[row].text) + 40
            for row, cell in column.cells.items()
        ]
        return kinds.are_mostly(echoes) or not any(re.search(r"\w", text) for text in column.texts)

    def _repeats(self, column: Column) -> bool:
        return any(
            kinds.are_mostly(
                [texts.get(row) == c.text for row, c in column.cells.items() if c.text]
            )
            for texts in self._seen
        )

    def _is_free(self, column: Column) -> bool:
        return sum(cell in self._given for cell in column.cells.values()) <= len(column.cells) / 20

    def _is_opened(self, column: Column) -> bool:
        return sum(cell in self._opened for cell in column.cells.values()) > len(column.cells) / 5

    def _take(self, column: Column, boxes: Sequence[Box] = ()) -> None:
        self._seen.append({row: cell.text for row, cell in column.cells.items()})
        for cell in boxes or column.cells.values():
            self._given.update(cell.inside())
            for outer in cell.ancestors():
                if outer in self._opened:
                    break
                self._opened.add(outer)


def _worth_as_title(column: Column, signs: Callable[[Box, Box], float]) -> float:
    texts = column.texts
    length = median(map(len, texts))
    wordy = fmean(map(_wordiness, texts))
    worth: float = column.fill**3 * column.variety**0.7 * (0.05 + wordy) * (1 - column.rank / 100)
    worth *= min(1, (length / 20) ** 0.4) * min(1, (110 / length) ** 1.5)
    if kinds.are_dates(texts) and length < 30:
        worth /= 5
    some = list(column.cells.items())[:12]
    return worth * fmean(signs(row, cell.core) for row, cell in some)


@lru_cache(maxsize=4096)
def _wordiness(text: str) -> float:
    """Return 1 for a text of which at least half is letters, and less for a code or a price."""
    start = text[:60]
    return 0 if kinds.is_price(text) else min(1, 2 * sum(map(str.isalpha, start)) / len(start)) ** 2


def _signs_of_title(core: Box, row: Box, lead: str) -> float:
    chain = core.up_to(row)
    whole = [box for box in chain if box.size == core.size]
    worth = 1.0
    if heading := next((box for box in chain if box.tag in HEADINGS), None):
        worth *= (3 - int(heading.tag[1]) / 10) * (core.size / max(1, heading.size)) ** 0.5
    elif core.pieces > 1 and not is_one_value(core):
        worth /= core.pieces**0.7
    said = {word for box in whole if box is not row for word in box.words}
    if said & _TITLE_WORDS and not said & _PEOPLE:
        worth *= 2
    if link := next((box for box in chain if box.href), None):
        worth *= (1.8 if link.href == lead else 1.3) * (1 if link in whole else 0.85)
    if any(box.tag == "button" or (box.is_hidden and box is not row) for box in chain):
        worth /= 3
    inside = row.inside()
    if core.text and any(
        box.tag == "img" and box.element.attr("alt") == core.text for box in inside
    ):
        worth *= 1.5
    before = sum(len(box.own) for box in inside if box.start < core.start and not box.holds(core))
    return worth / (1 + before / 15)


def _main_href(row: Box) -> str:
    """Return the address that a row links to most often, and with the most text."""
    weights: Counter[str] = Counter()
    for box in row.inside():
        if box.href:
            weights[box.href] += 30 + min(box.size, 80)
    return max(weights, key=weights.__getitem__, default="")


def _href_near(title: Box | None, row: Box) -> str:
    near = [*title.core.up_to(row), *sorted(title.inside(), key=lambda b: -b.size)] if title else []
    return next((box.href for box in near if box.href), "") or _main_href(row)


def _has_whole_title(cell: Box) -> bool:
    return (cell.element.attr("title") or "").startswith(cell.text.rstrip(".… "))


def is_one_value(core: Box) -> bool:
    """Whether it is a run of text, as opposed to a frame around several values."""
    own = sum(map(len, core.own))
    inner = [child for child in core.children if child.size]
    if not inner or core.tag in HEADINGS or core.tag == "time":
        return True
    if any(child.tag in HEADINGS or (child.tag == "a" and own < 40) for child in inner):
        return False
    if all(child.tag == "p" for child in inner):
        return core.size > 60 * len(inner) and len({child.kind for child in inner}) == 1
    is_named = any(child.hooks[0].is_name for child in inner if not child.text.endswith(":"))
    return own > core.size / 2 or (own > 0 and not is_named)


def are_several(column: Column) -> bool:
    """Whether a row has any number of it side by side, as with tags."""
    counts = {len(found) for found in column.matches.values()}
    # Two or three bare pieces are more often a year, a length and a rating than a list.
    least = 2 if all(cell.core.href or cell.tag == "li" for cell in column.cells.values()) else 4
    return (
        max(counts) >= least
        and len(counts) > 1
        and all(
            len({(box.kind, box.parent and box.parent.kind) for box in found}) == 1
            and len({box.parent and box.parent.parent for box in found}) == 1
            for found in column.matches.values()
        )
    )


def _label_in(cells: Iterable[Box]) -> str:
    return _shared(map(labels.label_in, cells))


def _label_before(cores: Sequence[Box]) -> str:
    outermost = ([box for box in core.up_to() if box.size == core.size][-1] for core in cores)
    return _shared(map(labels.label_before, outermost))


def _shared(texts: Iterable[str]) -> str:
    return distinct.pop() if len(distinct := set(texts)) == 1 else ""
