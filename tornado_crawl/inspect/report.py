"""Says what was found, in lines for a terminal."""

import json
import re
import shlex
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tornado_crawl.extract.fields import Content
from tornado_crawl.inspect import offers
from tornado_crawl.inspect.api import Api
from tornado_crawl.inspect.jobs import ProposedJob
from tornado_crawl.inspect.offers import Offer, counted
from tornado_crawl.inspect.proposal import Proposal
from tornado_crawl.inspect.visit import Findings
from tornado_crawl.model.messages import Item
from tornado_crawl.parsing.html import collapse
from tornado_crawl.terminal import printable

_ROWS_SHOWN, _WIDEST_CELL = 3, 44


def describe(findings: Findings, width: int) -> Iterator[str]:
    """Yield all but the commands."""
    source, proposal, rows = findings.source, findings.proposal, findings.rows
    yield cut(
        f"{findings.url}  {(source.html and source.html.title) or ''}".rstrip(),
        max(width, len(findings.url)),
    )
    yield ""
    if proposal.each or proposal.table:
        yield f"The main list has {counted(len(rows), 'row')}:"
        yield from _table(proposal, rows, width)
    elif proposal.fields:
        yield "The page has no main list, and is one row:"
        yield from _values(proposal, rows[0], width)
    else:
        yield "No list and no values were found."
    yield ""
    if source.html is None or source.is_json:
        yield from _section("Other lists", [_runner_up(p, source) for p in findings.others], width)
        return
    if proposal.each or proposal.table:
        yield from _next_page(findings)
        yield from _detail_pages(findings, width)
    yield from _section("Other lists", [_runner_up(p, source) for p in findings.others], width)
    yield from _section("Tables", offers.tables(source.html), width)
    yield from _section("JSON-LD", offers.json_ld(source.html), width)
    yield from _section("Embedded JSON", offers.embedded(source.html), width)
    yield f"--render: {_browser(findings)}"


def describe_api(api: Api, width: int) -> Iterator[str]:
    rows = api.proposal.rows(api.source)
    yield f"The rows came from an API: {api.request.method} {api.request.url}"
    yield from _table(api.proposal, rows, width)


def how_to_run(heading: str, job: ProposedJob) -> Iterator[str]:
    yield heading
    yield ""
    yield from job.command()
    if job.variables:
        yield ""
    for name, meaning in job.variables.items():
        yield f"Secrets are not repeated, so first set {name} to {meaning}."


def first_values(findings: Findings) -> dict[str, str]:
    """Return an example of each column."""
    rows = [*findings.rows[:20], _details(findings)[1]]
    return {
        n: cut(shown(v), _WIDEST_CELL) for row in reversed(rows) for n, v in row.items() if shown(v)
    }


def _next_page(findings: Findings) -> Iterator[str]:
    url, proposal = findings.next_url, findings.proposal
    if url is None:
        yield "Next page: none found."
    elif isinstance(page := findings.pages[url], str):
        yield f"Next page: {url} was not read: {page}."
    else:
        rows = proposal.rows(page)
        full = [
            name for name in findings.rows[0] if all(shown(row.get(name)) for row in findings.rows)
        ]
        lost = [name for name in full if rows and not any(shown(row.get(name)) for row in rows)]
        lacks = f", but no {', '.join(lost)}" if lost else ""
        yield f"Next page: {url} has {counted(len(rows), 'row')}{lacks}."


def _detail_pages(findings: Findings, width: int) -> Iterator[str]:
    if not findings.detailed:
        yield "Detail page: none found."
        return
    url, values = _details(findings)
    page = findings.pages[url]
    if values:
        yield f"Detail page: {url} adds"
        yield from _values(Proposal(findings.proposal.details), values, width)
    elif isinstance(page, str):
        yield f"Detail page: {url} was not read: {page}."
    else:
        yield f"Detail page: {url} adds no value that was recognised."


