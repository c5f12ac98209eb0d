"""A column's type: the narrowest that holds each of its values as it is."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Any

import msgspec

_ISO = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(Z|[+-]\d\d:\d\d)?)?", re.A)


class Type(Enum):
    BOOLEAN = auto()
    INTEGER = auto()
    #: An integer that fits in 64 bits, but that a float would round.
    LONG = auto()
    REAL = auto()
    DATE = auto()
    #: A date with a time of day, in a zone that is not known.
    LOCAL_TIME = auto()
    #: A date with a time of day and a zone.
    INSTANT = auto()
    TEXT = auto()
    #: An object, or a list within a list.
    NESTED = auto()


#: The types that a column can have, short of text, each with those of the values that it holds.
_HOLDS = {
    Type.BOOLEAN: {Type.BOOLEAN},
    Type.INTEGER: {Type.INTEGER, Type.LONG},
    Type.REAL: {Type.INTEGER, Type.REAL},
    Type.DATE: {Type.DATE},
    Type.LOCAL_TIME: {Type.DATE, Type.LOCAL_TIME},
    Type.INSTANT: {Type.INSTANT},
}


class Column:
    def __init__(self, expected: Type | None = None) -> None:
        """Until it has a value, its type is the `expected`. Expected text is never a date."""
        self.expected = expected
        self._seen: set[Type] = set()
        self._has_lists = self._has_others = False

    @property
    def is_list(self) -> bool:
        """Whether each value is a list, and `type` is that of their elements."""
        return self._has_lists and not self._has_others and Type.NESTED not in self._seen

    @property
    def type(self) -> Type:
        if self._has_lists and not self.is_list:
            return Type.TEXT
        if not self._seen:
            return self.expected or Type.TEXT
        return next((type for type, held in _HOLDS.items() if self._seen <= held), Type.TEXT)

    def learn(self, values: Sequence[Any]) -> None:
        classes = set(map(type, values))
        self._has_others |= bool(classes - {list, type(None)})
        if list in classes:
            self._has_lists = True
            values = [each for value in values for each in _elements(value)]
            classes = set(map(type, values))
        if bool in classes:
            self._seen.add(Type.BOOLEAN)
        if float in classes:
            self._seen.add(Type.REAL)
        if classes & {list, dict}:
            self._seen.add(Type.NESTED)
        if int in classes:
            integers = [value for value in values if type(value) is int]
            self._seen.update(map(_type_of_integer, (min(integers), max(integers))))
        if str in classes and self.expected is Type.TEXT:
            self._seen.add(Type.TEXT)
        elif str in classes and Type.TEXT not in self._seen:
            self._seen.update(map(_type_of_text, {v for v in values if type(v) is str}))


def as_text(value: object) -> str | None:
    """Return what stands for a value in a column of text."""
    return value if value is None or type(value) is str else msgspec.json.encode(value).decode()


def in_utc(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def _elements(value: object) -> Sequence[object]:
    return value if isinstance(value, list) else (value,)


def _type_of_integer(value: int) -> Type:
    if abs(value) <= 2**53:
        return Type.INTEGER
    return Type.LONG if -(2**63) <= value < 2**63 else Type.TEXT


def _type_of_text(text: str) -> Type:
    if not (match := _ISO.fullmatch(text)):
        return Type.TEXT
    try:
        (in_utc if match[2] else datetime.fromisoformat)(text)
    except (ValueError, OverflowError):
        return Type.TEXT
    return Type.INSTANT if match[2] else Type.LOCAL_TIME if match[1] else Type.DATE
