"""`tornado-crawl mcp`: serves an agent on standard input and output."""

import asyncio
import os
from importlib.util import find_spec
from typing import Any

import click

from tornado_crawl.cli.options import JobCommand, given_options, job_options
from tornado_crawl.job.options import ACCESS, OPTIONS, PACE, RENDER, checked
from tornado_crawl.model.errors import CrawlError, UsageError

_HELP = """\b
Serve three tools to an agent, by the Model Context Protocol. Examples:
  tornado-crawl mcp --render
  tornado-crawl mcp https://wiki.example.org/ --header 'Authorization: env:TOKEN'

The URLs name the sites that get the credentials, and that may have a private address.
--max-pages and --join-timeout limit each crawl. Left out, they are 100 pages and 120 seconds.
"""
#: An agent is waiting for each call, and its client will not wait long.
_DEFAULTS = {"max_pages": 100, "join_timeout": 120, "patience": 10, "quiet": True}
_OWN = {name for name, option in OPTIONS.items() if option.group in (PACE, RENDER, ACCESS)}
_OWN -= {"processes", "screenshots"}
_OWN |= {"allow_action", "exclude", "max_size", "max_pages", "join_timeout", "verbose"}
_OWN |= {"content", "drop", "no_markdown_links"}


@click.command(cls=JobCommand, help=_HELP)
@click.argument("urls", nargs=-1, metavar="[URL]...")
@job_options(without=OPTIONS.keys() - _OWN)
def command(**typed: Any) -> int:
    if find_spec("mcp") is None:
        raise UsageError("The server needs an extra: pip install 'tornado-crawl[mcp]'")
    options = given_options(typed)
    if foreign := sorted(options.keys() - _OWN - {"urls"}):
        raise UsageError(f"The server has no use for {foreign[0]} in {typed['job']}.")
    from tornado_crawl.engine.crawler import as_for_the_command_line, run_on_new_loop

    try:
        run_on_new_loop(_serve(_DEFAULTS | options))
    except CrawlError as error:
        error.args = (as_for_the_command_line(error),)
        raise
    return 0


async def _serve(options: dict[str, Any]) -> None:
    from tornado_crawl.cli.running import stopping_on_signals
    from tornado_crawl.engine.session.api import GuardedSession
    from tornado_crawl.mcp.tools import server_for

    async with GuardedSession(**options) as session:

        def stop() -> None:
            """Nothing can cancel the SDK's thread that waits for standard input."""
            asyncio.ensure_future(session.close()).add_done_callback(lambda _: os._exit(130))

        with stopping_on_signals(stop):
            await server_for(session, checked("max_pages", options["max_pages"])).run_stdio_async()
