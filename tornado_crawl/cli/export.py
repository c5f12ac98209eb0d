"""`tornado-crawl export STATE`: a kept crawl's records in any format, and what its bodies give."""

from functools import partial
from pathlib import Path

import click

from tornado_crawl.audit.kept import Kept
from tornado_crawl.cli.running import write_stdout
from tornado_crawl.engine.shortfalls import shortfall_of
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.summary import NO_ITEMS
from tornado_crawl.outputs.choose import table_file_for
from tornado_crawl.outputs.export import check_target, exported, write_file, write_records
from tornado_crawl.outputs.file_formats import format_of
from tornado_crawl.outputs.formats import FORMATS, Layout, is_warc
from tornado_crawl.outputs.markdown import MarkdownFolder
from tornado_crawl.store.file import explained
from tornado_crawl.store.state import Store
from tornado_crawl.terminal import tell

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("state_path", metavar="STATE", type=_PATH)
@click.option(
    "-o",
    "--output",
    "paths",
    type=_PATH,
    metavar="FILE",
    multiple=True,
    help="Write to a .jsonl, .jsonl.gz, .json, .csv, .db, .parquet, .txt or .warc.gz file. "
    "[repeatable]",
)
@click.option(
    "--format",
    type=click.Choice(list(FORMATS)),
    help="Print records in this format. Without -o: text.",
)
@click.option("--markdown", type=_PATH, metavar="DIR", help="Save the crawl's Markdown here.")
@click.option("--links", is_flag=True, help="Add each page's links to its record.")
@click.option(
    "--last-good",
    is_flag=True,
    help="For a page that now merely fails, write its last good version.",
)
@click.option("--items-only", is_flag=True, help="Write the items alone.")
@click.option("--raw-csv", is_flag=True, help="Put no ' before text that looks like a formula.")
@click.option("--overwrite", is_flag=True, help="Replace files that exist.")
def command(
    state_path: Path,
    paths: tuple[Path, ...],
    format: str | None,
    markdown: Path | None,
    links: bool,
    last_good: bool,
    items_only: bool,
    raw_csv: bool,
    overwrite: bool,
) -> int:
    """Write a kept crawl's records, Markdown or WARC, without fetching anything."""
    for path in paths:
        if not (is_warc(path) or table_file_for(path)):
            format_of(path)
        check_target(path, overwrite, state_path)
    with Store.open(state_path) as store, explained(state_path):
        job, kept = store.meta.job, Kept(store, last_good)
        _refuse_what_is_not_kept(store, paths, markdown)
        folder = markdown and MarkdownFolder(markdown, None, overwrite)
        records = partial(kept.records, links and not job["links"])
        chosen = {"links": links or job["links"], "items_only": items_only, "raw_csv": raw_csv}
        layout = Layout.of(job | chosen)
        for path in paths:
            if is_warc(path):
                write_file(path, kept.warc(path))
                continue
            for remark in write_records(path, records, layout):
                tell(remark)
        if folder:
            folder.open(b"exported")
            for remark in folder.export(kept.markdown()):
                tell(remark)
        if format or not (paths or markdown):
            for piece in exported(records, FORMATS[format or "text"](layout), is_file=False):
                write_stdout(piece)
        if kept.left_out:
            tell(f"{kept.left_out:,} URL(s) are left out, whose bodies the state does not hold.")
        is_whole = store.meta.is_stalled and store.tally["done"] == store.tally["admitted"]
        if not (store.meta.finished or is_whole):
            tell(f"The crawl in {state_path} is not finished, so some records are missing.")
        if store.meta.is_stalled and (shortfall := shortfall_of(store)):
            tell(f"The crawl was cut short: {shortfall.where}.")
        if layout.leaves_nothing(records):
            tell(NO_ITEMS)
            return 1
    return 0


def _refuse_what_is_not_kept(store: Store, paths: tuple[Path, ...], markdown: Path | None) -> None:
    if store.meta.body_bytes:
        return
    advice = "To keep them, crawl with --keep-bodies."
    for path in filter(is_warc, paths):
        raise UsageError(f"{store.path} holds no bodies to write to {path}. {advice}")
    if markdown and not store.meta.job["markdown"]:
        raise UsageError(
            f"{store.path} was crawled without --markdown, and holds no bodies either. {advice}"
        )
