"""The main job: `tornado-crawl [URL ...]`."""

import atexit
import contextlib
import dataclasses
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

import click

from tornado_crawl.cli import COMMANDS
from tornado_crawl.cli.options import JobCommand, given_options, job_options
from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import UsageError
from tornado_crawl.terminal import tell
from tornado_crawl.version import VERSION

_COMMAND_LIST = "\n".join(f"  {name:<9}{about}" for name, about in COMMANDS.items())
_HELP = f"""\b
Examples:
  tornado-crawl --workers 100                 crawl the practice site
  tornado-crawl example.org -o pages.jsonl    crawl a site; repeat to resume
  tornado-crawl check example.org             find broken links
  tornado-crawl 'example.org/item/[1-500]' --field name=h1 -o items.csv

A plain URL is crawled recursively. A range or a list is fetched as given, unless --depth says more.

\b
Commands, each with its own --help:
{_COMMAND_LIST}
"""
_EPILOG = "Exit status: 0 finished, 1 failed, 2 bad usage, 3 work remains, 130 interrupted."


@click.command("crawl", cls=JobCommand, help=_HELP, epilog=_EPILOG)
@click.argument("urls", nargs=-1, metavar="[URL]...")
@job_options()
@click.version_option(VERSION, prog_name="tornado-crawl")
def command(**typed: Any) -> int:
    options = typed
    try:
        job = Job.from_options(options := given_options(typed))
    except UsageError:
        from tornado_crawl.outputs.summary_file import SummaryFile

        with SummaryFile(options.get("summary"), time.time).noting_a_refusal():
            raise
    if job.renders:
        from tornado_crawl.render.head_start import head_start

        click.get_current_context().with_resource(head_start(job))
    from tornado_crawl.cli.running import run_crawl
    from tornado_crawl.engine.crawler import run_on_new_loop

    wants_practice = not (job.urls or job.input or job.from_ or typed["job"])
    with _on_practice_site(job) if wants_practice else contextlib.nullcontext(job) as job:
        format = job.format or (None if job.output or job.markdown else "text")
        status = run_on_new_loop(run_crawl(job, format)).exit_status
    if not job.handler:  # which may have left its files for Python to close
        _skip_teardown(status)
    return status


def _skip_teardown(status: int) -> None:
    """All is closed by now, and to free every module would take a twentieth of a small crawl."""
    sys.stdout.flush()
    atexit.register(os._exit, status)


@contextlib.contextmanager
def _on_practice_site(job: Job) -> Iterator[Job]:
    from tornado_crawl.cli.demo import serving
    from tornado_crawl.cli.loopback import earlier_port
    from tornado_crawl.net.descriptors import plan_descriptors

    plan_descriptors(2 * job.workers)  # both ends of each connection are in this process
    with serving(earlier_port(job)) as url:
        if not job.quiet:
            tell(f"No URL was given, so this crawls the bundled practice site at {url}")
        yield dataclasses.replace(job, urls=[url])
