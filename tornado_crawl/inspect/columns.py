"""Chooses a list's columns, so that each value in a row is given once."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from statistics import fmean

from tornado_crawl.extract.fields import Content
from tornado_crawl.inspect import kinds, labels, prices, titles
from tornado_crawl.inspect.boxes import Box
from tornado_crawl.inspect.cells import (
    Column,
    are_several,
    columns_in,
    is_one_value,
    worth_proposing,
)
from tornado_crawl.inspect.fields import Field, is_struck, name_for, slug, typed, with_own_names
from tornado_crawl.inspect.hooks import TAG
from tornado_crawl.markdown.tree import names

_MOST_VALUES = 10
#: These are worth a column though every row of one page says the same.
_STATES = names("availability stock status state brand vendor author")
_BUTTONS = names("btn button")
_LABELLED = re.compile(r"([^\W\d][\w ]{1,24}): \S")


class Columns:
    """The columns of some rows."""

    def __init__(self, rows: Sequence[Box], source: Content, sequels: Mapping[Box, Box]) -> None:
        self.rows = rows
        self.places = [(source, row.element) for row in rows]
        self.all = columns_in(rows, sequels)
        self._offered = worth_proposing(self.all)
        self.title = titles.title_column(self._offered, rows)
        self.link = titles.link_column(self.all, rows, self.title)
        #: The boxes whose text some field gives already, and those that hold such boxes.
        self._given: set[Box] = set()
        self._opened: set[Box] = set()
        self._taken: list[Column] = []

    def fields(self) -> list[Field]:
        """Return the title, the other values in the order of the page, and the addresses."""
        assert self.title
        self._take(self.title, self.title.cells.values())
        values = [field for _, field in sorted(self._values())]
        named = with_own_names(prices.tidied(values, self.places), ("title", "url", "image"))
        return [titles.title_field(self.title, self.all), *named, *self.addresses()]

    def addresses(self) -> list[Field]:
        link = self.link and Field("url", f"{self.link.css}::attr(href)", "url")
        return [field for field in (link, titles.picture_field(self.all, self.rows)) if field]

    def _values(self) -> Iterator[tuple[float, Field]]:
        """Yield each value's field, after its usual place in a row."""
        least = min(2, len(self.rows))
        filled = [
            c for c in self._offered if len(c.texts) >= least and c.fill >= 0.15 and c.is_steady
        ]
        filled.sort(key=lambda column: -round(column.fill, 1))
        # A price goes first, or its sign, its units and its cents might be three columns.
        for make in (
            self._price,
            self._prose,
            self._labelled,
            self._list,
            self._value,
            self._remainder,
        ):
            for column in filled:
                if (
                    len(self._taken) <= _MOST_VALUES
                    and self._is_free(column)
                    and (field := make(column))
                ):
                    yield fmean(c.start - row.start for row, c in column.cells.items()), field

    def _price(self, column: Column) -> Field | None:
        selector = None if self._is_opened(column) else prices.price_selector(column, self.all)
        if selector is None or not self._is_new(column):
            return None
        pieces = [box for cell in column.cells.values() for box in cell.inside() if box.own]
        current = [box for box in pieces if not is_struck(box)]
        has_both = 0 < len(current) < len(pieces)
        field = typed(
            "price" if has_both else name_for(column.chain(), column.texts), selector, self.places
        )
        if field.type != "number":
            return None
        # An old price inside it is left for a column of its own.
        self._take(column, column.cells.values())
        if has_both:
            self._given -= {
                box for cell in column.cells.values() for box in cell.inside() if is_struck(box)
            }
        return field

    def _prose(self, column: Column) -> Field | None:
        if not column.is_prose or self._is_opened(column) or not self._is_new(column):
            return None
        self._take(column, column.cells.values())
        return Field(name_for(column.chain(), column.texts), column.css)

    def _labelled(self, column: Column) -> Field | None:
        """These go before any selector that counts places, which differ from row to row."""
        label = labels.shared(map(labels.label_around, column.cells.values()))
        field = self._value(column) if label else None
        if field:
            before = (
                box.previous for cell in column.cells.values() for box in cell.up_to(cell.shell)
            )
            self._given.update(box for box in before if box and box.tag == "dt")
        return field

    def _list(self, column: Column) -> Field | None:
        boxes = [box for found in column.matches.values() for box in found]
        if not are_several(column) or any(box.pieces > 1 or box in self._given for box in boxes):
            return None
        if not (self._is_data(column) and self._is_new(column)):
            return None
        self._take(column, boxes)
        name = name_for(column.chain(), []).replace("text", "item")
        return Field(name if name.endswith(("s", "ed", "y")) else f"{name}s", column.css, "list")

    def _value(self, column: Column) -> Field | None:
        cells = [cell for cell in column.cells.values() if cell.text]
        if self._is_opened(column) or not kinds.are_mostly(
            [is_one_value(c.core) for c in cells], 0.7
        ):
            return None
        if not (self._is_data(column) and self._is_new(column)):
            return None
        self._take(column, cells)
        starts = (found[1] if (found := _LABELLED.match(text)) else "" for text in column.texts)
        if label := labels.shared(starts):
            whole = typed(slug(label), column.css, self.places)
            return (
                whole
                if whole.type != "text"
                else whole._replace(selector=f"{column.css}::re(: (.+))")
            )
        if label := labels.shared(labels.label_around(cell) for cell in cells):
            return typed(slug(label), column.css, self.places)
        return typed(name_for(column.chain(), column.texts), column.css, self.places)

    def _remainder(self, column: Column) -> Field | None:
        """What stands loose between other values, as a date before its author's link may."""
        texts = [cell.own[0] for cell in column.cells.values() if cell.own]
        telling = [text for text in texts if re.search(r"\w\w", text)]
        if len(telling) < 0.7 * len(column.cells) or len(set(telling)) < 2:
            return None
        if not (self._is_data(column) and column.is_true):
            return None
        self._take(column, column.cells.values())
        return typed(name_for(column.chain(), telling), f"{column.css}::text", self.places)

    def _is_data(self, column: Column) -> bool:
        """A button is not, nor is a label, nor the title in other words."""
        chain, texts = column.chain(), column.texts
        if any(
            b.tag in ("button", "label") or _BUTTONS.intersection(b.words) or b.is_hidden
            for b in chain
        ):
            return False
        if (
            len(set(texts)) > 1
            or len(self.rows) == 1
            or chain[0].tag == "time"
            or are_several(column)
        ):
            return any(re.search(r"\w", text) for text in texts) and not self._echoes_title(column)
        # An icon font's words, such as `local_offer`, are drawn as pictures.
        if texts[0].endswith(":") or len(texts[0]) < 3 or "_" in texts[0]:
            return False
        is_badge = column.fill < 0.8 and column.cost < TAG and not any(b.href for b in chain[:2])
        is_state = any(_STATES.intersection(box.words) for box in chain[:2])
        return is_badge or is_state or kinds.are_dates(texts)

    def _echoes_title(self, column: Column) -> bool:
        assert self.title
        known = self.title.cells
        pairs = [(known[row].text, cell.text) for row, cell in column.cells.items() if row in known]
        return kinds.are_mostly([len(a) > 8 and a in b and len(b) < len(a) + 40 for a, b in pairs])

    def _is_new(self, column: Column) -> bool:
        """Whether it finds what it should, and that is no copy of a column that is taken."""
        cells = [(row, cell) for row, cell in column.cells.items() if cell.text]
        is_copy = any(
            kinds.are_mostly(
                [row in other.cells and other.cells[row].text == c.text for row, c in cells]
            )
            for other in self._taken
        )
        return not is_copy and column.is_true

    def _is_free(self, column: Column) -> bool:
        return sum(cell in self._given for cell in column.cells.values()) <= len(column.cells) / 20

    def _is_opened(self, column: Column) -> bool:
        return sum(cell in self._opened for cell in column.cells.values()) > len(column.cells) / 5

    def _take(self, column: Column, boxes: Iterable[Box]) -> None:
        self._taken.append(column)
        for box in boxes:
            self._given.update(box.inside())
            self._opened.update(takewhile(lambda outer: outer not in self._opened, box.ancestors()))
