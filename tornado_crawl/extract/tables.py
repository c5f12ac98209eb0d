"""`--table`: a table's rows, with the names that its header gives to their cells."""

from bisect import bisect
from itertools import takewhile

from turbohtml import Element, Node

from tornado_crawl.model import limits
from tornado_crawl.model.messages import Item
from tornado_crawl.parsing.text import text_of

_MOST_COLUMNS_SPANNED = 1000  # as in the HTML standard
_SORT_ARROWS = " ▲▼△▽↑↓↕⇅"

Cells = list[str | None]


def tables_in(node: Node) -> list[Element]:
    """Return `node` if it is a table, and otherwise the outermost tables inside it."""
    if isinstance(node, Element) and node.tag == "table":
        return [node]
    return [table for child in _children(node) for table in tables_in(child)]


def named_rows(table: Element) -> list[tuple[Element, Item]]:
    """Return each row below the header with its values. A cell fills every place that it spans."""
    grid = _grid(table)
    header = [cells for _, cells in takewhile(lambda row: _is_header(row[0]), grid)]
    width = max((len(cells) for _, cells in grid), default=0)
    _check_size(width * len(grid))
    names = _names(header, width)
    return [
        (row, dict.fromkeys(names) | dict(zip(names, cells, strict=False)))
        for row, cells in grid[len(header) :]
        # A long table may repeat its header.
        if cells and not (cells in header and _children(row, "th"))
    ]


def _children(node: Node, *tags: str) -> list[Element]:
    return [c for c in node.children if isinstance(c, Element) and (not tags or c.tag in tags)]


def _grid(table: Element) -> list[tuple[Element, Cells]]:
    """A column in which no cell begins is none: `colspan=100` only means "the whole width"."""
    size = 0
    placed: list[tuple[Element, dict[int, str]]] = []
    beginnings = set()
    for tag in ("thead", "tbody", "tfoot"):
        for group in _children(table, tag):
            rows = _children(group, "tr")
            places: list[dict[int, str]] = [{} for _ in rows]
            for number, row in enumerate(rows):
                own, column = places[number], 0
                for cell in _children(row, "td", "th"):
                    while column in own:
                        column += 1
                    beginnings.add(column)
                    width = min(_span(cell, "colspan") or 1, _MOST_COLUMNS_SPANNED)
                    spanned = places[number : number + (_span(cell, "rowspan") or len(rows))]
                    _check_size(size := size + width * len(spanned))
                    filled = dict.fromkeys(range(column, column + width), text_of(cell))
                    for place in spanned:
                        place.update(filled)
                placed.append((row, own))
    columns = sorted(beginnings)
    return [
        (row, [own.get(n) for n in columns[: bisect(columns, max(own, default=-1))]])
        for row, own in placed
    ]


def _check_size(cells: int) -> None:
    if cells > limits.TABLE_CELLS:
        raise ValueError(f"a table has more than {limits.TABLE_CELLS:,} cells")


def _span(cell: Element, name: str) -> int:
    """A rowspan of 0 reaches to the end of its group of rows."""
    digits = "".join(takewhile(str.isdecimal, (cell.attr(name) or "").strip()[:9]))
    return int(digits or 1)


def _is_header(row: Element) -> bool:
    if row.matches("thead > tr"):
        return True
    if row.matches("thead ~ * > tr"):
        return False
    cells = _children(row, "td", "th")
    # The corner above the rows' own headings is often an empty <td>.
    is_corner = len(cells) > 2 and not text_of(cells[0])
    return all(cell.tag == "th" for cell in cells[is_corner:])


def _names(header: list[Cells], width: int) -> list[str]:
    # A title across the whole table tells no column from another.
    header = [row for row in header if len(set(row)) > 1 or len(row) < width] or header
    names: dict[str, None] = {}
    for column in range(width):
        parts = ((row[column] or "").strip(_SORT_ARROWS) for row in header if column < len(row))
        name = " ".join(dict.fromkeys(filter(None, parts))) or f"column {column + 1}"
        unique, count = name, 1
        while unique in names:
            unique = f"{name} {(count := count + 1)}"
        names[unique] = None
    return list(names)
