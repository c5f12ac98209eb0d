"""The endings that turn what a selector matches into a value. They chain, from left to right.

`::re()` and `::json()` search each match, and may find several values or none. `::number` and
`::date` convert each match, and give None for one that is in doubt.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from tornado_crawl.parsing.html import Element, Node
from tornado_crawl.parsing.text import text_of

_AXES = "self|child|parent|ancestor|descendant|following|preceding|sibling|attribute"
#: What is quoted begins no ending, and nor does XPath's `child::date`.
_FIRST = re.compile(
    rf"""\\.|"[^"]*"|'[^']*'|(?:[/\[(|:]|-or-|ing-)\s*(?:{_AXES})::"""
    r"|(?P<ending>::(?:(?:number|date)(?![\w-])|(?:re|json)\())"
)
#: An argument may hold any bracket, so it reaches to the `)` before the next ending.
_ENDING = re.compile(
    r"::(?:(number|date)|(re|json)\((.*?)\))\s*(?=$|::(?:number|date|re|json)\b)", re.S
)
_PLAIN_NUMBER = re.compile(r"-?[0-9]+\.[0-9]+")


class Context(NamedTuple):
    """What the endings need to know of a page."""

    #: Returns the language of a match.
    language: Callable[[object], str]
    #: Is told the reason and the text of each value that cannot be read.
    note_unreadable: Callable[[str, str], None]


class Ending:
    #: Whether it looks through all the matches for its first value.
    searches = False
    gives_json = False

    def apply(self, matches: Iterable[Any], context: Context) -> Iterator[Any]:
        raise NotImplementedError


class _Conversion(Ending):
    def apply(self, matches: Iterable[Any], context: Context) -> Iterator[Any]:
        return (self._converted(match, context) for match in matches)

    def _converted(self, match: object, context: Context) -> object:
        if isinstance(match, list):
            return list(self.apply(match, context))
        try:
            return None if match is None else self.convert(match, context.language(match))
        except ValueError as error:
            if text := _text(match):
                context.note_unreadable(str(error), text)
            return None

    def convert(self, match: object, language: str) -> object:
        raise NotImplementedError


class _Number(_Conversion):
    def __init__(self, reads_data: bool) -> None:
        from tornado_crawl.extract.numbers import number_of

        self._number_of = number_of
        #: Text that is meant for programs has a decimal point in any language.
        self._reads_data = reads_data

    def convert(self, match: object, language: str) -> object:
        if isinstance(match, Element):
            return self._in_element(match, language)
        if type(match) in (int, float):
            return match
        if not isinstance(match, str | Node):
            raise ValueError("no number")
        return self._in_text(text_of(match), language, self._reads_data)

    def _in_text(self, text: str, language: str, is_data: bool) -> int | float:
        return self._number_of(
            text, "en" if is_data and _PLAIN_NUMBER.fullmatch(text) else language
        )

    def _in_element(self, element: Element, language: str) -> int | float:
        if content := element.attr("content"):
            return self._in_text(content, language, is_data=True)
        return self._number_of(text_of(element, as_number=True), language)


class _Date(_Conversion):
    def __init__(self) -> None:
        from tornado_crawl.extract.dates import date_of

        self._date_of = date_of

    def convert(self, match: object, language: str) -> object:
        if isinstance(match, Element):
            times = list(match.iter_elements("time"))
            marked = times[0] if len(times) == 1 else match
            match = marked.attr("datetime") or marked.attr("content") or match
        return self._date_of(_text(match), language)


class _Pattern(Ending):
    searches = True

    def __init__(self, pattern: str) -> None:
        try:
            self._pattern = re.compile(pattern)
        except re.error as error:
            raise ValueError(f"the pattern of ::re() is wrong: {error}") from None

    def apply(self, matches: Iterable[Any], context: Context) -> Iterator[Any]:
        example, has_found = "", False
        for text in map(_text, flattened(matches)):
            example = example or text
            for found in self._pattern.finditer(text):
                groups = (group for group in found.groups() if group is not None)
                if value := next(groups, found[0]).strip():
                    has_found = True
                    yield value
        if example and not has_found:
            context.note_unreadable("no match for ::re()", example)


class _Json(Ending):
    searches = gives_json = True

    def __init__(self, path: str) -> None:
        from tornado_crawl.extract.json_selectors import JsonSelector

        self._path = JsonSelector(path.strip() or "@")

    def apply(self, matches: Iterable[Any], context: Context) -> Iterator[Any]:
        from tornado_crawl.extract.embedded import json_values

        example, has_found = "", False
        for match in matches:
            text = match.text if isinstance(match, Node) else match  # a line break ends a comment
            values: list[Any] = []
            try:
                values += json_values(text) if isinstance(text, str) else [text]
            except ValueError:
                example = example or text.strip()
            for value in map(self._path.value, values):
                if value not in (None, []):
                    has_found = True
                    yield value
        if example and not has_found:
            context.note_unreadable("not JSON", example)


def flattened(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        yield from value if isinstance(value, list) else [value]


def _text(match: object) -> str:
    if isinstance(match, str | Node):
        return text_of(match)
    return "" if match is None else msgspec.json.encode(match).decode()


def split_endings(selector: str) -> tuple[str, list[tuple[str, str]]]:
    """Return a selector without these endings, and the name and the argument of each.

    >>> split_endings("p::text::re(([0-9]+) left)::number")
    ('p::text', [('re', '([0-9]+) left'), ('number', '')])
    """
    first = next((token for token in _FIRST.finditer(selector) if token["ending"]), None)
    if first is None:
        return selector, []
    endings, place = [], first.start()
    while ending := _ENDING.match(selector, place):
        endings.append((ending[1] or ending[2], ending[3] or ""))
        place = ending.end()
    if place < len(selector):
        raise ValueError("::number, ::date, ::re(…) and ::json(…) come last, after any comma")
    return selector[: first.start()], endings


@lru_cache(maxsize=512)
def compile_endings(selector: str) -> tuple[str, tuple[Ending, ...]]:
    rest, named = split_endings(selector)
    reads_data = rest.lstrip().startswith("json:") or rest.rstrip().endswith("(content)")
    endings: list[Ending] = []
    for name, argument in named:
        if name in ("number", "date"):
            endings.append(_Number(reads_data) if name == "number" else _Date())
        else:
            endings.append(_Pattern(argument) if name == "re" else _Json(argument))
        reads_data |= name == "json"
    return rest, tuple(endings)


def type_of(selector: str) -> str | None:
    """Return "number" or "date" for a field that has such values, and otherwise None."""
    last = next((name for name, _ in reversed(split_endings(selector)[1])), None)
    return last if last in ("number", "date") else None
