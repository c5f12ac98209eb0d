"""`python -m greenlet_sched watch SCRIPT.py`"""

import argparse
import os
import runpy
import shutil
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..watching import THRESHOLD, watch
from ..watching.session import Watch
from . import destinations

MOST_LANES_IN_A_TERMINAL = 20


def main(arguments: Sequence[str]) -> int:
    """Return the script's own exit status. The report goes to stderr, and leaves stdout to it."""
    cut = arguments.index("--") if "--" in arguments else len(arguments)
    parser = _parser()
    options, theirs = parser.parse_known_args(arguments[:cut])
    try:
        seen = watch(options.script.name, threshold=options.threshold, all_tasks=options.all_tasks)
        options.script.open().close()
        destinations.check(options)
    except (OSError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    # The script may change the working directory, and it may fork.
    svg, html = (path and path.absolute() for path in (options.svg, options.html))
    process = os.getpid()
    seen.start()
    try:
        status = _run(options.script, [*theirs, *arguments[cut + 1 :]], seen)
    finally:
        seen.stop()
    if os.getpid() != process:
        return status
    _print(seen)
    try:
        if svg:
            seen.timeline().save(svg)
        if html:
            seen.save(html)
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m greenlet_sched watch",
        description="Run an asyncio or Tornado program unchanged, and draw its tasks.",
        epilog="Other arguments go to the script, as do all that follow `--`.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("script", metavar="SCRIPT.py", type=Path)
    destinations.add_options(parser, html="write the timeline and the findings as a page")
    add(
        "--threshold",
        metavar="SECONDS",
        type=float,
        default=THRESHOLD,
        help="name a line that holds the loop this long (default: %(default)s)",
    )
    add("--all-tasks", action="store_true", help="give a lane to the tasks of libraries too")
    return parser


def _run(script: Path, arguments: list[str], seen: Watch) -> int:
    """As `python SCRIPT ARGUMENTS` would."""
    sys.argv[:] = [str(script), *arguments]
    sys.path[: not sys.flags.safe_path] = [str(script.resolve().parent)]
    path = str(script.absolute())
    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit as end:
        if end.code is None or isinstance(end.code, int):
            return end.code or 0
        print(end.code, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BaseException as error:
        seen.note_ending(error)
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != path:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    return 0


def _print(seen: Watch) -> None:
    with suppress(OSError, ValueError):  # The script may have closed it.
        sys.stdout.flush()
    timeline = seen.timeline()
    lanes = list(timeline.lanes.items())
    if len(lanes) > MOST_LANES_IN_A_TERMINAL:
        title = f"{timeline.title}: {MOST_LANES_IN_A_TERMINAL} of {len(lanes):,} lanes"
        shown = dict([*lanes[: MOST_LANES_IN_A_TERMINAL - 1], lanes[-1]])
        timeline = replace(timeline, lanes=shown, title=title, until=timeline.end)
    if lanes:
        width = max(20, shutil.get_terminal_size().columns - 28)
        print(f"\n{timeline.text(width)}\n", file=sys.stderr)
    print(seen, file=sys.stderr)
