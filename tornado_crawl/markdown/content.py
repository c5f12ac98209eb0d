"""Finds the content of a page that does not mark it exactly.

The measure is prose: long runs of text outside links. Lost content is worse than noise, so no rule
drops code, or what holds most of a page's prose.
"""

from collections import defaultdict
from itertools import takewhile

from turbohtml import Element

from tornado_crawl.markdown import boilerplate
from tornado_crawl.markdown.afterword import answers_questions, drop_afterword
from tornado_crawl.markdown.clutter import drop_clutter
from tornado_crawl.markdown.controls import drop_unshown
from tornado_crawl.markdown.edges import drop_footer, drop_header
from tornado_crawl.markdown.prose import ARTICLE, LEAD, LISTING, RUNNING_TEXT, Prose
from tornado_crawl.markdown.threads import is_thread, names_an_author
from tornado_crawl.markdown.tree import beside, children, kind_of, length, outermost

#: Shares of the prose: the least for `<main>` to be believed, and for an element to be the core.
_LANDMARK, _CORE = 0.3, 0.75
#: The share of all text that the core must have too.
_CORE_TEXT = 0.6
#: The most that boilerplate may hold: by its tag, by a name, and if the page's title is in it.
_MOST_BY_TAG, _MOST_BY_NAME, _MOST_WITH_TITLE = 0.9, 0.3, 0.1
#: A teaser has more than this share of its text in links.
_TEASER = 0.6
#: The least prose in the summary under a title.
_STANDFIRST = 60

_TITLE = "h1:not(aside *, [role=dialog] *)"
_LOGO = "nav *, a *, :has(a):not([itemprop])"
#: These stood for `<aside>` and `<footer>` before HTML had them.
_OLD_TAGS = "#sidebar, #footer, [class=sidebar], [class=footer]"
_BLOG_POST = ":is(.entry-content, [itemprop=articleBody]):not([class*=comment] *)"


def main_content(body: Element) -> Element:
    """Cut `body` up, and return what is left of it or a part of that."""
    _drop_dialogs(body)
    prose = Prose(body)
    root = _landmark(body, prose)
    title = root.select_one(_TITLE) or body.select_one(f"{_TITLE}:not({_LOGO})")
    drop_unshown(root, prose)
    _drop_boilerplate(boilerplate.by_element(root), root, prose, title)
    named, comments = boilerplate.by_name(root)
    named = [element for element in named if not _only_has_a_control(element, prose)]
    if is_thread(body):
        named = [element for element in named if not names_an_author(element)]
    else:
        _drop_comments(comments, root, prose)
    _drop_boilerplate(named, root, prose, title)
    drop_header(root, prose, title)
    drop_footer(root, prose, title)
    drop_afterword(root, prose, title)
    core = _core(root, prose)
    if prose[core] >= ARTICLE:
        _drop_teasers(core, prose)
    if title and title != core and not core.find("h1"):
        if standfirst := _standfirst(title, core, root, prose):
            core.insert(0, standfirst)
        core.insert(0, title)
    drop_clutter(core)
    return core


def _drop_dialogs(body: Element) -> None:
    """Terms of service may be far longer than the page that they lie over."""
    dialogs = outermost(body.select("[role=dialog], [aria-modal=true]"))
    size = sum(map(length, dialogs))
    if size > ARTICLE and length(body) - size > ARTICLE:
        for dialog in dialogs:
            if dialog.closest("footer") or not dialog.select_one("h1, main, article, pre"):
                dialog.extract()


def _landmark(body: Element, prose: Prose) -> Element:
    mains = [m for m in body.select("main, [role=main]") if prose[m] or m.text.strip()]
    main = max(mains, key=prose.__getitem__, default=body)
    is_believed = prose[main] >= _LANDMARK * prose[body] or prose[body] < 3 * ARTICLE
    return main if is_believed else body


def _only_has_a_control(named: Element, prose: Prose) -> bool:
    """A box of prose is no menu, whatever its name: it may be a section that drops down."""
    is_prose = prose[named] > LEAD and prose[named] > length(named) / 2
    return is_prose and boilerplate.is_named_a_control(named)


