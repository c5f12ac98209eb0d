"""Finding and changing elements, with as few steps in Python as can be."""

from collections.abc import Iterable
from itertools import takewhile
from typing import TypeVar, cast

from turbohtml import Element, Node, NodeFilter, NodeIterator, Text

from tornado_crawl.parsing.html import strings

N = TypeVar("N", bound=Node)
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
#: An element whose text is Markdown already. `convert.py` sees to it that no page brings its own.
VERBATIM = "verbatim-markdown"
_class_values = strings("descendant-or-self::*/@class")


class Classes:
    """The class names in a tree. Asking for those that it lacks costs no walk."""

    def __init__(self, root: Element) -> None:
        self._root = root
        self.names = set(" ".join(set(_class_values(root))).split())

    def select(self, names: frozenset[str]) -> list[Element]:
        present = self.names & names
        return self._root.select(",".join(f".{name}" for name in present)) if present else []


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def classes_of(element: Element) -> list[str]:
    return (element.attr("class") or "").split()


def children(node: Node, *tags: str) -> list[Element]:
    return [c for c in node.children if isinstance(c, Element) and (not tags or c.tag in tags)]


def texts(root: Element) -> Iterable[Text]:
    return cast(Iterable[Text], NodeIterator(root, NodeFilter.SHOW_TEXT))


def parent_of(node: Node) -> Element | None:
    parent = node.parent
    return parent if isinstance(parent, Element) else None


def beside(element: Element, root: Element, side: str) -> list[Element]:
    """Return all that lies to one side of an element within `root`, the nearest first."""
    holders = takewhile(lambda holder: holder != root, (element, *element.ancestors))
    return [s for holder in holders for s in getattr(holder, side) if isinstance(s, Element)]


def outermost(nodes: Iterable[N]) -> list[N]:
    known = dict.fromkeys(nodes)
    return [node for node in known if known.keys().isdisjoint(node.ancestors)]


def length(node: Node) -> int:
    """Count characters other than white space: not every language parts its words."""
    text = node.text
    return len(text) - text.count(" ") - text.count("\n") - text.count("\t")


def linked_length(element: Element) -> int:
    return sum(map(length, element.iter_elements("a")))


def kind_of(element: Element) -> tuple[str, str | None]:
    return element.tag, element.attr("class")


def is_blank(element: Element) -> bool:
    return not element.text.strip() and element.find("img") is None


def holding(tag: str, text: str) -> Element:
    return Element(tag, children=[Text(text)])


def label(text: str) -> Element:
    """Return a line in bold, which names what follows it."""
    return Element("p", children=[holding("strong", text)])


def make_label(element: Element) -> None:
    if element.tag not in HEADINGS:
        element.tag = "div"
        if not element.select_one("b, strong, p, div, h1, h2, h3, h4, h5, h6"):
            element.wrap_children(Element("strong"))


def replace(old: Node, new: Node) -> None:
    """`old` may have left the tree with something around it."""
    if old.parent is not None:
        old.replace_with(new)
