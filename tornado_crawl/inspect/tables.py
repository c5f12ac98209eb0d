"""A table's columns, which its header names."""

from collections.abc import Iterator, Sequence

from tornado_crawl.extract.fields import Content
from tornado_crawl.extract.tables import named_rows
from tornado_crawl.inspect.boxes import Box
from tornado_crawl.inspect.fields import Field, name_for, slug, typed
from tornado_crawl.inspect.hooks import TAG
from tornado_crawl.inspect.selectors import shared_hooks


def table_of(row: Box) -> Box:
    return next(box for box in row.ancestors() if box.tag == "table")


def has_spans(rows: Sequence[Box]) -> bool:
    """Whether a cell's place among its siblings may not be its column."""
    return len({len(row.children) for row in rows}) > 1 or any(
        (cell.element.attr(name) or "1") != "1"
        for row in rows
        for cell in row.children
        for name in ("rowspan", "colspan")
    )


def headed_fields(rows: Sequence[Box], source: Content) -> Iterator[Field]:
    """Yield a field for each column that is not empty. No cell may span others."""
    headings = next(iter(named_rows(table_of(rows[0]).element)), (None, {}))[1]
    places = [(source, row.element) for row in rows]
    columns = zip(*(row.children for row in rows), strict=True)
    for number, (heading, cells) in enumerate(zip(headings, columns, strict=False), 1):
        texts = [cell.text for cell in cells if cell.text]
        is_unheaded = heading == f"column {number}"
        if is_unheaded and len(set(texts)) < 2:  # tick boxes and buttons
            continue
        names = (
            hook.css
            for hook in shared_hooks(cells)
            if hook.is_name and hook.cost < TAG and _finds(hook.css, rows, cells)
        )
        tags = {cell.tag for cell in cells}
        css = next(names, f"{tags.pop() if len(tags) == 1 else 'tr > '}:nth-child({number})")
        has_words = not is_unheaded and any(map(str.isalnum, heading))
        yield typed(slug(heading) if has_words else name_for(cells[:1], texts), css, places)


def _finds(css: str, rows: Sequence[Box], cells: Sequence[Box]) -> bool:
    return all(
        not row.element.matches(css) and row.element.select_one(css) == cell.element
        for row, cell in zip(rows, cells, strict=True)
    )
