"""The values on a page about one thing, such as a product or a ticket."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from tornado_crawl.extract.fields import PAGE, Content, Query
from tornado_crawl.extract.selectors import compile_selector
from tornado_crawl.inspect import kinds
from tornado_crawl.inspect.boxes import Box, boxes_of
from tornado_crawl.inspect.columns import is_one_value
from tornado_crawl.inspect.fields import (
    Field,
    is_struck,
    is_usual,
    name_for,
    slug,
    typed,
    with_own_names,
)
from tornado_crawl.inspect.hooks import STYLE, tag_of
from tornado_crawl.inspect.places import is_furniture, weights_of
from tornado_crawl.inspect.selectors import selector_for
from tornado_crawl.model.messages import Item
from tornado_crawl.parsing.html import Html

_MOST_FIELDS, _MOST_TRIED = 10, 40
#: Only such labels go into a selector, where they need no escapes.
_LABEL = re.compile(r"[^\W\d][\w ().,/%#&'-]{0,39}")
_PROSE = frozenset({"description", "content", "body", "text", "summary", "abstract", "wiki"})


def particulars(pages: Sequence[Content], known: Sequence[Item] = ()) -> list[Field]:
    """Return the fields of the first page, leaving out what the pages' `known` rows have.

    A second page shows which values belong to the site, and which selectors hold.
    """
    html = pages[0].html
    if html is None:
        return []
    places = [(page, PAGE) for page in pages]
    seen = [[row.get(name) for row in known] for name in (known[0] if known else ())]
    fields: list[Field] = []
    given: list[Box] = []
    for _, (box, name, selector, is_labelled) in zip(
        range(_MOST_TRIED), _values(html), strict=False
    ):
        if any(other.holds(box) for other in given) or len(fields) == _MOST_FIELDS:
            continue
        selector = selector or selector_for([box], html, limit=STYLE)
        if not selector:
            continue
        if box.tag == "img":
            field = Field(name, f"{selector}::attr(src)", "url")
        else:
            field = typed(name, selector, places)
        values = [Query("--detail", field.selector).first(page, PAGE) for page in pages]
        differs = len(pages) == 1 or (values[0] != values[1] and values[1] not in (None, ""))
        if values[0] not in (None, "") and (differs or is_labelled):
            given.append(box)
            if values not in seen or (
                is_labelled and not differs and name not in (known or [{}])[0]
            ):
                seen.append(values)
                fields.append(field)
    return with_own_names(fields, known[0] if known else ())


def _values(html: Html) -> Iterator[tuple[Box, str, str | None, bool]]:
    """Yield what may be a value: its box, a name, a selector if one is known, and if labelled."""
    weights = html.once(weights_of)
    boxes = [box for box in html.once(boxes_of) if not is_furniture(weights[box.start])]
    main = [box for box in boxes if weights[box.start] == 1]
    headings = [box for box in boxes if box.tag == "h1" and box.size]
    if heading := next((box for box in headings if weights[box.start] == 1), None):
        yield heading, "title", None, False
    prices = (box for box in main if 1 < box.size < 40 and kinds.is_price(box.text))
    if price := next((box for box in prices if not is_struck(box.core.up_to())), None):
        named = [box for box in price.core.up_to(price) if box.hooks[0].is_name] or [price]
        yield named[0], "price", label_selector(price, html), False
    for box in boxes:
        if (label := _label_of(box)) and (selector := label_selector(box, html)):
            yield box, slug(label), selector, True
    counts = Counter(hook.css for box in boxes for hook in box.hooks)
    for box in boxes:
        is_alone = box.hooks[0].css == "time" or (
            box.hooks[0].is_name and counts[box.hooks[0].css] == 1
        )
        if is_alone and 0 < box.size < 200 and is_one_value(box.core) and box.text:
            name = name_for([box], [box.text])
            if is_usual(name) or "itemprop" in box.element.attrs:
                yield box, name, None, False
    prose = [box for box in main if box.size > 80 and box.tag != "body" and _is_prose(box)]
    if prose := [box for box in prose if not (heading and box.holds(heading))]:
        longest = max(box.size for box in prose)
        text = [box for box in prose if box.size > 0.8 * longest and box.hooks[0].is_name][-1:]
        yield (
            (text or [max(prose, key=lambda box: box.size)])[0],
            "description" if longest < 1500 else "text",
            None,
            False,
        )
    pictures = [box for box in main if box.tag == "img" and _is_picture(box)]
    if pictures:
        yield pictures[0], "image", None, False


def _is_prose(box: Box) -> bool:
    if box.tag == "p":
        return True
    linked = sum(inner.size for inner in box.inside() if inner.href)
    return (
        bool(_PROSE.intersection(box.words))
        and linked < box.size / 3
        and box.size > 25 * box.pieces
    )


def _is_picture(box: Box) -> bool:
    width, address = box.element.attr("width") or "", box.element.attr("src") or "data:"
    return not address.startswith("data:") and not (width.isdecimal() and len(width) < 3)


def _label_of(box: Box) -> str:
    """Return the label that stands just before a value, or in front of its text."""
    if box.tag == "input":
        is_shown = (box.element.attr("type") or "text") in (
            "text",
            "email",
            "url",
            "number",
            "date",
        )
        return box.element.attr("name") or "" if is_shown and box.element.attr("value") else ""
    if not 0 < box.size < 300:
        return ""
    if len(box.own) == 1 and box.pieces == 2 and box.children[0].text.endswith(":"):
        return box.children[0].text
    before = box.previous
    if (
        before is None
        or not 0 < before.size < 45
        or box.tag in ("th", "dt")
        or box.text.endswith(":")
    ):
        return ""
    is_pair = before.tag == "td" and box.parent and len(box.parent.children) == 2
    is_label = before.tag in ("th", "dt", "label") or "label" in before.words or is_pair
    return before.text if is_label or before.text.endswith(":") else ""


def label_selector(box: Box, html: Html) -> str | None:
    """Return a selector that finds a value by its label, wherever that stands on another page."""
    label = _label_of(box)
    if box.tag == "input":
        return (
            f'[name="{label}"]::attr(value)' if re.fullmatch(r"[\w.\[\]-]+", label, re.A) else None
        )
    if not _LABEL.fullmatch(text := label.rstrip(" :")):
        return None
    tag, before = tag_of(box.element), box.previous
    if before and before.text == label:
        marks = dict.fromkeys([tag_of(before.element), *(h.css for h in before.hooks if h.is_name)])
        choices = [
            f'{mark}:contains("{text}") + {tag}' for mark in marks if mark not in ("div", "span")
        ]
        choices.append(
            f'xpath://{tag_of(before.element)}[normalize-space()="{label}"]/following-sibling::*[1]'
        )
        ending = ""
    else:
        choices = [f'xpath://{tag}[normalize-space(*[1])="{label}"]']
        if tag in ("p", "li"):
            choices.insert(0, f'{tag}:contains("{text}:")')
        ending = "::text"
    for css in choices:
        if compile_selector(css).find(html.document, str) == [box.element]:
            return css + ("/text()" if ending and css.startswith("xpath:") else ending)
    return None
