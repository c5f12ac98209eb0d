"""A page's elements, each with what the search for its rows asks of it again and again."""

from collections.abc import Iterator
from functools import cached_property

from tornado_crawl.inspect.hooks import Hook, hooks_of
from tornado_crawl.parsing.html import Element, Html, Text, collapse
from tornado_crawl.parsing.text import is_hidden, text_of

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_WITHOUT_VALUES = frozenset(
    {"script", "style", "template", "noscript", "svg", "select", "datalist", "iframe", "source"}
)
#: No row is searched further than this, so that nested rows cost no more than flat ones.
_MOST_INSIDE, _MOST_IN_A_VALUE = 400, 100


class Box:
    def __init__(self, element: Element, parent: "Box | None", page: "list[Box]") -> None:
        self.element = element
        self.tag = element.tag
        self.parent = parent
        self.children: list[Box] = []
        self.previous: Box | None = parent.children[-1] if parent and parent.children else None
        self.following: Box | None = None
        if self.previous:
            self.previous.following = self
        self._page = page
        #: Its place in the page, and that of the first box after all that it holds.
        self.start = self.end = len(page)
        #: Its place among the siblings that have its tag, from 1.
        self.nth = 1
        #: The pieces of text that stand directly in it.
        self.own: list[str] = []
        #: How many characters of text it holds, and in how many pieces.
        self.size = self.pieces = 0
        #: The innermost box that has all its text, as a link in a heading does.
        self.core = self
        self.classes = (element.attr("class") or "").split()
        #: What it has in common with its like in other rows.
        self.kind = (self.tag, self.classes[0].rstrip("0123456789") if self.classes else "")

    @cached_property
    def hooks(self) -> list[Hook]:
        return hooks_of(self.element)

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The words of its names."""
        return tuple(word for hook in self.hooks for word in hook.words)

    @cached_property
    def text(self) -> str:
        """As a field has it. Of a box too large to be a value, its beginning does as well."""
        if self.end - self.start <= _MOST_IN_A_VALUE:
            return text_of(self.element)
        if self.core is not self:
            return self.core.text
        return " ".join(text for box in self.inside(_MOST_IN_A_VALUE) for text in box.own[:9])

    @cached_property
    def is_hidden(self) -> bool:
        return is_hidden(self.element)

    @cached_property
    def href(self) -> str:
        """Where it leads, if it is a link to a page."""
        href = (self.element.attr("href") or "").strip() if self.tag == "a" else ""
        is_dead = href.startswith(("javascript:", "mailto:", "tel:"))
        return "" if is_dead or (href[:1] == "#" and href[1:2] not in ("/", "!")) else href

    @cached_property
    def shell(self) -> "Box":
        """The outermost box that has no text but this one's."""
        box = self
        while box.parent and box.parent.size == self.size:
            box = box.parent
        return box

    def inside(self, most: int = _MOST_INSIDE) -> "list[Box]":
        """Return itself and what it holds, in the page's order."""
        return self._page[self.start : min(self.end, self.start + most)]

    def holds(self, other: "Box") -> bool:
        return self.start <= other.start < self.end

    def ancestors(self) -> "Iterator[Box]":
        box = self.parent
        while box:
            yield box
            box = box.parent

    def up_to(self, outer: "Box | None" = None) -> "list[Box]":
        """Return itself and the boxes around it, as far as `outer` or the body."""
        chain = [self]
        while chain[-1] is not outer and (parent := chain[-1].parent):
            chain.append(parent)
        return chain

    def __repr__(self) -> str:
        return f"<Box {self.tag} {self.classes}>"


def boxes_of(html: Html) -> list[Box]:
    """Return the body and all that it shows, in the page's order."""
    page: list[Box] = []
    body = html.document.select_one("body")
    pending: list[tuple[Element, Box | None]] = [(body, None)] if body is not None else []
    while pending:
        element, parent = pending.pop()
        page.append(box := Box(element, parent, page))
        if parent:
            parent.children.append(box)
        for child in reversed(element.children):
            if isinstance(child, Element):
                if child.tag not in _WITHOUT_VALUES:
                    pending.append((child, box))
            elif isinstance(child, Text) and (text := collapse(child.data)):
                box.own.append(text)
    for box in reversed(page):
        box.own.reverse()
        box.size += sum(map(len, box.own))
        box.pieces += len(box.own)
        box.end = box.children[-1].end if box.children else box.start + 1
        seen: dict[str, int] = {}
        for inner in box.children:
            inner.nth = seen[inner.tag] = seen.get(inner.tag, 0) + 1
            box.size += inner.size
            box.pieces += inner.pieces
        box.core = next((inner.core for inner in box.children if inner.size == box.size > 0), box)
    return page
