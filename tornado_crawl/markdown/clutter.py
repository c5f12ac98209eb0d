"""Small things within a page's content that say nothing of their own: labels and copies."""

from collections import Counter

from turbohtml import Element, Text

from tornado_crawl.markdown.inline import source_of
from tornado_crawl.markdown.tree import texts

#: A text with fewer characters than this may be repeated by chance.
_SHORTEST_TWIN = 40
_SHARED_BY_TWINS = 0.9
_MAY_BE_A_TWIN = (
    "[class*=mobile i], [class*=hidden i], [class*=-none], [class*=clone], [class*=duplicate], "
    "[aria-hidden=true]"
)
_INLINE = ":is(span, a, time, label, small, strong, b, em, i, del, ins, s)"
_IN_CODE_OR_HEADING = "pre, code, h1, h2, h3, h4, h5, h6"


def drop_clutter(root: Element) -> None:
    _drop_twins(root)
    for element in list(root.iter_elements(("img", "label"))):
        if element.closest("p, td, th, li:has(> input)"):
            continue
        # An image that cannot be shown would leave its description among the text.
        is_idle = not source_of(element) if element.tag == "img" else element.attr("for")
        if is_idle:
            element.extract()
    _part_words(root)


def _drop_twins(root: Element) -> None:
    """A page may hold a part once for each size of screen, or for each lap of a carousel."""
    twins = root.select(_MAY_BE_A_TWIN)
    counts = Counter(run.data.strip() for run in texts(root)) if twins else Counter()
    gone: set[Element] = set()
    for twin in twins:
        if gone.isdisjoint(twin.ancestors) and not twin.closest("table, pre"):
            own = Counter(run.data.strip() for run in texts(twin))
            size = sum(len(run) * times for run, times in own.items())
            shared = sum(len(run) * times for run, times in own.items() if counts[run] > times)
            if size >= _SHORTEST_TWIN and shared >= _SHARED_BY_TWINS * size:
                counts.subtract(own)
                gone.add(twin)
                twin.extract()


def _part_words(root: Element) -> None:
    """Outside running text, it is often a style sheet that puts a gap between two elements."""
    for element in root.select(f"{_INLINE} + {_INLINE}"):
        before = element.previous_sibling
        if isinstance(before, Element) and not element.closest(f"p, {_IN_CODE_OR_HEADING}"):
            left, right = before.text, element.text
            if left[-1:].isalnum() and right[:1].isalnum() and len(left) > 1:
                element.insert_before(Text(" "))
