"""The names by which a selector can take hold of an element, and how far each can be trusted.

A class such as `price` says what an element is, and is the same on the site's other pages. One
such as `col-4`, `active` or `css-1x2y3z` tells of its layout, its state or the site's last build.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from tornado_crawl.parsing.html import Element

#: What a part of a selector costs. The cheapest selector that does the job is the one proposed.
NAME, LABEL, TAG, POSITION, STYLE, HASH, STATE = 1.0, 2.0, 2.5, 4.0, 6.0, 8.0, 20.0

_NAMING_ATTRIBUTE = re.compile(
    r"itemprop|col-id|data-(?:field|test|qa|cy|selenium|automation|ui|hook|component)(?:-?id|-type)?"
)
_FIELD_ATTRIBUTES = ("itemprop", "col-id", "data-field")
_TELLING_TAGS = re.compile(r"h[1-6]|article|main|time|address|del|ins|img|table|\w+-[\w-]+")
#: Only such names are used, so a selector needs no escapes and carries no other text of the page.
_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,79}")
_STATE = re.compile(
    r"(?!.*price)(?:.*[-_])?(?:active|selected|current|odd|even|first|last|open|closed|visible|hidden|loaded"
    r"|lazy\w*|disabled|animated?|(?:in|outof)stock|featured|sticky|focus(?:ed)?|editing)"
    r"|(?:is|has|no|not|with|status|category|tag|product_cat|product_tag|format|ng|aos)-.*|has[a-z]{7,}",
    re.I,
)
_STYLE = re.compile(
    r"(?:[a-z]{1,3}-)??(?:[mp][trblxyseahv]?|[whzdf]|fs|fw|lh|bg|col|cols|span|gap|space|min|max"
    r"|text|font|leading|tracking|align|justify|items|self|flex|grid|order|float|border|rounded"
    r"|shadow|overflow|object|aspect|line|color|size|top|bottom|left|right|inset|position|opacity"
    r"|transition|duration|ease|cursor|whitespace|break|display|small|medium|large|width|pull)"
    r"(?:-?\d.*|-(?!.*(?:item|title|name|price|product|card|post|date)).+)"
    r"|u-.*|(?:a|o|l)-(?:row|col|size|color|text|spacing).*|gutter.*|blur.*|textoverflow.*|row|col|columns?|flex|grid|block|inline.*|relative|absolute|static|fixed|container"
    r"|wrap(?:per)?|inner|clearfix|group|truncate|(?:upper|lower)case|capitalize|underline|bold"
    r"|italic|small|large|left|right|center|border|rounded|shadow|grow|shrink.*|transition|(?!id)\w\w?"
)
#: CSS modules add a hash to the name that the author wrote: `Card_title__x7Kp2`.
_MODULE = re.compile(r"(_?[A-Za-z][\w-]*[a-z]{3})(?:_{1,3}|--?)(\w{4,10}|(?<=__)[\w-]{5})")
#: So does styled-components, with nothing but letters: `CardTitle-ikmJep`.
_STYLED = re.compile(r"((?:[A-Z][a-z]+){2,})-([a-z]*[A-Z][A-Za-z]*)(?<=[A-Za-z]{5})")
_HASH = re.compile(
    r"^(?:css|sc|jsx|svelte|astro|emotion)-|^(?:undefined|null|false)$|\d[A-Za-z]|\d{3}"
    r"|^(?=[A-Za-z]{5,7}$).*[A-Z][a-z]?[A-Z]|^(?=[A-Za-z]{5,7}$)[a-z]{1,2}[A-Z]"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class Hook(NamedTuple):
    cost: float
    css: str
    #: The words in it, which may name a column.
    words: tuple[str, ...] = ()

    @property
    def is_name(self) -> bool:
        return self.cost < TAG and bool(self.words)


def hooks_of(element: Element) -> list[Hook]:
    """Return the simple selectors that match an element, the best first."""
    attributes = element.attrs
    found = list(_by_class(element.tag, element.attr("class") or ""))
    for name in filter(_NAMING_ATTRIBUTE.fullmatch, attributes):
        if _PLAIN.fullmatch(value := element.attr(name) or ""):
            cost = HASH if _has_digit(value) else NAME + (0.1 if name in _FIELD_ATTRIBUTES else 0.6)
            found.append(Hook(cost, f"[{name}={value}]", words(value)))
    if "id" in attributes and _PLAIN.fullmatch(value := element.attr("id") or ""):
        is_made_up = _has_digit(value) or _HASH.search(value)
        found.append(Hook(STATE if is_made_up else NAME + 0.3, f"#{value}", words(value)))
    return sorted(found)


def tag_of(element: Element) -> str:
    """Return the tag as a selector can name it, which `o:p` is not."""
    return element.tag if _PLAIN.fullmatch(element.tag) else "*"


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


@lru_cache(maxsize=4096)
def _by_class(tag: str, classes: str) -> tuple[Hook, ...]:
    cost = NAME + 0.6 if tag == "a" else NAME + 0.5 if _TELLING_TAGS.fullmatch(tag) else TAG
    found = [Hook(cost, tag if _PLAIN.fullmatch(tag) else "*")]
    # Authors write what an element is before they write how it differs from its like.
    names = filter(_PLAIN.fullmatch, classes.split()[:12])
    follows_a_hash = False
    for place, name in enumerate(names):
        # styled-components follows its own class with a hash that may look like a word.
        is_hash = follows_a_hash and name.isalpha() and 4 < len(name) < 8
        hook = Hook(HASH, f".{name}") if is_hash else _of_class(name)
        follows_a_hash |= name.startswith("sc-") or hook.css.endswith("-]")
        found.append(hook._replace(cost=hook.cost + min(place, 4) / 10 + len(name) / 100))
    return tuple(found)


def _of_class(name: str) -> Hook:
    module = _MODULE.fullmatch(name)
    if module := (module if module and _looks_random(module[2]) else _STYLED.fullmatch(name)):
        return Hook(NAME + 0.6, f"[class*={name[: module.end(1) + 1]}]", words(module[1]))
    if _STATE.fullmatch(name):
        return Hook(STATE, f".{name}")
    if _STYLE.fullmatch(name):
        return Hook(STYLE, f".{name}")
    if _HASH.search(name) or (name != "id" and not re.search(r"[A-Za-z][a-z]{2}|[A-Z]{3}", name)):
        return Hook(HASH, f".{name}")
    if _has_digit(name):
        return Hook(STYLE, f".{name}")
    is_incidental = "--" in name or re.match(r"(?:js|gtm|ga)[-_]|.*typography", name)
    return Hook(NAME + (2 if is_incidental else 0), f".{name}", words(name))


def _has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))


def _looks_random(text: str) -> bool:
    is_camel_case = re.fullmatch(r"[A-Za-z][a-z]{2,}(?:[A-Z][a-z]{2,})*\d?", text)
    return not is_camel_case and bool(re.search(r"[A-Z]|\d[a-z]|[a-z]\d", text))
