"""Tells whether a run checked anything. A program that cannot object has not passed."""

import dis
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType, FrameType

from ..diagnostics.source import is_library

HOW_TO_CHECK = """\
To check the result, write a line such as `assert sold <= seats, "a ticket was sold twice"`.
It goes after `scheduler.run()`, or in a function that `program(scheduler)` returns."""


class CheckSpotter:
    """Looks at each function of the learner's as it starts or goes on."""

    def __init__(self) -> None:
        self.has_seen_one = False

    @contextmanager
    def looking(self) -> Iterator[None]:
        previous = sys.getprofile()
        if previous and not callable(previous):  # cProfile is at work, and could not be put back.
            self.has_seen_one = True
        if self.has_seen_one:
            yield
            return
        sys.setprofile(self._on_event)
        try:
            yield
        finally:
            sys.setprofile(previous)

    def _on_event(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "call" and not is_library(frame):
            self.has_seen_one |= _last_objection(frame.f_code) > frame.f_lasti


@lru_cache(maxsize=256)
def _last_objection(code: CodeType) -> int:
    """The offset of the last `assert`, `raise`, `exit(...)` or `assertEqual` and its kin, or -1."""
    offsets = [
        step.offset
        for step in dis.get_instructions(code)
        if (step.opname == "RAISE_VARARGS" and step.arg)
        or (step.opcode in dis.hasname and step.argval.startswith(("assert", "exit")))
    ]
    return max(offsets, default=-1)
