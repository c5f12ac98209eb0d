"""Runs a program under many schedules, and keeps each state that it reaches and each move.

A page cannot run Python, so every choice that it offers is made here beforehand. The given
schedule is recorded first, then those that depart from it once, twice, and so on, until the
recording is complete or full. Schedules in which a sleep or a fetch ends late come last. Full or
not, it holds the failing schedule that `explore` would find.
"""

import random
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from inspect import iscoroutinefunction, isgeneratorfunction
from typing import NamedTuple

from ..core import Task, TaskScheduler, TraceEvent
from ..diagnostics.deadlock import Deadlock
from ..diagnostics.errors import describe
from ..diagnostics.source import Line, is_library, line_of, line_of_error, paused_frame
from ..pictures.drawing import look_of
from .checks import CheckSpotter
from .fingerprint import fingerprint
from .listing import Listing
from .replay import Move, Program, Replay, unrepeatable
from .search import BUDGET, search
from .variables import Values, Variables

MOST_TASKS = 100
MOST_STATES = 1_500
MOST_MARKERS = 6_000  # In all the states together, so more tasks mean fewer states.
MOST_STEPS = 500  # In one schedule.
# Work is counted in lines run, and not in seconds, so that any computer records the same.
MOST_WORK = 20_000_000
MOST_WORK_IN_A_SEARCH = 200_000_000  # It watches no line, and so is quicker.
WORK_FOR_A_TASK = 50  # In each step, besides the program's own lines.
MOST_PRINTED = 2_000  # Letters, in one step.


class Change(NamedTuple):
    """A task entered a state."""

    task: str
    time: float
    state: str
    detail: str


class Effect(NamedTuple):
    """What happened during a move."""

    changes: list[Change]
    printed: str
    lines: list[Line]


class Marker(NamedTuple):
    """Where a task is paused or has failed, and who holds what it waits for."""

    task: str
    line: Line | None
    holders: list[str]
    error: str = ""


@dataclass
class State:
    markers: list[Marker]
    values: Values
    verdict: tuple[str, str] | None  # passed, finished, late, failed or deadlock; and why.
    moves: dict[Move, tuple[Effect, int]] = field(default_factory=dict, compare=False)

    @property
    def has_failed(self) -> bool:
        return bool(self.verdict and self.verdict[0] in ("failed", "deadlock"))


