"""The lists in a parsed page, each with the options that get it. Nothing here fetches or prints."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tornado_crawl.extract.fields import Content
from tornado_crawl.extract.selectors import compile_selector
from tornado_crawl.inspect.boxes import Box
from tornado_crawl.inspect.columns import Columns
from tornado_crawl.inspect.fields import with_own_names
from tornado_crawl.inspect.json_lists import embedded_json, lists_in
from tornado_crawl.inspect.lists import has_header, ranked_groups, sample
from tornado_crawl.inspect.offers import looks_script_built
from tornado_crawl.inspect.paging import next_selector
from tornado_crawl.inspect.proposal import Proposal
from tornado_crawl.inspect.selectors import selector_for
from tornado_crawl.inspect.tables import has_spans, headed_fields, table_of

_SAMPLE = 40
_LEAST_SCORE, _MOST_TRIED = 0.5, 40


def find_lists(source: Content) -> Iterator[Proposal]:
    """Yield the lists in a page of HTML or JSON, the main one first."""
    if source.is_json or (looks_script_built(source) and not _has_a_clear_list(source)):
        yield from json_proposals(source)
    if source.html is None or source.is_json:
        return
    taken: list[Box] = []
    for score, rows, _ in source.html.once(ranked_groups)[:_MOST_TRIED]:
        if (
            score >= _LEAST_SCORE
            and not _overlap(rows, taken)
            and (found := _propose(rows, source))
        ):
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


def _has_a_clear_list(source: Content) -> bool:
    return (
        any(group.score > 2 for group in source.html.once(ranked_groups)) if source.html else False
    )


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
    some = sample(found.boxes, _SAMPLE)
    if not has_header(some[0]):
        proposal.fields = columns.fields()
    elif not has_spans(found.boxes):
        proposal.fields = with_own_names([*headed_fields(some, source), *columns.addresses()])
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
        sequels = _sequels(group)
        group = list(sequels) if len(sequels) == len(group) else group
        some = sample(group, _SAMPLE)
        for box in including:
            some += [
                r for r in group if r not in some and (r.holds(box) or sequels.get(r, r).holds(box))
            ]
        columns = Columns(some, source, sequels)
        title = columns.title.css if columns.title and "+" not in columns.title.css else ""
        if title and not has_header(group[0]):
            finds = compile_selector(title).find
            titled = [row for row in group if finds(row.element, str)]
            if each := selector_for(titled, source.html, title):
                if len(titled) < len(group):
                    columns = Columns([row for row in some if row in titled], source, sequels)
                return cls(titled, each, columns)
        each = selector_for(group, source.html, "td" if group[0].tag == "tr" else "")
        return cls(group, each, columns) if each and columns.title else None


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
