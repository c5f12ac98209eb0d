"""CSS selectors with `::text` and `::attr()`, and XPath, giving tidy text and absolute URLs."""

import re
from functools import lru_cache

import turbohtml
from turbohtml import Element, Node, XPath

from tornado_crawl.parsing.html import Html, collapse, strings

_URL_ATTRIBUTES = frozenset(
    {"href", "src", "action", "formaction", "poster", "cite", "data-src", "data-href"}
)
_SUFFIX = re.compile(r"::(?:(text)|attr\(\s*[\"']?([^\s\"'()]+)[\"']?\s*\))\s*$")
_GROUP_TOKEN = re.compile(r"""\\.|"[^"]*"|'[^']*'|[(\[\]),]""")
_LAST_ATTRIBUTE = re.compile(r"@([\w-]+)[\s)]*(?:\[\d+\][\s)]*)?$")
#: Inside an element, these hold no visible text, or part the words around them.
_BREAKS = (
    *("script", "style", "br", "p", "div", "li", "td", "th", "dt", "dd"),
    *("h1", "h2", "h3", "h4", "h5", "h6"),
)

_own_text = strings("text()")
_all_text = strings(".//text()")


def text_of(node: Node) -> str:
    """Return the text that a reader would see in `node`, on one line."""
    is_plain = next(node.iter_elements(_BREAKS), None) is None
    return collapse(node.text if is_plain else " ".join(_visible_lines(node)))


def _visible_lines(node: Node) -> list[str]:
    lines = [""]
    pending: list[Node | None] = list(reversed(node.children))  # None ends a line
    while pending:
        child = pending.pop()
        if child is None:
            lines.append("")
        elif isinstance(child, turbohtml.Text):
            lines[-1] += child.data
        elif isinstance(child, Element) and child.tag not in ("script", "style"):
            edge = [None] if child.tag in _BREAKS else []
            pending += [*edge, *reversed(child.children), *edge]
    return lines


def _attribute(html: Html, name: str, value: str) -> str:
    return html.absolute(value) if name.lower() in _URL_ATTRIBUTES else collapse(value)


class Selector:
    """A checked selector. Making one raises ValueError if it is not valid."""

    def find(self, html: Html, node: Node) -> list[Node | str]:
        raise NotImplementedError

    def texts(self, html: Html, node: Node) -> list[str]:
        return [m if isinstance(m, str) else text_of(m) for m in self.find(html, node)]

    def first(self, html: Html, node: Node) -> str | None:
        for match in self.find(html, node):
            return match if isinstance(match, str) else text_of(match)
        return None


class _Css(Selector):
    def __init__(self, selector: str) -> None:
        # Parts with the same ending are run as one, which keeps their matches in document order.
        merged: dict[tuple[str, str, bool], list[str]] = {}
        for part in _split_group(selector):
            suffix = _SUFFIX.search(part)
            css = part[: suffix.start()] if suffix else part
            if "::" in re.sub(r"\[.*?\]", "", css):
                raise ValueError("the only endings are ::text and ::attr(name)")
            is_deep = bool(suffix and suffix[1]) and css[-1:] in ("", " ")
            ending = (suffix[1] or "", suffix[2] or "", is_deep) if suffix else ("", "", False)
            merged.setdefault(ending, []).append(css.strip() or (":scope" if suffix else ""))
        self._parts = [(", ".join(parts), *ending) for ending, parts in merged.items()]
        for css, *_ in self._parts:
            turbohtml.parse("").select(css)

    def find(self, html: Html, node: Node) -> list[Node | str]:
        found: list[Node | str] = []
        for css, text, attribute, is_deep in self._parts:
            elements = node.select(css)
            if isinstance(node, Element) and node.matches(css):
                elements.insert(0, node)
            if text:
                pieces = _all_text if is_deep else _own_text
                found += [tidy for e in elements for raw in pieces(e) if (tidy := collapse(raw))]
            elif attribute:
                values = (element.attr(attribute) for element in elements)
                found += [_attribute(html, attribute, v) for v in values if v is not None]
            else:
                found += elements
        return found


class _XPath(Selector):
    def __init__(self, expression: str) -> None:
        self._xpath = XPath(expression)
        last = _LAST_ATTRIBUTE.search(expression)
        self._attribute = last[1] if last else ""
        try:
            self._xpath(turbohtml.parse(""))  # unknown functions show only when it runs
        except TypeError as error:
            raise ValueError(error) from None

    def find(self, html: Html, node: Node) -> list[Node | str]:
        result = self._xpath(node)
        if isinstance(result, bool):
            return [str(result).lower()]
        if isinstance(result, float):
            return [str(int(result) if result.is_integer() else result)]
        found: list[Node | str] = []
        for match in result if isinstance(result, list) else filter(None, [result]):
            if not isinstance(match, str):
                found.append(match)
            elif self._attribute:
                found.append(_attribute(html, self._attribute, match))
            elif tidy := collapse(match):
                found.append(tidy)
        return found


@lru_cache(maxsize=512)
def compile_selector(selector: str) -> Selector:
    """Compile CSS, or XPath if it starts with `xpath:`."""
    if selector.startswith("xpath:"):
        return _XPath(selector.removeprefix("xpath:"))
    if selector.startswith(("/", "./")):
        raise ValueError("put 'xpath:' before an XPath")
    return _Css(selector)


def _split_group(selector: str) -> list[str]:
    """Split `a, b:is(c, d)` at the commas that are not inside anything."""
    parts, start, nesting = [], 0, 0
    for token in _GROUP_TOKEN.finditer(selector):
        nesting += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
        if token[0] == "," and not nesting:
            parts.append(selector[start : token.start()])
            start = token.end()
    return [*parts, selector[start:]]
