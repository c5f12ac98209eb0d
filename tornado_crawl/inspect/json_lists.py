"""The lists of objects in JSON: in an API's answer, or in a page's scripts."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from tornado_crawl.extract.embedded import json_values
from tornado_crawl.extract.fields import Content
from tornado_crawl.inspect.fields import Field, Place, slug, typed, with_own_names
from tornado_crawl.inspect.hooks import hooks_of
from tornado_crawl.inspect.lists import sample
from tornado_crawl.inspect.proposal import Proposal
from tornado_crawl.parsing.html import Element, Html

#: The keys and the indexes that lead to a value.
Path = tuple[str | int, ...]
JSON_LD = 'script[type="application/ld+json"]'

_USABLE_KEY = re.compile(r"(?!.*::)[\w@$ .:/-]{1,60}")
_ASSIGNMENT = re.compile(r"""([\w$.]{3,60})\s*=\s*[{\[]\s*["{]""", re.A)
_TITLES = ("title", "name", "headline", "subject")
_WRAPPERS = ("node", "item", "attributes", "fields", "data", "_source")
_DEEPEST, _MOST_VALUES, _MOST_FIELDS = 12, 20_000, 20


class Objects(NamedTuple):
    path: Path
    rows: list[dict[str, Any]]

    @property
    def has_titles(self) -> bool:
        return any(str(path[-1]).lower().endswith(_TITLES) for path, _ in leaves(self.rows[0]))

    @property
    def score(self) -> float:
        width = min(len([*leaves(self.rows[0])]), 8)
        return math.log2(1 + len(self.rows)) * width * (3 if self.has_titles else 1)

    def selector(self, script: str = "") -> str:
        """`script` selects the element that the JSON stands in, unless it is the whole page."""
        return f"{script}::json({spelled(self.path)})" if script else f"json:{spelled(self.path)}"

    def proposal(self, source: Content, script: str = "") -> Proposal:
        fields = json_fields([(source, row) for row in sample(self.rows, 20)])
        return Proposal(fields, self.selector(script))


def lists_in(data: object) -> list[Objects]:
    """Return the arrays whose objects are alike, the likeliest to be the rows first."""
    found = []
    for path, value in islice(_walk(data, (), _DEEPEST, indexes=3), _MOST_VALUES):
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
            shapes = [set(row) for row in sample(value, 20)]
            if len(set.intersection(*shapes)) >= max(1, min(map(len, shapes)) * 0.6):
                found.append(Objects(path, value))
    return sorted((each for each in found if each.score), key=lambda each: -each.score)


def json_fields(places: list[Place]) -> list[Field]:
    """Return a field for each plain value that the objects have, the title first."""
    values: dict[Path, list[Any]] = {}
    for _, row in places:
        for path, value in leaves(row):
            if value is not None:
                values.setdefault(path, []).append(value)
    paths = sorted(values, key=lambda path: (len(_named(path)), path[-1] not in _TITLES))
    return with_own_names([_field(path, values[path], places) for path in paths[:_MOST_FIELDS]])


def _field(path: Path, values: list[Any], places: list[Place]) -> Field:
    name, selector = slug(" ".join(_named(path))), f"json:{spelled(path)}"
    kinds = Counter(map(type, values)).keys()
    if kinds <= {int, float}:
        return Field(name, selector, "number")
    if kinds != {str}:
        return Field(name, selector, "json")
    if all(value.startswith(("http://", "https://")) for value in values):
        return Field(name, selector, "url")
    # An API that writes its ids as text has a reason to.
    return Field(name, selector) if name.endswith("id") else typed(name, selector, places)


def _named(path: Path) -> list[str]:
    return [str(key) for key in path[:-1] if key not in _WRAPPERS] + [str(path[-1])]


def leaves(data: object, depth: int = 3) -> Iterator[tuple[Path, Any]]:
    """Yield the values in an object that hold no object themselves."""
    for path, value in islice(_walk(data, (), depth, indexes=0), 500):
        inner = value if isinstance(value, list) else [value]
        if path and value != [] and not any(isinstance(each, dict | list) for each in inner):
            yield path, value


def _walk(data: object, path: Path, depth: int, indexes: int) -> Iterator[tuple[Path, Any]]:
    yield path, data
    if depth and isinstance(data, dict):
        for key in filter(_USABLE_KEY.fullmatch, data):
            yield from _walk(data[key], (*path, key), depth - 1, indexes)
    elif depth and isinstance(data, list):
        for index, value in enumerate(data[:indexes]):
            yield from _walk(value, (*path, index), depth - 1, indexes)


def spelled(path: Path) -> str:
    """Return a path as JMESPath.

    >>> spelled(("@graph", 0, "name"))
    '"@graph"[0].name'
    """
    steps = (
        f"[{key}]"
        if isinstance(key, int)
        else f".{key if key.isidentifier() and key.isascii() else json.dumps(key)}"
        for key in path
    )
    return "".join(steps).removeprefix(".") or "@"


def embedded_json(html: Html) -> dict[str, list[Any]]:
    """Return the JSON in a page's scripts, apart from JSON-LD, by a selector for each script."""
    found: dict[str, list[Any]] = {}
    for script in html.document.select("script:not([src], [type*='ld+json' i])")[:200]:
        if selector := _selector_of(script):
            with suppress(ValueError):  # most scripts are programs
                for value in islice(json_values(script.text), 20):
                    if value and isinstance(value, dict | list):
                        found.setdefault(selector, []).append(value)
    return found


def _selector_of(script: Element) -> str | None:
    kind = script.attr("type") or ""
    assigned = _ASSIGNMENT.search(script.text[:300])
    if "json" not in kind and not assigned:
        return None
    if name := next((hook.css for hook in hooks_of(script) if hook.is_name), None):
        return f"script{name}"
    if "json" in kind:
        return 'script[type="application/json"]' if kind == "application/json" else None
    return assigned and f'script:contains("{assigned[1]}")'
