"""Be the scheduler: see every task's line and locals, choose who runs, and go back."""

import inspect
import reprlib
from collections.abc import Iterable
from typing import Literal, Self

from .core import Task
from .replay import Move, Program, Replay, describe
from .source import line_of, paused_frame
from .timeline import Timeline

_brief = reprlib.Repr()
_brief.maxother = _brief.maxstring = 72


class Stepper:
    """Each method returns the stepper, whose `repr` shows where the program stands."""

    def __init__(self, program: Program, moves: Iterable[Move] = ()) -> None:
        self.program = program
        self._run = Replay(program, moves)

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
            self._run.play(Move(name))
        return self

    def cancel(self, name: str) -> Self:
        if self.finished or name not in self._run.scheduler.tasks:
            raise ValueError(f"there is no task {name} to cancel")
        self._run.play(Move(name, cancel=True))
        return self

    def back(self, moves: int = 1) -> Self:
        kept = self._run.moves[: max(0, len(self._run.moves) - moves)]
        self.close()
        self._run = Replay(self.program, kept)
        return self

    def run(self, max_steps: int = 10_000) -> Self:
        """Leave the rest to round robin."""
        for _ in range(max_steps):
            if self.step().finished:
                break
        return self

    def close(self) -> None:
        """Discard the tasks that have not finished."""
        self._run.close()

    def timeline(self, by: Literal["step", "time"] = "step") -> Timeline:
        return self._run.timeline(by)

    def __repr__(self) -> str:
        scheduler = self._run.scheduler
        lines = [f"Step {scheduler.steps}, time {scheduler.now:g}s"]
        waiting = [task for task in scheduler.tasks.values() if task.wait]
        for state in ("ready", "sleeping", "blocked"):
            if tasks := [task for task in [*scheduler.ready, *waiting] if task.state == state]:
                lines += [f"{state}:", *(line for task in tasks for line in _show(task))]
        for task, error in scheduler.unjoined.items():
            lines.append(f"failed: {task.name}, with {describe(error)}")
        if printed := self.output.splitlines():
            lines += ["printed:", *["  ..."] * (len(printed) > 6)]
            lines += [f"  {line}" for line in printed[-6:]]
        if self.finished:
            lines.append(f"FAILED. {describe(self.error)}" if self.error else "Finished.")
        return "\n".join(lines)


def _show(task: Task) -> list[str]:
    frame = paused_frame(task)
    values = [
        f"        {name} = {_brief.repr(value)}"
        for name, value in frame.f_locals.items()
        if not inspect.isroutine(value)
    ]
    return [
        f"  {task.name}{f', waiting for {task.wait.what}' if task.wait else ''}",
        f"      {line_of(frame)}",
        *values,
    ]
