"""Reads from a page's markup which of its links are orders: by attribute, text, icon or class."""

from collections.abc import Callable, Iterator

from tornado_crawl.model import limits
from tornado_crawl.model.patterns import regex
from tornado_crawl.parsing.html import Element, Html
from tornado_crawl.readonly import labels
from tornado_crawl.readonly.actions import ONLY_READS
from tornado_crawl.urls import LinkResolver

#: Turns an href into a URL, or into "" if it leads to no web page.
Resolve = Callable[[str], str]

_LINKS = ("a", "area")
#: A part of a static page. Most links in a manual are such, and to pass them by saves time.
_SECTION = regex(r"[^?#]*\.html#.")
_USUAL_ATTRIBUTES = frozenset({"href", "class", "title", "id", "rel", "target"})
_ICONS = ("i", "span", "img", "svg", "use", "iconify-icon", "ion-icon")
_ICON_NAMES = ("class", "src", "href", "xlink:href", "name", "icon", "data-icon", "data-lucide")
_STYLE_NAMES = ("class", "id", "data-action", "data-target", "data-bs-target")
_DESCRIPTIONS = ("aria-label", "title", "alt")
#: What one link says of a URL gives way to any other sign that a second link gives it.
_YIELDING = (ONLY_READS, labels.OTHER_METHOD)
#: Attributes that `labels.attribute_sign` may find to be a sign, for a search in one pass.
#: A bare `a` would have the parser index the whole tree first.
_SCRIPTED = (
    ":is(a):is([onclick], [data-confirm], [data-turbo-confirm], [hx-confirm],"
    " [data-method], [data-turbo-method], [hx-post], [hx-delete])"
)
#: The markup of links that have no sign on whatever page they stand. A site repeats most.
_without_signs: set[str] = set()


def strong_signs(html: Html, links: LinkResolver) -> dict[str, str]:
    """Return the sign of each link that asks for confirmation or for another method."""
    scripted = html.document.select(_SCRIPTED)
    if not any(map(_attribute_sign, scripted)):
        return {}
    return _signs(html, links, lambda link, resolve: _attribute_sign(link))


def all_signs(html: Html, links: LinkResolver) -> dict[str, str]:
    """Return the sign of each link that has any, and `ONLY_READS` for those that surely do."""
    return _signs(html, links, _sign)


def _signs(
    html: Html, links: LinkResolver, judge: Callable[[Element, Resolve], str | None]
) -> dict[str, str]:
    def resolve(href: str) -> str:
        return "".join(links.resolve([href], html.base, html.encoding))

    signs: dict[str, str] = {}
    plain = []
    for link in html.document.iter_elements(_LINKS):
        href = link.attr("href") or link.attr("xlink:href")
        if not href or href[0] == "#" or _SECTION.match(href):
            continue
        if (sign := judge(link, resolve)) is None:
            plain.append(href)
        elif (url := resolve(href)) and signs.get(url, ONLY_READS) in _YIELDING:
            signs[url] = sign or signs.get(url, sign)
    if labels.OTHER_METHOD in signs.values():
        # "Show" and "Delete" may share a URL, and differ only in their method.
        for url in map(resolve, plain):
            if signs.get(url) == labels.OTHER_METHOD:
                del signs[url]
    return signs


def _attribute_sign(link: Element) -> str | None:
    found = [labels.attribute_sign(name, str(value)) for name, value in link.attrs.items()]
    return labels.OTHER_METHOD if labels.OTHER_METHOD in found else next(filter(None, found), None)


def _sign(link: Element, resolve: Resolve) -> str | None:
    if (markup := link.html) in _without_signs:
        return None
    if not _USUAL_ATTRIBUTES.issuperset(link.attrs) and (sign := _attribute_sign(link)):
        return sign
    text = link.text.strip()
    icons = list(link.iter_elements(_ICONS))
    if orders := list(filter(labels.order_in, (text, *_descriptions(link, icons)))):
        url = resolve(link.attr("href") or "")
        if url and not _is_title(link):
            for order in orders:
                if sign := labels.text_sign(order, url):
                    return sign
    style = next(filter(None, map(labels.order_in_style, _styles(link, icons))), None)
    if style is None and (script := link.attr("onclick")):
        style = labels.order_in_script(script)
    if style:
        url = resolve(link.attr("href") or "")
        if sign := url and labels.style_sign(style, url):
            return sign
    is_reading = "download" in link.attrs or link.attr("rel") in ("next", "prev")
    if is_reading or labels.turns_the_page(text):
        return ONLY_READS
    if text and not (orders or style) and len(markup) <= limits.CACHED_URL_LENGTH:
        if len(_without_signs) >= limits.LINK_CACHE // 4:
            _without_signs.clear()
        _without_signs.add(markup)
    return None


def _descriptions(link: Element, icons: list[Element]) -> Iterator[str]:
    for element in (link, *icons):
        yield from filter(None, map(element.attr, _DESCRIPTIONS))


def _styles(link: Element, icons: list[Element]) -> Iterator[str]:
    yield from filter(None, map(link.attr, _STYLE_NAMES))
    if isinstance(link.parent, Element) and not link.text.strip():
        icons = [*icons, link.parent]  # a style sheet may draw the icon for the cell around it
    for icon in icons:
        yield from filter(None, map(icon.attr, _ICON_NAMES))


def _is_title(link: Element) -> bool:
    """Whether the link's words are the name of a page, as a whole heading or a piece of code is."""
    heading = link.closest("h1,h2,h3,h4,h5,h6,code,pre")
    if heading and (heading.tag in ("code", "pre") or heading.text.strip() == link.text.strip()):
        return True
    return link.attr("rel") in ("bookmark", "next", "prev", "tag") or bool(link.find("code"))
