"""Finds the link to a listing's next page."""

import re
from collections.abc import Iterator
from itertools import islice

from tornado_crawl.extract.fields import PAGE, Content, Query
from tornado_crawl.inspect.boxes import Box, boxes_of
from tornado_crawl.inspect.hooks import STYLE, TAG, tag_of, words
from tornado_crawl.inspect.places import is_sideshow, weights_of
from tornado_crawl.inspect.selectors import selector_for
from tornado_crawl.parsing.html import Html

_SAYS_NEXT = re.compile(
    r"(?:go to )?(?:the )?(?:next|older|weiter|nächste|suivante?|page suivante|siguiente|successiva"
    r"|avanti|próxima|seguinte|volgende|nästa|neste|næste|następna|další|далее|следующая|次へ|次のページ"
    r"|下一页|下一頁|다음)(?: (?:page|seite|posts|entries|results|\d+))?",
    re.I,
)
_SAYS_MORE = re.compile(r"(?:(?:load|show|see|view) )?more(?: \w+)?|[›»→>]", re.I)
_LOADS_MORE = re.compile(r"(?:load|show) more(?: \w+)?", re.I)
_MOST_TRIED = 40
_ARROWS = " ›»→>«‹←<.…"
_CURRENT = ("[aria-current]", ".current", ".active", ".this-page", "strong", "b", "span")


def next_selector(source: Content, rows: list[Box]) -> str | None:
    """Return a selector for the next page that will not find an earlier one on later pages."""
    assert source.html
    in_rows = {box for row in rows for box in row.inside()}
    links = [box for box in source.html.once(boxes_of) if box.href and box not in in_rows]
    for css, href in islice(_choices(source, links), _MOST_TRIED):
        url = source.link(href)
        if (
            url
            and url != source.html.base
            and set(Query("--next", css).links(source, PAGE)) == {url}
        ):
            return css
    return None


def paging_button(html: Html) -> tuple[str, str] | None:
    """Return the option and the selector for a button that a script turns or extends a list by."""
    weights = html.once(weights_of)
    buttons = (box for box in html.once(boxes_of) if box.tag in ("button", "a") and not box.href)
    for box in buttons:
        if box.size > 30 or any(map(is_sideshow, box.up_to()[:4])):
            continue
        said = (box.text.strip(_ARROWS), box.element.attr("aria-label") or "")
        is_next = any(map(_SAYS_NEXT.fullmatch, said))
        is_wanted = is_next or (weights[box.start] == 1 and _LOADS_MORE.fullmatch(box.text))
        if is_wanted and (selector := selector_for([box], html, limit=STYLE)):
            return "--next" if is_next else "--click", selector
    return None


def _choices(source: Content, links: list[Box]) -> Iterator[tuple[str, str]]:
    assert source.html
    document = source.html.document
    for css in ("a[rel=next]", "a[rel~=next]", "link[rel=next]"):
        if (link := document.select_one(css)) is not None:
            yield css, link.attr("href") or ""
    for box in links:
        if box.size <= 30 and re.search(r"\d|[?=]", box.href):
            yield from ((css, box.href) for css in _by_name(box))
    for box in links:
        if box.size < 30 and _SAYS_NEXT.fullmatch(box.text.strip(_ARROWS)):
            yield from ((css, box.href) for css in _by_text(box, box.text.strip(_ARROWS)))
    for box in links:
        if box.size < 5 and re.fullmatch(r"[0-9]+", box.text):
            yield from ((css, box.href) for css in _by_number(box))
    for box in links:
        is_paged = re.search(
            r"(?:page|[?&]p|offset|start|after|next|cursor)[=/-]\w", box.href, re.I
        )
        if is_paged and box.size < 30 and _SAYS_MORE.fullmatch(box.text):
            yield from (
                (hook.css, box.href) for hook in box.hooks if hook.is_name and "more" in hook.css
            )
            yield from ((css, box.href) for css in _by_text(box, box.text))


def _by_name(link: Box) -> Iterator[str]:
    for box in link.up_to()[:2]:
        for hook in box.hooks:
            if "next" in hook.words and "prev" not in hook.words:
                yield f"{hook.css} a" if box is not link else "a" * (hook.css[0] != "#") + hook.css
    for name in ("aria-label", "title"):
        if _SAYS_NEXT.fullmatch(label := link.element.attr(name) or ""):
            yield f'a[{name}="{label}"]'


def _by_text(link: Box, text: str) -> Iterator[str]:
    """A row's title on a later page may have the word too, so only a pager is searched for it."""
    words_only = re.sub(r" \d+$", "", text)  # "next 50" is "next 12" on the last page but one
    contains = f'a:contains("{words_only}")'
    pagers = (box for box in link.up_to()[1:5] if box.size < 300)
    yield from (f"{box.hooks[0].css} {contains}" for box in pagers if box.hooks[0].is_name)
    yield f'xpath://a[normalize-space()="{link.text}"]' if words_only == text else contains
    yield contains


def _by_number(link: Box) -> Iterator[str]:
    """In a row of page numbers, the next is the one after that which is marked as this page."""
    item = link.shell
    pager, before = item.parent, item.previous
    if pager is None or before is None:
        return
    if words(before.text) or re.sub(r"\D", "", before.text) != str(int(link.text) - 1):
        return
    scopes = (hook for box in pager.up_to()[:3] for hook in box.hooks[:1] if hook.cost < TAG)
    scope = next((f"{hook.css} " for hook in scopes), "")
    after = "a" if item is link else f"{tag_of(item.element)} a"
    marks = [
        f".{name}"
        for name in before.classes
        if re.fullmatch(r"[\w-]*(current|active|selected)", name, re.A)
    ]
    for mark in (*_CURRENT, *marks):
        if before.element.matches(mark) and not item.element.matches(mark):
            yield f"{scope}{mark} + {after}"
        elif before.element.select_one(mark) is not None and item.element.select_one(mark) is None:
            yield f"{scope}{tag_of(before.element)}:has({mark}) + {after}"
