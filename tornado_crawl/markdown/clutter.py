"""Small things within a page's content that say nothing of their own: labels, buttons, copies."""

from turbohtml import Element, Text

from tornado_crawl.markdown.controls import drop_buttons
from tornado_crawl.markdown.copies import drop_own_quotations, drop_twins
from tornado_crawl.markdown.inline import source_of
from tornado_crawl.markdown.threads import shorten_member_cards
from tornado_crawl.markdown.tree import length, parent_of

_TAG = "a[rel~=tag]"
_INLINE = ":is(span, a, time, label, small, strong, b, em, i, del, ins, s)"
_IN_CODE_OR_HEADING = "pre, code, h1, h2, h3, h4, h5, h6"


def drop_clutter(root: Element) -> None:
    drop_twins(root)
    drop_own_quotations(root)
    shorten_member_cards(root)
    drop_buttons(root)
    _drop_tag_lines(root)
    for element in list(root.iter_elements(("img", "label"))):
        if not element.closest("p, td, th, li:has(> input)") and _is_idle(element):
            element.extract()
    _part_words(root)


def _drop_tag_lines(root: Element) -> None:
    for line in set(map(parent_of, root.select(_TAG))):
        if line and line != root and sum(map(length, line.select(_TAG))) > length(line) / 2:
            line.extract()


def _is_idle(element: Element) -> bool:
    if element.tag == "img":  # one that cannot be shown would leave its description in the text
        return not source_of(element)
    return bool(element.attr("for") or (element.find("input") and not element.closest("li")))


def _part_words(root: Element) -> None:
    """Outside running text, it is often a style sheet that puts a gap between two elements."""
    for element in root.select(f"{_INLINE} + {_INLINE}"):
        before = element.previous_sibling
        if isinstance(before, Element) and not element.closest(f"p, {_IN_CODE_OR_HEADING}"):
            left, right = before.text, element.text
            if left[-1:].isalnum() and right[:1].isalnum() and len(left) > 1:
                element.insert_before(Text(" "))
