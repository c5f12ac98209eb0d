"""Finds coroutines and tasks that the program made and never awaited."""

import asyncio
import sys
import warnings
from collections import Counter
from threading import get_ident
from types import BuiltinMethodType
from typing import Any, NamedTuple
from weakref import WeakSet

from ..diagnostics.errors import describe
from ..diagnostics.source import Line, is_library, line_of
from .hooks import loop_classes
from .patches import Patches
from .tasks import maker_of_task


class Unawaited(NamedTuple):
    """`times` coroutines or tasks, made at `line`, that met one fate."""

    name: str
    line: Line
    fate: str
    times: int = 1


class Task(asyncio.Task[Any]):
    """An ordinary task does not remember whether anybody asked for its outcome."""

    ledger: "Ledger | None" = None
    made: tuple[str, Line]
    is_heeded = was_left_running = False

    def __await__(self) -> Any:
        self.is_heeded = True
        return super().__await__()

    __iter__ = __await__

    def result(self) -> Any:
        self.is_heeded = True
        return super().result()

    def exception(self) -> BaseException | None:
        self.is_heeded = True
        return super().exception()

    def add_done_callback(self, callback: Any, /, **options: Any) -> None:
        # `tasks.discard` only forgets the task. Any other callback may well look at it.
        self.is_heeded |= not isinstance(callback, BuiltinMethodType)
        super().add_done_callback(callback, **options)

    def cancel(self, msg: Any = None) -> bool:
        # If the loop has stopped, this is `asyncio.run` clearing up after the program.
        self.was_left_running |= not (self.get_loop().is_running() or self.is_heeded or self.done())
        self.is_heeded = True
        return super().cancel(msg)

    def __del__(self) -> None:
        if self.ledger:
            self.ledger.settle(self)
        super().__del__()


class Ledger:
    def __init__(self) -> None:
        self.interrupted = False  # Then the program never had the chance to await its tasks.
        self._found = Counter[tuple[str, Line, str]]()
        self._tasks = WeakSet[Task]()
        self._thread = get_ident()

    def install(self, patches: Patches) -> None:
        patches.callback(
            sys.set_coroutine_origin_tracking_depth, sys.get_coroutine_origin_tracking_depth()
        )
        sys.set_coroutine_origin_tracking_depth(max(1, sys.get_coroutine_origin_tracking_depth()))
        patches.wrap(warnings, "_warn_unawaited_coroutine", self._on_warning)
        for loop_class in loop_classes():
            patches.wrap(loop_class, "create_task", self._create_task)

    def close(self) -> list[Unawaited]:
        for task in list(self._tasks):
            self.settle(task)
        return [Unawaited(*finding, times) for finding, times in self._found.items()]

    def settle(self, task: Task) -> None:
        task.ledger = None
        # These two attributes tell of a failure without marking it as seen, as exception() would.
        if task._log_traceback and isinstance(task._exception, Exception):
            fate = f"failed unseen, with {describe(task._exception)}"
        elif task.was_left_running or not (task.is_heeded or task.done()):
            fate = "" if self.interrupted else "had not finished at the end"
        else:
            fate = (
                "" if task.is_heeded or self.interrupted else "finished, and nobody took its result"
            )
        if fate:
            self._found[*task.made, fate] += 1

    def _on_warning(self, original: Any, coroutine: Any) -> None:
        if coroutine.cr_origin:
            line = Line(*coroutine.cr_origin[0][:2])
            self._found[coroutine.__name__, line, "never ran"] += 1
        # Python's own warning, as it would be without us: at the program's line, not at ours.
        message = f"coroutine '{coroutine.__qualname__}' was never awaited"
        warnings.warn(message, RuntimeWarning, stacklevel=3, source=coroutine)

    def _create_task(self, original: Any, loop: Any, coro: Any, **options: Any) -> Any:
        maker, factory = maker_of_task(), loop.get_task_factory()
        is_eager = factory is getattr(asyncio, "eager_task_factory", False)
        if get_ident() != self._thread or is_library(maker) or (factory and not is_eager):
            return original(loop, coro, **options)

        def make(loop: Any, coro: Any, **options: Any) -> Task:
            loop.set_task_factory(factory)  # An eager task may make more before this returns.
            if is_eager and options.get("eager_start") is None:
                options["eager_start"] = True
            task = Task(coro, loop=loop, **options)
            task.ledger, task.made = self, (getattr(coro, "__name__", "task"), line_of(maker))
            self._tasks.add(task)
            return task

        loop.set_task_factory(make)
        try:
            return original(loop, coro, **options)
        finally:
            loop.set_task_factory(factory)
