"""The source that the player shows: the functions that tasks ran, and nothing else."""

import ast
import linecache
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple

from ..core import current_task, running
from ..diagnostics.mistakes import Mistake
from ..diagnostics.source import Line, is_library, line_of

MOST_LINES_IN_A_STEP = 1_000_000


class Row(NamedTuple):
    """A line of code. With no `line`, it parts two functions, and may name the next one's file."""

    line: Line | None
    text: str


class _Endless(BaseException):
    """Gets past a task's `except Exception`, and past the scheduler's."""


class Listing:
    def __init__(self) -> None:
        self._functions: dict[tuple[str, CodeType], None] = {}
        self.lines_run = 0  # In the latest block that was traced.

    def include(self, frame: FrameType) -> bool:
        """Show the frame's function, if the learner wrote it."""
        code = frame.f_code
        if is_library(frame) or code.co_filename == "<string>":  # As a dataclass's methods are.
            return False
        self._functions[code.co_filename, code] = None
        return True

    @contextmanager
    def tracing(self) -> Iterator[dict[Line, None]]:
        """Collect the lines that tasks run in the block."""
        lines: dict[Line, None] = {}
        self.lines_run = 0

        def on_call(frame: FrameType, event: str, argument: object) -> Any:
            return on_line if running.get() and self.include(frame) else None

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            if event == "line":
                lines[line_of(frame)] = None
                self.lines_run += 1
                if self.lines_run > MOST_LINES_IN_A_STEP:
                    raise _Endless(
                        f"{current_task().name} ran {MOST_LINES_IN_A_STEP:,} lines and never "
                        f"yielded. Does this loop end?\n  {line_of(frame)}"
                    )
            return on_line

        previous = sys.gettrace()
        sys.settrace(on_call)
        try:
            yield lines
        except _Endless as endless:
            raise Mistake(*endless.args) from None
        finally:
            sys.settrace(previous)

    def rows(self) -> Iterator[Row]:
        files: dict[str, set[int]] = {}
        for filename, code in self._functions:
            last = max(end or 0 for _, end, _, _ in code.co_positions())
            files.setdefault(filename, set()).update(range(code.co_firstlineno, last + 1))
        first = True
        for filename, numbers in files.items():
            named = len(files) > 1 and not Line(filename, 0).in_cell
            heading = Path(filename).name if named else ""
            for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
                lines = [Line(filename, number) for _, number in run]
                texts = [linecache.getline(*line).rstrip().expandtabs(4) for line in lines]
                if Path(filename).parent.match("greenlet_sched/demos"):
                    texts = list(map(_without_annotations, texts))
                if not any(texts):
                    texts[0] = "# Python has kept no source for this function."
                if heading or not first:
                    yield Row(None, heading)
                first, heading = False, ""
                yield from map(Row, lines, textwrap.dedent("\n".join(texts)).split("\n"))


def _without_annotations(text: str) -> str:
    """The demos' annotations are there for the type checker, and only crowd a projector."""
    if not (text.startswith("def ") and text.endswith(":")):
        return text
    function = ast.parse(f"{text} ...").body[0]
    assert isinstance(function, ast.FunctionDef)
    return f"def {function.name}({', '.join(argument.arg for argument in function.args.args)}):"
