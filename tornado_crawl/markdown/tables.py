"""A table of data becomes a plain grid. One that only lays a page out becomes its blocks."""

from copy import copy
from itertools import takewhile

from turbohtml import Element, Markdown

from tornado_crawl.markdown.tree import (
    HEADINGS,
    Classes,
    children,
    holding,
    is_blank,
    label,
    length,
    names,
)
from tornado_crawl.parsing.html import collapse

_PARTS = ("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th")
_IN_A_TABLE = ("thead", "tbody", "tfoot", "tr", "colgroup")
_BLOCKS = ("table", "pre", *HEADINGS)
_ROLES = {"table": "table", "grid": "table", "rowgroup": "tbody", "row": "tr"}
_ROLES |= {"columnheader": "th", "rowheader": "th", "cell": "td", "gridcell": "td"}
#: Javadoc's tables are runs of cells, which a style sheet wraps into rows.
_CELL_RUNS = names("summary-table details-table")
_LONGEST_PLAIN_CELL = 600
_LONGEST_REPEATED_CELL = 200
#: Spans may make a grid this many times as large as its cells are many.
_MOST_GROWTH = 20

Rows = list[list[Element]]


def mend_tables(root: Element, classes: Classes) -> None:
    for table in root.select("div:is([role=table], [role=grid])"):
        _follow_roles(table)
    tables = list(root.iter_elements("table"))
    runs = [run for run in classes.select(_CELL_RUNS) if _wrap_into_rows(run)]
    for table in tables + [run for run in runs if any(run.iter_elements(_BLOCKS))]:
        _mend(table)


def _follow_roles(table: Element) -> None:
    for part in (table, *table.select("[role]")):
        part.tag = _ROLES.get(part.attr("role") or "", part.tag)
    for wrapper in table.select(":is(table, tbody, tr) > div"):
        wrapper.unwrap()


def unfold_misshapen(root: Element, style: Markdown) -> None:
    """turbohtml copies the HTML of a table that is still no grid, event handlers and all."""
    for table in reversed(list(root.iter_elements("table"))):
        if table.to_markdown(style).startswith("<table"):
            for part in list(table.iter_elements(_PARTS, include_self=True)):
                part.tag = "div"


def _wrap_into_rows(run: Element) -> bool:
    cells = children(run)
    width = len(list(takewhile(lambda cell: cell.has_class("table-header"), cells)))
    if run.tag != "div" or not width or len(cells) % width:
        return False
    run.tag = "table"
    for number, cell in enumerate(cells):
        cell.tag = "td" if number >= width else "th"
    for first, last in zip(cells[::width], cells[width - 1 :: width], strict=True):
        first.wrap_siblings(Element("tr"), until=last)
    return True


def _mend(table: Element) -> None:
    for caption in children(table, "caption"):
        caption.tag = "div"
        table.insert_before(caption)
    parts = children(table)
    groups = [part for tag in ("thead", "tbody", "tfoot") for part in parts if part.tag == tag]
    lines = [row for group in groups or [table] for row in children(group, "tr")]
    rows = [children(line, "td", "th") for line in lines]
    if not any(rows) or any(part.tag not in _IN_A_TABLE for part in parts):
        return _unfold(table, rows, [])
    has_header = lines[0].matches("thead > tr") or all(
        cell.tag == "th" or is_blank(cell) for cell in rows[0]
    )
    is_spanned = table.select_one("[colspan], [rowspan]") is not None
    blocks = list(table.iter_elements(_BLOCKS))
    is_a_column_of_blocks = max(map(len, rows)) == 1 and table.select_one("p + p")
    if is_a_column_of_blocks or (not has_header and _is_layout(table, rows, blocks)):
        return _unfold(table, rows, [])
    if any(block.tag == "table" or "\n" in block.text.strip() for block in blocks):
        # No cell can hold these, so each value follows the name of its column.
        is_named = not is_spanned and len(rows) > 1 and len(rows[0]) > 1
        return _unfold(table, rows, rows[0] if is_named else [])
    if (is_spanned or len(set(map(len, rows))) > 1) and not _fill_grid(lines, rows):
        return _unfold(table, rows, [])
    for block in blocks:
        block.tag = "code" if block.tag == "pre" else "div"
    if not has_header and any(cell.tag == "th" for cell in rows[0]):
        lines[0].insert_before(Element("tr", children=[Element("th") for _ in rows[0]]))
    return None


def _is_layout(table: Element, rows: Rows, blocks: list[Element]) -> bool:
    if table.attr("role") in ("presentation", "none") or max(map(len, rows)) < 2:
        return True
    if any(cell.tag == "th" for row in rows for cell in row):
        return False
    return (
        bool(blocks)
        or (len(rows) == 1 and table.select_one("p, div, ul, ol, br") is not None)
        or any(length(cell) > _LONGEST_PLAIN_CELL for row in rows for cell in row)
    )


def _unfold(table: Element, rows: Rows, header: list[Element]) -> None:
    titles = [collapse(cell.text) for cell in header]
    if any(len(title) > _LONGEST_REPEATED_CELL for title in titles):
        titles = []
    for row in rows[1:]:
        for title, cell in zip(titles, row, strict=False):
            if title and not is_blank(cell):
                cell.insert(0, label(title))
    if titles:
        for cell in header:
            cell.extract()
    for part in (table, *table.select(":scope > *, :scope > * > tr")):
        part.tag = part.tag if part.tag in ("p", "pre", *HEADINGS) else "div"
    for row in rows:
        for cell in row:
            cell.tag = "div"


def _fill_grid(lines: list[Element], rows: Rows) -> bool:
    """Give each place a cell, unless that takes too many. A value is repeated down its rows."""
    room = _MOST_GROWTH * sum(map(len, rows))
    grid: list[dict[int, Element]] = [{} for _ in rows]
    ends = {line.parent: number + 1 for number, line in enumerate(lines)}
    for number, row in enumerate(rows):
        column = 0
        for cell in row:
            while column in grid[number]:
                column += 1
            width, height = _span(cell, "colspan") or 1, _span(cell, "rowspan") or len(rows)
            below = range(number + 1, min(number + height, ends[lines[number].parent]))
            if (room := room - width * (1 + len(below))) < 0:
                return False
            for n in (number, *below):
                grid[n].update({c: holding("td", "") for c in range(column, column + width)})
            if below and len(cell.html) <= 5 * _LONGEST_REPEATED_CELL:
                for n in below:
                    grid[n][column] = copy(cell)
            grid[number][column] = cell
    columns = 1 + max(max(places, default=0) for places in grid)
    if len(grid) * columns > _MOST_GROWTH * sum(map(len, rows)):
        return False
    for line, places in zip(lines, grid, strict=True):
        for column in range(columns):
            cell = places.get(column) or Element("td")
            for name in ("colspan", "rowspan"):
                if name in cell.attrs:
                    del cell.attrs[name]
            line.append(cell)
    return True


def _span(cell: Element, name: str) -> int:
    digits = (cell.attr(name) or "").strip()[:6]
    return int(digits) if digits.isdecimal() else 1
