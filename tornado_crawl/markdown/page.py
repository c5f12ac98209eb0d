"""A page's text: the content that the user or the rules choose, as Markdown."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from turbohtml import Document, Element, Node

from tornado_crawl.markdown.content import main_content
from tornado_crawl.markdown.convert import convert, uncover, wrapped
from tornado_crawl.markdown.manuals import manual_content
from tornado_crawl.markdown.maths import mark_bare_tex
from tornado_crawl.markdown.tree import outermost


class Content(NamedTuple):
    text: str
    #: Rules of thumb chose it, rather than the user or the page's generator.
    is_guessed: bool


def content_of(
    document: Document,
    absolute: Callable[[str], str],
    chosen: Sequence[Node] = (),
    keeps_links: bool = True,
) -> Content:
    """Use up `document`. `chosen` are the parts of it that the user asked for, if any."""
    mark_bare_tex(document)
    body = document.find("body") or Element("body")
    exact = wrapped(outermost(chosen)) if chosen else manual_content(document, body)
    classes = uncover(exact or body)
    root = exact or main_content(body)
    return Content(convert(root, classes, absolute, keeps_links), is_guessed=exact is None)
