"""What is there to be clicked, or waits for a script to show it, where no tag says so."""

from collections import Counter

from turbohtml import Element, Node, Text

from tornado_crawl.markdown.folds import is_a_fold
from tornado_crawl.markdown.prose import Prose
from tornado_crawl.markdown.tree import kind_of, length
from tornado_crawl.model.patterns import regex
from tornado_crawl.urls.filetypes import is_surely_a_file

#: The classes of Tailwind, Bootstrap and Bulma, and the attributes of Alpine and Vue.
_UNSHOWN = ".hidden, .hide, .d-none, .is-hidden, [x-show], [x-cloak], [v-cloak]"
#: These show an element after all, on a screen of some size.
_SHOWN = regex(r":(?:block|flex|grid|inline|table|contents)|\bd-\w\w+-|visible")
_BUTTON = ":is([class*=btn], [class*=button i], [class*=cta i])"
_LONGEST_BUTTON = 40
_FEWEST_ITEMS = 3
_OF_CONTENT = "h1, h2, h3, h4, pre, code, table"


def drop_unshown(root: Element, prose: Prose) -> None:
    """Prose and a list's items may be behind "Show more", so they stay."""
    unshown = root.select(_UNSHOWN)
    half = length(root) / 2 if unshown else 0
    for element in unshown:
        if _SHOWN.search(element.attr("class") or "") or element.matches("li, tr, article, pre *"):
            continue
        if (prose[element] and not element.find("input")) or is_a_fold(element):
            continue
        if length(element) < half and not element.select_one("h1, pre, table"):
            prose.drop(element)


def drop_buttons(root: Element) -> None:
    """Links that look like buttons stay if they are the only way to a listing's items."""
    calls = filter(_is_a_call, root.select(f"a{_BUTTON}, {_BUTTON} > a:only-child"))
    lines = {link: link.closest("p, li") or link.parent or root for link in calls}
    sentences = set(filter(_has_own_words, set(lines.values())))
    buttons = [link for link, line in lines.items() if line not in sentences]
    if not buttons:
        return
    targets = Counter(link.attr("href") for link in root.iter_elements("a") if link.text.strip())
    only_ways = {button for button in buttons if targets[button.attr("href")] == 1}
    alike = Counter(map(kind_of, only_ways))
    for button in buttons:
        if button not in only_ways or alike[kind_of(button)] < _FEWEST_ITEMS:
            button.extract()


def _has_own_words(node: Node) -> bool:
    return any(isinstance(child, Text) and length(child) for child in node.children)


def _is_a_call(link: Element) -> bool:
    """Such as "Get started". A download and a fold's question are not."""
    if not 0 < length(link) < _LONGEST_BUTTON or link.text.rstrip().endswith(("?", "？")):
        return False
    if link.closest(_OF_CONTENT) or link.select_one(_OF_CONTENT):
        return False
    return link.attr("download") is None and not is_surely_a_file(link.attr("href") or "")
