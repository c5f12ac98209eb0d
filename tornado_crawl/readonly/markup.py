"""Reads from a page's markup which of its links are orders: by attribute, text, icon or class."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import filterfalse

from tornado_crawl.model import limits
from tornado_crawl.model.patterns import regex
from tornado_crawl.parsing.html import Element, Html
from tornado_crawl.readonly import actions, labels
from tornado_crawl.readonly.actions import ONLY_READS
from tornado_crawl.readonly.labels import Link
from tornado_crawl.urls import LinkResolver

_LINKS = ("a", "area")
#: A part of a static page. Most links in a manual are such, and to pass them by saves time.
_SECTION = regex(r"[^?#]*\.html#.")
_USUAL_ATTRIBUTES = frozenset({"href", "class", "title", "id", "rel", "target"})
_ICONS = ("i", "span", "img", "svg", "use", "iconify-icon", "ion-icon")
_ICON_NAMES = ("class", "src", "href", "xlink:href", "name", "icon", "data-icon", "data-lucide")
_STYLE_NAMES = ("class", "id", "data-action", "data-target", "data-bs-target")
#: A site may remember the view or the language that is picked there, or a notice that is closed.
_SWITCHES = "[class*=switch], [id*=switch], a[class$=close], a[class*=dismiss]"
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
_without_strong_verbs: set[str] = set()
_area = lru_cache(8192)(actions.administration_area)


def strong_signs(url: str, html: Html, links: LinkResolver, found: list[str]) -> dict[str, str]:
    """Judge a page on a crawl without credentials. `found` is all its links."""
    signs = {}
    if any(map(_attribute_sign, html.document.select(_SCRIPTED))):
        signs = _signs(_links_of(html, links), lambda link: _attribute_sign(link.element))
    if unjudged := set(filterfalse(_without_strong_verbs.__contains__, found)):
        doubtful = set(filter(actions.has_a_strong_verb, unjudged))
        _remember(_without_strong_verbs, unjudged - doubtful)
        if doubtful:
            signs = _names(url, html, links, doubtful) | signs
    return signs


def _names(url: str, html: Html, links: LinkResolver, doubtful: set[str]) -> dict[str, str]:
    from tornado_crawl.readonly.siblings import Siblings

    found = _links_of(html, links)
    siblings = Siblings(url, html.title or "", found)
    return {
        link.url: actions.A_NAME
        for link in found
        if link.url in doubtful and not actions.strong_sign(siblings.without_names(link))
    }


def all_signs(url: str, html: Html, links: LinkResolver) -> tuple[dict[str, str], dict[str, str]]:
    """Return the sign of each link that has any, and the shape of each that may be a control.

    In place of a sign, a link may have `ONLY_READS` or `A_NAME`.
    """
    from tornado_crawl.readonly.siblings import Siblings

    found = _links_of(html, links)
    siblings = Siblings(url, html.title or "", found)
    signs = _signs(found, lambda link: _sign(link, siblings.is_a_thing(link.url)))
    own_path = url.partition("?")[0]
    own_queries = (f"{own_path}?", f"{own_path.removesuffix('index.php')}?")
    for link in found:
        if link.url.startswith(own_queries) and _is_a_switch(link):
            signs.setdefault(link.url, labels.SWITCH)
    areas = (None, actions.administration_area(url))
    for link in found:
        is_doubtful = actions.address_sign(link.url) or _area(link.url) not in areas
        if is_doubtful and not signs.get(link.url):
            rest = siblings.without_names(link)
            if not actions.address_sign(rest) and _area(rest) in areas:
                signs[link.url] = actions.A_NAME
    controls = siblings.controls().items()
    return signs, {link: shape for link, shape in controls if signs.get(link) != ONLY_READS}


def _links_of(html: Html, links: LinkResolver) -> list[Link]:
    found = []
    for element in html.document.iter_elements(_LINKS):
        href = element.attr("href") or element.attr("xlink:href")
        if href and href[0] != "#" and not _SECTION.match(href):
            for url in links.resolve([href], html.base, html.encoding):
                found.append(Link(url, element.text.strip(), element))
    return found


def _signs(links: list[Link], judge: Callable[[Link], str | None]) -> dict[str, str]:
    signs: dict[str, str] = {}
    plain = []
    for link in links:
        if (sign := judge(link)) is None:
            plain.append(link.url)
        elif signs.get(link.url, ONLY_READS) in _YIELDING:
            signs[link.url] = sign or signs.get(link.url, sign)
    for url in plain:
        # "Show" and "Delete" may share a URL, and differ only in their method.
        if signs.get(url) == labels.OTHER_METHOD:
            del signs[url]
    return signs


def _remember(harmless: set[str], more: Iterable[str]) -> None:
    if len(harmless) >= limits.LINK_CACHE // 4:
        harmless.clear()
    harmless.update(each for each in more if len(each) <= limits.CACHED_URL_LENGTH)


def _attribute_sign(link: Element) -> str | None:
    found = [labels.attribute_sign(name, str(value)) for name, value in link.attrs.items()]
    return labels.OTHER_METHOD if labels.OTHER_METHOD in found else next(filter(None, found), None)


def _sign(link: Link, is_a_thing: bool) -> str | None:
    element, text = link.element, link.text
    if (markup := element.html) in _without_signs:
        return None
    if not _USUAL_ATTRIBUTES.issuperset(element.attrs) and (sign := _attribute_sign(element)):
        return sign
    icons = list(element.iter_elements(_ICONS))
    orders = list(filter(labels.order_in, (text, *_descriptions(element, icons))))
    if orders and not (is_a_thing or _is_title(element)):
        for order in orders:
            if sign := labels.text_sign(order, link.url):
                return sign
    style = next(filter(None, map(labels.order_in_style, _styles(element, icons))), None)
    if style is None and (script := element.attr("onclick")):
        style = labels.order_in_script(script)
    if style and (sign := labels.style_sign(style, link.url)):
        return sign
    is_reading = "download" in element.attrs or element.attr("rel") in ("next", "prev")
    if is_reading or labels.turns_the_page(text):
        return ONLY_READS
    if text and not (orders or style):
        _remember(_without_signs, [markup])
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


def _is_a_switch(link: Link) -> bool:
    return link.text.lower().startswith("switch") or bool(link.element.closest(_SWITCHES))


def _is_title(link: Element) -> bool:
    """Whether the link's words are the name of a page, as a whole heading or a piece of code is."""
    heading = link.closest("h1,h2,h3,h4,h5,h6,code,pre")
    if heading and (heading.tag in ("code", "pre") or heading.text.strip() == link.text.strip()):
        return True
    return link.attr("rel") in ("bookmark", "next", "prev", "tag") or bool(link.find("code"))
