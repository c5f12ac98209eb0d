"""What a page gains by being rendered. It does no I/O."""

import re
from typing import NamedTuple

from tornado_crawl import urls
from tornado_crawl.model.messages import Response
from tornado_crawl.parsing.html import Html
from tornado_crawl.render.selectors import Selectors
from tornado_crawl.urls.routes import route_of

#: What scripts add to pages that are whole without them: menus, buttons, notices about cookies.
_BOILERPLATE = (
    "script, style, template, noscript, nav, button, select, dialog, svg, body > header, "
    "body > footer, [role=navigation], [role=search], [role=dialog], [role=button], "
    "[role=tooltip], [class*=copy], [class*=cookie i], [id*=cookie i], [class*=consent i]"
)
_WORD = re.compile(r"\w+")


class Gain(NamedTuple):
    #: Text of the page's own, or a value that the user asked for.
    has_content: bool
    #: Links within the site.
    links: frozenset[str]


def gain_of(url: str, raw: Response, rendered: Response, selectors: Selectors) -> Gain:
    if rendered.status != raw.status:
        return Gain(True, frozenset())
    before, after = Html(url, raw), Html(url, rendered)
    links = frozenset[str]()
    if added := set(after.hrefs()).difference(before.hrefs()):
        links = _links(url, after.base, added) - _links(url, before.base, set(before.hrefs()))
    has_content = any(
        selector.texts(before.document, before.absolute)
        != selector.texts(after.document, after.absolute)
        for selector in selectors.expected
    )
    area = "main, [role=main]"
    area = area if before.document.select_one(area) else "body"
    has_content |= before.title != after.title
    then, now = (_content(html, area, selectors.anchors) for html in (before, after))
    return Gain(has_content or bool(now - then), links)


def _links(url: str, base: str, hrefs: set[str]) -> frozenset[str]:
    found = ((urls.normalise(href, base), href) for href in hrefs)
    site = f"{urls.origin_of(url)}/"
    links = {link + route_of(href) for link, href in found if link and link.startswith(site)}
    return frozenset(links - {url})


def _content(html: Html, area: str, anchors: str | None) -> set[str]:
    """Return the words of a page's own, and its anchors. This cuts the tree up."""
    part = (html.document.select_one(area) or html.document).remove(_BOILERPLATE)
    targets = part.select(anchors) if anchors else ()
    names = (f"#{each.attr('id') or each.attr('name')}" for each in targets)
    return {*_WORD.findall(part.text), *names}
