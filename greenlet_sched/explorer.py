"""Runs a program under every schedule, and finds the simplest one that fails.

The simplest schedule is round robin. Next come those that depart from it once, then twice, and so
on: a breadth-first search, which meets each schedule exactly once.

>>> def program(scheduler):
...     log = []
...     def write(word):
...         yield
...         log.append(word)
...     scheduler.new_task(write("tick"), "tick")
...     scheduler.new_task(write("tock"), "tock")
...     def check():
...         assert log == ["tick", "tock"], log
...     return check
>>> explore(program)
FAILED on schedule 2. The search stopped there, so it was not exhaustive.
Schedule: tock, tick, tock, tick
AssertionError: ['tock', 'tick']
"""

import textwrap
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Literal

from .replay import Move, Program, Replay, describe, unrepeatable
from .stepper import Stepper
from .timeline import Timeline

# Each departure says: at this move, take the option with this index instead of the first.
Departures = dict[int, int]


@dataclass(frozen=True, repr=False)
class Failure:
    """A schedule that breaks a program."""

    program: Program
    moves: list[Move]
    error: Exception

    def __repr__(self) -> str:
        schedule = textwrap.fill(
            f"Schedule: {', '.join(map(str, self.moves))}", 88, max_lines=4, break_on_hyphens=False
        )
        return f"{schedule}\n{describe(self.error)}"

    def replay(self) -> Stepper:
        """A stepper at the end of the failing run, from where it can go back."""
        return Stepper(self.program, self.moves)

    def timeline(self, by: Literal["step", "time"] | None = "step") -> Timeline:
        with closing(Replay(self.program, self.moves)) as run:
            return run.timeline(by, title="The schedule that fails")


@dataclass(frozen=True, repr=False)
class Exploration:
    """What `explore` found. Only an exhaustive search shows that no schedule fails."""

    schedules: int
    failure: Failure | None = None
    out_of_budget: bool = False
    cut_short: int = 0

    @property
    def exhaustive(self) -> bool:
        return not (self.failure or self.out_of_budget or self.cut_short)

    def __repr__(self) -> str:
        if self.failure:
            return (
                f"FAILED on schedule {self.schedules:,}. "
                f"The search stopped there, so it was not exhaustive.\n{self.failure}"
            )
        tried = f"{self.schedules:,} schedule{'s' * (self.schedules != 1)}"
        if self.exhaustive:
            return f"PASSED under {tried}. The search was exhaustive: there are no others."
        reasons = ["it hit its budget"] if self.out_of_budget else []
        if self.cut_short:
            reasons.append(f"{self.cut_short:,} had not ended after max_steps")
        return (
            f"No failure in {tried}, but the search was NOT exhaustive: {', and '.join(reasons)}."
        )


def explore(
    program: Program, *, cancel: bool | str = False, budget: int = 10_000, max_steps: int = 1_000
) -> Exploration:
    """Try up to `budget` schedules. One fails if `run()` or the program's check raises.

    With `cancel`, a schedule may also cancel one task at any one switch: any task if True, or
    those whose names match a pattern such as "worker*".
    """
    pattern = "*" if cancel is True else cancel or ""
    pending: deque[Iterator[Departures]] = deque([iter([{}])])
    schedules = cut_short = 0
    cancelled = False
    while pending:
        for departures in pending.popleft():
            if schedules >= budget:
                return Exploration(schedules, out_of_budget=True, cut_short=cut_short)
            schedules += 1
            with closing(Replay(program)) as run:
                widths = _play(run, departures, pattern, max_steps)
            if run.error:
                return Exploration(schedules, Failure(program, run.moves, run.error))
            cut_short += not run.finished
            cancelled = cancelled or any(move.cancel for move in run.moves)
            pending.append(_one_more_departure(departures, widths))
    if pattern and not cancelled:
        raise ValueError(f"nothing was cancelled: no task has a name like {pattern!r}")
    return Exploration(schedules, cut_short=cut_short)


def _play(run: Replay, departures: Departures, pattern: str, max_steps: int) -> list[int]:
    """Play a schedule to its end. Return how many options there were at each move."""
    cancellable = partial(fnmatchcase, pat=pattern) if pattern else None
    widths: list[int] = []
    while not run.finished and len(widths) < max_steps:
        options, choice = run.options(cancellable), departures.get(len(widths), 0)
        if choice >= len(options):
            raise unrepeatable()
        widths.append(len(options))
        run.play(options[choice])
        if options[choice].cancel:
            cancellable = None
    if len(widths) <= max(departures, default=-1):
        raise unrepeatable()
    return widths


def _one_more_departure(departures: Departures, widths: list[int]) -> Iterator[Departures]:
    for move in range(max(departures, default=-1) + 1, len(widths)):
        for choice in range(1, widths[move]):
            yield {**departures, move: choice}
