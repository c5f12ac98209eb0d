"""The classroom command: run, draw, step through or explore a demo or a file."""

import argparse
import inspect
import shutil
import sys
import tokenize
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from ..clocks import RealClock
from ..core import TaskScheduler
from ..demos import DEMOS
from ..diagnostics.deadlock import Deadlock
from ..diagnostics.errors import describe
from ..diagnostics.mistakes import Mistake
from ..diagnostics.source import line_of_error
from ..exploring.explorer import explore
from ..exploring.stepper import Stepper
from ..pictures.drawing import draw
from ..pictures.timeline import Timeline
from ..player import Player
from ..player.replay import Move, Program
from . import destinations, scripts

KEYS = "Enter: the first ready task | NAME: that task | cancel NAME | back | run | quit"


class _Outcome(NamedTuple):
    failed: bool
    picture: Timeline | None
    moves: Sequence[Move] = ()


def main(arguments: Sequence[str] | None = None) -> int:
    """Return 0, or 1 if the demo hangs or fails, as some are meant to, or 2 for bad input."""
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.cancel and not options.explore:
        parser.error("--cancel goes with --explore")
    if options.list:
        for name, module in DEMOS.items():
            print(f"{name:13} {inspect.getdoc(module)}")
        return 0
    if options.demo not in DEMOS and not (
        options.demo.endswith(".py") or Path(options.demo).is_file()
    ):
        parser.error(f"{options.demo!r} is neither a .py file nor a demo: {', '.join(DEMOS)}")
    try:
        destinations.check(options)
        return _show(options)
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # The teacher's file may raise anything.
        print(f"error: {_explain(error)}", file=sys.stderr)
        return 2


def _show(options: argparse.Namespace) -> int:
    demo = DEMOS.get(options.demo)
    if options.source:
        with tokenize.open(inspect.getfile(demo) if demo else options.demo) as file:
            print(file.read(), end="")
        return 0
    program = demo.program if demo else scripts.load(Path(options.demo))
    outcome = _Outcome(False, None)
    if options.explore:
        outcome = _explore(program, options)
    elif options.step:
        outcome = _step(program, options)
    elif not options.html or options.timeline or options.svg or options.real_time:
        outcome = _run(program, options)
    if outcome.picture and options.timeline:
        columns = shutil.get_terminal_size().columns
        print(f"\n{outcome.picture.text(width=max(20, columns - 16))}")
    if outcome.picture and options.svg:
        outcome.picture.save(options.svg)
    if options.html:
        Player(program, outcome.moves, Path(options.demo).name).save(options.html)
        print(f"Wrote {options.html}. Open it in a browser.")
    return int(outcome.failed)


def _explain(error: Exception) -> str:
    line = None if isinstance(error, Mistake | Deadlock) else line_of_error(error)
    if line:
        return f"{describe(error)}\n  {line}"
    return str(error) if isinstance(error, OSError | Mistake) else describe(error)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m greenlet_sched",
        description="Watch tasks share one thread.",
        epilog="For a real asyncio or Tornado program: %(prog)s watch SCRIPT.py",
    )
    add = parser.add_argument
    add("demo", nargs="?", default="countdown", metavar="DEMO|FILE.py", help="see --list")
    add("--timeline", action="store_true", help="draw the run as text")
    destinations.add_options(parser, html="write a player, to step through in a browser")
    add("--by", choices=["step", "time"], help="the axis of the drawing")
    add("--cancel", action="store_true", help="with --explore: also cancel a task at each switch")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--step", action="store_true", help="be the scheduler: choose who runs next")
    add("--explore", action="store_true", help="try every schedule")
    add("--real-time", action="store_true", help="let a second take a second")
    add("--source", action="store_true", help="show the demo's code")
    add("--list", action="store_true", help="list the demos")
    return parser


def _run(program: Program, options: argparse.Namespace) -> _Outcome:
    scheduler = TaskScheduler(clock=RealClock() if options.real_time else None, trace=True)
    check, failed = program(scheduler), False
    try:
        scheduler.run()
        if callable(check):
            check()
    except Exception as error:
        print(_explain(error))
        failed = True
    return _Outcome(failed, draw(scheduler, options.by))


def _explore(program: Program, options: argparse.Namespace) -> _Outcome:
    exploration = explore(program, cancel=options.cancel)
    print(exploration)
    if failure := exploration.failure:
        return _Outcome(True, failure.timeline(options.by or "step"), failure.moves)
    if options.timeline or options.svg:
        print("There is no failing schedule to draw.")
    return _Outcome(False, None)


def _step(program: Program, options: argparse.Namespace) -> _Outcome:
    with closing(Stepper(program)) as stepper:
        print(f"{stepper}\n\n{KEYS}")
        while True:
            try:
                match input("> ").split():
                    case ["quit" | "q"]:
                        break
                    case ["back" | "b"]:
                        stepper.back()
                    case ["run" | "r"]:
                        stepper.run()
                    case ["cancel", name]:
                        stepper.cancel(name)
                    case names:
                        stepper.step(*names)
                print(f"\n{stepper}\n")
            except ValueError as error:
                print(f"{error}\n{KEYS}")
            except EOFError:
                break
        return _Outcome(bool(stepper.error), stepper.timeline(options.by or "step"), stepper.moves)
