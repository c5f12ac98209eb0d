"""`tornado-crawl changes STATE`: what a refresh found new, changed and gone."""

from collections import Counter
from pathlib import Path

import click
from msgspec.structs import astuple, replace

from tornado_crawl.audit.names import Names
from tornado_crawl.cli.running import write_stdout
from tornado_crawl.model.errors import UsageError
from tornado_crawl.outputs.formats import FORMATS, csv_table, json_lines, text_lines
from tornado_crawl.refresh.changes import KINDS, Change, changes
from tornado_crawl.store.file import explained
from tornado_crawl.store.state import Store
from tornado_crawl.terminal import tell

_COLUMNS = ("change", "url", "title", "detail", "diff")


@click.command()
@click.argument("path", metavar="STATE", type=click.Path(path_type=Path))
@click.option(
    "--format",
    type=click.Choice(list(FORMATS)),
    default="text",
    help="Print the changes in this format. [text]",
)
@click.option("--diff", is_flag=True, help="Show the text that was removed and added.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if anything is new, changed or gone.")
def command(path: Path, format: str, diff: bool, exit_code: bool) -> int:
    """List the pages or rows that the last --refresh found new, changed and gone."""
    with Store.open(path, with_draft=True) as store:
        if store.meta.draft and not store.meta.draft.is_refresh:
            store.drafts.hide()
        meta = store.meta
        if meta.run == 1 and not meta.objection:
            raise UsageError(
                f"{path} holds only one run. Repeat its crawl with --refresh, then ask again."
            )
        with explained(path):
            found = list(changes(store, diff)) if meta.run > 1 else []
            if meta.job.get("check"):
                found = _with_file_names(found, Names(store))
    listed = [change for change in found if change.change in KINDS]
    listed.sort(key=lambda change: (KINDS.index(change.change), change.url))
    write_stdout(_encoded(listed, format, diff))

    counts = Counter(change.change for change in found)
    tell(f"{counts['new']:,} new, {counts['changed']:,} changed, {counts['gone']:,} gone.")
    if first := next((change for change in found if change.change == "unverified"), None):
        tell(f"{counts['unverified']:,} could not be compared, as {first.url} ({first.detail}).")
    if diff and (bare := sum(c.change == "changed" and c.diff is None for c in listed)):
        tell(f"The state has no earlier text of {bare:,}. To keep it, crawl with --keep-bodies.")
    if meta.objection:
        tell(f"This leaves out the latest refresh, which was not believed: {meta.objection}.")
    if not (meta.finished or meta.is_stalled):
        tell("The refresh is not finished, so this list may grow.")
    return 1 if exit_code and listed else 0


def _with_file_names(found: list[Change], name_of: Names) -> list[Change]:
    """A folder's page may have several URLs, such as `a/` and `a/index.html`, but is one file."""
    named = (replace(change, url=name_of(change.url)) for change in found)
    return list({(change.change, change.url): change for change in named}.values())


def _encoded(listed: list[Change], format: str, with_diff: bool) -> bytes:
    if format == "jsonl":
        return json_lines(listed)
    if format == "csv":
        names = _COLUMNS[: None if with_diff else -1]
        rows = ((*astuple(c)[:4], "\n".join(c.diff or ()))[: len(names)] for c in listed)
        return csv_table(names, rows, is_file=False)
    return text_lines(line for change in listed for line in _lines(change))


def _lines(change: Change) -> list[str]:
    head = f"{change.change:<7} {change.url} {change.title or ''}".rstrip()
    head += f" ({change.detail})" if change.detail else ""
    return [head, *(change.diff or ())]
