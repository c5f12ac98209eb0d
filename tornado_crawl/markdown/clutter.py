"""Small things within a page's content that say nothing of their own: buttons, labels, copies."""

from collections import Counter

from turbohtml import Element, Text

from tornado_crawl.markdown.inline import source_of
from tornado_crawl.markdown.tree import texts
from tornado_crawl.parsing.html import collapse

#: A button has fewer characters than this, and so has a text that is repeated by chance.
_BUTTON = 40
#: So many links with one text are a listing's buttons, such as "Read more".
_BUTTONS_ALIKE = 3
_SHARED_BY_TWINS = 0.9
_MAY_BE_A_TWIN = (
    "[class*=mobile i], [class*=hidden i], [class*=-none], [class*=clone], [class*=duplicate], "
    "[aria-hidden=true]"
)
_INLINE = ":is(span, a, time, label, small, strong, b, em, i, del, ins, s)"
_IN_CODE_OR_HEADING = "pre, code, h1, h2, h3, h4, h5, h6"


def drop_clutter(root: Element) -> None:
    _drop_twins(root)
    _drop_buttons(root)
    for element in list(root.iter_elements(("img", "label"))):
        if element.closest("p, td, th, li:has(> input)"):
            continue
        # An image that cannot be shown would leave its description among the text.
        is_idle = not source_of(element) if element.tag == "img" else element.attr("for")
        if is_idle:
            element.extract()
    _part_words(root)


def _drop_buttons(root: Element) -> None:
    """They are links such as "Read more" that stand alone, and lead nowhere that no other does."""
    links = [(link, text) for link in root.iter_elements("a") if (text := collapse(link.text))]
    texts_of = Counter(href for href, _ in {(link.attr("href"), text) for link, text in links})
    uses = Counter(text for _, text in links)
    for link, text in links:
        href = link.attr("href") or ""
        is_needless = href in ("", "#") or href.startswith("javascript:") or texts_of[href] > 1
        is_a_label = len(text) < _BUTTON and not any(map(str.isdecimal, text))
        if is_needless and is_a_label and uses[text] >= _BUTTONS_ALIKE and _stands_alone(link):
            texts_of[href] -= 1
            link.extract()


def _stands_alone(link: Element) -> bool:
    beside = (link.previous_sibling, link.next_sibling)
    return not (
        any(isinstance(node, Text) and node.data.strip() for node in beside)
        or link.closest(f"td, th, dl, {_IN_CODE_OR_HEADING}")
        or link.select_one("h2, h3, h4, img, code")
    )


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
            if size >= _BUTTON and shared >= _SHARED_BY_TWINS * size:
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
