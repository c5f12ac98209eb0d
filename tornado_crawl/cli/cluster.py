"""`tornado-crawl cluster ...`: the commands' flags. They need no `redis` until one is run."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import click

from tornado_crawl.cli.options import JobCommand, job_options
from tornado_crawl.job.options import Trait, options_with
from tornado_crawl.model.errors import UsageError
from tornado_crawl.outputs.formats import FORMATS

#: `submit` takes these only to say why a cluster cannot have them.
_REFUSED = {"require", "summary", "trust_sitemap"}
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_HELP = """Run one crawl on many machines, on Redis.

\b
Examples:
  export TORNADO_CRAWL_REDIS=redis://10.0.0.5:6379
  tornado-crawl cluster submit docs https://example.org/ --depth 5
  tornado-crawl cluster node docs --workers 100       on each machine
  tornado-crawl cluster status docs
  tornado-crawl cluster export docs -o pages.jsonl
"""

_name = click.argument("name")
_urls = click.argument("urls", nargs=-1, metavar="[URL]...")
_quiet = click.option("-q", "--quiet", is_flag=True, help="Print no notices or summary.")
_redis = click.option(
    "--redis",
    metavar="URL",
    envvar="TORNADO_CRAWL_REDIS",
    help="redis://, rediss://, redis+sentinel:// or unix:// [$TORNADO_CRAWL_REDIS]",
)
_redis_patience = click.option(
    "--redis-patience",
    metavar="SECONDS",
    default="300",
    help="How long to wait for a Redis that has gone away. [300]",
)


def _switch(flag: str, help: str) -> Decorator:
    return click.option(flag, is_flag=True, help=help)


def _run(action: str, typed: dict[str, Any]) -> int:
    if find_spec("redis") is None:
        raise UsageError("A cluster needs an extra: pip install 'tornado-crawl[cluster]'")
    return int(import_module("tornado_crawl.cli.cluster_actions").run(action, typed))


@click.group(help=_HELP, invoke_without_command=True, subcommand_metavar="COMMAND NAME ...")
@click.pass_context
def command(context: click.Context) -> None:
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


@command.command(cls=JobCommand)
@_name
@_urls
@job_options(without=set(options_with(Trait.LOCAL)) - _REFUSED, hidden=_REFUSED)
@click.option(
    "--lease", metavar="SECONDS", help="Give a silent node's work to others after this long. [10]"
)
@_redis
def submit(**typed: Any) -> int:
    """Store a crawl under a name, or resume a stopped one.

    It takes the options of a local crawl. Nodes write no files: -o FILE.warc.gz and --markdown
    only make them keep what 'export' will need.
    """
    return _run("submit", typed)


@command.command(epilog="Exit status: 0 finished, 1 failed, 2 bad usage, 3 work remains.")
@_name
@click.option("--workers", metavar="N", help="Requests in flight on this node. [the job's]")
@click.option("--roles", metavar="download,harvest", multiple=True, help="What to do. [both]")
@click.option("--as", "node", metavar="NODE", help="Go by this name, and the job's [nodes.NODE].")
@click.option("--processes", metavar="N", help="Harvest in this many processes.")
@_switch("--stay", "When the crawl is finished, wait for more URLs.")
@_switch("--allow-handlers", "Run the Python code that comes with the job.")
@click.option(
    "--allow-env", metavar="VARIABLE", multiple=True, help="Let the job read this. [repeatable]"
)
@click.option("--cookies", metavar="FILE", help="The cookies.txt of a job that needs one.")
@click.option("--browser", metavar="FILE", help="The browser for a job that renders pages.")
@click.option("--join-timeout", metavar="SECONDS", help="Leave after this long.")
@_redis
@_redis_patience
@_quiet
@click.option("-v", "--verbose", is_flag=True, help="Print each failure, and tracebacks.")
def node(**typed: Any) -> int:
    """Work on a crawl until it is finished. It need not be submitted yet."""
    return _run("node", typed)


@command.command()
@_name
@_urls
@click.option("-i", "--input", metavar="FILE", help="Add the URLs in this list; - reads stdin.")
@_redis
@_quiet
def send(**typed: Any) -> int:
    """Add start URLs to a crawl."""
    return _run("send", typed)


@command.command()
@click.argument("name", required=False)
@_switch("--json", "Print a JSON object for each crawl.")
@_redis
def status(**typed: Any) -> int:
    """List the crawls, or show one's counts and nodes."""
    return _run("status", typed)


@command.command()
@_name
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    multiple=True,
    help="Write to a .jsonl, .jsonl.gz, .json, .csv, .db, .parquet, .txt, .warc.gz or .crawl file. "
    "[repeatable]",
)
@click.option(
    "--format", type=click.Choice(list(FORMATS)), help="Print records so. Without -o: text."
)
@click.option("--markdown", metavar="DIR", help="Save the crawl's Markdown here.")
@click.option("--state", metavar="FILE", help="Keep the state here. With -o FILE: FILE.crawl.")
@_switch("--items-only", "Write the items alone.")
@_switch("--raw-csv", "Put no ' before text that looks like a formula.")
@_switch("--follow", "Go on exporting until the crawl ends.")
@_switch("--drain", "Remove from Redis what has been exported.")
@_switch("--overwrite", "Start afresh, replacing the state and the outputs.")
@_redis
@_redis_patience
@_quiet
def export(**typed: Any) -> int:
    """Write a crawl's results. The same command again adds what is new."""
    return _run("export", typed)


@command.command()
@_name
@_redis
@_quiet
def stop(**typed: Any) -> int:
    """Make a crawl's nodes finish their requests and exit. All is kept."""
    return _run("stop", typed)


@command.command()
@_name
@_redis
@_quiet
def delete(**typed: Any) -> int:
    """Remove a crawl and its results from Redis."""
    return _run("delete", typed)
