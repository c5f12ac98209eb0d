"""The endings that turn what a selector matches into a value. They chain, from left to right.

`::re()` and `::json()` search each match, and may find several values or none. `::number` and
`::date` convert each match, and give None for one that is in doubt.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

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
_TEXTS = (str, Node)
_PLAIN_NUMBER = re.compile(r"-?[0-9]+\.[0-9]+")


class Source(Protocol):
    """What the endings need of a page."""

    def language_at(self, row: object, match: object) -> str: ...

    def note(self, option: str, reason: str, text: str) -> None: ...


class Ending:
    gives_json = False

    def __init__(self, option: str) -> None:
        #: Values that cannot be read are counted under this name.
        self.option = option

    def apply(self, matches: Iterable[Any], source: Source, row: object) -> Iterator[Any]:
        raise NotImplementedError


class Conversion(Ending):
    def apply(self, matches: Iterable[Any], source: Source, row: object) -> Iterator[Any]:
        return (self.converted(match, source, row) for match in matches)

    def converted(self, match: object, source: Source, row: object) -> object:
        if isinstance(match, list):
            return list(self.apply(match, source, row))
        try:
            return None if match is None else self._read(match, source, row)
        except ValueError as error:
            if text := _text(match):
                source.note(self.option, str(error), text)
            return None

    def _read(self, match: object, source: Source, row: object) -> object:
        raise NotImplementedError


class _Number(Conversion):
    def __init__(self, option: str, reads_data: bool) -> None:
        from tornado_crawl.extract.numbers import common_number, number_of

        super().__init__(option)
        self._common_number, self._number_of = common_number, number_of
        self._reads_data = reads_data

    def _read(self, match: object, source: Source, row: object) -> object:
        is_data = self._reads_data
        if isinstance(match, Element):
            is_data = bool(content := match.attr("content"))
            text = content or text_of(match, as_number=True)
        elif type(match) in (int, float):
            return match
        elif isinstance(match, dict):
            raise ValueError("no number")
        else:
            text = _text(match)
        if (number := self._common_number(text)) is not None:
            return number
        if is_data and _PLAIN_NUMBER.fullmatch(text):  # for programs, a point is a decimal point
            return self._number_of(text, "en")
        return self._number_of(text, source.language_at(row, match))


class _Date(Conversion):
    def __init__(self, option: str) -> None:
        from tornado_crawl.extract.dates import date_of

        super().__init__(option)
        self._date_of = date_of

    def _read(self, match: object, source: Source, row: object) -> object:
        language = source.language_at(row, match)
        if isinstance(match, Element):
            times = list(match.iter_elements("time"))
            marked = times[0] if len(times) == 1 else match
            match = marked.attr("datetime") or marked.attr("content") or match
        return self._date_of(_text(match), language)


class _Pattern(Ending):
    def __init__(self, option: str, pattern: str) -> None:
        super().__init__(option)
        try:
            self._pattern = re.compile(pattern)
        except re.error as error:
            raise ValueError(f"the pattern of ::re() is wrong: {error}") from None

    def apply(self, matches: Iterable[Any], source: Source, row: object) -> Iterator[Any]:
        example, has_found = "", False
        for text in map(_text, flattened(matches)):
            example = example or text
            for found in self._pattern.finditer(text):
                if value := next(filter(None, found.groups() or [found[0]]), "").strip():
                    has_found = True
                    yield value
        if example and not has_found:
            source.note(self.option, "no match for ::re()", example)


class _Json(Ending):
    gives_json = True

    def __init__(self, option: str, path: str) -> None:
        from tornado_crawl.extract.json_selectors import JsonSelector

        super().__init__(option)
        self._path = JsonSelector(path.strip() or "@")

    def apply(self, matches: Iterable[Any], source: Source, row: object) -> Iterator[Any]:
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
            source.note(self.option, "not JSON", example)


def flattened(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        yield from value if isinstance(value, list) else [value]


def _text(match: object) -> str:
    if isinstance(match, _TEXTS):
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


def compile_endings(option: str, selector: str) -> tuple[str, list[Ending]]:
    """Return the rest of the selector too."""
    rest, named = split_endings(selector)
    reads_data = rest.lstrip().startswith("json:") or rest.rstrip().endswith("(content)")
    endings: list[Ending] = []
    for name, argument in named:
        if name in ("number", "date"):
            endings.append(_Number(option, reads_data) if name == "number" else _Date(option))
        else:
            endings.append((_Pattern if name == "re" else _Json)(option, argument))
        reads_data |= name == "json"
    return rest, endings


def type_of(selector: str) -> str | None:
    """Return "number" or "date" for a field that has such values, and otherwise None."""
    last = next((name for name, _ in reversed(split_endings(selector)[1])), None)
    return last if last in ("number", "date") else None
