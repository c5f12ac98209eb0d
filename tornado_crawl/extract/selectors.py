"""CSS with `::text` and `::attr()`, and XPath, as Scrapy reads them.

Unlike there, a value comes out ready to use: white space is collapsed, blank text is dropped, URL
attributes are absolute, and an element stands for its visible text.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from math import isfinite
from typing import Any

import turbohtml
from turbohtml import Element, Node, XPath, XPathString

from tornado_crawl.extract.overlap import check_overlap
from tornado_crawl.parsing.html import collapse
from tornado_crawl.parsing.text import text_of

#: Makes an attribute's URL absolute.
Absolute = Callable[[str], str]

_URL_ATTRIBUTES = frozenset(
    {"href", "src", "action", "formaction", "poster", "cite", "data-src", "data-href"}
)

_QUOTED = r"""\\.|"[^"]*"|'[^']*'"""
_GROUP_TOKEN = re.compile(rf"{_QUOTED}|[(\[\]),]")
_ENDING = re.compile(r"""::(?:text|attr\(\s*["']?([^\s"'()]+)["']?\s*\))\s*$""", re.I)
_MARKUP_ENDING = re.compile(r"::(html|markdown)\s*$", re.I)
_CONTAINS = re.compile(r""":contains\(\s*("[^"]*"|'[^']*'|[^\s"'()]+)\s*\)""")
_HAS_CLASS = re.compile(r"""has-class\(\s*["']([^\s"']+)["']\s*\)""")
_ATTRIBUTE_AS_STRING = re.compile(r"\s*(?:string|normalize-space)\(.*@([\w-]+)\s*\)\s*", re.S)
_EMPTY_PAGE = turbohtml.parse("")


class Selector:
    """A checked selector. Making one raises ValueError if it is not valid."""

    #: Whether it is known to select text or attributes, not elements.
    gives_values = False
    #: Whether it works one value out, as `xpath:count(li)` does.
    is_scalar = False

    def find(self, node: Node, absolute: Absolute) -> list[Node | str]:
        """Return the elements or the values that match, in the order of the document."""
        raise NotImplementedError

    def texts(self, node: Node, absolute: Absolute) -> list[str]:
        found = self.find(node, absolute)
        check_overlap(found, node)
        return [text_of(match) for match in found]

    def first(self, node: Node, absolute: Absolute) -> Any:
        """Return the first match, or None. Unlike `find`, it gives XPath's numbers as numbers."""
        return next(iter(self.find(node, absolute)), None)


@lru_cache(maxsize=512)
def compile_selector(selector: str) -> Selector:
    """Compile CSS, or XPath if it starts with `xpath:`."""
    selector = selector.strip()
    if selector.startswith("json:"):
        raise ValueError("json: selects in JSON responses, and here HTML is searched")
    if ending := _MARKUP_ENDING.search(selector):
        return _Markup(selector[: ending.start()], ending[1].lower())
    if selector.startswith("xpath:"):
        return _XPath(selector.removeprefix("xpath:"))
    if selector.startswith(("/", "./", "(/", "@")):
        raise ValueError("put 'xpath:' before an XPath")
    parts = [_Css(part) for part in _split_group(selector)]
    return parts[0] if len(parts) == 1 else _Group(parts)


def for_browser(selector: str) -> str:
    """Return a selector of elements as standard CSS, or else as `xpath:` and standard XPath."""
    selector = selector.strip()
    if selector.startswith("xpath:"):
        return _in_standard_xpath(selector)
    return f"xpath:{_as_xpath(selector)}" if _CONTAINS.search(selector) else selector


def _in_standard_xpath(expression: str) -> str:
    has_class = r"contains(concat(' ', normalize-space(@class), ' '), ' \1 ')"
    return _HAS_CLASS.sub(has_class, expression)


class _XPath(Selector):
    def __init__(self, expression: str) -> None:
        self._xpath = XPath(_in_standard_xpath(expression), smart_strings=True)
        as_string = _ATTRIBUTE_AS_STRING.fullmatch(expression)
        self._attribute = as_string[1] if as_string else ""
        try:
            self.is_scalar = not isinstance(self._xpath(_EMPTY_PAGE), list)
        except TypeError as error:
            raise ValueError(error) from None
        ends_in_values = re.search(r"(@[\w*-]+|text\(\))\s*$", expression)
        self.gives_values = self.is_scalar or bool(ends_in_values)

    def first(self, node: Node, absolute: Absolute) -> Any:
        result = self._xpath(node)
        if isinstance(result, float):
            return int(result) if result.is_integer() else result if isfinite(result) else None
        if isinstance(result, bool):
            return result
        return next(iter(self._matches(result, absolute)), None)

    def find(self, node: Node, absolute: Absolute) -> list[Node | str]:
        return self._matches(self._xpath(node), absolute)

    def _matches(self, result: object, absolute: Absolute) -> list[Node | str]:
        if isinstance(result, bool):
            return [str(result).lower()]
        if isinstance(result, float):
            return [str(int(result) if result.is_integer() else result)]
        if isinstance(result, str):
            return [attribute_value(self._attribute, result, absolute)] if result.strip() else []
        return _tidied(result, absolute)


