"""`--example`: finds the selectors from values that the user sees on the page."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple

from tornado_crawl.extract.fields import PAGE, Content, Query
from tornado_crawl.inspect.boxes import HEADINGS, Box, boxes_of
from tornado_crawl.inspect.cells import Column, are_several
from tornado_crawl.inspect.columns import Columns
from tornado_crawl.inspect.fields import Field, Place, is_struck, typed
from tornado_crawl.inspect.json_lists import json_fields, leaves
from tornado_crawl.inspect.kinds import are_mostly, is_price
from tornado_crawl.inspect.labels import label_selector
from tornado_crawl.inspect.listings import Rows, find_lists, json_proposals
from tornado_crawl.inspect.lists import Group, ranked_groups
from tornado_crawl.inspect.paging import next_selector
from tornado_crawl.inspect.places import weights_of
from tornado_crawl.inspect.prices import amounts, price_selector
from tornado_crawl.inspect.proposal import Proposal
from tornado_crawl.inspect.selectors import selector_for
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.parsing.html import collapse

_ADDRESSES = ("href", "src", "data-src")
_ATTRIBUTES = (*_ADDRESSES, "title", "alt", "datetime", "content", "value", "aria-label")
_TYPED_MARKS = str.maketrans("‘’“”–—−", "''\"\"---")
_MOST_GROUPS, _MOST_SIGHTINGS = 12, 200


class NotOnPage(CrawlError):
    """An example that the page does not have."""


class Sighting(NamedTuple):
    box: Box
    #: What takes the value from the element, if that is not its whole text.
    ending: str = ""
    #: The example is only a part of the text.
    is_part: bool = False


def from_examples(source: Content, examples: Mapping[str, str]) -> Proposal:
    """Return the options that get these values, and their like in the other rows if any."""
    sightings = {name: _sightings(source, text) for name, text in examples.items()}
    if not all(sightings.values()):
        if proposal := _in_json(source, examples):
            return proposal
        missing = [(name, text) for name, text in examples.items() if not sightings[name]]
        raise NotOnPage("\n".join(_not_found(source, *each) for each in missing))
    assert source.html
    is_about_one = any(found[0].box.element.closest("h1") for found in sightings.values())
    groups = source.html.once(ranked_groups)
    holding = (group for group in groups if all(_holds(group, s) for s in sightings.values()))
    for group in islice(holding, _MOST_GROUPS):
        if is_about_one and not any(box.tag == "h1" for box in group.rows[-1].inside()):
            continue
        is_main = group.score > groups[0].score / 2
        if proposal := _in_list(source, group, examples, sightings, is_main):
            return proposal
    return Proposal([_alone(source, n, examples[n], found) for n, found in sightings.items()])


def _holds(group: Group, sightings: Sequence[Sighting]) -> bool:
    first, last = group.rows[0], group.rows[-1]
    start, end = (first.previous or first).start, (last.following or last).end
    inside = [s for s in sightings if start <= s.box.start < end]
    # A product's own price may well be that of a related product too.
    return bool(inside) and (group.place > 0.5 or inside[0] is sightings[0])


def _in_list(
    source: Content,
    group: Group,
    examples: Mapping[str, str],
    sightings: Mapping[str, Sequence[Sighting]],
    is_main: bool,
) -> Proposal | None:
    rows = Rows.of(group.rows, source, [s.box for found in sightings.values() for s in found[:2]])
    if rows is None:
        return None
    columns, fields = rows.columns, []
    least = 2 if is_main else max(2, len(columns.rows) / 2)
    usable = [column for column in columns.all if column.is_steady and len(column.cells) >= least]
    usable.sort(key=lambda column: -round(len(column.cells) / len(columns.rows), 1))
    for name, found in sightings.items():
        field = _price_like(name, found[:20], usable, columns)
        field = field or _column_like(name, examples[name], found[:20], usable, columns.places)
        if field is None:
            return None
        fields.append(field)
    return Proposal(fields, rows.each, next=next_selector(source, rows.boxes))


def _price_like(
    name: str, sightings: Sequence[Sighting], usable: Sequence[Column], columns: Columns
) -> Field | None:
    """The element that holds one row's price may hold the old price in a row that is on sale."""
    seen = [s.box for s in sightings if not s.ending and is_price(s.box.text)]
    for column in usable:
        if any(
            cell.holds(box)
            and is_struck(box) == is_struck(cell.core)
            and amounts(cell) == amounts(box)
            for cell in column.cells.values()
            for box in seen
        ):
            selector = price_selector(column, columns.all)
            field = typed(name, selector, columns.places) if selector and column.is_true else None
            if field and field.type == "number":
                return field
    return None


def _column_like(
    name: str,
    text: str,
    sightings: Sequence[Sighting],
    usable: Sequence[Column],
    places: Sequence[Place],
) -> Field | None:
    for column in usable:
        is_list = are_several(column)
        cells = {
            box for found in column.matches.values() for box in found[: None if is_list else 1]
        }
        cores = {cell.core for cell in cells}
        sighting = next((s for s in sightings if s.box in (cells if s.ending else cores)), None)
        if sighting and column.is_true:
            listed = f"{name.removesuffix('[]')}[]" if is_list and not sighting.ending else name
            return _field(listed, text, column.css, sighting, places)
    return None


