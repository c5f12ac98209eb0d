"""A page or a style sheet as a mirror keeps it, until it is known where its links must lead.

Many sites link their files by relative paths, which work from disk as they are. So a template
holds the text as it was served, wherever that will do, and its links are changed only if need be.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from html import escape
from itertools import pairwise
from operator import attrgetter, itemgetter

import msgspec
from msgspec import structs
from turbohtml import Element, Text, parse

from tornado_crawl.model.body import Body
from tornado_crawl.model.compression import compress, decompress, first_frame
from tornado_crawl.model.messages import Response
from tornado_crawl.parsing.css import with_explicit_urls
from tornado_crawl.parsing.html import Document, Html, decode, is_xhtml
from tornado_crawl.parsing.images import late_images, lazy_attributes
from tornado_crawl.parsing.references import all_links, inline_frames, loaders
from tornado_crawl.urls import LinkResolver
from tornado_crawl.urls.routes import DOCSIFY, split_route

#: From disk there is no header to name the encoding, and a byte order mark outranks the text's own.
_BYTE_ORDER_MARK = "\ufeff".encode()
_POLICY = "content-security-policy"
_MAY_BE_CHECKED = ("link", "script", "img", "source", "audio", "video")
_CHECKS = ("integrity", "crossorigin")
#: To search a page for more addresses than this takes as long as to parse it.
_FEW = 12


class Template(msgspec.Struct, array_like=True, gc=False):
    is_page: bool
    #: In UTF-8.
    text: bytes
    #: Each link as it is written, up to its fragment, and the URL that it leads to.
    links: dict[str, str]
    #: How often each of them occurs, if that is more than once.
    counts: dict[str, int]
    #: Set if its scripts are to run at its own path: its URL, and its text as it was served if
    #: `text` is the page as they have built it. See `outputs/mirror_offline.js`.
    app_url: str = ""
    source: str = ""
    #: `text` is the response's body, byte for byte.
    is_body: bool = False

    def packed(self, body: Body | None) -> bytes:
        """The text is in a frame of its own, which whoever has the `body` need not unpack."""
        rest = structs.replace(self, text=b"", is_body=self.text == body)
        return compress(msgspec.msgpack.encode(rest)) + compress(self.text)

    def filled(self, changes: Mapping[str, str]) -> bytes:
        """Return the file's text, with other addresses in place of some that are in `links`."""
        text = self._replaced(changes) or self._rewritten(changes)
        return text if text.isascii() else _BYTE_ORDER_MARK + text.removeprefix(_BYTE_ORDER_MARK)

    def _replaced(self, changes: Mapping[str, str]) -> bytes | None:
        """It takes no parser if the text holds each address only as the links' attributes."""
        if len(changes) > _FEW:
            return None
        text = self.text
        for old, new in changes.items():
            parts = text.split(old.encode())
            if len(parts) - 1 != self.counts.get(old, 1) or not all(
                before.endswith(b'="') and after.startswith((b'"', b"#"))
                for before, after in pairwise(parts)
            ):
                return None
            text = escape(new).encode().join(parts)
        return text

    def _rewritten(self, changes: Mapping[str, str]) -> bytes:
        def replace(href: str) -> str | None:
            address, mark, fragment = href.partition("#")
            return changes[address] + mark + fragment if address in changes else None

        if not self.is_page:
            sheet = _style_element(self.text.decode())
            sheet.rewrite_links(replace)
            return sheet.text.encode(errors="replace")
        document = _parsed(self.text)
        _rewrite_links(document, replace)
        return document.to_source().encode(errors="replace")


_decode = msgspec.msgpack.Decoder(Template).decode


def unpacked(packed: bytes, body: Body | None = None) -> Template:
    """Up to format 2 there was one frame, with the text in it."""
    first, rest = first_frame(packed)
    template = _decode(first)
    if rest:
        template.text = bytes(body) if body and template.is_body else decompress(rest)
    return template


def of_page(
    html: Html, response: Response, own: Callable[[Document], Document], resolver: LinkResolver
) -> Template:
    """`own` gives a tree that may be changed."""
    document, text = html.document, bytes(response.body or b"")
    encoding = html.encoding.lower()
    is_utf8 = encoding == "utf-8" or (encoding == "windows-1252" and text.isascii())
    if not is_utf8 or is_xhtml(response) or _needs_a_server(html):
        document = own(document)
        _free_from_server(document)
        text, hrefs = document.to_source().encode(errors="replace"), _hrefs_in(document)
    elif html.once(inline_frames):
        hrefs = _hrefs_in(document)
    else:
        hrefs = list(
            map(attrgetter("url"), html.once(all_links))
        )  # the search for assets has found them
    return Template(True, text, *_links(hrefs, html.base, html.encoding, resolver))


