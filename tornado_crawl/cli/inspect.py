"""`tornado-crawl inspect URL`: what a page offers, and the command that gets it."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from tornado_crawl.cli.options import JobCommand, given_options, job_options
from tornado_crawl.cli.running import write_stdout
from tornado_crawl.engine.crawler import run_on_new_loop
from tornado_crawl.inspect import report
from tornado_crawl.inspect.findings import Findings
from tornado_crawl.inspect.jobs import ProposedJob
from tornado_crawl.inspect.visit import inspect
from tornado_crawl.job import values
from tornado_crawl.job.options import ACCESS, OPTIONS, RENDER, Job
from tornado_crawl.job.ranges import UrlRange
from tornado_crawl.job.starts import checked_url
from tornado_crawl.model.errors import CrawlError, UsageError
from tornado_crawl.outputs.formats import text_lines
from tornado_crawl.terminal import tell
from tornado_crawl.urls import split_credentials

_HELP = """\b
Say what a page offers, and print the command that gets it. Examples:
  tornado-crawl inspect https://example.org/shop/
  tornado-crawl inspect https://example.org/shop/ --example price='£51.77' -o shop.toml

It reads the page, its next page and two of its detail pages.
"""
_EPILOG = (
    "Exit status: 0 a command was printed, 1 the page or its values were not found, 2 bad usage."
)
#: The options that say how to reach a page. The proposed job repeats those that were given.
_TAKEN = {name for name, about in OPTIONS.items() if about.group in (ACCESS, RENDER)}
_TAKEN |= {"from_", "scope", "allow_action", "max_size"}
_TAKEN |= {"delay", "timeout", "retries", "ignore_robots"}
_TAKEN -= {"screenshots"}


@click.command(cls=JobCommand, help=_HELP, epilog=_EPILOG)
@click.argument("urls", nargs=-1, metavar="URL")
@click.option(
    "--example",
    metavar="NAME=TEXT",
    multiple=True,
    help="Find a field's selector from a value that the page shows. [repeatable]",
)
@click.option("-o", "--output", "target", metavar="JOB.toml", help="Write the job to this file.")
@click.option("--overwrite", "may_replace", is_flag=True, help="Replace that file if it exists.")
@job_options(without=OPTIONS.keys() - _TAKEN)
def command(example: tuple[str, ...], target: str | None, may_replace: bool, **typed: Any) -> int:
    given = _how_to_reach(typed)
    examples = _examples(example)
    if target:
        _check_target(Path(target), may_replace)
    findings = run_on_new_loop(inspect(given, examples, tell))
    width = max(60, shutil.get_terminal_size((100, 0)).columns)
    write_stdout(
        text_lines([*report.describe(findings, width), *_commands(findings, given, width)])
    )
    if not (findings.proposal.fields or findings.proposal.table):
        raise CrawlError("Nothing to scrape was found. If you see a value, give it with --example.")
    if target:
        job = _main_job(findings, given)
        text = job.toml(target, report.first_values(findings))
        try:
            with open(target, "w" if may_replace else "x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise CrawlError(f"Cannot write {target}: {error.strerror}.") from None
        tell(f"Wrote the job to {target}. Run it with --job, and name an output with -o.")
    return 0


def _how_to_reach(typed: Mapping[str, Any]) -> dict[str, Any]:
    """Another job's file may lend its URL and its login, but nothing else."""
    options = {n: value for n, value in given_options(typed).items() if n in {*_TAKEN, "urls"}}
    starts = Job.from_options(options).urls
    if len(starts) != 1 or UrlRange(starts[0]).expands:
        raise UsageError("Give the URL of one page to inspect.")
    url, credentials = split_credentials(checked_url(starts[0]))
    return options | {"urls": [url]} | ({"auth": credentials} if credentials else {})


def _examples(pairs: tuple[str, ...]) -> dict[str, str]:
    try:
        examples: dict[str, str] = values.pairs("NAME=TEXT").convert(pairs)
    except ValueError as error:
        raise UsageError(f"--example: {error}") from None
    for name, text in examples.items():
        if not text.strip():
            raise UsageError(f"--example {name}: give a value that the page shows.")
    return {name: text.strip() for name, text in examples.items()}


def _check_target(path: Path, may_replace: bool) -> None:
    if path.suffix.lower() != ".toml":
        raise UsageError(
            f"inspect writes a job, so {path} must end in .toml. The job writes the rows."
        )
    if path.exists() and not may_replace:
        raise UsageError(f"{path} exists. To replace it, add --overwrite.")
    if not path.parent.is_dir():
        raise UsageError(f"Cannot write {path}: there is no folder {path.parent}.")


def _main_job(findings: Findings, given: Mapping[str, Any]) -> ProposedJob:
    if findings.api and findings.source.is_json:
        return ProposedJob.of_api(findings.api, given)
    return ProposedJob.of_page(findings, given)


def _commands(findings: Findings, given: Mapping[str, Any], width: int) -> Iterator[str]:
    if not (findings.proposal.fields or findings.proposal.table):
        return
    yield ""
    heading = "This gets the rows. To save them, add -o rows.csv:"
    yield from report.how_to_run(heading, _main_job(findings, given))
    api = findings.api
    if api and not findings.source.is_json:
        yield ""
        yield from report.describe_api(api, width)
        yield ""
        if api.problem:
            yield f"It cannot be read without the browser: {api.problem}."
            return
        job = ProposedJob.of_api(api, given)
        yield from report.how_to_run("This gets them with no browser:", job)
    if api and not api.is_whole:
        yield ""
        yield "That is one page of the API, whose answer does not show the way to the others."
