"""Checks, before a run, that its pictures and pages can be written and will destroy nothing."""

import argparse
import errno
import os
import re
from pathlib import Path

_OURS = re.compile(
    rb'<svg xmlns="[^"]+" [^>]*viewBox="0 0 960 \d+" font-family="monospace"'
    rb'|<meta name="generator" content="greenlet_sched">'
)


def add_options(parser: argparse.ArgumentParser, html: str) -> None:
    add = parser.add_argument
    add("--svg", metavar="FILE", type=Path, help="draw the run into an SVG file")
    add("--html", metavar="FILE", type=Path, help=html)
    add("--overwrite", action="store_true", help="replace a file that this command did not write")


def check(options: argparse.Namespace) -> None:
    """Raise OSError for the first file that should not be written."""
    if options.svg and options.html and options.svg.resolve() == options.html.resolve():
        raise OSError("--svg and --html name the same file")
    for path in filter(None, [options.svg, options.html]):
        if path.is_dir() or not path.parent.is_dir():
            number = errno.EISDIR if path.is_dir() else errno.ENOENT
            raise OSError(number, os.strerror(number), str(path))
        if path.is_file() and not options.overwrite:
            with path.open("rb") as file:
                start = file.read(400)
            if start and not _OURS.search(start):
                raise OSError(f"{path} holds something else. To replace it, add --overwrite.")
