"""Judges an answer by what it does. An exercise is known by the name of its function."""

import asyncio
import io
import pkgutil
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from importlib import import_module
from typing import Any, NamedTuple

from IPython.display import display

from greenlet_sched import Exploration, Failure, TaskScheduler, Timeline, explore
from greenlet_sched.core import Work
from greenlet_sched.replay import Program, describe

Answer = Callable[..., Any]
Examiner = Callable[[Answer], Exploration | None]


class Exercise(NamedTuple):
    examine: Examiner
    hint: str


class Verdict(NamedTuple):
    passed: bool
    text: str
    picture: Timeline | None = None


class BrokenBy(Exception):
    """Carries the schedule that broke an answer."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


_exercises: dict[str, Exercise] = {}


def exercise(hint: str) -> Callable[[Examiner], Examiner]:
    """Register a function that raises if it is given a wrong answer."""

    def register(examine: Examiner) -> Examiner:
        _exercises[examine.__name__] = Exercise(examine, hint)
        return examine

    return register


def exercises() -> dict[str, Exercise]:
    checks = import_module(f"{__package__}.checks")
    for module in pkgutil.iter_modules(checks.__path__):
        import_module(f"{checks.__name__}.{module.name}")
    return _exercises


def expect(what: str, actual: object, wanted: object) -> None:
    assert actual == wanted, f"{what} should be {wanted!r}, not {actual!r}"


def every_schedule(program: Program, cancel: bool | str = False, budget: int = 3000) -> Exploration:
    """Explore a program, and raise if a schedule breaks it or does not end."""
    if explore(program, budget=1).cut_short:  # Do not spend the whole budget on endless runs.
        raise AssertionError("it was still running after 1,000 steps")
    exploration = explore(program, cancel=cancel, budget=budget)
    if exploration.failure:
        raise BrokenBy(exploration.failure)
    assert not exploration.cut_short, "under some schedules it never ends"
    return exploration


def returns(start: Callable[[], Work], result: object, seconds: float) -> Program:
    """A program of one task, which must give `result` after exactly `seconds`."""

    def program(scheduler: TaskScheduler) -> object:
        task = scheduler.new_task(start())

        def check() -> None:
            expect("the result", task.result, result)
            expect("the time taken", scheduler.now, seconds)

        return check

    return program


def on_its_own_loop(coroutine: Coroutine[Any, Any, None]) -> None:
    """Run a check that needs asyncio. The notebook's own loop is busy running the cell."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, asyncio.wait_for(coroutine, 30)).result()


def judge(answer: Answer) -> Verdict:
    name = getattr(answer, "__name__", repr(answer))
    if name not in exercises():
        return Verdict(False, f"There is no exercise called {name}. Keep the starter's name.")
    examine, hint = exercises()[name]
    try:
        with redirect_stdout(io.StringIO()):
            exploration = examine(answer)
    except BrokenBy as broken:
        report, picture = repr(broken.failure), broken.failure.timeline(by=None)
    except Exception as error:
        report, picture = describe(error), None
    else:
        if exploration is None or exploration.schedules == 1:
            return Verdict(True, f"Passed: {name}.")
        which = "all" if exploration.exhaustive else "the simplest"
        return Verdict(True, f"Passed: {name}, under {which} {exploration.schedules:,} schedules.")
    report = report.replace("AssertionError: ", "Problem: ")
    return Verdict(False, f"Not yet: {name}.\n{report}\nHint: {hint}", picture)


def check(answer: Answer) -> None:
    """Show whether an answer is right. It never raises, so "Run All" goes on."""
    verdict = judge(answer)
    print(verdict.text)
    if verdict.picture:
        display(verdict.picture)