def _drop_comments(comments: list[Element], root: Element, prose: Prose) -> None:
    """Under an article they are an afterword. In a forum they are the content."""
    comments = outermost(comments)
    own = prose[root] - sum(prose[comment] for comment in comments)
    if own >= ARTICLE or (comments and root.select_one(_BLOG_POST)):
        for comment in comments:
            prose.drop(comment)


def _drop_boilerplate(
    found: list[Element], root: Element, prose: Prose, title: Element | None
) -> None:
    total = prose[root]
    text = length(root) if total < ARTICLE and found else 0
    around_title = set(title.ancestors) if title else set()

    def may_go(element: Element) -> bool:
        if element not in around_title and boilerplate.asks_for_details(element):
            return length(element) < ARTICLE or prose[element] <= _MOST_BY_NAME * total
        if element in around_title:
            most = _MOST_WITH_TITLE
        elif element.tag in ("nav", "footer", "aside") or (title and element.matches(_OLD_TAGS)):
            most = _MOST_BY_TAG
        else:
            most = _MOST_BY_NAME
        if text and most < _MOST_BY_TAG:  # there is too little prose to go by
            return length(element) <= max(most * text, 100 * (element not in around_title))
        return prose[element] <= most * total or length(element) <= most * text

    kinds: defaultdict[tuple[str, str | None], list[Element]] = defaultdict(list)
    for element in dict.fromkeys(filter(may_go, found)):
        kinds[kind_of(element)].append(element)
    for alike in kinds.values():
        # Together they may be the items of a listing, whatever their name.
        if len(alike) > 2 and sum(prose[e] for e in alike) > max(_MOST_BY_NAME * total, ARTICLE):
            continue
        for element in alike:
            if not element.find("pre"):
                prose.drop(element)


def _core(root: Element, prose: Prose) -> Element:
    """Go down to the element that holds nearly all the prose, but never past running text."""
    needed = max(_CORE * prose[root], ARTICLE)
    whole, text = root, 0.0
    while inner := next((child for child in children(root) if prose[child] >= needed), None):
        others = [child for child in children(root) if child != inner and child.text.strip()]
        if (
            inner.tag in ("tr", "tbody", *RUNNING_TEXT)
            or any(c.tag in RUNNING_TEXT or kind_of(c) == kind_of(inner) for c in others)
            or any(other.find("pre") or answers_questions(other, prose) for other in others)
            or any(prose[lead] >= LEAD for lead in inner.previous_siblings)
        ):
            break
        if others and length(inner) < (text := text or _CORE_TEXT * length(whole)):
            break
        root = inner
    return root


def _standfirst(title: Element, core: Element, root: Element, prose: Prose) -> Element | None:
    """Return the summary that stands between the title and the core."""
    after = beside(title, root, "next_siblings") if root in title.ancestors else []
    around_core = {core, *core.ancestors}
    if around_core.isdisjoint(after):
        return None
    between = takewhile(lambda element: element not in around_core, after)
    return next((element for element in between if prose[element] > _STANDFIRST), None)


def _drop_teasers(root: Element, prose: Prose) -> None:
    """Beside an article, a box that is mostly links leads away from it."""
    links = root.select("a[href]")
    sizes = list(map(length, links))
    if sum(sizes) > LISTING * prose[root]:
        return
    boxes: defaultdict[Element, list[int]] = defaultdict(list)
    for link, size in zip(links, sizes, strict=True):
        for holder in link.ancestors:
            if holder == root or prose[holder] > ARTICLE:
                break
            if isinstance(holder, Element) and holder.tag in ("div", "section"):
                boxes[holder].append(size)
    for box, linked in boxes.items():
        if len(linked) > 2 and sum(linked) > _TEASER * length(box):
            is_in_text = not box.find("img") and box.matches(":is(p, h2, h3, h4) ~ *")
            if not (is_in_text or box.select_one("pre, th, h1")):
                box.extract()
