"""The images that a page needs, but that the parser's own search for links overlooks."""

import re
from collections.abc import Iterator

from turbohtml import Element, Text

from tornado_crawl.model.patterns import regex
from tornado_crawl.parsing.css import with_explicit_urls
from tornado_crawl.parsing.html import INERT, Html

#: Lazy-loading scripts move an image's address from the one attribute to the other.
_LAZY = {
    **dict.fromkeys(("data-lazy", "data-original", "data-lazy-src", "data-src"), "src"),
    **dict.fromkeys(("data-original-set", "data-lazy-srcset", "data-srcset"), "srcset"),
}
_PICTURE = regex(r"\S+\.(?:png|gif|jpe?g|svg|webp|avif)(?:\?\S*)?", re.I)
_CANDIDATES = ("img", "source", "style")


def late_images(html: Html) -> list[tuple[Element, str]]:
    """Return each lazily loaded image, and each that `image-set()` names by a string."""
    return list(_late_images(html))


def lazy_attributes(element: Element) -> dict[str, str]:
    """Return those that hold its addresses until a script moves them, each with where to.

    Beside a placeholder, any `data-` attribute that names a picture is one.
    """
    found = {lazy: plain for lazy, plain in _LAZY.items() if element.attr(lazy)}
    if not found and element.tag == "img" and (element.attr("src") or "data:").startswith("data:"):
        for name in element.attrs:
            if name.startswith("data-") and _PICTURE.fullmatch(element.attr(name) or ""):
                return {name: "src"}
    return found


def _late_images(html: Html) -> Iterator[tuple[Element, str]]:
    styled = html.document.select("[style*='image-set(']")
    for element in dict.fromkeys([*html.document.iter_elements(_CANDIDATES), *styled]):
        if html.has_templates and element.closest(INERT):
            continue
        stand_ins = [
            Element("img", {plain: address})
            for lazy, plain in lazy_attributes(element).items()
            if (address := element.attr(lazy)) and "{{" not in address
        ]
        css = element.text if element.tag == "style" else element.attr("style") or ""
        if "image-set(" in css:
            stand_ins.append(Element("style", children=[Text(with_explicit_urls(css))]))
        for link in (link for stand_in in stand_ins for link in stand_in.links()):
            if not link.url.startswith("#"):
                yield element, link.url
