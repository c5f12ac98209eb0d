"""Makes a program of a teacher's own file. Each run starts from the top, so globals start afresh.

The file either defines `program(scheduler)`, or is an ordinary script that runs a scheduler.
"""

import ast
import io
import linecache
import sys
import threading
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from queue import SimpleQueue
from types import CodeType, ModuleType
from typing import Any

from ..core import TaskScheduler
from ..diagnostics.mistakes import Mistake
from ..diagnostics.source import is_library
from ..player.replay import Program

NO_TASKS = (
    "{} has no tasks to show. Define program(scheduler) in it, or call a TaskScheduler's run(). "
    "For asyncio or Tornado, use: python -m greenlet_sched watch {}"
)


def load(path: Path) -> Program:
    linecache.checkcache(str(path))
    tree = ast.parse(path.read_bytes(), str(path))
    code = compile(tree, str(path), "exec", dont_inherit=True)
    sys.path.insert(0, str(path.resolve().parent))  # As `python FILE` does.

    def program(scheduler: TaskScheduler) -> object:
        module = sys.modules["__program__"] = ModuleType("__program__")  # Dataclasses look it up.
        module.__file__ = str(path)
        exec(code, vars(module))
        return module.program(scheduler)

    if "program" in _top_level_names(tree):
        return program
    if "TaskScheduler" not in ast.dump(tree):
        raise Mistake(NO_TASKS.format(path, path))
    return _Script(code)


def _top_level_names(tree: ast.Module) -> set[str]:
    functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    targets = [t for node in tree.body if isinstance(node, ast.Assign) for t in node.targets]
    return {*functions, *map(ast.unparse, targets)}


class _Script:
    """What comes before a script's `run()` sets up the tasks, and what comes after is the check."""

    def __init__(self, code: CodeType) -> None:
        self._code = code
        self._paused: _PausedScript | None = None

    def __call__(self, scheduler: TaskScheduler) -> object:
        if self._paused:
            self._paused.abandon()
        self._paused = _PausedScript(self._code, scheduler)
        return self._paused


class _Abandoned(BaseException):
    """Unwinds a script whose run was given up half way."""


class _PausedScript:
    """A script that has got as far as its scheduler's first step. Call it to let it go on.

    Only a thread can pause in the middle of a plain call. It never runs at the same time as ours.
    """

    def __init__(self, code: CodeType, scheduler: TaskScheduler) -> None:
        self._go_on = SimpleQueue[bool]()
        self._outcome = SimpleQueue[BaseException | None]()
        self._namespaces: list[Any] = []
        self._profiler: Any = None
        real_step = TaskScheduler.step

        def first_step(own: TaskScheduler) -> bool:
            TaskScheduler.step = real_step  # type: ignore[method-assign]
            self._hand_over(own, scheduler)
            return False

        TaskScheduler.step = first_step  # type: ignore[method-assign, assignment]
        try:
            self._thread = threading.Thread(target=self._execute, args=[code], daemon=True)
            self._thread.start()
            self._await_outcome()
        finally:
            TaskScheduler.step = real_step  # type: ignore[method-assign]
        if not self._namespaces:
            raise Mistake(NO_TASKS.format(code.co_filename, code.co_filename))

    def __call__(self) -> None:
        self._profiler = sys.getprofile()
        self._go_on.put(True)
        self._await_outcome()

    def __reduce__(self) -> tuple[Any, ...]:
        """For the player's fingerprint: the script's variables are all that the check can read."""
        return list, (self._namespaces,)

    def abandon(self) -> None:
        with redirect_stdout(io.StringIO()):
            self._go_on.put(False)
            self._thread.join()

    def _execute(self, code: CodeType) -> None:
        try:
            exec(code, {"__name__": "__main__", "__file__": code.co_filename})
        except SystemExit as end:
            self._outcome.put(
                RuntimeError(f"the script exited with {end.code!r}") if end.code else None
            )
        except BaseException as error:
            self._outcome.put(error)
        else:
            self._outcome.put(None)

    def _hand_over(self, own: TaskScheduler, scheduler: TaskScheduler) -> None:
        for task in own.ready:
            task.scheduler = scheduler
            scheduler.tasks[task.name] = task
            scheduler.ready.append(task)
            scheduler.record(task, "ready")
        scheduler._names = own._names
        own.__dict__ = scheduler.__dict__  # From now on, the two are one.
        callers = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
        self._namespaces = [frame.f_locals for frame in callers if not is_library(frame)]
        self._outcome.put(None)
        if not self._go_on.get():
            raise _Abandoned
        if callable(
            self._profiler
        ):  # It looks for a check, which may be in any frame that goes on.
            for frame in callers:
                self._profiler(frame, "call", None)
            sys.setprofile(self._profiler)

    def _await_outcome(self) -> None:
        if error := self._outcome.get():
            raise error
