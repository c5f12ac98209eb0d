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
from tornado_crawl.inspect.fields import Field
from tornado_crawl.inspect.findings import Findings, Link
from tornado_crawl.inspect.jobs import ProposedJob
from tornado_crawl.inspect.offers import Offer, counted
from tornado_crawl.inspect.paging import paging_button
from tornado_crawl.inspect.proposal import Proposal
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
        yield from _values(proposal.fields, rows[0], width)
    else:
        yield "No list and no values were found."
    yield ""
    if source.html is None or source.is_json:
        yield from _section("Other lists", [_runner_up(p, source) for p in findings.others], width)
        return
    if not proposal.each and source.html.document.select_one("input[type=password]") is not None:
        yield "It asks for a password. To get past that, add --login and --form, or --cookies."
    if proposal.each or proposal.table:
        yield from _next_page(findings)
        yield from _detail_page(findings, width)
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
    rows = [*findings.rows[:20], _added(findings)[1]]
    pairs = ((name, shown(value)) for row in reversed(rows) for name, value in row.items())
    return {name: cut(text, _WIDEST_CELL) for name, text in pairs if text}


def _next_page(findings: Findings) -> Iterator[str]:
    link = findings.next
    if link is None:
        assert findings.source.html
        if button := paging_button(findings.source.html):
            option = button[0] if findings.needs_browser else f"--render {button[0]}"
            how = f"{option} {shlex.quote(button[1])}"
            yield f"Next page: only a button, which was not pressed. To press it, add {how}"
        else:
            yield "Next page: none found."
        return
    yield f"Next page: --next {shlex.quote(link.selector)}"
    if link.page is None:
        yield f"  {link.url} was not read, so the command leaves it out: {link.problem}."
    elif rows := findings.proposal.rows(link.page):
        lost = [
            name
            for name in rows[0]
            if all(shown(row.get(name)) for row in findings.rows)
            and not any(shown(row[name]) for row in rows if name in row)
        ]
        lacks = f", but no {', '.join(lost)}" if lost else ""
        yield f"  {link.url} has {counted(len(rows), 'row')}{lacks}."
    else:
        yield f"  {link.url} has no such rows, so the command leaves it out."


def _detail_page(findings: Findings, width: int) -> Iterator[str]:
    link, values = _added(findings)
    if link is None:
        yield "Detail page: none found."
        return
    yield f"Detail page: --follow {shlex.quote(link.selector)}"
    if values:
        yield f"  {link.url} adds:"
        yield from (f"  {line}" for line in _values(findings.proposal.details, values, width - 2))
    elif link.page:
        yield f"  {link.url} adds no value that was recognised."
    else:
        yield f"  {link.url} was not read: {link.problem}."


def _added(findings: Findings) -> tuple[Link | None, Item]:
    """Return the first detail page that was read, and what it adds."""
    for link in findings.details:
        if findings.proposal.details and link.page and link.page.html:
            return link, Proposal(findings.proposal.details).rows(link.page)[0]
    return next(iter(findings.details), None), {}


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


def _values(fields: Sequence[Field], row: Item, width: int) -> Iterator[str]:
    heads = [f"{field.name} ({field.type})" for field in fields]
    size = max(map(len, heads))
    for head, field in zip(heads, fields, strict=True):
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
