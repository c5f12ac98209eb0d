"""Prices, which a shop may write in three elements, twice, and beside the one that it has cut."""

from collections.abc import Sequence

from tornado_crawl.inspect import kinds
from tornado_crawl.inspect.boxes import Box
from tornado_crawl.inspect.cells import Column
from tornado_crawl.inspect.fields import Field, Place, is_struck, read
from tornado_crawl.inspect.hooks import STYLE
from tornado_crawl.parsing.text import text_of


def price_selector(column: Column, columns: Sequence[Column]) -> str | None:
    """Return a selector for one whole price in each cell of a column, if they are prices."""
    cells = column.cells
    if not kinds.are_mostly([*map(kinds.is_money, column.texts)]):
        return None
    struck = {is_struck(cell.core) for cell in cells.values()}
    if len(struck) > 1 or any(map(_lacks_its_cents, cells.values())):
        return None
    pairs = {row for row, cell in cells.items() if len(amounts(cell)) > 1}
    if not pairs:
        return column.css
    if all(cell.own and kinds.is_price(cell.own[0]) for cell in cells.values()):
        return f"{column.css}::text"
    for inner in columns:
        if inner.cost < STYLE > column.cost and pairs <= inner.cells.keys() <= cells.keys():
            found = inner.cells.items()
            if all(cells[row].holds(cell) and _is_current(cell) for row, cell in found):
                whole = f"{inner.css}, {column.css}:not(:has({inner.css}))"
                return whole if len(found) < len(cells) else None
    return column.css


def amounts(box: Box) -> list[str]:
    """Return those that `::number` sees, which passes over what a tag strikes out."""
    return kinds.MONEY.findall(text_of(box.element, as_number=True)) if box.size < 300 else []


def _is_current(box: Box) -> bool:
    return kinds.is_price(box.text) and not is_struck(box.core)


def _lacks_its_cents(box: Box) -> bool:
    own = amounts(box)
    around = (amounts(outer) for outer in box.up_to()[1:3])
    return len(own) == 1 and any(
        len(a) == 1 and len(a[0]) > len(own[0]) and a[0].startswith(own[0]) for a in around
    )


def tidied(fields: list[Field], places: Sequence[Place]) -> list[Field]:
    """Where the markup has given two columns of prices, tell by their values how they belong."""
    prices = [field for field in fields if field.name == "price" and field.type == "number"]
    if not any(field.name.endswith("price") and field.name != "old_price" for field in fields):
        # No row has a new price, so the class that seemed to speak of an old one did not.
        return [f._replace(name="price") if f.name == "old_price" else f for f in fields]
    if len(prices) < 2:
        return fields
    first, second = prices[:2]
    values = {field: read(field.selector, places) for field in (first, second)}
    orders = {(a > b) - (a < b) for a, b in zip(*values.values(), strict=True) if a and b}
    changes: dict[Field, Field | None] = {}
    if not orders and first.selector.count("::") == second.selector.count("::") == 1:
        either = f"{first.selector.removesuffix('::number')}, {second.selector}"
        changes = {first: first._replace(selector=either), second: None}
    elif orders == {0}:
        changes = {second: None}
    elif len(unequal := orders - {0}) == 1:
        old, new = (first, second) if unequal == {1} else (second, first)
        if values[old].count(None) >= values[new].count(None):  # or the lower is a special offer
            changes = {old: old._replace(name="old_price")}
    return [kept for field in fields if (kept := changes.get(field, field))]
