"""Writes an element as Markdown in which what a reader sees stands once, and means the same."""

import re
from collections import defaultdict
from collections.abc import Callable
from copy import copy
from dataclasses import replace

from turbohtml import Element, Markdown, Node, Text

from tornado_crawl.markdown.callouts import mend_callouts
from tornado_crawl.markdown.characters import make_plain, with_plain_emphasis, with_whole_words
from tornado_crawl.markdown.code import mend_code
from tornado_crawl.markdown.folds import open_folds
from tornado_crawl.markdown.inline import (
    drop_empty_marks,
    lend_source,
    lift_links_from_code,
    mend_inline,
)
from tornado_crawl.markdown.maths import mend_maths
from tornado_crawl.markdown.tables import mend_tables, unfold_misshapen
from tornado_crawl.markdown.targets import HARMLESS
from tornado_crawl.markdown.terms import mend_terms
from tornado_crawl.markdown.tree import VERBATIM, Classes, length, names
from tornado_crawl.model.patterns import regex

_NO_TEXT = (
    *("script", "style", "template", "noscript", "button", "select", "textarea", "svg"),
    *("iframe", "dialog", "video", "audio", "canvas", "datalist", "rp", "title", "noembed"),
)
_CONTROLS = names(
    "headerlink header-anchor hash-link mw-editsection mw-cite-backlink viewcode-link "
    "viewcode-back footnote-backref"
)
_LONG_FALLBACK = 500
_FENCED = regex(r"((```+)[^`\n]*\n.*?\2)", re.S)
_GAP = regex(r"\n\n\n+")
_EMPTY_LINK = regex(r"\]\((?:<|(?<=\[\]\()(?<!!\[\]\())")
_EMPTY_MARK = regex(r"\n(?:#+|-|\d+\.) \n")


def _tagged(element: Element, text: str) -> str:
    """Markdown has no sign for raised or lowered text, but allows the tag."""
    return text and f"<{element.tag}>{text}</{element.tag}>"


_STYLE = Markdown(
    tables=Markdown.Tables(cell_blocks="text"),
    converters={"sup": _tagged, "sub": _tagged, VERBATIM: lambda element, _: element.text},
)
_WITHOUT_LINKS = replace(
    _STYLE, links=Markdown.Links(ignore=True), images=Markdown.Images(mode="alt")
)


def uncover(root: Element) -> Classes:
    """Leave in the tree what a reader can get to see. This comes before any choice of content."""
    found: defaultdict[str, list[Element]] = defaultdict(list)
    for element in root.iter_elements((*_NO_TEXT, "math", "summary", VERBATIM)):
        found[element.tag].append(element)
    for impostor in found[VERBATIM]:
        impostor.tag = "span"
    classes = Classes(root)
    mend_maths(found["math"], found["script"], classes)
    for icon in found["svg"]:  # in a table, a tick or a cross may be all that a cell says
        if (name := icon.attr("aria-label")) and icon.matches("td *:not(a *, button *)"):
            icon.insert_before(Text(name))
    for element in (*found["script"], *found["style"], *found["svg"], *classes.select(_CONTROLS)):
        element.extract()
    most = 0.6 * length(root) if any(length(e) > _LONG_FALLBACK for e in found["noscript"]) else 0
    for fallback in found["noscript"]:
        # It may be all that a site shows to those who run no scripts.
        if length(fallback) > max(_LONG_FALLBACK, most):
            fallback.tag = "div"
        else:
            lend_source(fallback)
    open_folds(root, classes, found["button"], found["summary"])
    for tag in _NO_TEXT:
        for element in found[tag]:
            if element.tag == tag:
                element.extract()
    return classes


def convert(
    root: Element, classes: Classes, absolute: Callable[[str], str], keeps_links: bool = True
) -> str:
    """Use up a tree that was uncovered. `absolute` returns "" for an href that must not stay."""
    mend_code(root, classes)
    mend_callouts(classes)
    mend_terms(root, classes)
    mend_inline(root, classes)
    lift_links_from_code(root)
    mend_tables(root, classes)
    style = _STYLE if keeps_links else _WITHOUT_LINKS
    root.rewrite_links(absolute)
    shown = root.text
    make_plain(root, shown)
    text = root.to_markdown(style)
    # Looking for rare flaws in every tree would cost more than writing a few pages twice.
    has_tables = "<table" in text
    if has_tables or _EMPTY_LINK.search(text) or _EMPTY_MARK.search(f"\n{text}\n"):
        drop_empty_marks(root)
        if has_tables:
            unfold_misshapen(root, style)
        text = root.to_markdown(style)
    return _without_gaps(with_whole_words(with_plain_emphasis(text, shown), shown)).strip()


def _without_gaps(markdown: str) -> str:
    """Outside code, one blank line is enough."""
    if not _GAP.search(markdown):
        return markdown
    parts = _FENCED.split(markdown)
    parts[::3] = [_GAP.sub("\n\n", prose) for prose in parts[::3]]
    del parts[2::3]  # the fences, which the blocks hold already
    return "".join(parts)


def markdown_of_element(element: Node, absolute: Callable[[str], str]) -> str:
    """Return the value of `::markdown`. `absolute` resolves an href; the tree stays as it is."""

    def harmless(href: str) -> str:
        url = absolute(href)
        return url if url.lower().startswith(("http://", "https://", *HARMLESS)) else ""

    part = element if isinstance(element, Element) else element.find("body") or element
    root = wrapped([copy(part)])
    return convert(root, uncover(root), harmless)


def wrapped(parts: list[Node]) -> Element:
    """Return the parts in one element, so that each keeps its own mark and its own lines."""
    for part in parts:
        if isinstance(part, Element) and part.tag in ("button", "td", "th", "dialog", "noscript"):
            part.tag = "div"
    return Element("div", children=[Element("div", children=[part]) for part in parts])