def _alone(source: Content, name: str, text: str, sightings: Sequence[Sighting]) -> Field:
    assert source.html
    sighting = sightings[0]
    chain = sighting.box.up_to()[: 1 if sighting.ending else None]
    same = [box for box in chain if box.size == sighting.box.size and box.parent]
    labelled = (label_selector(box, source.html) for box in same)
    selector = next(filter(None, labelled), None)
    if selector and selector.endswith(("text()", "::text")):
        return typed(name, selector, [(source, PAGE)])
    if not selector or (selector.startswith("xpath:") and sighting.ending):
        best = min(same or chain[:1], key=lambda box: box.hooks[0].cost)
        selector = selector_for([best], source.html) or "body"
    return _field(name, text, selector, sighting, [(source, PAGE)])


def _field(name: str, text: str, css: str, sighting: Sighting, places: Sequence[Place]) -> Field:
    selector = css + sighting.ending
    if sighting.ending.removeprefix("::attr(").removesuffix(")") in _ADDRESSES:
        return Field(name, selector, "url")
    if name.endswith("[]"):
        return Field(name[:-2], selector, "list")
    field = typed(name, selector, places)
    if sighting.is_part and field.type == "text" and sighting.box.tag not in HEADINGS:
        # The words on either side must frame a value in most rows, or it is no value of its own.
        whole = Query("--field", selector)
        for pattern in _patterns(sighting.box.text, text):
            part = Query("--field", framed := f"{selector}::re({pattern})")
            found = [part.first(*place) for place in places if whole.first(*place)]
            if are_mostly(found) and _plain(text) in map(_plain, found):
                return typed(name, framed, places)
    return field


def _patterns(whole: str, part: str) -> Iterator[str]:
    """Yield patterns for a part of a text, by the words or else the marks next to it."""
    before, found, after = whole.partition(part)
    for left, right in ((r"[^\s\d]*\s*$", r"\s*[^\s\d]*"), (r"\W*$", r"\W*")):
        start, end = re.findall(left, before[-30:])[0], re.findall(right, after[:30])[0]
        if found and (start + end).isprintable() and "::" not in start + end:
            start, end = (re.escape(text).replace("\\ ", " ") for text in (start, end))
            value = r"[\d.,]*\d" if re.fullmatch(r"[\d.,]+", part) else ".+?"
            yield f"{start if before else '^'}({value}){end if after else '$'}"


def _sightings(source: Content, text: str) -> list[Sighting]:
    """Return where the page has the text: whole, or else as an attribute, or else as a part."""
    if source.html is None:
        return []
    boxes, weights, wanted = source.html.once(boxes_of), source.html.once(weights_of), _plain(text)
    sized = [box for box in boxes if len(wanted) / 2 <= box.size < 3 * len(text) + 300]
    near = [(box, plain) for box in sized if wanted in (plain := _plain(box.text))]
    having = {box for box, _ in near}
    innermost = [(box, plain) for box, plain in near if having.isdisjoint(box.children)]
    found = [Sighting(box) for box, plain in innermost if plain == wanted]
    found += [
        Sighting(box, "::text")
        for box, plain in innermost
        if plain != wanted and box.own and _plain(box.own[0]) == wanted
    ]
    found = found or [
        Sighting(box, f"::attr({name})")
        for box in boxes
        for name in _ATTRIBUTES
        if (value := box.element.attr(name))
        and (_plain(value) == wanted or (name in _ADDRESSES and source.absolute(value) == text))
    ]
    as_words = re.compile(rf"(?<![^\W_]){re.escape(collapse(text))}(?![^\W_])", re.I)
    found = found or [
        Sighting(box, is_part=True)
        for box in boxes
        if (box in having and having.isdisjoint(box.children))
        or (box.own and box not in having and wanted in _plain(" ".join(box.own)))
        if as_words.search(box.text) or len(wanted) > 12 or not wanted.isascii()
    ]
    return sorted(found[:_MOST_SIGHTINGS], key=lambda each: -weights[each.box.start])


def _in_json(source: Content, examples: Mapping[str, str]) -> Proposal | None:
    proposals = [*islice(json_proposals(source), 10)]
    if source.is_json and isinstance(source.data, dict):
        proposals.append(Proposal(json_fields([(source, source.data)])))
    for proposal in proposals:
        as_written = [f._replace(selector=f.selector.partition("::")[0]) for f in proposal.fields]
        rows = Proposal(as_written, proposal.each).rows(source)
        holders = {_plain(row[f.name]): f for f in reversed(proposal.fields) for row in rows}
        if all(_plain(text) in holders for text in examples.values()):
            proposal.fields = [holders[_plain(t)]._replace(name=n) for n, t in examples.items()]
            return proposal
    return None


def _not_found(source: Content, name: str, text: str) -> str:
    if source.html and not source.is_json:
        boxes = source.html.once(boxes_of)
        texts = [box.text for box in boxes if box.core is box and 0 < box.size < 3 * len(text) + 30]
    else:
        rows = [row for found in islice(find_lists(source), 1) for row in found.rows(source)]
        texts = [str(value) for row in rows or [source.data] for _, value in leaves(row)]
    nearest = get_close_matches(text[:200], list(dict.fromkeys(texts))[:5000], 3, 0.3)
    hint = f" The nearest values are {', '.join(map(repr, nearest))}." if nearest else ""
    return f"--example {name}: the page does not have {text!r}.{hint}"


def _plain(value: object) -> str:
    """Return a text without what a person would not type as the page has it."""
    text = unicodedata.normalize("NFKC", str(value)).translate(_TYPED_MARKS)
    return "".join(text.casefold().split())
