"""What a page or a style sheet refers to: the files that it needs, and where its links lead."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from turbohtml import Element, Text
from turbohtml.extract import Link

from tornado_crawl.model.messages import Response
from tornado_crawl.parsing.css import with_explicit_urls
from tornado_crawl.parsing.html import INERT, Html, collapse, decode, strings
from tornado_crawl.parsing.images import late_images

_LABEL_LENGTH = 100
#: These load a file, or say how files are loaded.
_LOADERS = ("base", "meta", "link", "script", "img", "source", "audio", "video", "iframe")
_LINK_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src", "meta": "content"}
_ASSET_ATTRIBUTES = frozenset(
    {"src", "srcset", "imagesrcset", "poster", "data", "background", "style", None}
)
_SVG_ASSETS = frozenset({"image", "use", "script", "feImage"})
_ASSET_RELATIONS = frozenset(
    {"stylesheet", "icon", "apple-touch-icon", "mask-icon", "preload", "modulepreload", "manifest"}
)
#: Other relations, such as preconnect and pingback, name an origin or a service, not a document.
_LINK_RELATIONS = frozenset(
    {"alternate", "author", "canonical", "contents", "copyright", "first", "help", "index", "last"}
    | {"license", "next", "prefetch", "prev", "search", "up"}
)

_ids = strings("//@id")
_names = strings("//a/@name")
_anchors_outside_templates = strings("(//@id | //a/@name)[not(../ancestor::template)]")


def is_css(response: Response) -> bool:
    return response.content_type.lower().startswith("text/css")


def css_hrefs(response: Response) -> list[str]:
    """Return a style sheet's imports, images and fonts, as written."""
    sheet = Element("style", children=[Text(with_explicit_urls(decode(response)))])
    return [link.url for link in sheet.links() if not link.url.startswith("#")]


def anchors(html: Html) -> list[str]:
    """Return the names that a fragment may have."""
    if html.has_templates:
        return _anchors_outside_templates(html.document)
    return _ids(html.document) + _names(html.document)


def all_references(html: Html) -> list[tuple[str, Element, bool]]:
    return list(references(html))


def references(html: Html) -> Iterator[tuple[str, Element, bool]]:
    """Yield each href as written, its element, and whether it is a file that the page needs."""
    return _classified(html, html.once(all_links))


def asset_hrefs(html: Html) -> list[str]:
    hrefs = [href for href, _, is_asset in _classified(html, html.once(_not_anchors)) if is_asset]
    for frame in html.once(inline_frames):
        markup = (frame.attr("srcdoc") or "").encode("utf-8-sig", "replace")
        inner = Html(html.base, Response(200, body=markup, content_type="text/html"))
        hrefs += map(inner.absolute, asset_hrefs(inner))
    return hrefs


def search_hrefs(html: Html) -> list[str]:
    """A manual's search box leads to a page that nothing links to but this."""
    links = (link for link in html.once(_not_anchors) if link[0].tag == "link")
    return [href for element, _, href in links if element.attr("rel") == "search"]


def inline_frames(html: Html) -> list[Element]:
    return [frame for frame in html.once(loaders)["iframe"] if frame.attr("srcdoc")]


def loaders(html: Html) -> defaultdict[str, list[Element]]:
    """Return them by their tags. One walk over the tree serves several readers."""
    found = defaultdict(list)
    for element in html.document.iter_elements(_LOADERS):
        found[element.tag].append(element)
    return found


def all_links(html: Html) -> list[Link]:
    return html.document.links()


def _not_anchors(html: Html) -> list[Link]:
    """Most of a page's links are anchors, and to pass them by saves time."""
    return [link for link in html.once(all_links) if link[1] != "href" or link[0].tag != "a"]


def _classified(html: Html, links: Iterable[Link]) -> Iterator[tuple[str, Element, bool]]:
    for element, attribute, href in links:
        if html.has_templates and element.closest(INERT):
            continue
        tag = element.tag
        if _LINK_ATTRIBUTES.get(tag, "") == attribute or (tag, attribute) == ("a", "xlink:href"):
            yield href, element, False
        elif attribute in _ASSET_ATTRIBUTES or tag in _SVG_ASSETS:
            if not href.startswith("#"):  # a part of the page itself, such as a gradient
                yield href, element, True
        elif tag == "link":
            relations = (element.attr("rel") or "").lower().split()
            if not _ASSET_RELATIONS.isdisjoint(relations):
                yield href, element, True
            elif not _LINK_RELATIONS.isdisjoint(relations):
                yield href, element, False
    for element, href in html.once(late_images):
        yield href, element, True


def label(element: Element) -> str:
    """Return the words by which a reader would find a link, or else its element's name."""
    text = collapse(element.text) if element.tag == "a" else ""
    if not text:
        image = element.find("img") or element
        words = image.attr("alt") or element.attr("aria-label") or element.attr("title")
        text = collapse(words or "") or f"<{element.tag}>"
    return text[:_LABEL_LENGTH]
