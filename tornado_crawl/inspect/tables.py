"""A table's columns, which its header names."""

from collections.abc import Iterator, Sequence

from tornado_crawl.extract.tables import named_rows
from tornado_crawl.inspect.boxes import Box
from tornado_crawl.inspect.columns import Columns
from tornado_crawl.inspect.fields import Field, name_for, slug, typed
from tornado_crawl.inspect.hooks import words
from tornado_crawl.inspect.selectors import shared_hooks

_CONTROLS = "input[type=checkbox], button, .btn"


def table_of(row: Box) -> Box:
    return next(box for box in row.ancestors() if box.tag == "table")


def without_subheadings(rows: list[Box]) -> list[Box]:
    """Leave out the rows that are one cell across the table, as a group's name or a pager is."""
    return [row for row in rows if len(row.children) > 1] or rows


def has_spans(rows: Sequence[Box]) -> bool:
    """Whether a cell's place among its siblings may not be its column."""
    return len({len(row.children) for row in rows}) > 1 or any(
        (cell.element.attr(name) or "1") != "1"
        for row in rows
        for cell in row.children
        for name in ("rowspan", "colspan")
    )


def headed_fields(columns: Columns) -> Iterator[Field]:
    """Yield a field for each column that holds data. No cell may span others."""
    rows, title = columns.rows, columns.title
    headings = next(iter(named_rows(table_of(rows[0]).element)), (None, {}))[1]
    by_column = zip(*(row.children for row in rows), strict=True)
    for number, (heading, cells) in enumerate(zip(headings, by_column, strict=False), 1):
        texts = [cell.text for cell in cells if cell.text]
        is_unheaded = heading == f"column {number}"
        has_controls = all(cell.element.select_one(_CONTROLS) is not None for cell in cells)
        is_alike = len(set(texts)) < 2
        if (is_unheaded and is_alike) or (has_controls and (is_alike or number == 1)):
            continue
        names = _names_of(cells, heading)
        tags = {cell.tag for cell in cells}
        by_place = f"{tags.pop() if len(tags) == 1 else 'tr > '}:nth-child({number})"
        css = next((css for css in names if _finds(css, rows, cells)), by_place)
        # Beside its title, a cell may have links to edit the row or to delete it.
        first = title and title.cells.get(rows[0])
        if title and first and cells[0].holds(first) and title.fill == 1:
            css = title.css if cells[0].pieces > first.pieces + 2 else css
        has_words = not is_unheaded and any(map(str.isalnum, heading))
        yield typed(slug(heading) if has_words else name_for(cells[:1], texts), css, columns.places)


def _names_of(cells: Sequence[Box], heading: str) -> list[str]:
    """One that repeats the heading names the column. Another may tell of these values alone."""
    hooks, said = shared_hooks(cells), words(heading)
    echoes = [
        h.css for h in hooks if said and h.css[0] == "." and words(h.css)[-len(said) :] == said
    ]
    return echoes + [hook.css for hook in hooks if hook.is_name]


def _finds(css: str, rows: Sequence[Box], cells: Sequence[Box]) -> bool:
    return all(
        not row.element.matches(css) and row.element.select(css) == [cell.element]
        for row, cell in zip(rows, cells, strict=True)
    )
