"""`--meta`: what a page says of itself."""

from typing import Any

from turbohtml.extract import MicrodataItem

from tornado_crawl.model.messages import Item, Response
from tornado_crawl.parsing.html import Html, collapse
from tornado_crawl.parsing.text import text_of


def metadata_of(html: Html, response: Response) -> Item:
    """The keys are those of `model.messages.META_NAMES`."""
    document, body = html.document, html.document.select_one("body")
    return basics_of(html, response) | {
        "word_count": len(text_of(body).split()) if body else 0,
        "opengraph": dict(document.opengraph(base_url=html.base)),
        "json_ld": document.json_ld(),
        "microdata": _plain(document.microdata(base_url=html.base)),
    }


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
