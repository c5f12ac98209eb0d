"""What the markup says is no content: menus, banners, teasers and the like."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import compress

from turbohtml import Element

from tornado_crawl.markdown.tree import names
from tornado_crawl.model.patterns import regex
from tornado_crawl.parsing.html import strings

_TAGS = ("nav", "aside", "footer", "header", "form", "menu")
_ROLES = names("navigation search banner contentinfo complementary dialog alertdialog menu toolbar")
_CONTROLS = names(
    "nav navbar navigation menu pagination pager topbar toolbar buttons dropdown filter filters"
)
_WORDS = _CONTROLS | names(
    "megamenu submenu breadcrumb breadcrumbs skip footer masthead sidebar rail toc "
    "cookie cookies consent gdpr modal lightbox popup drawer offcanvas tooltip "
    "ad ads advert advertisement sponsor sponsored promo newsletter subscribe subscription "
    "respond signup login share sharing sharedaddy social follow "
    "related relatedposts similar recommended recommendations trending popular recent upsell "
    "author byline bio meta signature disclaimer disclosure copyright "
    "facets cart minicart searchbox searchform feedback credit credits"
)
_COMMENTS = names("comments comment commentlist disqus reviews")
#: After one of these, the rest of a name tells of a state or a subject: has-sidebar, tag-social.
_QUALIFIERS = names("has hide with no is tag category not without and of")
_WORD = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
#: Page builders put hexadecimal ids into names, and these may spell "ad": element-58ad1d2.
_HASH = regex(r"(?<![^\W_])(?=[a-f]*\d)[\da-f]{6,}(?:-[\da-f]+)*(?![^\W_])")
_TELLING = _WORDS | _COMMENTS
_TELLING |= {*map(str.title, _TELLING), *map(str.upper, _TELLING)}
_LONGEST_NAME = 100
_ASIDE_IN_TEXT = "[class*=note], [class*=callout], [class*=admonition], .quote"
#: The footer of an item in a listing holds that item's facts.
_IN_AN_ITEM = "li *, article + article *, article:has(+ article) *"
_values_of = {attribute: strings(f".//*/@{attribute}") for attribute in ("class", "id")}


def by_element(root: Element) -> list[Element]:
    """Return the boilerplate that its tag or its role gives away."""
    found = [element for element in root.iter_elements(_TAGS) if _is_boilerplate(element)]
    return found + [element for element in root.select("[role]") if element.attr("role") in _ROLES]


def by_name(root: Element) -> tuple[list[Element], list[Element]]:
    """Return what a class or an id calls boilerplate, and what it calls readers' comments."""
    boilerplate: list[Element] = []
    comments: list[Element] = []
    for attribute in _values_of:
        for element, words in _named(root, attribute):
            if not _is_text(element, attribute):
                (comments if words <= _COMMENTS else boilerplate).append(element)
    return boilerplate, comments


def is_named_a_control(element: Element) -> bool:
    own = f"{element.attr('class') or ''} {element.attr('id') or ''}".split()
    words = (_telling_word(name) for name in own if len(name) <= _LONGEST_NAME)
    return _CONTROLS.issuperset(filter(None, words))


def asks_for_details(element: Element) -> bool:
    """Whether it is a form for signing up, logging in or leaving a comment."""
    is_form = element.tag == "form" or element.attr("id") == "respond"
    return is_form and bool(element.select_one("input:is([type=email], [type=password])"))


def _named(root: Element, attribute: str) -> Iterator[tuple[Element, set[str]]]:
    """Each distinct name is judged once, and only the elements that have one are looked at."""
    values = _values_of[attribute](root)
    distinct = set(values)
    short = (name for name in set(" ".join(distinct).split()) if len(name) <= _LONGEST_NAME)
    telling = set(filter(_telling_word, short))
    marked = {value for value in distinct if not telling.isdisjoint(value.split())}
    for element in compress(root.select(f"[{attribute}]"), map(marked.__contains__, values)):
        own = telling.intersection((element.attr(attribute) or "").split())
        if own:
            yield element, set(map(_telling_word, own))


@lru_cache(maxsize=8192)
def _telling_word(name: str) -> str:
    is_a_style = "[" in name or ":" in name
    if is_a_style or _TELLING.isdisjoint(words := _WORD.findall(_HASH.sub("", name))):
        return ""
    first = next(w for w in map(str.lower, words) if w in _TELLING or w in _QUALIFIERS)
    return "" if first in _QUALIFIERS else first


def _is_boilerplate(element: Element) -> bool:
    if element.tag == "header":
        return not element.find("h1") and not element.closest("main, article, section")
    if element.tag == "aside":
        return not element.matches(_ASIDE_IN_TEXT)
    if element.tag == "footer" and element.matches(_IN_AN_ITEM):
        return False
    return not element.closest("blockquote, figure")


def _is_text(element: Element, attribute: str) -> bool:
    """Code has its own `comment` and `meta`, and a section's id is made from its heading."""
    if element.tag in ("td", "th", "tr", "dt") and attribute == "class":
        return element.closest("table:has(th), dl") is not None
    if element.matches("pre *, code *, p *, dd *, pre, code, dt, h1, h2, h3, h4, h5, h6"):
        return True
    if attribute == "id" and (heading := element.select_one("h1, h2, h3, h4, h5, h6")):
        words = _WORD.findall((element.attr("id") or "").lower())
        is_alike = "".join(words) == "".join(_WORD.findall(heading.text.lower()))
        return is_alike and not _COMMENTS.issuperset(words)
    return False
