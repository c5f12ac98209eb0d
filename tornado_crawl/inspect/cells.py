"""Every selector that a person might try in a row, with what it finds in each of the rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from tornado_crawl.extract.selectors import compile_selector
from tornado_crawl.inspect import labels
from tornado_crawl.inspect.boxes import HEADINGS, Box
from tornado_crawl.inspect.hooks import LABEL, POSITION, STATE, TAG, Hook, tag_of

#: In characters, on average.
_SHORTEST_PROSE = 100
_WRITTEN_BLOCKS = ("blockquote", "pre")


class Column:
    def __init__(self, css: str, cost: float, rows: Sequence[Box]) -> None:
        self.css, self.cost, self._rows = css, cost, rows
        #: What it matches in each row that has a match.
        self.matches: dict[Box, list[Box]] = defaultdict(list)

    @cached_property
    def cells(self) -> dict[Box, Box]:
        """The first match in each row, which is the one that a field takes."""
        return {row: found[0] for row, found in self.matches.items()}

    @cached_property
    def texts(self) -> list[str]:
        return [cell.text for cell in self.cells.values() if cell.text]

    @property
    def fill(self) -> float:
        return len(self.texts) / len(self._rows)

    @property
    def variety(self) -> float:
        return len(set(self.texts)) / max(1, len(self.texts))

    @cached_property
    def is_steady(self) -> bool:
        """Whether it means the same in each row. A bare `span` may be a badge or a price."""
        if self.rank < TAG:
            return True
        kinds = Counter((c.kind, c.parent and c.parent.kind) for c in self.cells.values())
        return kinds.most_common(1)[0][1] >= 0.85 * len(self.cells)

    @property
    def follows_a_label(self) -> bool:
        return self.css in labels.after_label(next(iter(self.cells.values())))

    @cached_property
    def is_prose(self) -> bool:
        """Whether it is running text, which each writer has cut into pieces in their own way."""
        cells = self.cells.values()
        size = sum(cell.size for cell in cells)
        if size < _SHORTEST_PROSE * len(cells) or len({len(c.children) for c in cells}) < 3:
            return False
        if (
            sum(cell.children[0].tag in HEADINGS for cell in cells if cell.children)
            > len(cells) / 2
        ):
            return False  # it is a card with a title
        is_a_part = all(cell.size < row.size for row, cell in self.cells.items())
        return is_a_part and sum(map(_running_text_in, cells)) > 0.7 * size and self.is_steady

    @cached_property
    def rank(self) -> float:
        """Its cost, and more if it relies on being the first of several matches."""
        several = sum(len(found) > 1 for found in self.matches.values()) / len(self.matches)
        return self.cost + 1.2 * several

    @cached_property
    def is_true(self) -> bool:
        """Whether the crawler finds the same with it, as only some ways to match were tried."""
        selector = compile_selector(self.css)
        return all(
            selector.find(row.element, str)[:1]
            == ([self.cells[row].element] if row in self.cells else [])
            for row in self._rows
        )

    def chain(self) -> list[Box]:
        """Return a cell and the boxes around it, short of its row."""
        row, cell = next(iter(self.cells.items()))
        return [box for box in cell.core.up_to() if not box.holds(row)] or [cell]


def columns_in(rows: Sequence[Box], sequels: Mapping[Box, Box], most: int = 400) -> list[Column]:
    """Return the columns, the cheapest first. At most so many boxes of a row are looked at.

    A row's sequel is the sibling in which it goes on, as a `dt` does in its `dd`.
    """
    columns: dict[str, Column] = {}
    for row in rows:
        found = [*_matches(row, most)]
        if sequel := sequels.get(row):
            step = f"{tag_of(row.element)} + {tag_of(sequel.element)}"
            found.append((step, TAG, sequel))
            inner = (match for match in _matches(sequel, most) if match[2] is not sequel)
            found += [(f"{step} {css}", cost + 0.1, box) for css, cost, box in inner]
        for css, cost, box in found:
            column = columns.get(css) or columns.setdefault(css, Column(css, cost, rows))
            column.matches[row].append(box)
    return sorted(columns.values(), key=lambda column: (column.rank, column.css))


def worth_proposing(columns: list[Column]) -> list[Column]:
    """Leave out those that only a user's example should choose."""
    # Unless most rows share one, the `dt`s are no labels. They may be the names of writers.
    if not any(column.follows_a_label and column.fill > 0.5 for column in columns):
        columns = [column for column in columns if not column.follows_a_label]
    # A post's second paragraph, or the links in it, are no values of their own.
    texts = {cell for column in columns if column.is_prose for cell in column.cells.values()}
    parts = {box for text in texts for box in text.inside()[1:] if box.size}
    return [c for c in columns if 2 * len(parts.intersection(c.cells.values())) <= len(c.cells)]


def _matches(row: Box, most: int) -> Iterator[tuple[str, float, Box]]:
    scopes: dict[Box | None, tuple[Hook, ...]] = {}
    for box in row.inside(most):
        outer = scopes.get(box.parent, ())
        names = [hook for hook in box.hooks[:2] if hook.cost < TAG and box is not row]
        scopes[box] = (*[hook for hook in outer if hook not in names][-4:], *names)
        if box.size or box.tag == "a" or not box.children:
            yield from ((css, cost, box) for css, cost in dict(_selectors(box, row, outer)).items())


def _selectors(box: Box, row: Box, scopes: Sequence[Hook]) -> Iterator[tuple[str, float]]:
    tag, own = tag_of(box.element), [hook for hook in box.hooks if hook.cost < STATE]
    for hook in own:
        yield hook.css, hook.cost
        if hook.css[0] == ".":
            yield tag + hook.css, hook.cost + 0.6
    if box is row or box.parent is None:
        return
    for css in labels.after_label(box)[:1]:
        yield css, LABEL
    if box.tag in ("h2", "h3", "h4"):  # the first story of a page may have a larger heading
        yield ":is(h2, h3, h4)", TAG
    for scope in scopes:
        for hook in own[:2]:
            yield f"{scope.css} {hook.css}", scope.cost + hook.cost
    placed = f"{tag}:nth-of-type({box.nth})"
    if box.tag in ("td", "p", "dd", "li", "a"):
        yield placed, POSITION + 1
    for hook in box.parent.hooks[:2]:
        if hook.cost < STATE:
            yield f"{hook.css} > {tag}", hook.cost + TAG + 0.5
            yield f"{hook.css} > {placed}", hook.cost + POSITION + 1
    if box.parent.tag == "td":
        yield f"td:nth-of-type({box.parent.nth}) {tag}", POSITION + TAG


def _running_text_in(box: Box) -> int:
    """Count its own text and that of its bare children. A template names the parts that it has."""
    written = (c for c in box.children if c.tag in _WRITTEN_BLOCKS or not c.classes)
    return sum(map(len, box.own)) + sum(c.size for c in written if c.tag not in ("div", "section"))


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
    tags = {"a" if cell.core.href else cell.tag for cell in column.cells.values()}
    # Two or three bare pieces are more often a year, a length and a rating than a list.
    least = 2 if tags <= {"a", "li"} else 4
    if max(counts) < least or (len(counts) == 1 and (tags != {"li"} or max(counts) < 3)):
        return False
    return all(
        len({(box.kind, box.parent and (box.parent.kind, box.parent.parent)) for box in found}) == 1
        for found in column.matches.values()
    )
