"""Prose is the measure of content: long runs of text outside links."""

from collections import defaultdict

from turbohtml import Element, Node

from tornado_crawl.markdown.tree import HEADINGS, texts

#: A run of text is prose if it has more characters than this.
_RUN = 40
#: Characters of prose that make a page an article, rather than a listing or a form.
ARTICLE = 800
#: So much prose before the longest part of a page is its lead, or the question to its answers.
LEAD = 200
#: A listing has more than this much text in links for its prose.
LISTING = 0.25
RUNNING_TEXT = ("p", "pre", "table", "dl", "ul", "ol", "blockquote", "details", *HEADINGS[1:])


class Prose(defaultdict[Node | None, int]):
    """How much prose each element holds, as parts of the tree are dropped."""

    def __init__(self, root: Element) -> None:
        super().__init__(int)
        grandparents: defaultdict[Node | None, int] = defaultdict(int)
        for run in [text for text in texts(root) if len(text.data) > _RUN]:
            size, holder = len(run.data.strip()), run.parent
            if size > _RUN and holder and not holder.closest("a"):
                self[holder] += size
                grandparents[holder.parent] += size
        for node, size in grandparents.items():
            self._add(node, size)

    def _add(self, node: Node | None, size: int) -> None:
        if node:
            for holder in (node, *node.ancestors):
                self[holder] += size

    def drop(self, element: Element) -> None:
        if size := self[element]:
            self._add(element.parent, -size)
        element.extract()
