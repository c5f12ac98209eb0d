"""Finds the coroutines, futures and tasks that the program made and then lost sight of."""

import asyncio
import logging
import sys
import warnings
from collections import Counter
from inspect import iscoroutinefunction
from threading import get_ident
from types import CodeType
from typing import Any, Literal, NamedTuple
from weakref import WeakSet

from ..diagnostics.errors import describe
from ..diagnostics.source import Line, is_library, is_library_module, line_of, line_of_error
from . import hooks
from .heeding import Heeding, Task, watch_futures
from .patches import Patches, installed
from .tasks import GATHERERS, maker_of_task, origin_of, stack_of

Kind = Literal["forgotten", "unfinished", "failed"]


class Unawaited(NamedTuple):
    """`times` coroutines, futures or tasks, made at `line`, that met one fate."""

    name: str
    line: Line
    fate: str
    times: int = 1
    kind: Kind = "forgotten"
    last_line: Line | None = None  # Where it failed, or where it still waited.


class Ledger:
    def __init__(self) -> None:
        self.was_cut_short = False  # Then the program never had the chance to await the rest.
        self._found = Counter[Unawaited]()
        self._open = WeakSet[Heeding]()
        self._spawned_at: dict[CodeType, Line] = {}
        self._failures = set[tuple[Line | None, str]]()
        self._thread: int | None = get_ident()

    def install(self, patches: Patches) -> None:
        patches.callback(
            sys.set_coroutine_origin_tracking_depth, sys.get_coroutine_origin_tracking_depth()
        )
        sys.set_coroutine_origin_tracking_depth(max(1, sys.get_coroutine_origin_tracking_depth()))
        patches.wrap(warnings, "_warn_unawaited_coroutine", self._on_warning)
        patches.wrap(asyncio.runners, "_cancel_all_tasks", self._on_end_of_run)
        for loop_class in hooks.loop_classes():
            patches.wrap(loop_class, "create_task", self._create_task)
        watch_futures(patches, hooks.loop_classes(), self._keep)
        if tornado := installed("tornado.platform.asyncio"):
            for name in "add_callback", "call_at":
                patches.wrap(tornado.BaseAsyncIOLoop, name, self._on_callback)
        for logger in map(logging.getLogger, ["asyncio", "tornado.application"]):
            logger.addFilter(self._on_log)
            patches.callback(logger.removeFilter, self._on_log)

    def close(self, has_crashed: bool) -> list[Unawaited]:
        self._thread = None
        for future in list(self._open):
            self._settle(future)
        found = [finding._replace(times=times) for finding, times in self._found.items()]
        # What an unawaited `gather` or a crash leaves unfinished is no mistake of its own.
        forgotten = {finding.line for finding in found if finding.kind == "forgotten"}
        found = [
            finding
            for finding in found
            if finding.kind != "unfinished" or not (has_crashed or finding.line in forgotten)
        ]
        return sorted(found, key=lambda finding: (finding.line, finding.fate))

    def _keep(self, future: Heeding) -> None:
        if get_ident() == self._thread:
            future.on_forgotten = self._settle
            self._open.add(future)

    def _settle(self, future: Heeding) -> None:
        if not future.on_forgotten:
            return
        future.on_forgotten = None
        # These two attributes tell of a failure without marking it as seen, as exception() would.
        if future._log_traceback and isinstance(error := future._exception, Exception):
            self._failures.add((line_of_error(error), describe(error)))
            fate = f"failed unseen, with {describe(error)}"
            self._found[Unawaited(*future.made, fate, 1, "failed", line_of_error(error))] += 1
        elif self.was_cut_short and (isinstance(future, Task) or not future.done()):
            return
        elif not isinstance(future, Task):
            if not future.is_heeded:
                self._found[Unawaited(*future.made, "was not waited for")] += 1
        elif not future.done():
            self._settle_unfinished(future)
        elif not (future.is_heeded or future.cancelled() or future.result() is None):
            self._found[Unawaited(*future.made, "finished, and nobody took its result")] += 1

    def _settle_unfinished(self, task: Task) -> None:
        stack = stack_of(task)
        # A worker that waits for its next item has lost nothing.
        if not task.cancelling() and origin_of(task, stack).call != "Queue.get":
            own = [line_of(frame) for frame in stack if not is_library(frame)]
            fate, last = "had not finished at the end", own[-1] if own else None
            self._found[Unawaited(*task.made, fate, 1, "unfinished", last)] += 1

    def _on_end_of_run(self, cancel_all_tasks: Any, loop: Any) -> None:
        for future in list(self._open):
            if future.get_loop() is loop and not future.done():
                self._settle(future)
        cancel_all_tasks(loop)

    def _on_warning(self, original: Any, coroutine: Any) -> None:
        if coroutine.cr_origin:
            line, code = Line(*coroutine.cr_origin[0][:2]), coroutine.cr_code
            if line.filename == hooks.__file__ or is_library_module({"__file__": line.filename}):
                line = Line(code.co_filename, code.co_firstlineno)  # It was taken for a callback.
            self._found[Unawaited(coroutine.__name__, line, "never ran")] += 1
        # Python's own warning, as it would be without us: at the program's line, not at ours.
        message = f"coroutine '{coroutine.__qualname__}' was never awaited"
        warnings.warn(message, RuntimeWarning, stacklevel=3, source=coroutine)

    def _on_log(self, record: logging.LogRecord) -> bool:
        """Nobody can catch what a callback raises. The loop logs it, and goes on."""
        error = record.exc_info[1] if record.exc_info else None
        if isinstance(error, Exception) and get_ident() == self._thread:
            line = line_of_error(error)
            if line and (line, describe(error)) not in self._failures:
                fate = f"{describe(error)}, which was only logged"
                self._found[Unawaited("", line, fate, kind="failed")] += 1
        return True

    def _on_callback(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        """Tornado makes a task of `spawn_callback(job)` later, far from the line that asked."""
        caller = maker_of_task({"IOLoop.spawn_callback", "IOLoop.call_later", "IOLoop.add_timeout"})
        function = next(filter(callable, args), None)
        if iscoroutinefunction(function) and not is_library(caller):
            self._spawned_at[getattr(function, "__code__", caller.f_code)] = line_of(caller)
        return original(*args, **kwargs)

    def _create_task(self, original: Any, loop: Any, coro: Any, **options: Any) -> Any:
        maker, factory = maker_of_task(GATHERERS), loop.get_task_factory()
        is_eager = factory is getattr(asyncio, "eager_task_factory", False)
        spawned_at = self._spawned_at.get(getattr(coro, "cr_code", maker.f_code))
        line = spawned_at if is_library(maker) else line_of(maker)
        if get_ident() != self._thread or not line or (factory and not is_eager):
            return original(loop, coro, **options)

        def make(loop: Any, coro: Any, **options: Any) -> Task:
            loop.set_task_factory(factory)  # An eager task may make more before this returns.
            if is_eager and options.get("eager_start") is None:
                options["eager_start"] = True
            task = Task(coro, loop=loop, **options)
            task.made = getattr(coro, "__name__", "task"), line
            self._keep(task)
            return task

        loop.set_task_factory(make)
        try:
            return original(loop, coro, **options)
        finally:
            loop.set_task_factory(factory)
