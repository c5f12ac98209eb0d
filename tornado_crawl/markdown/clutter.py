"""Small things within a page's content that say nothing of their own: buttons, labels, copies."""

from collections import Counter, defaultdict

from turbohtml import Element, Text

from tornado_crawl.markdown.inline import source_of
from tornado_crawl.markdown.tree import parent_of, texts
from tornado_crawl.parsing.html import collapse

#: A button has fewer characters than this, and so has a text that is repeated by chance.
_BUTTON = 40
#: So many links with one text are a listing's buttons, such as "Read more".
_BUTTONS_ALIKE = 3
_SHARED_BY_TWINS = 0.9
#: A link that is in no list or paragraph, and is no writer's name.
_LONE = "div > :not(li *, p *, [class*=name i], [href*=user], [href*=member], [href*=profile])"
_MAY_BE_A_TWIN = (
    "[class*=mobile i], [class*=hidden i], [class*=-none], [class*=clone], [class*=duplicate], "
    "[aria-hidden=true]"
)
_INLINE = ":is(span, a, time, label, small, strong, b, em, i, del, ins, s)"
_IN_RUNNING_TEXT = "p, pre, code, h1, h2, h3, h4, h5, h6"


def drop_clutter(root: Element, is_article: bool) -> None:
    _drop_buttons(root, is_article)
    _drop_twins(root)
    for element in list(root.iter_elements(("img", "label"))):
        if element.closest("p, td, th, li:has(> input)"):
            continue
        # An image that cannot be shown would leave its description among the text.
        is_idle = not source_of(element) if element.tag == "img" else element.attr("for")
        if is_idle:
            element.extract()
    _part_words(root)


def _drop_buttons(root: Element, is_article: bool) -> None:
    """They are links that stand alone. Beside an article, all lead away from it."""
    by_text: defaultdict[str, list[Element]] = defaultdict(list)
    for link in root.iter_elements("a"):
        text = collapse(link.text)
        if 0 < len(text) < _BUTTON and _stands_alone(link):
            by_text[text].append(link)
    for text, links in by_text.items():
        # An author's name is repeated too, but always leads to the same place.
        targets = {href if len(href := link.attr("href") or "") > 1 else link for link in links}
        is_repeated = len(targets) >= _BUTTONS_ALIKE and not any(map(str.isdecimal, text))
        for link in links:
            if is_repeated or (is_article and link.matches(_LONE)):
                link.extract()


def _stands_alone(link: Element) -> bool:
    holder = parent_of(link)
    if holder is None or link.closest("td, th, dl, pre, code, h1, h2, h3, h4, h5, h6"):
        return False
    is_in_text = any(isinstance(node, Text) and node.data.strip() for node in holder.children)
    return not (is_in_text or link.select_one("h2, h3, h4, img, code"))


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
        if isinstance(before, Element) and not element.closest(_IN_RUNNING_TEXT):
            left, right = before.text, element.text
            if left[-1:].isalnum() and right[:1].isalnum() and len(left) > 1:
                element.insert_before(Text(" "))
