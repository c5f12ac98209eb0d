"""The command line: picks the command, and turns errors into a line and an exit status."""

import gc
import re
import sys
from importlib import import_module
from typing import NoReturn

import click

from tornado_crawl.model.errors import CrawlError, UsageError, suggestion
from tornado_crawl.terminal import abandon_stdout, tell

#: Each is a module here with a `command`. With none of them named, the command is `crawl`.
COMMANDS = {
    "inspect": "Say what a page offers, and print the command that gets it.",
    "check": "Find a site's broken links.",
    "export": "Write a kept crawl's records to a file.",
    "explain": "Say why a URL was or was not fetched.",
    "changes": "List what a refresh found new, changed and gone.",
    "report": "Make an HTML report of a kept crawl.",
    "demo": "Serve the practice site.",
    "mcp": "Serve pages, crawls and rows to an agent.",
    "cluster": "Run one crawl on many machines, on Redis.",
}


def main() -> NoReturn:
    # A crawl makes many short-lived objects and few cycles, so frequent collection only costs.
    gc.set_threshold(100_000, 20, 100)
    try:
        status = _run(sys.argv[1:])
        sys.stdout.flush()
    except CrawlError as error:
        tell(f"Error: {error}")
        status = error.exit_status
    except click.ClickException as error:
        tell(f"Error: {error.format_message()} See --help.")
        status = 2
    except (KeyboardInterrupt, click.Abort):
        status = 130
    except BrokenPipeError:
        abandon_stdout()  # the reader, such as `head`, has had enough
        status = 0
    gc.freeze()  # spares a last collection of everything
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    name, program = "crawl", "tornado-crawl"
    if arguments and arguments[0] in COMMANDS:
        name = arguments.pop(0)
        program += f" {name}"
    elif arguments and re.fullmatch(r"(?!localhost$)[a-zA-Z][\w-]*", arguments[0]):
        hint = suggestion(arguments[0].lower(), list(COMMANDS)) or " A URL starts with https://"
        raise UsageError(f"{arguments[0]!r} is neither a command nor a URL.{hint}")
    command: click.Command = import_module(f"{__name__}.{name}").command
    try:
        settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
        with command.make_context(program, arguments, None, **settings) as context:
            return int(command.invoke(context) or 0)
    except click.exceptions.Exit as done:
        return done.exit_code
