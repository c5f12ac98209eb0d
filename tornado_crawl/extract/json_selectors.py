"""`json:` selectors, which are JMESPath. Their values keep their types."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import jmespath
from jmespath import exceptions, functions


class JsonSelector:
    """Making one raises ValueError if it is not valid."""

    def __init__(self, expression: str) -> None:
        try:
            self._path = jmespath.compile(expression.strip())
        except exceptions.JMESPathError as error:
            raise ValueError(_advice(expression) or str(error).partition(":\n")[0]) from None
        for name, count in _calls(self._path.parsed):
            known = functions.Functions.FUNCTION_TABLE.get(name)
            if known is None:
                raise ValueError(f"JMESPath has no function {name}()")
            wanted = known["signature"]
            if count < len(wanted) or (count > len(wanted) and not wanted[-1].get("variadic")):
                raise ValueError(f"{name}() is given the wrong number of arguments")

    def value(self, data: object) -> Any:
        try:
            return self._path.search(data)
        except exceptions.JMESPathTypeError as error:
            if error.actual_type in ("null", "NoneType"):
                return None  # as in length(tags), where there are no tags
            raise

    def values(self, data: object) -> list[Any]:
        found = self.value(data)
        return found if isinstance(found, list) else [] if found is None else [found]


@lru_cache(maxsize=512)
def compile_json(selector: str) -> JsonSelector:
    return JsonSelector(selector.strip().removeprefix("json:"))


def _advice(expression: str) -> str | None:
    if expression.lstrip().startswith(("$", ".")):
        return "json: takes JMESPath, which begins with a name, as in json:items[0].name"
    return None


def _calls(node: Any) -> Iterator[tuple[str, int]]:
    """The library would find a wrong call only on meeting it, in the middle of a crawl."""
    if isinstance(node, dict):
        if node["type"] == "function_expression":
            yield node["value"], len(node["children"])
        for child in node["children"]:
            yield from _calls(child)
