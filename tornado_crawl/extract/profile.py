"""Reads a page's `Profile`."""

import re

from tornado_crawl.extract.metadata import basics_of
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Item, Response
from tornado_crawl.model.profile import Profile
from tornado_crawl.parsing import references
from tornado_crawl.parsing.html import INERT, Html, collapse, refresh_target, strings
from tornado_crawl.parsing.link_header import links_of
from tornado_crawl.parsing.robots import says_noindex
from tornado_crawl.parsing.text import text_of
from tornado_crawl.urls import from_header

#: Directives may name a crawler. Those for this one decide whether a page is found.
_SEARCH_ENGINE = "googlebot"
#: A refresh that waits ten seconds or more shows a page in its own right.
_SOON = re.compile(r"\s*\d?(\.\d*)?[\s;,]")
_PLAYED = ("video", "audio", "source", "track")

related_hrefs = strings("//link/@href")
frame_hrefs = strings("//iframe/@src | //frame/@src")


def profile_from(meta: Item) -> Profile:
    """Return the part of a profile that a page's metadata gives."""
    return Profile(
        description=(meta["description"] or "")[: limits.TITLE_LENGTH],
        h1=(meta["h1"] or "")[: limits.TITLE_LENGTH],
        canonical=_page_of(meta["canonical"] or ""),
        hreflang={language: _page_of(url) for language, url in meta["hreflang"].items()},
        noindex=says_noindex(meta["robots"] or "", _SEARCH_ENGINE),
    )


def profile_of(html: Html, response: Response, url: str) -> Profile:
    """Like `profile_from`, with the other ways in which a page may say the same things."""
    profile = profile_from(basics_of(html, response))
    profile.h1 = " | ".join(filter(None, _headings(html)))[: limits.TITLE_LENGTH]
    for meta in html.document.select(f"meta[name={_SEARCH_ENGINE} i]"):
        profile.noindex |= says_noindex(meta.attr("content") or "", _SEARCH_ENGINE)
    for href, relations, parameters in links_of(response):
        target = _page_of(from_header(href, url) or href)
        if "canonical" in relations:
            profile.canonical = profile.canonical or target
        elif "alternate" in relations and "hreflang" in parameters:
            profile.hreflang.setdefault(parameters["hreflang"].strip('"'), target)
    return profile


def _headings(html: Html) -> list[str]:
    """All count, since many themes put the site's name in the first. A logo's is its `alt`."""
    return [
        text_of(h1) or collapse(" ".join(i.attr("alt") or "" for i in h1.select("img")))
        for h1 in html.document.select("h1")
        if not h1.closest(INERT)
    ]


def forwarding_hrefs(html: Html) -> list[str]:
    """A static site's redirect is a page with a refresh. One in <noscript> is only a fallback."""
    refreshes = html.document.select("meta[http-equiv=refresh i]")
    contents = (m.attr("content") or "" for m in refreshes if not m.closest("noscript, template"))
    return [href for text in contents if _SOON.match(text) for href in refresh_target(text)]


def spare_hrefs(html: Html) -> list[str]:
    """Return the files that opening the page does not load: other sizes of an image, and media."""
    spare, loaded = [], set()
    for href, element, is_asset in html.once(references.all_references):
        if is_asset:
            if element.tag == "img":
                is_spare = href != (element.attr("src") or href).strip()
            else:
                is_spare = element.tag in _PLAYED and href != element.attr("poster")
            if is_spare:
                spare.append(href)
            else:
                loaded.add(href)
    return [href for href in spare if href not in loaded]


def _page_of(url: str) -> str:
    return url.partition("#")[0][: limits.URL_LENGTH]