def _details(findings: Findings) -> tuple[str, Item]:
    """Return the first detail page that was read, and what it adds."""
    for url in findings.detailed:
        if (
            findings.proposal.details
            and isinstance(page := findings.pages[url], Content)
            and page.html
        ):
            return url, Proposal(findings.proposal.details).rows(page)[0]
    return next(iter(findings.detailed), ""), {}


def _browser(findings: Findings) -> str:
    source, each = findings.source, findings.proposal.each
    if findings.needs_browser is not None:
        if findings.needs_browser:
            return "needed, since a script builds these values."
        return "not needed, since the server sends the same values."
    if not offers.has_scripts(source):
        return "not needed, since the page has no scripts."
    if each and "::json(" in each:
        return "not needed for these rows, which are in a script's JSON."
    if offers.looks_script_built(source) and len(findings.rows) < 3:
        return "needed, it seems: the page has scripts and little text. Inspect it with --render."
    return "not needed for these values. If a browser shows others, inspect it with --render."


def _runner_up(proposal: Proposal, source: Content) -> Offer:
    rows = proposal.rows(source)
    firsts = (next(filter(None, map(shown, row.values())), "") for row in rows[:3])
    what = f"{counted(len(rows), 'row')}: {'; '.join(cut(text, 30) for text in firsts)}"
    return Offer(
        what, "--table" if proposal.table else "--each", proposal.table or proposal.each or ""
    )


def _section(title: str, found: Sequence[Offer], width: int) -> Iterator[str]:
    yield f"{title}:" if found else f"{title}: none."
    for what, option, value in found:
        how = f"{option} {shlex.quote(value)}" if value else option
        yield f"  {how}{'  ' if how else ''}{cut(collapse(what), max(30, width - len(how) - 4))}"


def _table(proposal: Proposal, rows: Sequence[Item], width: int) -> Iterator[str]:
    """Columns that do not fit go on below."""
    types: Mapping[str, str] = {field.name: field.type for field in proposal.fields}
    block: list[list[str]] = []
    for name in rows[0] if rows else ():
        kind, filled = types.get(name, "text"), sum(bool(shown(row.get(name))) for row in rows)
        about = kind if filled == len(rows) else f"{kind}, in {filled}"
        values = (_cell(row.get(name)) for row in rows[:_ROWS_SHOWN])
        cells = [cut(name, _WIDEST_CELL), f"({about})", *values]
        size = max(map(_width, cells))
        if block and sum(_width(column[0]) + 2 for column in block) + size + 2 > width:
            yield from _side_by_side(block)
            block = []
        block.append([cell + " " * (size - _width(cell)) for cell in cells])
    yield from _side_by_side(block)


def _side_by_side(columns: list[list[str]]) -> Iterator[str]:
    yield ""
    yield from (f"  {'  '.join(cells)}".rstrip() for cells in zip(*columns, strict=True))


def _values(proposal: Proposal, row: Item, width: int) -> Iterator[str]:
    heads = [f"{field.name} ({field.type})" for field in proposal.fields]
    size = max(map(len, heads))
    for head, field in zip(heads, proposal.fields, strict=True):
        yield f"  {head:<{size}}  {cut(shown(row[field.name]), max(30, width - size - 4))}"


def shown(value: Any) -> str:
    if value is None or value == []:
        return ""
    return collapse(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def cut(text: str, width: int) -> str:
    """Return a text that is safe to print, and takes at most so many columns."""
    text = printable(text[: width + 1])
    if _width(text) <= width and len(text) <= width:
        return text
    while _width(text := text[:-1]) >= width:
        pass
    return f"{text}…"


def _cell(value: Any) -> str:
    """A long address loses its host first, which tells no row from another."""
    text = shown(value)
    return cut(
        re.sub(r"^https?://[^/]+", "…", text) if len(text) > _WIDEST_CELL else text, _WIDEST_CELL
    )


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(bool(unicodedata.combining(c)) for c in text)
