"""Finds the content of a page that does not mark it exactly.

The measure is prose: long runs of text outside links. Lost content is worse than noise, so no rule
drops code, or what holds most of a page's prose.
"""

from collections import defaultdict
from itertools import takewhile

from turbohtml import Element, Node

from tornado_crawl.markdown import boilerplate
from tornado_crawl.markdown.clutter import drop_clutter
from tornado_crawl.markdown.tree import HEADINGS, children, length, outermost, texts

#: A run of text is prose if it has more characters than this.
_RUN = 40
#: Characters of prose that make a page an article, rather than a listing or a form.
_ARTICLE = 800
#: So much prose before the longest part of a page is its lead, or the question to its answers.
_LEAD = 200
#: Shares of the prose: the least for `<main>` to be believed, and for an element to be the core.
_LANDMARK, _CORE = 0.3, 0.75
#: Less will do for an element that calls itself an article.
_MARKED_CORE = 0.5
#: The share of all text that the core must have too.
_CORE_TEXT = 0.6
#: The most that boilerplate may hold: by its tag, by a name, and if the page's title is in it.
_MOST_BY_TAG, _MOST_BY_NAME, _MOST_WITH_TITLE = 0.9, 0.4, 0.1
#: The most that all the boilerplate of one kind may hold.
_MOST_BY_ALIKE = 0.6
#: Text in links: a listing has more than this much for its prose, and a teaser for all its text.
_LISTING, _TEASER = 0.25, 0.6

_BLOG_POST = ":is(.entry-content, [itemprop=articleBody]):not([class*=comment] *)"
_ARTICLE_BODY = (
    "article, [itemprop=articleBody], "
    ".entry-content, .post-content, .post-body, .article-content, .article-body, .w-richtext"
)
_RUNNING_TEXT = ("p", "pre", "table", "dl", "ul", "ol", "blockquote", "details", *HEADINGS[1:])


class _Prose(defaultdict[Node | None, int]):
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


def main_content(body: Element) -> Element:
    """Cut `body` up, and return what is left of it or a part of that."""
    _drop_dialogs(body)
    prose = _Prose(body)
    root = _landmark(body, prose)
    title = root.find("h1") or body.select_one("h1:not(nav *, a *, :has(a))")
    _drop_boilerplate(boilerplate.by_element(root), root, prose, title)
    named, comments = boilerplate.by_name(root)
    _drop_comments(comments, root, prose)
    _drop_boilerplate(named, root, prose, title)
    _drop_afterword(root, prose)
    root = _core(root, prose)
    if prose[root] >= _ARTICLE:
        _drop_teasers(root, prose)
    drop_clutter(root)
    if title and title != root and not root.find("h1"):
        root.insert(0, title)
    return root


def _drop_dialogs(body: Element) -> None:
    """Terms of service may be far longer than the page that they lie over."""
    dialogs = outermost(body.select("[role=dialog], [aria-modal=true]"))
    size = sum(map(length, dialogs))
    if size > _ARTICLE and length(body) - size > _ARTICLE:
        for dialog in dialogs:
            if dialog.closest("footer") or not dialog.select_one("h1, main, article, pre"):
                dialog.extract()


def _landmark(body: Element, prose: _Prose) -> Element:
    mains = [m for m in body.select("main, [role=main]") if prose[m] or m.text.strip()]
    main = max(mains, key=prose.__getitem__, default=body)
    is_believed = prose[main] >= _LANDMARK * prose[body] or prose[body] < 3 * _ARTICLE
    return main if is_believed else body


def _drop_comments(comments: list[Element], root: Element, prose: _Prose) -> None:
    """Under an article they are an afterword. In a forum they are the content."""
    comments = outermost(comments)
    own = prose[root] - sum(prose[comment] for comment in comments)
    if own >= _ARTICLE or (comments and root.select_one(_BLOG_POST)):
        for comment in comments:
            prose.drop(comment)


def _drop_boilerplate(
    found: list[Element], root: Element, prose: _Prose, title: Element | None
) -> None:
    total = prose[root]
    text = length(root) if total < _ARTICLE and found else 0
    around_title = set(title.ancestors) if title else set()

    def may_go(element: Element) -> bool:
        if element not in around_title and boilerplate.asks_for_details(element):
            return length(element) < _ARTICLE or prose[element] <= _MOST_BY_NAME * total
        if element in around_title:
            most = _MOST_WITH_TITLE
        elif element.tag in ("nav", "footer", "aside"):
            most = _MOST_BY_TAG
        else:
            most = _MOST_BY_NAME
        if text and most < _MOST_BY_TAG:  # there is too little prose to go by
            return length(element) <= max(most * text, 100 * (element not in around_title))
        return prose[element] <= most * total or length(element) <= most * text

    kinds: defaultdict[tuple[str, str | None], list[Element]] = defaultdict(list)
    for element in dict.fromkeys(filter(may_go, found)):
        kinds[_kind(element)].append(element)
    for alike in kinds.values():
        # Together they may be the items of a listing, whatever their name.
        if len(alike) > 2 and sum(prose[e] for e in alike) > max(_MOST_BY_ALIKE * total, _ARTICLE):
            continue
        for element in alike:
            if not element.find("pre"):
                prose.drop(element)


def _kind(element: Element) -> tuple[str, str | None]:
    return element.tag, element.attr("class")


def _drop_afterword(root: Element, prose: _Prose) -> None:
    """What follows an article that the markup names is not part of it, unless it is another."""
    bodies = root.select(_ARTICLE_BODY)
    needed = max(_ARTICLE, _MARKED_CORE * prose[root])
    body = next((each for each in reversed(bodies) if prose[each] > needed), None)
    if body and sum(_kind(each) == _kind(body) for each in bodies) == 1:
        holders = takewhile(lambda holder: holder != root, (body, *body.ancestors))
        after = [s for holder in holders for s in holder.next_siblings if isinstance(s, Element)]
        if not any(element.find("pre") for element in after):
            for element in after:
                prose.drop(element)


def _core(root: Element, prose: _Prose) -> Element:
    """Go down to the element that holds nearly all the prose, but never past running text."""
    needed = max(_CORE * prose[root], _ARTICLE)
    whole, text = root, 0.0
    while inner := next((child for child in children(root) if prose[child] >= needed), None):
        others = [child for child in children(root) if child != inner and child.text.strip()]
        if (
            inner.tag in ("tr", "tbody", *_RUNNING_TEXT)
            or any(c.tag in _RUNNING_TEXT or _kind(c) == _kind(inner) for c in others)
            or any(other.find("pre") for other in others)
            or any(prose[lead] >= _LEAD for lead in inner.previous_siblings)
        ):
            break
        if others and length(inner) < (text := text or _CORE_TEXT * length(whole)):
            break
        root = inner
    return root


def _drop_teasers(root: Element, prose: _Prose) -> None:
    """Beside an article, a box that is mostly links leads away from it."""
    links = root.select("a[href]")
    sizes = list(map(length, links))
    if sum(sizes) > _LISTING * prose[root]:
        return
    boxes: defaultdict[Element, list[int]] = defaultdict(list)
    for link, size in zip(links, sizes, strict=True):
        for holder in link.ancestors:
            if holder == root or prose[holder] > _ARTICLE:
                break
            if isinstance(holder, Element) and holder.tag in ("div", "section"):
                boxes[holder].append(size)
    for box, linked in boxes.items():
        if len(linked) > 2 and sum(linked) > _TEASER * length(box):
            is_in_text = not box.find("img") and box.matches(":is(p, h2, h3, h4) ~ *")
            if not (is_in_text or box.select_one("pre, th, h1")):
                box.extract()
