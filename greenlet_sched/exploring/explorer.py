"""Runs a program under every schedule, and finds the simplest one that fails.

The simplest is the one with the fewest departures from round robin. The schedules include every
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
from contextlib import closing
from dataclasses import dataclass
from html import escape
from typing import Literal

from ..diagnostics.errors import describe
from ..pictures.timeline import Timeline
from ..player import Player
from ..player.checks import HOW_TO_CHECK
from ..player.replay import Move, Program, Replay
from ..player.search import BUDGET, MAX_STEPS, search
from .stepper import Stepper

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
    checked: bool = True  # If not, only a deadlock or a crash could have failed a schedule.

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
            verdict = "PASSED" if self.checked else "No deadlock and no crash"
            told = f"{verdict} under {tried}. The search was exhaustive: there are no others."
        else:
            reasons = ["it hit its budget"] if self.out_of_budget else []
            if self.cut_short:
                reasons.append(f"{self.cut_short:,} had not ended after max_steps")
            why = ", and ".join(reasons)
            told = f"No failure in {tried}, but the search was NOT exhaustive: {why}."
        if self.checked or self.cut_short == self.schedules:  # Or no run has got to its check.
            return told
        return f"{told}\nBut NOTHING WAS CHECKED, so the result may be wrong.\n{HOW_TO_CHECK}"


def explore(
    program: Program,
    *,
    cancel: bool | str = False,
    on_time: bool = False,
    budget: int = BUDGET,
    max_steps: int = MAX_STEPS,
) -> Exploration:
    """Try up to `budget` schedules. One fails if `run()` or the program's check raises.

    With `cancel`, a schedule may also cancel one task at any one switch: any task if True, or
    those whose names match a pattern such as "worker*". With `on_time`, nothing is ever late,
    which suits a check that looks at the clock.
    """
    found = search(program, "*" if cancel is True else cancel or "", not on_time, budget, max_steps)
    run = found.failed
    failure = Failure(program, run.moves, run.error, run.on_time) if run and run.error else None
    return Exploration(
        found.schedules, failure, found.out_of_budget, found.cut_short, found.checked
    )
