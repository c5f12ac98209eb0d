"""Be the scheduler: see every task's line and locals, choose who runs, and go back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, Self

from ..core import Task
from ..diagnostics.errors import describe
from ..diagnostics.source import line_of, paused_frame
from ..pictures.timeline import Timeline
from ..player import Player
from ..player.replay import Move, Program, Replay, unrepeatable
from ..player.variables import SHARED, Values, Variables

MOST_TASKS = 12


class Stepper:
    """Each method returns the stepper, whose `repr` shows where the program stands."""

    def __init__(self, program: Program, moves: Iterable[Move] = ()) -> None:
        self.program = program
        self._start(list(moves))

    @property
    def ready(self) -> list[str]:
        """The names of the tasks that may run next."""
        return [move.task for move in self._run.options()]

    @property
    def moves(self) -> list[Move]:
        return list(self._run.moves)

    @property
    def finished(self) -> bool:
        return self._run.finished

    @property
    def error(self) -> Exception | None:
        """What `run()` or the program's check raised, once the program has finished."""
        return self._run.error

    @property
    def output(self) -> str:
        """What the program has printed so far."""
        return self._run.output.getvalue()

    def step(self, *names: str) -> Self:
        """Run each named task for one step. With no name, run the first that is ready."""
        for name in names or self.ready[:1]:
            if name not in self.ready:
                raise ValueError(f"{name} is not ready. Ready: {', '.join(self.ready) or 'nobody'}")
            self._play([Move(name)])
        return self

    def cancel(self, name: str) -> Self:
        if self.finished or name not in self._run.scheduler.tasks:
            raise ValueError(f"there is no task {name} to cancel")
        self._play([Move(name, cancel=True)])
        return self

    def back(self, moves: int = 1) -> Self:
        kept = self._run.moves[: max(0, len(self._run.moves) - moves)]
        self.close()
        self._start(kept)
        return self

    def at(self, moves: int) -> Self:
        """A new stepper that has made only the first `moves`. This one stays where it is.

        So a notebook's cell that starts with `stepper.at(1)` does the same each time it is run.
        """
        if not 0 <= moves <= len(self._run.moves):
            raise ValueError(f"at() takes 0 to {len(self._run.moves)}, the moves made so far")
        return type(self)(self.program, self._run.moves[:moves])

    def run(self, max_steps: int = 10_000) -> Self:
        """Leave the rest to round robin."""
        for _ in range(max_steps):
            if self.finished:
                break
            self._play(self._run.options()[:1], mark_changes=False)
        return self

    def close(self) -> None:
        """Discard the tasks that have not finished."""
        self._run.close()

    def timeline(self, by: Literal["step", "time"] = "step") -> Timeline:
        return self._run.timeline(by)

    def player(self, title: str = "") -> Player:
        """A player that follows the moves made so far."""
        return Player(self.program, self.moves, title)

    def _start(self, moves: Sequence[Move]) -> None:
        self._run = Replay(self.program)
        self._variables = Variables(self._run.scheduler)
        self._before: Values | None = None
        self._play(moves[:-1], mark_changes=False)
        self._play(moves[-1:])

    def _play(self, moves: Iterable[Move], mark_changes: bool = True) -> None:
        for move in moves:
            if move not in self._run.options(lambda name: True, late=True):
                raise unrepeatable()
            self._before = self._variables.values() if mark_changes else None
            self._run.play(move)
            self._variables.notice(move.task)

    def __repr__(self) -> str:
        shown: defaultdict[str, list[str]] = defaultdict(list)
        for (owner, name), value in self._variables.values().items():
            changed = self._before is not None and self._before.get((owner, name)) != value
            shown[owner].append(f"{'*' * changed}{name} = {value}")

        scheduler = self._run.scheduler
        last = "".join(f", after {move}" for move in self.moves[-1:])
        lines = [f"Step {scheduler.steps}, time {scheduler.now:g}s{last}"]
        tasks = [*scheduler.ready, *(task for task in scheduler.tasks.values() if task.wait)]
        lines += _table(tasks[:MOST_TASKS], shown)
        if len(tasks) > MOST_TASKS:
            lines.append(f"and {len(tasks) - MOST_TASKS:,} more tasks")
        for task, error in scheduler.unjoined.items():
            lines.append(f"failed: {task.name}, with {describe(error)}")
        printed = self.output.splitlines()
        lines += _headed("shared", shown[SHARED])
        lines += _headed("printed", printed if len(printed) <= 4 else ["...", *printed[-3:]])
        if self.finished:
            lines.append(f"FAILED. {describe(self.error)}" if self.error else "Finished.")
        return "\n".join(lines)


def _table(tasks: Sequence[Task], variables: Mapping[str, list[str]]) -> Iterator[str]:
    width = max([8, *(len(task.name) for task in tasks)])
    for task in tasks:
        line = line_of(paused_frame(task))
        state = f"waits for {task.wait.what}" if task.wait else "ready"
        yield f"{task.name:{width}} {state}, at line {line.number}: {line.code}".removesuffix(": ")
        if variables[task.name]:
            yield f"{'':{width}}   {', '.join(variables[task.name])}"


def _headed(heading: str, lines: Sequence[str]) -> list[str]:
    return [f"{'' if number else heading + ':':8} {line}" for number, line in enumerate(lines)]
