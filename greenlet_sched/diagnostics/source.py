"""Finds the line of the learner's program at which a task is paused."""

from __future__ import annotations

import gc
import linecache
import os
import traceback
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any, NamedTuple

from .views import TaskView

STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_LINKS = ("cr_frame", "cr_await"), ("gi_frame", "gi_yieldfrom"), ("ag_frame", "ag_await")


class Line(NamedTuple):
    filename: str
    number: int

    @property
    def code(self) -> str:
        """The text of the line. It is empty where Python keeps none, as at the `>>>` prompt."""
        return linecache.getline(self.filename, self.number).strip()

    @property
    def in_cell(self) -> bool:
        """A notebook's cell is a file with a meaningless name, such as 2816471.py."""
        return os.path.basename(self.filename).removesuffix(".py").isdigit()

    @property
    def place(self) -> str:
        name = os.path.basename(self.filename)
        return f"line {self.number}" if self.in_cell else f"{name}, line {self.number}"

    def __str__(self) -> str:
        return f"{self.place}: {self.code}" if self.code else self.place


def line_of(frame: FrameType) -> Line:
    return Line(frame.f_code.co_filename, frame.f_lineno or 0)  # Compiled code may have none.


def is_library(frame: FrameType) -> bool:
    """Whether the frame runs code that the learner did not write. The demos count as theirs."""
    return is_library_module(frame.f_globals)


def is_library_module(namespace: Mapping[str, Any]) -> bool:
    name, path = namespace.get("__name__") or "", namespace.get("__file__") or ""
    if (name == "__main__" and not namespace.get("__package__")) or name.startswith(
        "greenlet_sched.demos."
    ):
        return False
    return (
        name.startswith(("greenlet_sched.", "tornado."))
        or namespace.get("__package__") == "greenlet_sched"
        or path.startswith(STANDARD_LIBRARY)
        or "site-packages" in path
        or "dist-packages" in path
    )


def line_of_error(error: BaseException) -> Line | None:
    """The last line of the learner's that an exception passed through."""
    stack = traceback.walk_tb(error.__traceback__)
    lines = [Line(frame.f_code.co_filename, n) for frame, n in stack if not is_library(frame)]
    return lines[-1] if lines else None


def generators(generator: Any) -> Iterator[tuple[Any, FrameType]]:
    """Each link of a paused generator's chain of `yield from` or `await`, with its frame."""
    while generator is not None:
        if type(generator).__name__ in ("async_generator_asend", "coroutine_wrapper"):
            generator = gc.get_referents(generator)[0]  # No attribute leads to what these wrap.
        for frame_name, next_name in _LINKS:
            if frame := getattr(generator, frame_name, None):
                yield generator, frame
                generator = getattr(generator, next_name)
                break
        else:
            return


def frames(generator: Any) -> list[FrameType]:
    return [frame for _, frame in generators(generator)]


def paused_frame(task: TaskView) -> FrameType:
    """The innermost frame of an unfinished task that is the learner's, if any is."""
    chain = [frame for generator in task.stack for frame in frames(generator)]
    return next((frame for frame in reversed(chain) if not is_library(frame)), chain[0])
