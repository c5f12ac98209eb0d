"""Tells whether a run checked anything. A program that cannot object has not passed."""

import dis
import re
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
            self.has_seen_one |= _last_check(frame.f_code) > frame.f_lasti


@lru_cache(maxsize=256)
def _last_check(code: CodeType) -> int:
    """The offset of the last check in a function, or -1.

    That is a call such as `assertEqual`, or a test that leads to a `raise` or an `exit`, as an
    `assert` does. An `exit(main())` has no test.
    """
    check = test = -1
    for step in dis.get_instructions(code):
        name = step.argval if step.opcode in dis.hasname else ""
        if "JUMP" in step.opname and "IF" in step.opname:
            test = step.offset
        elif re.match("assert[A-Z_]", name):
            check = step.offset
        elif name == "exit" or (step.opname == "RAISE_VARARGS" and step.arg):
            check = max(check, test)
    return check