class Recording:
    """`states[0]` is the start. `schedule` leads from it to the end, and so may `failure`."""

    def __init__(self, program: Program, moves: Sequence[Move | str]) -> None:
        if not callable(program) or isgeneratorfunction(program) or iscoroutinefunction(program):
            Replay(program)  # It refuses, and explains what a program is.
        self._program = program
        self.listing = Listing()
        self.states: list[State] = []
        self._numbers: dict[object, int] = {}
        self._untried: tuple[deque[_Branch], deque[_Branch]] = deque(), deque()  # On time; late.
        self._work = self._markers = 0
        self._spotter = CheckSpotter()
        self._has_ended_well = False
        self.complete = True
        self.failure: list[Move] = []
        self.searched = 0  # How many schedules the explorer has tried, if it could not try all.
        chance = random.getstate()
        try:
            self._record_schedule([Move(m) if isinstance(m, str) else m for m in moves])
            self._record_departures()
            self._record_failure()
        finally:
            random.setstate(chance)
        for state in self.states:
            if state.verdict == ("finished", "") and self._spotter.has_seen_one:
                state.verdict = "passed", ""

    def _record_schedule(self, moves: list[Move]) -> None:
        with self._run() as run:
            self.opening = Effect(run.changes(0), run.replay.output.getvalue()[-MOST_PRINTED:], [])
            number = self._arrive(run)
            for position, move in enumerate(moves, 1):
                if move not in run.replay.options(lambda name: True, late=True):
                    can = ", ".join(map(str, run.replay.options(late=True))) or "nobody"
                    raise ValueError(f"move {position} is {move}, who cannot run. These can: {can}")
                number = self._play(run, number, move)
            while not run.replay.finished and len(run.replay.moves) < MOST_STEPS:
                number = self._play(run, number, run.replay.options()[0])
            self.schedule, self._work_of_schedule = run.replay.moves, run.work or 1
            self.timeline = run.replay.timeline("step" if moves else None)
            if self.states[number].has_failed:
                self.failure = self.schedule
        with self._run(self.schedule) as again:
            if again.state() != self.states[number]:
                raise unrepeatable()

    def _record_departures(self) -> None:
        on_time, late = self._untried
        while on_time or late:
            number, past, work, move = (on_time or late).popleft()
            if move in self.states[number].moves:
                continue
            if (
                len(self.states) >= MOST_STATES
                or self._markers >= MOST_MARKERS
                or self._work >= MOST_WORK
            ):
                self.complete = False
                return
            with self._run(past) as run:
                run.work = work
                while len(run.replay.moves) < MOST_STEPS:
                    known = len(self.states)
                    number = self._play(run, number, move)
                    if number < known or run.replay.finished:
                        break
                    move = run.replay.options()[0]
                else:
                    self.complete = False
            self._work += run.work

    def _record_failure(self) -> None:
        if self.failure or (self.complete and not any(s.has_failed for s in self.states)):
            return
        budget = min(BUDGET, MOST_WORK_IN_A_SEARCH // self._work_of_schedule + 1)
        found = search(_seeded(self._program), budget=budget)
        self.searched = found.schedules if found.out_of_budget or found.cut_short else 0
        if found.failed:
            self.failure, number = found.failed.moves, 0
            with self._run() as run:
                for move in self.failure:
                    number = self._play(run, number, move)

    def _run(self, moves: Sequence[Move] = ()) -> closing["_Run"]:
        """One run that ends well is enough to tell whether the program has a check."""
        return closing(_Run(self._program, moves, None if self._has_ended_well else self._spotter))

    def _play(self, run: "_Run", number: int, move: Move) -> int:
        effect = run.observe(move, self.listing)
        reached = self._arrive(run)
        self.states[number].moves.setdefault(move, (effect, reached))
        return reached

    def _arrive(self, run: "_Run") -> int:
        """The number of the state that the run is in. If it is new, its choices await a try."""
        if (tasks := len(run.replay.scheduler.tasks)) > MOST_TASKS:
            raise ValueError(
                f"a player shows at most {MOST_TASKS} tasks at once, and this program has "
                f"{tasks:,}. A timeline shows any number."
            )
        state = run.state()
        self._has_ended_well |= state.verdict == ("finished", "")
        number = self._numbers.setdefault(run.key(state), len(self.states))
        if number == len(self.states):
            self.states.append(state)
            self._markers += len(state.markers)
            for task in run.replay.scheduler.tasks.values():
                self.listing.include(paused_frame(task))
            past, on_time = tuple(run.replay.moves), run.replay.options()
            for move in run.replay.options(late=True):
                self._untried[move not in on_time].append((number, past, run.work, move))
        return number


# A state, a way to it, the work of going that way, and a move to try there.
_Branch = tuple[int, tuple[Move, ...], int, Move]


def _seeded(program: Program) -> Program:
    def seeded(scheduler: TaskScheduler) -> object:
        random.seed(0)
        return program(scheduler)

    return seeded


class _Run:
    """A replay, and what the player wants to know of it."""

    def __init__(
        self, program: Program, moves: Sequence[Move], spotter: CheckSpotter | None
    ) -> None:
        self.replay = Replay(_seeded(program), spotter=spotter)
        self.work = 0
        self._variables = Variables(self.replay.scheduler)
        self._failed: list[Task] = []
        for move in moves:
            self._play(move)

    def close(self) -> None:
        self.replay.close()

    def observe(self, move: Move, listing: Listing) -> Effect:
        events, letters = len(self._trace), self.replay.output.tell()
        with listing.tracing() as lines:
            self._play(move)
        self.work += listing.lines_run + WORK_FOR_A_TASK * (len(self.replay.scheduler.tasks) + 1)
        printed = self.replay.output.getvalue()[letters:]
        if len(printed) > MOST_PRINTED:
            printed = "..." + printed[-MOST_PRINTED:]
        return Effect(self.changes(events), printed, list(lines))

    def changes(self, since: int) -> list[Change]:
        return [Change(e.task, e.time, look_of(e), e.detail) for e in self._trace[since:]]

    def state(self) -> State:
        return State(list(self._markers()), self._variables.values(), self._verdict())

    def key(self, state: State) -> object:
        hidden = fingerprint(self.replay.scheduler, self.replay.check, hash(random.getstate()[1]))
        can_time_out = any(move.timeout for move in self.replay.options(late=True))
        return (hidden, repr(state), can_time_out and self.replay.on_time) if hidden else object()

    @property
    def _trace(self) -> list[TraceEvent]:
        return self.replay.scheduler.trace or []

    def _play(self, move: Move) -> None:
        task = self.replay.scheduler.tasks.get(move.task)
        if task is None:
            raise unrepeatable()
        self.replay.play(move)
        self._variables.notice(move.task)
        if task.state == "failed":
            self._failed.append(task)

    def _markers(self) -> Iterator[Marker]:
        for task in self.replay.scheduler.tasks.values():
            frame, holders = paused_frame(task), task.wait.holders if task.wait else ()
            names = [holder.name for holder in holders if task not in holder.on_finish]
            yield Marker(task.name, None if is_library(frame) else line_of(frame), names)
        for task in self._failed:
            assert isinstance(task.error, Exception)
            yield Marker(task.name, line_of_error(task.error), [], describe(task.error))

    def _verdict(self) -> tuple[str, str] | None:
        error = self.replay.error
        if isinstance(error, Deadlock):  # The indented lines say who waits, as the page does.
            causes = [line.rstrip(".") for line in str(error).splitlines() if line[:1] != " "]
            return "deadlock", ". ".join(causes).replace("->", "→") + "."
        if self.replay.gave_up:
            return "late", ""  # As for the explorer, this is no failure.
        if error:
            return "failed", describe(error)
        if self.replay.finished:
            return "finished", ""
        return None
