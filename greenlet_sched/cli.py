"""The classroom command: run, draw, step through or explore one of the demos."""

import argparse
import inspect
import shutil
import sys
from collections.abc import Sequence
from contextlib import closing

from .clocks import RealClock
from .core import TaskScheduler
from .deadlock import Deadlock
from .demos import DEMOS
from .drawing import draw
from .explorer import explore
from .replay import Program, describe
from .stepper import Stepper
from .timeline import Timeline

KEYS = "Enter: the first ready task | NAME: that task | cancel NAME | back | run | quit"


def main(arguments: Sequence[str] | None = None) -> int:
    """Return 0, or 1 if the demo hangs or fails, as some are meant to."""
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.cancel and not options.explore:
        parser.error("--cancel goes with --explore")
    if options.list:
        for name, module in DEMOS.items():
            print(f"{name:13} {inspect.getdoc(module)}")
        return 0
    demo = DEMOS[options.demo]
    if options.source:
        print(inspect.getsource(demo), end="")
        return 0
    try:
        if options.explore:
            failed, picture = _explore(demo.program, options)
        elif options.step:
            failed, picture = _step(demo.program, options)
        else:
            failed, picture = _run(demo.program, options)
        if picture and options.timeline:
            print(f"\n{picture.text(width=max(20, shutil.get_terminal_size().columns - 16))}")
        if picture and options.svg:
            picture.save(options.svg)
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return int(failed)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m greenlet_sched", description="Watch tasks share one thread."
    )
    add = parser.add_argument
    add("demo", nargs="?", default="countdown", choices=DEMOS, metavar="DEMO", help="see --list")
    add("--timeline", action="store_true", help="draw the run as text")
    add("--svg", metavar="FILE", help="draw the run into an SVG file")
    add("--by", choices=["step", "time"], help="the axis of the drawing")
    add("--cancel", action="store_true", help="with --explore: also cancel a task at each switch")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--step", action="store_true", help="be the scheduler: choose who runs next")
    add("--explore", action="store_true", help="try every schedule")
    add("--real-time", action="store_true", help="let a second take a second")
    add("--source", action="store_true", help="show the demo's code")
    add("--list", action="store_true", help="list the demos")
    return parser


def _run(program: Program, options: argparse.Namespace) -> tuple[bool, Timeline | None]:
    scheduler = TaskScheduler(clock=RealClock() if options.real_time else None, trace=True)
    program(scheduler)
    try:
        scheduler.run()
    except Deadlock as deadlock:
        print(describe(deadlock))
    return bool(scheduler.tasks), draw(scheduler, options.by)


def _explore(program: Program, options: argparse.Namespace) -> tuple[bool, Timeline | None]:
    exploration = explore(program, cancel=options.cancel)
    print(exploration)
    failure = exploration.failure
    if not failure and (options.timeline or options.svg):
        print("There is no failing schedule to draw.")
    return bool(failure), failure.timeline(options.by or "step") if failure else None


def _step(program: Program, options: argparse.Namespace) -> tuple[bool, Timeline | None]:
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
        return bool(stepper.error), stepper.timeline(options.by or "step")
