"""Runs a program under every schedule, and finds the simplest one that fails.

The simplest schedule is round robin. Next come those that depart from it once, then twice, and so
on: a breadth-first search, which meets each schedule exactly once. The schedules include every
order in which sleeps, fetches and timeouts could end, so a sleep cannot hide a race.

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
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from html import escape
from itertools import islice
from typing import Literal

from ..diagnostics.errors import describe
from ..pictures.timeline import Timeline
from ..player import Player
from ..player.replay import Move, Program, Replay, unrepeatable
from .stepper import Stepper

# The start of a schedule: so many moves of an earlier one, and then a different move.
Branch = tuple[Sequence[Move], int, Move]

LATE = "Something is late in this schedule, as it can be on a slow network or a busy computer."


@dataclass(frozen=True, repr=False)
class Failure:
    """A schedule that breaks a program."""

    program: Program
    moves: list[Move]
    error: Exception
    on_time: bool = True

    def __repr__(self) -> str:
        return f"{self.schedule}\n{describe(self.error)}"

    @property
    def schedule(self) -> str:
        """The moves, in words."""
        moves = textwrap.fill(
            f"Schedule: {', '.join(map(str, self.moves))}", 88, max_lines=4, break_on_hyphens=False
        )
        return moves if self.on_time else f"{moves}\n{LATE}"

    def replay(self) -> Stepper:
        """A stepper at the end of the failing run, from where it can go back."""
        return Stepper(self.program, self.moves)

    def player(self) -> Player:
        return Player(self.program, self.moves, "The schedule that fails")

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

    def _repr_html_(self) -> str | None:
        """A notebook shows the verdict and, if there is one, the failing schedule to play."""
        if not self.failure:
            return None
        return f"<pre>{escape(repr(self))}</pre>{self.failure.player()._repr_html_()}"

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
    program: Program,
    *,
    cancel: bool | str = False,
    on_time: bool = False,
    budget: int = 10_000,
    max_steps: int = 1_000,
) -> Exploration:
    """Try up to `budget` schedules. One fails if `run()` or the program's check raises.

    With `cancel`, a schedule may also cancel one task at any one switch: any task if True, or
    those whose names match a pattern such as "worker*". With `on_time`, nothing is ever late,
    which suits a check that looks at the clock.
    """
    pattern = "*" if cancel is True else cancel or ""
    pending: deque[Branch] = deque()
    start: Sequence[Move] = ()
    schedules = cut_short = 0
    cancelled = False
    while schedules < budget:
        schedules += 1
        with closing(Replay(program)) as run, run.scheduler.clock.timing():
            others = _play(run, start, pattern, not on_time, max_steps)
        if run.error and not _gave_up(run):
            return Exploration(schedules, Failure(program, run.moves, run.error, run.on_time))
        cut_short += not run.finished
        cancelled = cancelled or any(move.cancel for move in run.moves)
        # One branch past the budget is enough to know that the search was not exhaustive.
        pending += islice(_branches(run.moves, others), budget + 1 - schedules - len(pending))
        if not pending:
            if pattern and not cancelled:
                raise ValueError(f"nothing was cancelled: no task has a name like {pattern!r}")
            return Exploration(schedules, cut_short=cut_short)
        moves, length, departure = pending.popleft()
        start = [*moves[:length], departure]
    return Exploration(schedules, out_of_budget=True, cut_short=cut_short)


def _play(
    run: Replay, start: Sequence[Move], pattern: str, late: bool, max_steps: int
) -> dict[int, list[Move]]:
    """Play `start`, then round robin. Return the options that round robin passed over, by move."""
    cancellable = partial(fnmatchcase, pat=pattern) if pattern else None
    for move in start:
        if move not in run.options(cancellable, late):
            raise unrepeatable()
        run.play(move)
        if move.cancel:
            cancellable = None
    others = {}
    while not run.finished and len(run.moves) < max_steps:
        first, *rest = run.options(cancellable, late)
        others[len(run.moves)] = rest
        run.play(first)
    return others


def _gave_up(run: Replay) -> bool:
    """Any timeout runs out if things are late enough. If it then ends the run, it did its job."""
    errors = run.error.exceptions if isinstance(run.error, ExceptionGroup) else [run.error]
    return not run.on_time and all(isinstance(error, TimeoutError) for error in errors)


def _branches(moves: Sequence[Move], others: dict[int, list[Move]]) -> Iterator[Branch]:
    return ((moves, length, move) for length, options in others.items() for move in options)
