"""The lists in a parsed page, each with the options that get it. Nothing here fetches or prints."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from tornado_crawl.extract.fields import Content
from tornado_crawl.extract.selectors import compile_selector
from tornado_crawl.inspect.boxes import Box, boxes_of
from tornado_crawl.inspect.columns import Columns
from tornado_crawl.inspect.fields import with_own_names
from tornado_crawl.inspect.json_lists import embedded_json, lists_in
from tornado_crawl.inspect.kinds import is_price
from tornado_crawl.inspect.lists import has_header, ranked_groups, sample, usual_kinds
from tornado_crawl.inspect.offers import looks_script_built
from tornado_crawl.inspect.paging import next_selector
from tornado_crawl.inspect.places import is_furniture
from tornado_crawl.inspect.proposal import Proposal
from tornado_crawl.inspect.selectors import selector_for, shared_hooks
from tornado_crawl.inspect.tables import has_spans, headed_fields, table_of, without_subheadings

_SAMPLE = 40
_LEAST_SCORE, _CLEAR_SCORE, _STRONG_SCORE = 0.25, 2, 10
_MOST_TRIED = 40


def find_lists(source: Content) -> Iterator[Proposal]:
    """Yield the lists in a page of HTML or JSON, the main one first."""
    if source.is_json or _is_a_shell(source):
        yield from json_proposals(source)
    if source.html is None or source.is_json:
        return
    taken: list[Box] = []
    for score, rows, place in source.html.once(ranked_groups)[:_MOST_TRIED]:
        least = _CLEAR_SCORE if is_furniture(place) else _LEAST_SCORE * (2 if taken else 1)
        if score >= least and not _overlap(rows, taken) and (found := _propose(rows, source)):
            taken += rows
            yield found


def json_proposals(source: Content) -> Iterator[Proposal]:
    """Yield the lists in a page of JSON, or in the scripts of another page."""
    if source.is_json:
        yield from (objects.proposal(source) for objects in lists_in(source.data))
    elif source.html:
        found = [
            (objects, script)
            for script, values in source.html.once(embedded_json).items()
            for value in values
            for objects in lists_in(value)
            if len(objects.rows) > 2 and objects.has_titles
        ]
        found.sort(key=lambda pair: -pair[0].score)
        yield from (objects.proposal(source, script) for objects, script in found)


def _is_a_shell(source: Content) -> bool:
    """Whether the page's rows, if it has any, are yet to be built by its scripts."""
    if source.html is None or not looks_script_built(source):
        return False
    return all(group.score < _CLEAR_SCORE for group in source.html.once(ranked_groups))


def _overlap(rows: Sequence[Box], taken: Sequence[Box]) -> bool:
    some = sample(rows, 10)
    return sum(any(a.holds(b) or b.holds(a) for b in taken) for a in some) > len(some) / 2


def _propose(rows: list[Box], source: Content) -> Proposal | None:
    """Return the options that make a row of each of these, if a selector can pick them out."""
    found = Rows.of(rows, source)
    if found is None:
        return None
    columns = found.columns
    proposal = Proposal([], found.each, next=next_selector(source, rows))
    proposal.follow = columns.link.css if columns.link else None
    if not has_header(found.boxes[0]):
        proposal.fields = columns.fields()
    elif not has_spans(found.boxes):
        proposal.fields = with_own_names([*headed_fields(columns), *columns.addresses()])
    else:
        assert source.html
        tables = list(dict.fromkeys(map(table_of, found.boxes)))
        proposal.each, proposal.table = None, selector_for(tables, source.html)
        proposal.fields = columns.addresses()
    return proposal if proposal.each or proposal.table else None


class Rows(NamedTuple):
    """A group's real rows, without the advertisements and the gaps between them."""

    boxes: list[Box]
    each: str
    #: The columns of some of them.
    columns: Columns

    @classmethod
    def of(cls, group: list[Box], source: Content, including: Sequence[Box] = ()) -> "Rows | None":
        assert source.html
        is_table = has_header(group[0])
        sequels = {} if is_table else _sequels(group)
        if is_table:
            group = without_subheadings(group)
        elif not sequels:
            group = _best_named(group)
        elif len(sequels) == len(group):
            group = list(sequels)
        some = sample(group, _SAMPLE)
        for box in including:
            holding = (row for row in group if row.holds(box) or sequels.get(row, row).holds(box))
            some += [row for row in holding if row not in some]
        columns = Columns(some, source, sequels)
        title = columns.title.css if columns.title and "+" not in columns.title.css else ""
        if title and not is_table:
            finds = compile_selector(title).find
            titled = _with_their_like([row for row in group if finds(row.element, str)], group)
            if each := selector_for(titled, source.html, title):
                if len(titled) < len(group):
                    columns = Columns([row for row in some if row in titled], source, sequels)
                return cls(titled, each, columns)
        cells = ("td", "td:nth-child(2)") if group[0].tag == "tr" else ()
        each = selector_for(group, source.html, *cells)
        return cls(group, each, columns) if each and (columns.title or is_table) else None


def _with_their_like(titled: list[Box], group: list[Box]) -> list[Box]:
    """A row that lacks a title, but is built like those that have one, is no advertisement."""
    usual, known = usual_kinds([row.inside() for row in sample(titled, _SAMPLE)]), set(titled)
    return [
        row
        for row in group
        if row in known
        or len(usual & {box.kind for box in row.inside()}) > max(2, 0.7 * len(usual))
    ]


def is_about_one_thing(source: Content) -> bool:
    """Whether a price follows the page's heading, and no strong list has that price in it."""
    if source.html is None:
        return False
    boxes, groups = source.html.once(boxes_of), source.html.once(ranked_groups)
    heading = next((box for box in boxes if box.tag == "h1" and box.size), None)
    if heading is None or not groups or groups[0].score > _STRONG_SCORE:
        return False
    after = islice((box for box in boxes[heading.end :] if box.own), 20)
    price = next((box for box in after if box.size < 40 and is_price(box.text)), None)
    return price is not None and not any(row.holds(price) for row in groups[0].rows)


def _best_named(rows: list[Box]) -> list[Box]:
    """Where a row is several elements, each all that is in the next, take one that has a name."""
    inner = outer = rows
    layers = [rows]
    while all(len(box.children) == 1 and not (box.own or box.href) for box in inner):
        layers.append(inner := [box.children[0] for box in inner])
    while all(box.parent and len(box.parent.children) == 1 and not box.parent.own for box in outer):
        layers.append(outer := [box.parent for box in outer if box.parent])
    named = (boxes for boxes in layers if any(hook.is_name for hook in shared_hooks(boxes)))
    return next((boxes for boxes in named if boxes[0].pieces > 1 or boxes is rows), rows)


def _sequels(rows: list[Box]) -> dict[Box, Box]:
    """Where each row is written as two siblings, return the second by the first."""
    if rows[0].tag == "dd":
        return {row.previous: row for row in rows if row.previous and row.previous.tag == "dt"}
    found = {row: row.following for row in rows if row.following and row.following.size}
    kinds = {box.kind for box in found.values()}
    if len(found) < max(3, 0.9 * len(rows)) or len(kinds) > 1 or rows[0].kind in kinds:
        return {}
    # One that also stands before the first row belongs to the row after it, as a heading does.
    leads = (before := rows[0].previous) and before.kind in kinds and before.size
    return {} if leads or not set(rows).isdisjoint(found.values()) else found