class _Css(Selector):
    """One selector of a comma-separated group: some elements, and what to take of them."""

    def __init__(self, selector: str) -> None:
        ending = _ENDING.search(selector)
        css = (selector[: ending.start()] if ending else selector).lstrip()
        if "::" in re.sub(_QUOTED, "", css):
            raise ValueError(
                "the endings are ::text, ::attr(name), ::html and ::markdown, and in a field "
                "::number, ::date, ::re(…) and ::json(…) after them"
            )
        #: The XPath that leads from the elements to the values.
        self.step = ""
        self._attribute = ending[1] if ending else None
        if ending:
            css, is_deep = _subject_of_ending(css)
            name = (self._attribute or "").lower()
            self.step = "//" if is_deep else "/"
            self.step += f"@*[lower-case(name()) = '{name}']" if name else "text()"
        self._css = css.strip()
        self.gives_values = bool(ending)
        self._values = XPath(f"$found{self.step}", smart_strings=bool(self._attribute))
        self._is_own_attribute = bool(self._attribute) and not self.step.startswith("//")

        _EMPTY_PAGE.select(_CONTAINS.sub("[a]", self._css) or ("*" if ending else ""))
        self._needs_xpath = bool(_CONTAINS.search(css))
        # From inside a row, the faster select() would let "div a" match by a div around the row.
        has_combinator = re.search(r"[\s>+~]", self._css)
        xpath = _as_xpath(self._css) if has_combinator or self._needs_xpath else None
        self._xpath = XPath(xpath) if xpath else None
        if self._needs_xpath and self._xpath is None:
            raise ValueError(":contains() cannot be combined with the rest of it")

    def elements(self, node: Node) -> list[Any]:
        """Return the matching elements. As in Scrapy, `node` itself may be one."""
        is_row = isinstance(node, Element)
        if not self._css:
            return [node] if is_row else node.select(":root")
        if self._xpath and (is_row or self._needs_xpath):
            return list(self._xpath(node))  # type: ignore[arg-type]
        found = node.select(self._css)
        return [node, *found] if is_row and node.matches(self._css) else found

    def find(self, node: Node, absolute: Absolute) -> list[Node | str]:
        found = self.elements(node)
        if name := self._is_own_attribute and self._attribute:
            values = [element.attr(name) for element in found]
            return [attribute_value(name, value, absolute) for value in values if value is not None]
        if self.step.startswith("//"):
            check_overlap(found, node)
        return _tidied(self._values(node, found=found), absolute) if self.step else found

    def first(self, node: Node, absolute: Absolute) -> Any:
        is_row = isinstance(node, Element)
        if self.step or self._needs_xpath or (is_row and self._xpath):
            return super().first(node, absolute)
        if is_row and node.matches(self._css):
            return node
        return node.select_one(self._css)  # the rest of the page need not be searched


class _Group(Selector):
    def __init__(self, parts: list[_Css]) -> None:
        self._parts = {f"part{number}": part for number, part in enumerate(parts)}
        self.gives_values = any(part.gives_values for part in parts)
        union = " | ".join(f"${name}{part.step}" for name, part in self._parts.items())
        self._union = XPath(union, smart_strings=True)

    def find(self, node: Node, absolute: Absolute) -> list[Node | str]:
        found = {name: part.elements(node) for name, part in self._parts.items()}
        return _tidied(self._union(node, **found), absolute)


class _Markup(Selector):
    """Elements as HTML or as Markdown."""

    gives_values = True

    def __init__(self, selector: str, language: str) -> None:
        parts = [_MARKUP_ENDING.sub("", part) for part in _split_group(selector)]
        self._elements = compile_selector(",".join(parts)) if selector.strip() else None
        if self._elements and self._elements.gives_values:
            raise ValueError(f"::{language} needs elements, not their text or an attribute")
        self._is_html = language == "html"

    def find(self, node: Node, absolute: Absolute) -> list[Node | str]:
        from tornado_crawl.markdown import markdown_of_element

        found = self._elements.find(node, absolute) if self._elements else [node]
        check_overlap(found, node)
        return [
            element.html if self._is_html else markdown_of_element(element, absolute)
            for element in found
            if not isinstance(element, str)
        ]


def _subject_of_ending(css: str) -> tuple[str, bool]:
    """Return the elements that an ending belongs to, and whether it covers all inside them."""
    if css.rstrip().endswith((">", "+", "~")):
        return css + "*", False
    subject = css.removesuffix("*")
    is_deep = not subject or (subject[-1].isspace() and subject.rstrip()[-1] not in ">+~")
    return (subject, True) if is_deep else (css, False)


def _as_xpath(css: str) -> str | None:
    """`:contains()` is not CSS, so it passes through the translation disguised as an attribute."""
    from turbohtml.convert import ExpressionError, css_to_xpath

    texts: list[str] = []

    def disguised(match: re.Match[str]) -> str:
        texts.append(match[1] if match[1][0] in "\"'" else f"'{match[1]}'")
        return f"[contains--{len(texts) - 1}]"

    try:
        xpath = css_to_xpath(_CONTAINS.sub(disguised, css))
    except ExpressionError:
        return None
    return re.sub(r"@contains--(\d+)", lambda m: f"contains(., {texts[int(m[1])]})", xpath)


def _split_group(selector: str) -> list[str]:
    """Split `a, b:is(c, d)` at the commas that are not inside anything."""
    parts, start, nesting = [], 0, 0
    for token in _GROUP_TOKEN.finditer(selector):
        nesting += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
        if token[0] == "," and not nesting:
            parts.append(selector[start : token.start()])
            start = token.end()
    return [*parts, selector[start:]]


def _tidied(matches: Any, absolute: Absolute) -> list[Node | str]:
    found: list[Node | str] = []
    for match in matches:
        if isinstance(match, XPathString) and match.attrname:
            found.append(attribute_value(match.attrname, str(match), absolute))
        elif not isinstance(match, str):
            found.append(match)
        elif text := collapse(str(match)):
            found.append(text)
    return found


def attribute_value(name: str, value: str, absolute: Absolute) -> str:
    # An empty src is a missing picture, not the page's own address.
    is_url = name.lower() in _URL_ATTRIBUTES and value.strip()
    return absolute(value) if is_url else collapse(value)
