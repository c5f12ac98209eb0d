"""The values on a page about one thing, such as a product or a ticket."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from tornado_crawl.extract.fields import PAGE, Content, Query
from tornado_crawl.inspect import kinds, labels
from tornado_crawl.inspect.boxes import Box, boxes_of
from tornado_crawl.inspect.cells import is_one_value
from tornado_crawl.inspect.fields import (
    Field,
    is_struck,
    is_usual,
    name_for,
    slug,
    typed,
    with_own_names,
)
from tornado_crawl.inspect.hooks import STYLE
from tornado_crawl.inspect.places import is_furniture, weights_of
from tornado_crawl.inspect.selectors import selector_for
from tornado_crawl.markdown.tree import names
from tornado_crawl.model.messages import Item
from tornado_crawl.parsing.html import Html

_MOST_FIELDS, _MOST_TRIED = 12, 60
_PROSE = names("description content body text summary abstract wiki")
_FILLED_IN = (
    "input[name][value]:is(:not([type]), [type=text], [type=email], [type=number], [type=date])"
)


class _Value(NamedTuple):
    box: Box
    name: str
    selector: str | None = None
    #: It is a value even if it is the same on each page.
    is_sure: bool = False


def particulars(pages: Sequence[Content], known: Sequence[Item] = ()) -> list[Field]:
    """Return the fields of the first page, leaving out what the pages' `known` rows have.

    A second page shows which values belong to the site, and which selectors hold.
    """
    html = pages[0].html
    if html is None:
        return []
    places = [(page, PAGE) for page in pages]
    listed = {name: [row[name] for row in known] for name in (known[0] if known else ())}
    seen = list(listed.values())
    fields: list[Field] = []
    given: list[Box] = []
    for box, name, selector, is_sure in islice(_values(html), _MOST_TRIED):
        if any(other.holds(box) for other in given):
            continue
        if not (selector := selector or selector_for([box], html, limit=STYLE)):
            continue
        is_picture = box.tag == "img"
        field = (
            Field(name, f"{selector}::attr(src)", "url")
            if is_picture
            else typed(name, selector, places)
        )
        values = [Query("--detail", field.selector).first(page, PAGE) for page in pages]
        varies = len(set(values) - {None, ""}) == len(pages)
        if values[0] is None or not re.search(r"\w", str(values[0])) or not (varies or is_sure):
            continue
        given.append(box)
        # Two values that never vary may be equal by chance.
        if listed.get(name) != values and not (varies and values in seen):
            seen.append(values)
            fields.append(field)
    return with_own_names(fields[:_MOST_FIELDS], listed)


def _values(html: Html) -> Iterator[_Value]:
    weights = html.once(weights_of)
    boxes = [box for box in html.once(boxes_of) if not is_furniture(weights[box.start])]
    main = [box for box in boxes if weights[box.start] == 1]
    heading = next((box for box in main if box.tag == "h1" and box.size), None)
    if heading:
        yield _Value(heading, "title")
    prices = (box for box in main if 1 < box.size < 40 and kinds.is_price(box.text))
    if price := next((box for box in prices if not is_struck(box.core)), None):
        named = next((box for box in price.core.up_to(price) if box.hooks[0].is_name), price)
        yield _Value(named, "price", labels.label_selector(price, html), is_sure=True)
    yield from islice(_labelled(boxes, html), _MOST_TRIED // 2)
    yield from _prose([box for box in main if not (heading and box.holds(heading))])
    yield from islice((_Value(box, "image") for box in main if _is_picture(box)), 1)
    yield from _named(boxes)


def _labelled(boxes: list[Box], html: Html) -> Iterator[_Value]:
    found = (box for box in boxes if box.tag == "input" or 0 < box.size < 300)
    tried = 0
    for box in found:
        if box.tag == "input":
            name = box.element.attr("name") or ""
            if box.element.matches(_FILLED_IN) and re.fullmatch(r"[\w.\[\]-]+", name, re.A):
                yield _Value(box, slug(name), f'[name="{name}"]::attr(value)')
        elif label := labels.label_in(box) or labels.label_before(box):
            if (tried := tried + 1) > _MOST_TRIED:  # each try searches the page
                return
            is_form = _has_controls(box) or "password" in label.lower()
            if not is_form and (selector := labels.label_selector(box, html)):
                yield _Value(box, slug(label), selector, labels.is_formal(box))


def _named(boxes: list[Box]) -> Iterator[_Value]:
    """Yield what has a usual name, and is the only one of that name."""
    counts = Counter(hook.css for box in boxes for hook in box.hooks)
    for box in boxes:
        best = box.hooks[0]
        is_alone = box.tag == "time" or (best.is_name and counts[best.css] == 1)
        if is_alone and 0 < box.size < 200 and is_one_value(box.core) and box.text:
            name = name_for([box], [box.text])
            if is_usual(name) or "itemprop" in box.element.attrs:
                yield _Value(box, name)


def _prose(boxes: list[Box]) -> Iterator[_Value]:
    """Yield the innermost box that has most of the running text."""
    prose = [box for box in boxes if _is_prose(box)]
    if longest := max(prose, key=lambda box: box.size, default=None):
        named = [box for box in prose if box.size > 0.8 * longest.size and box.hooks[0].is_name]
        yield _Value(
            named[-1] if named else longest, "text" if longest.size > 1500 else "description"
        )


def _is_prose(box: Box) -> bool:
    if box.tag == "p":
        return box.size > 80
    if not box.size or box.size < 15 * box.pieces or _PROSE.isdisjoint(box.words):
        return False
    linked = sum(inner.size for inner in box.inside() if inner.href)
    return linked < box.size / 2 and not _has_controls(box)


def _has_controls(box: Box) -> bool:
    return box.element.select_one("input:not([type=hidden]), select, textarea") is not None


def _is_picture(box: Box) -> bool:
    if box.tag != "img":
        return False
    width, address = box.element.attr("width") or "", box.element.attr("src") or "data:"
    return not address.startswith("data:") and not (width.isdecimal() and len(width) < 3)
