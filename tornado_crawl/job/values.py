"""The kinds of value that an option can have, each with the one function that checks it.

A converter takes text from the command line as well as typed values from TOML and Python, and
accepts its own result.
"""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from tornado_crawl.model.errors import suggestion
from tornado_crawl.urls.filetypes import checked_type

STAGES = ("dispatch", "resolve", "download", "harvest")


class ValueType(NamedTuple):
    metavar: str  # empty for a flag
    convert: Callable[[Any], Any]
    repeats: bool = False
    is_path: bool = False
    can_be_off: bool = False


def _string(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"expected text, not {type(value).__name__}.")
    if not value.strip():
        raise ValueError("it is empty.")
    if re.search("[\0\ud800-\udfff]", value):
        raise ValueError("it is not valid text.")
    return value


def _several(value: object) -> tuple[Any, ...]:
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return tuple(value)
    return (value,)


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"expected true or false, not {value!r}.")
    return value


def _path(value: object) -> str:
    return os.path.expanduser(
        _string(os.fspath(value) if isinstance(value, os.PathLike) else value)
    )


def _pattern(value: object) -> str:
    try:
        return re.compile(_string(value)).pattern
    except re.error as error:
        raise ValueError(f"{value!r} is not a regular expression: {error}.") from None


def _size(value: object) -> int:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([kmg]?)(?:i?b)?", str(value).strip().lower())
    size = int(float(match[1]) * 1024 ** " kmg".index(match[2] or " ")) if match else 0
    if size < 1:
        raise ValueError(f"expected a size such as 500K or 32M, not {value!r}.")
    return size


def _file_types(value: object) -> tuple[str, ...]:
    words = (word for text in _several(value) for word in _string(text).split(","))
    return tuple(sorted({checked_type(word) for word in words}))


def header_value(value: object) -> str:
    if re.search(r"[\0-\x08\n-\x1f\x7f]", str(value)):
        raise ValueError("a header cannot hold a line break or a control character.")
    return str(value).strip(" \t")


def headers(value: object) -> dict[str, str]:
    checked = {}
    for name, text in _pairs(value, "'Name: value'", ":").items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise ValueError("a header's name holds only letters, digits and hyphens.")
        checked[name] = header_value(text)
    return checked


def _pairs(value: object, shape: str, separator: str) -> dict[str, str]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            if isinstance(item, bool) or not isinstance(item, str | int | float):
                raise ValueError(f"the value of {name!r} must be text.")
        return {_string(name): str(item) for name, item in value.items()}
    found: dict[str, str] = {}
    for pair in _several(value):
        name, separated, item = _string(pair).partition(separator)
        if not separated or not name.strip():
            raise ValueError(f"expected {shape}.")  # the value is not repeated: it may be a secret
        if name.strip() in found:
            raise ValueError(f"{name.strip()!r} is given twice.")
        found[name.strip()] = item
    return found


def _form_body(value: object) -> str:
    if not isinstance(value, Mapping):
        return _string(value)
    from urllib.parse import quote_plus, unquote_plus

    pairs = _pairs(value, "", "").items()
    text = "&".join(f"{quote_plus(name)}={quote_plus(item)}" for name, item in pairs)
    return _string(
        re.sub(r"%7B(?:[\w+.-]|%[89A-F]\w)+%7D", lambda column: unquote_plus(column[0]), text)
    )


def _json_body(value: object) -> str:
    import json

    try:
        return _string(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    except TypeError as error:
        raise ValueError(f"{error}.") from None


def steps(value: object) -> dict[str, tuple[Callable[..., Any], ...]]:
    if not isinstance(value, Mapping):
        raise ValueError("expected a mapping from a stage's name to its functions.")
    for stage, chain in value.items():
        if stage not in STAGES:
            raise ValueError(f"there is no stage {stage!r}.{suggestion(str(stage), list(STAGES))}")
        if not all(map(callable, _several(chain))):
            raise ValueError(f"the steps of {stage} must be functions.")
    return {stage: _several(chain) for stage, chain in value.items()}


def whole(least: int, most: int = 10**15) -> ValueType:
    def convert(value: object) -> int:
        if not re.fullmatch(r"\s*[0-9][0-9_]{0,20}\s*", str(value)) or int(str(value)) < least:
            raise ValueError(f"expected a whole number, {least} or more, not {value!r}.")
        if int(str(value)) > most:
            raise ValueError(f"the most is {most:,}.")
        return int(str(value))

    return ValueType("N", convert)


def seconds(above_zero: bool = False) -> ValueType:
    def convert(value: object) -> float:
        try:
            number = float(str(value))
        except ValueError:
            number = math.nan
        if not 0 <= number <= 10**8 or (above_zero and not number):
            least = "above 0" if above_zero else "0 or more"
            raise ValueError(f"expected a number of seconds, {least}, not {value!r}.")
        return number

    return ValueType("SECONDS", convert)


def choice(*allowed: str) -> ValueType:
    def convert(value: object) -> object:
        if value not in allowed:
            raise ValueError(f"expected one of {', '.join(allowed)}, not {value!r}.")
        return value

    return ValueType("|".join(allowed), convert)


def text(metavar: str) -> ValueType:
    return ValueType(metavar, _string)


def texts(metavar: str) -> ValueType:
    return ValueType(metavar, lambda value: tuple(map(_string, _several(value))), repeats=True)


def pairs(metavar: str) -> ValueType:
    return ValueType(metavar, lambda value: _pairs(value, metavar, "="), repeats=True)


FLAG = ValueType("", _flag)
#: It also has a flag with "no-" in front. Left out, it is None.
SWITCH = ValueType("", _flag, can_be_off=True)
SIZE = ValueType("SIZE", _size)
FILE = ValueType("FILE", _path, is_path=True)
FOLDER = ValueType("DIR", _path, is_path=True)
FILES = ValueType(
    "FILE", lambda value: tuple(map(_path, _several(value))), repeats=True, is_path=True
)
FILE_TYPES = ValueType("TYPE,...", _file_types, repeats=True)
PATTERNS = ValueType("REGEX", lambda value: tuple(map(_pattern, _several(value))), repeats=True)
HEADERS = ValueType("'NAME: VALUE'", headers, repeats=True)
FORM_BODY = ValueType("BODY", _form_body)
JSON_BODY = ValueType("BODY", _json_body)
HEADER_VALUE = ValueType("TEXT", lambda value: header_value(_string(value)))
HANDLER = ValueType("FILE.py|MODULE", lambda value: value if callable(value) else _path(value))
STEPS = ValueType("", steps)
