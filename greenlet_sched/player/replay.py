"""One run of a program under recorded choices, on virtual time.

A generator cannot be rewound. To go back, or to try another order, the stepper and the explorer
build the program afresh and play the same moves again.
"""

import inspect
import io
from collections.abc import Callable, Iterable
from contextlib import nullcontext, redirect_stdout, suppress
from typing import Literal, NamedTuple

from ..core import Task, TaskScheduler
from ..diagnostics.mistakes import Mistake
from ..pictures.drawing import draw
from ..pictures.timeline import Timeline
from .checks import CheckSpotter
from .lateness import Alarm, SteerableClock, sleeps_skipped

# A program adds tasks to a new scheduler. It may return a function that checks the outcome.
Program = Callable[[TaskScheduler], object]


class Move(NamedTuple):
    """One choice: run a task for a step, cancel it, or let its timeout run out.

    To run a task that waits for a sleep or a fetch is to say that this wait ends next.
    """

    task: str
    cancel: bool = False
    timeout: bool = False

    def __str__(self) -> str:
        return f"{'cancel ' * self.cancel}{'time out ' * self.timeout}{self.task}"


class Replay:
    """A program, paused between two moves. What it prints is kept in `output`."""

    def __init__(
        self, program: Program, moves: Iterable[Move] = (), spotter: CheckSpotter | None = None
    ) -> None:
        if (
            not callable(program)
            or inspect.isgeneratorfunction(program)
            or inspect.iscoroutinefunction(program)
        ):
            raise Mistake(
                "A generator cannot be rewound, so pass a plain function that builds the tasks:\n"
                "  def program(scheduler):\n"
                "      scheduler.new_task(worker())"
            )
        self._clock = SteerableClock()
        self._looking = spotter.looking if spotter else nullcontext
        self.scheduler = TaskScheduler(clock=self._clock, trace=True)
        self.moves: list[Move] = []
        self.output = io.StringIO()
        self._captions: dict[int, str] = {}  # The first line that each step printed.
        self.on_time = True  # Until a move lets one wait overtake a task or another wait.
        self.finished = False
        self.error: Exception | None = None
        with redirect_stdout(self.output), sleeps_skipped():
            self.check = program(self.scheduler)
            with self._looking():
                self._settle()
        for move in moves:
            if move not in self.options(cancellable=lambda name: True, late=True):
                raise unrepeatable()
            self.play(move)

    @property
    def gave_up(self) -> bool:
        """Any timeout runs out if things are late enough. If that ends the run, it did its job."""
        if self.on_time or not self.error:
            return False
        return not ExceptionGroup("", [self.error]).split(TimeoutError)[1]

    def options(
        self, cancellable: Callable[[str], bool] | None = None, late: bool = False
    ) -> list[Move]:
        """The moves that are open now. Round robin's comes first.

        If tasks may be `late`, any sleep, fetch or timeout can end before the ready tasks run.
        """
        moves = [Move(task.name) for task in self.scheduler.ready]
        if late:
            moves += self._alarms()
        if moves and cancellable:
            moves += [Move(name, cancel=True) for name in self.scheduler.tasks if cancellable(name)]
        return moves

    def play(self, move: Move) -> None:
        task = self.scheduler.tasks[move.task]
        self.moves.append(move)
        with redirect_stdout(self.output), sleeps_skipped(), self._looking():
            if move.cancel:
                task.cancel()
            elif move.timeout or task.wait:
                self.on_time = False
                self._clock.ring(self._alarms()[move])
            if not (move.cancel or move.timeout):
                self._step(task)
            self._settle()

    def timeline(self, by: Literal["step", "time"] | None, title: str = "") -> Timeline:
        return draw(self.scheduler, by, title, captions=self._captions)

    def close(self) -> None:
        discard(self.scheduler)

    def _alarms(self) -> dict[Move, Alarm]:
        """The moves that ring an alarm. Of a task's nested timeouts, the earliest comes first."""
        alarms: dict[Move, Alarm] = {}
        for alarm in self._clock.pending():
            if self.scheduler.tasks.get(alarm.task.name) is alarm.task:
                alarms.setdefault(Move(alarm.task.name, timeout=alarm.is_timeout), alarm)
        return alarms

    def _step(self, task: Task) -> None:
        number, position = self.scheduler.steps, self.output.tell()
        self.scheduler.choose = lambda ready: task
        self.scheduler.step()
        self.output.seek(position)
        self._captions[number] = self.output.read().partition("\n")[0]

    def _settle(self) -> None:
        """Let time pass until there is a choice to make. If there is none, judge the run."""
        self.scheduler.clock.advance(self.scheduler.ready)
        if not self.scheduler.ready:
            self.finished = True
            try:
                self.scheduler.run()
                if callable(self.check):
                    self.check()
            except Exception as error:
                self.error = error


def discard(scheduler: TaskScheduler) -> None:
    """Close unfinished tasks quietly. Otherwise their `finally` blocks run at some odd time."""
    with redirect_stdout(io.StringIO()):
        for task in list(scheduler.tasks.values()):
            for generator in reversed(task.stack):
                with suppress(Exception):  # The run is over, and its verdict is in.
                    generator.close()


def unrepeatable() -> Mistake:
    return Mistake(
        "The program did something else when it was run again with the same choices. "
        "Make its sets, lists and queues inside the function, and use no randomness."
    )