def of_built_page(html: Html, document: Document, resolver: LinkResolver) -> Template:
    """The page as a browser has built it, for which it needs no scripts. This cuts it up.

    Each link to a hash route leads to that route's own file.
    """
    document.remove("script:not([type*=json]), link[rel=modulepreload], [data-frame]")
    _free_from_server(document)
    routes, is_docsify = dict[str, str](), document.select_one(DOCSIFY) is not None
    for link in document.select("a[href*='#/'], a[href*='#!']"):
        page, _, fragment = (link.attr("href") or "").partition("#")
        route, anchor = split_route(fragment, is_docsify)
        if anchor != fragment and (url := resolver.resolve([f"{page}#"], html.base, html.encoding)):
            address = routes.setdefault(url[0] + route, f"route:{len(routes)}:")
            link.attrs["href"] = f"{address}#{anchor}" if anchor else address
    links, counts = _links(_hrefs_in(document), html.base, html.encoding, resolver)
    links |= {address: url for url, address in routes.items()}
    return Template(True, document.to_source().encode(errors="replace"), links, counts)


def of_style_sheet(url: str, response: Response, resolver: LinkResolver) -> Template:
    css = with_explicit_urls(decode(response))
    links = _links(_hrefs_in(_style_element(css)), url, "utf-8", resolver)
    return Template(False, css.encode(errors="replace"), *links)


def _style_element(css: str) -> Element:
    return Element("style", children=[Text(css)])


def _parsed(text: bytes) -> Document:
    return parse(text, encoding="utf-8", positions=False, allow_declarative_shadow_roots=False)


def _rewrite_links(node: Document | Element, replace: Callable[[str], str | None]) -> None:
    """A frame's `srcdoc` is a page within an attribute, and has its parent's address."""
    node.rewrite_links(replace)
    for frame in node.iter_elements("iframe"):
        if markup := frame.attr("srcdoc"):
            inner = _parsed(markup.encode(errors="replace"))
            before = inner.to_source()
            _rewrite_links(inner, replace)
            if inner.to_source() != before:
                frame.attrs["srcdoc"] = inner.to_source()


def _hrefs_in(node: Document | Element) -> list[str]:
    hrefs: list[str] = []
    _rewrite_links(node, hrefs.append)  # it changes nothing
    return hrefs


def _links(
    hrefs: list[str], base: str, encoding: str, resolver: LinkResolver
) -> tuple[dict[str, str], dict[str, int]]:
    counts = Counter([href.partition("#")[0] if "#" in href else href for href in hrefs])
    addresses = [a for a in counts if a and not ("{" in a and _is_pattern(a))]
    urls = resolver.resolve_each(addresses, base, encoding)
    links = dict(filter(itemgetter(1), zip(addresses, urls, strict=True)))
    return links, {address: count for address, count in counts.items() if count > 1}


def _is_pattern(address: str) -> bool:
    """A script is to fill it in."""
    return "{{" in address or "${" in address


def _needs_a_server(html: Html) -> bool:
    found = html.once(loaders)
    return bool(
        html.once(late_images)
        or found["base"]
        or _POLICY in map(_pragma_of, found["meta"])
        or any(
            element.attr(check) is not None
            for tag in _MAY_BE_CHECKED
            for element in found[tag]
            for check in _CHECKS
        )
    )


def _pragma_of(meta: Element) -> str:
    return (meta.attr("http-equiv") or "").lower()


def _free_from_server(document: Document) -> None:
    """Remove what would stop a browser from loading the page's files from disk."""
    for element in document.select("[style*='image-set(']"):
        element.attrs["style"] = with_explicit_urls(element.attr("style") or "")
    for element in list(document.iter_elements(("base", "meta", "style", *_MAY_BE_CHECKED))):
        tag, attributes = element.tag, element.attrs
        if tag == "base":
            attributes.pop("href", None)
        elif tag == "style":
            if "image-set(" in (css := element.text):
                element.text = with_explicit_urls(css)
        elif tag != "meta":
            for name in _CHECKS:
                attributes.pop(name, None)
            if tag in ("img", "source"):
                for lazy, plain in lazy_attributes(element).items():
                    attributes[plain] = element.attr(lazy) or ""
                    del attributes[lazy]
        elif "charset" in attributes:
            attributes["charset"] = "utf-8"
        elif _pragma_of(element) in (_POLICY, "content-type"):
            element.replace_with(Element("meta", attrs={"charset": "utf-8"}))
