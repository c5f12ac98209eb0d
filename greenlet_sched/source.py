"""Finds the line of the learner's program at which a task is paused."""

from __future__ import annotations

import linecache
import os
from collections.abc import Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .core import Task


class Line(NamedTuple):
    filename: str
    number: int

    @property
    def code(self) -> str:
        """The text of the line. It is empty where Python keeps none, as at the `>>>` prompt."""
        return linecache.getline(self.filename, self.number).strip()

    @property
    def place(self) -> str:
        name = os.path.basename(self.filename)
        # A notebook's cell is a file with a meaningless name, such as 2816471.py.
        in_cell = name.removesuffix(".py").isdigit()
        return f"line {self.number}" if in_cell else f"{name}, line {self.number}"

    def __str__(self) -> str:
        return f"{self.place}: {self.code}" if self.code else self.place


def line_of(frame: FrameType) -> Line:
    return Line(frame.f_code.co_filename, frame.f_lineno)


def is_library(frame: FrameType) -> bool:
    """Whether the frame runs code that the learner did not write. The demos count as theirs."""
    module = frame.f_globals.get("__name__", "")
    return module.rpartition(".")[0] in ("greenlet_sched", "asyncio", "tornado")


def frames(generator: Any) -> Iterator[FrameType]:
    """The frames of a paused generator or coroutine, down its chain of `yield from` or `await`."""
    while frame := getattr(generator, "gi_frame", None) or getattr(generator, "cr_frame", None):
        yield frame
        generator = getattr(generator, "gi_yieldfrom", None) or getattr(generator, "cr_await", None)


def paused_frame(task: Task) -> FrameType:
    """The innermost frame of an unfinished task that is the learner's, if any is."""
    chain = [frame for generator in task.stack for frame in frames(generator)]
    return next((frame for frame in reversed(chain) if not is_library(frame)), chain[0])
