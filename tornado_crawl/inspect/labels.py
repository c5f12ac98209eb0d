"""Values that a label names, as in a table of a product's particulars."""

import re
from collections.abc import Iterable

from tornado_crawl.extract.selectors import compile_selector
from tornado_crawl.inspect.boxes import Box
from tornado_crawl.inspect.hooks import tag_of
from tornado_crawl.parsing.html import Html

#: Only such labels go into a selector, where they need no escapes.
_PLAIN = re.compile(r"[^\W\d][\w ().,/%#&'-]{0,39}:?")


def label_in(box: Box) -> str:
    """Return the label with which a box begins, as in `<p><b>Size:</b> 12</p>`."""
    has_one = len(box.own) == 1 and box.pieces == 2 and box.children[0].text.endswith(":")
    return box.children[0].text if has_one else ""


def label_before(box: Box) -> str:
    """Return the label that stands before a box, as a `dt` does."""
    before = box.previous
    if before and before.tag == "dt" and not before.size:
        return _title_of_icon(before)
    if before is None or not 0 < before.size < 45 or before.pieces > 2 or box.tag in ("th", "dt"):
        return ""
    is_label = is_formal(box) or before.tag == "label" or before.text.endswith(":")
    return before.text if is_label and not box.text.endswith(":") else ""


def label_around(box: Box) -> str:
    """Return the label before a box, or before an outer one that has no other text."""
    return next(filter(None, map(label_before, reversed(box.core.up_to(box.shell)))), "")


def _title_of_icon(label: Box) -> str:
    return next(filter(None, (box.element.attr("title") for box in label.inside(4))), "")


def is_formal(box: Box) -> bool:
    """Whether the markup itself, and not just a colon, makes a label of the box before."""
    before = box.previous
    if before is None or (before.tag != "label" and "label" in before.words):
        return before is not None
    is_pair = before.tag == "td" and box.parent is not None and len(box.parent.children) == 2
    return is_pair or before.tag in ("th", "dt")


def label_selector(box: Box, html: Html) -> str | None:
    """Return a selector that finds a value by its label, wherever that stands on another page."""
    inner, tag = label_in(box), tag_of(box.element)
    if not _PLAIN.fullmatch(label := inner or label_before(box)):
        return None
    if inner:
        choices = {f'{tag}:contains("{label}")': "::text"} if tag in ("p", "li") else {}
        choices[f'xpath://{tag}[normalize-space(*[1])="{label}"]'] = "/text()"
    else:
        assert box.previous
        choices, kind = dict.fromkeys(after_label(box), ""), tag_of(box.previous.element)
        choices[f'xpath://{kind}[normalize-space()="{label}"]/following-sibling::*[1]'] = ""
    for css, ending in choices.items():
        if compile_selector(css).find(html.document, str) == [box.element]:
            return css + ending
    return None


def after_label(box: Box) -> list[str]:
    """Return the CSS that leads from the label before a box to that box, the best first."""
    before, label = box.previous, label_before(box)
    if before is None or not _PLAIN.fullmatch(label):
        return []
    marks = [hook.css for hook in before.hooks if hook.is_name and hook.css[0] != "#"]
    if (kind := tag_of(before.element)) not in ("div", "span"):
        marks.insert(0, kind)
    says_so = f':contains("{label.rstrip(" :")}")' if before.size else f':has([title="{label}"])'
    return [f"{mark}{says_so} + {tag_of(box.element)}" for mark in marks]


def shared(labels: Iterable[str]) -> str:
    """Return the label that all the cells of a column have, if they do."""
    return distinct.pop() if len(distinct := set(labels)) == 1 else ""
