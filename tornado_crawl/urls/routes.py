"""Hash routes: in a script-built site, `#/guide` names a page, and not a place in one."""

import re

import can_ada

from tornado_crawl.model.patterns import regex

#: Matches in a page that docsify has built, whose anchors follow `?id=`.
DOCSIFY = "body[data-page] .markdown-section"
_ROUTE = regex(r"(!/?|/)([^#]*)#?(.*)", re.S)


def split_route(fragment: str, is_docsify: bool = False) -> tuple[str, str]:
    """Return the route with its "#", and the anchor. The route to the front page is empty.

    >>> split_route("/guide#install"), split_route("install"), split_route("/")
    (('#/guide', 'install'), ('', 'install'), ('', ''))
    >>> split_route("/guide?id=install", is_docsify=True), split_route("!/item?id=7")
    (('#/guide', 'install'), ('#!/item?id=7', ''))
    """
    match = _ROUTE.fullmatch(fragment.replace("?id=", "#", 1) if is_docsify else fragment)
    if match is None:
        return "", fragment
    mark, path, anchor = match.groups()
    return can_ada.parse(f"http://a/#{mark}{path}").hash if path else "", anchor


def route_of(href: str) -> str:
    """Return what a URL in normal form must have added, to lead where `href` does."""
    return split_route(href.strip().partition("#")[2])[0] if "#" in href else ""
