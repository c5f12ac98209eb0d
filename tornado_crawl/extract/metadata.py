"""`--meta`: what a page says of itself."""

import re
from copy import copy
from typing import Any

from turbohtml.extract import MicrodataItem

from tornado_crawl.model.messages import Item, Response
from tornado_crawl.parsing.html import Element, Html, collapse
from tornado_crawl.parsing.text import text_of

#: The prefixes of Open Graph's types. Its own `og:` is left out of a name.
_GRAPH = re.compile(r"og:|(?=(?:article|book|music|product|profile|video):)")
_GRAPH_URL = re.compile(r"url|(?:image|video|audio)(?::(?:secure_)?url)?")


def metadata_of(html: Html, response: Response, json_ld: list[Any]) -> Item:
    """The keys are those of `model.messages.META_NAMES`."""
    body = html.document.select_one("body")
    return basics_of(html, response) | {
        "word_count": len(text_of(body).split()) if body else 0,
        "opengraph": _open_graph(html),
        "json_ld": json_ld,
        "microdata": _microdata(html),
    }


def _open_graph(html: Html) -> Item:
    """A name has its first value, as the protocol says. If it has more, `NAME[]` has them all."""
    values: dict[str, list[str]] = {}
    for meta in html.document.select("meta[content]"):
        name = (meta.attr("property") or meta.attr("name") or "").strip()
        if prefix := _GRAPH.match(name):
            name, value = name[prefix.end() :], meta.attr("content") or ""
            is_url = value.strip() and _GRAPH_URL.fullmatch(name)
            values.setdefault(name, []).append(html.absolute(value) if is_url else value)
    repeated = {f"{name}[]": found for name, found in values.items() if len(set(found)) > 1}
    return {name: found[0] for name, found in values.items()} | repeated


def _microdata(html: Html) -> list[Any]:
    """The standard takes `content` only from a <meta>, but schema.org puts it on any element."""
    document = html.document
    if document.select_one(marked := "[itemprop][content]:not(meta, [itemscope])"):
        document = copy(document)
        for element in document.select(marked):
            value = {name: element.attr(name) or "" for name in ("itemprop", "content")}
            element.insert_before(Element("meta", {**value}))
            del element.attrs["itemprop"]
    return _plain(document.microdata(base_url=html.base))


def basics_of(html: Html, response: Response) -> Item:
    """The part that is quick to read."""
    document = html.document
    named: dict[str, list[str]] = {}
    for meta in document.select("meta[name][content]"):
        name = (meta.attr("name") or "").strip().lower()
        named.setdefault(name, []).append(collapse(meta.attr("content") or ""))
    robots = named.get("robots", [])
    robots += [value for name, value in response.headers() if name.lower() == "x-robots-tag"]
    root, h1 = map(document.select_one, (":root", "h1"))
    return {
        "description": named.get("description", [None])[0],
        "canonical": canonical_of(html),
        "robots": ", ".join(robots) or None,
        "language": (root and root.attr("lang")) or response.header("content-language"),
        "hreflang": {
            link.attr("hreflang"): html.absolute(link.attr("href") or "")
            for link in document.select("link[rel~=alternate i][hreflang][href]")
        },
        "h1": text_of(h1) if h1 else None,
    }


def canonical_of(html: Html) -> str | None:
    link = html.document.select_one("link[rel~=canonical i][href]")
    return html.absolute(link.attr("href") or "") if link else None


def _plain(values: list[Any]) -> list[Any]:
    """Return microdata in the JSON form that the HTML standard gives it."""
    return [
        {
            **({"type": value.type.split()} if value.type else {}),
            **({"id": value.id} if value.id else {}),
            "properties": {name: _plain(inner) for name, inner in value.properties.items()},
        }
        if isinstance(value, MicrodataItem)
        else value
        for value in values
    ]
