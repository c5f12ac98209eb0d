"""What else a page offers: its tables, its JSON-LD and the JSON in its scripts."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from tornado_crawl.extract import scripts
from tornado_crawl.extract.embedded import json_ld_of
from tornado_crawl.extract.fields import Content
from tornado_crawl.extract.tables import named_rows
from tornado_crawl.inspect.boxes import boxes_of
from tornado_crawl.inspect.json_lists import JSON_LD, embedded_json, lists_in
from tornado_crawl.inspect.lists import has_header
from tornado_crawl.inspect.selectors import selector_for
from tornado_crawl.parsing.html import Html

_MOST = 5


class Offer(NamedTuple):
    what: str
    #: The option that gets it, and its value.
    option: str = ""
    value: str = ""


def tables(html: Html) -> list[Offer]:
    """Return the largest tables, apart from those that only lay out other tables or a form."""
    boxes = [box for box in html.once(boxes_of) if box.tag == "table" and box.pieces > 3]
    innermost = [box for box in boxes if box.element.select_one("table, select, textarea") is None]
    offers = []
    for box in sorted(innermost, key=lambda box: -box.pieces)[:_MOST]:
        try:
            rows = named_rows(box.element)
        except ValueError as error:
            offers.append(Offer(str(error)))
            continue
        is_data = len(rows) > 4 or (rows and any(map(has_header, box.inside(50))))
        if is_data and (selector := selector_for([box], html)):
            offers.append(
                Offer(
                    f"{counted(len(rows), 'row')} of {', '.join(rows[0][1])}", "--table", selector
                )
            )
    return offers + _more(len(innermost))


def json_ld(html: Html) -> list[Offer]:
    values, unreadable = json_ld_of(html)
    types = Counter(_types_in(values))
    names = ", ".join(name if count == 1 else f"{count} × {name}" for name, count in types.items())
    offers = [Offer(names or "of no type", "--meta")] if values else []
    offers += [offer for value in values[:20] for offer in _list_in(value, JSON_LD)][:_MOST]
    if unreadable:
        offers.append(Offer(f"{counted(len(unreadable), 'block')} that cannot be read"))
    return offers


def embedded(html: Html) -> list[Offer]:
    found = sorted(html.once(embedded_json).items(), key=lambda pair: -len(repr(pair[1])))
    offers = []
    for script, values in found[:_MOST]:
        lists = [offer for value in values for offer in _list_in(value, script)]
        keys = ", ".join(values[0]) if isinstance(values[0], dict) else "values"
        offers += lists[:1] or [Offer(keys, "--field", f"data={script}::json()")]
    return offers + _more(len(found))


def looks_script_built(source: Content) -> bool:
    """Whether it has scripts, and so little text that they may be meant to fill it."""
    body = bytes(source.response.body or b"")
    return has_scripts(source) and scripts.text_size(body) < scripts.SHELL_TEXT


def has_scripts(source: Content) -> bool:
    return source.html is not None and any(scripts.scripts_of(bytes(source.response.body or b"")))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _list_in(value: Any, script: str) -> Iterator[Offer]:
    for objects in lists_in(value):
        if len(objects.rows) > 2 and objects.path[-1:] != ("@graph",):
            what = f"{counted(len(objects.rows), 'object')} with {', '.join(objects.rows[0])}"
            yield Offer(what, "--each", objects.selector(script))
            return


def _types_in(values: Any) -> Iterator[str]:
    for value in values if isinstance(values, list) else [values]:
        if isinstance(value, list):
            yield from _types_in([inner for inner in value if isinstance(inner, dict)])
        elif isinstance(value, dict):
            kinds = value.get("@type", [])
            yield from map(str, kinds if isinstance(kinds, list) else [kinds])
            if isinstance(graph := value.get("@graph"), list):
                yield from (
                    str(node["@type"])
                    for node in graph
                    if isinstance(node, dict) and "@type" in node
                )


def _more(count: int) -> list[Offer]:
    return [Offer(f"and {count - _MOST:,} more")] if count > _MOST else []
