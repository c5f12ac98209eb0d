"""Futures and tasks that remember whether anybody asked for their outcome. Ordinary ones do not."""

import asyncio
import sys
from collections.abc import Callable
from functools import partial
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from types import BuiltinMethodType, FrameType
from typing import Any, NamedTuple

from ..diagnostics.source import Line, is_library, line_of
from .patches import Patches, installed

# A future that is made in these, in a plain call from the program, is the result of that call.
_TORNADOS = ["gen", "queues", "locks", "httpclient", "ioloop", "concurrent", "iostream", "process"]
_MAKERS = {
    *(f"asyncio.{name}" for name in ("base_events", "futures", "tasks")),
    *(f"tornado.{name}" for name in (*_TORNADOS, "websocket")),
}
_PAUSES = CO_COROUTINE | CO_GENERATOR | CO_ASYNC_GENERATOR


class Call(NamedTuple):
    """A call that the program is making. `site` tells it from another on the same line."""

    name: str
    line: Line
    site: tuple[int, int]
    frames: list[FrameType]


class Heeding(asyncio.Future[Any]):
    made: tuple[str, Line]
    site: tuple[int, int] | None = None
    on_forgotten: Callable[[Any], None] | None = None
    is_heeded = False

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
        # `tasks.discard` only forgets it. Any other callback of the program's may well look at it.
        self.is_heeded |= not (isinstance(callback, BuiltinMethodType) or self._is_being_made())
        super().add_done_callback(callback, **options)

    def cancel(self, msg: Any = None) -> bool:
        self.is_heeded = True
        return super().cancel(msg)

    def __del__(self) -> None:
        if self.on_forgotten:
            self.on_forgotten(self)
        super().__del__()

    def _is_being_made(self) -> bool:
        return bool(self.site and (call := _current_call()) and call.site == self.site)


# Each has the name of the class that it stands in for, since a `repr` shows it.
class Future(Heeding):
    def set_result(self, result: Any) -> None:
        # As with `put` on a queue that has room: nothing was left to wait for, or to receive.
        self.is_heeded |= result is None and self._is_being_made()
        super().set_result(result)


class Task(Heeding, asyncio.Task[Any]):
    pass


class _GatheringFuture(Heeding, asyncio.tasks._GatheringFuture):  # type: ignore[name-defined,misc]
    pass


def watch_futures(patches: Patches, loops: list[type], keep: Callable[[Heeding], None]) -> None:
    """Pass `keep` each future that a call such as `gather` or `gen.sleep` makes for the program."""

    def make(ours: type[Heeding], theirs: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if not (call := _current_call()):
            return theirs(*args, **kwargs)
        for value in (value for frame in call.frames for value in frame.f_locals.values()):
            if isinstance(value, Future):  # The new one takes its place, as in `with_timeout`.
                value.is_heeded = True
        future = ours(*args, **kwargs)
        future.made, future.site = (call.name, call.line), call.site
        keep(future)
        return future

    def create_future(original: Any, loop: Any) -> Any:
        return make(Future, lambda loop: original(loop), loop=loop)

    for loop_class in loops:
        patches.wrap(loop_class, "create_future", create_future)
    modules = list(filter(None, (installed(f"tornado.{name}") for name in _TORNADOS)))
    for module, ours in [(asyncio.tasks, _GatheringFuture), *((each, Future) for each in modules)]:
        stand_in = _stand_in_for(getattr(module, ours.__name__))
        patches.wrap(stand_in, "make", partial(make, ours))
        patches.replace(module, ours.__name__, stand_in)


def _stand_in_for(theirs: type) -> type:
    """A class that calls its own `make`. Whoever imports it can use it as the real one."""

    class Kind(type):
        def __call__(cls, *args: Any, **kwargs: Any) -> Any:
            return vars(cls).get("make", super().__call__)(*args, **kwargs)

        def __instancecheck__(cls, instance: object) -> bool:
            return type.__instancecheck__(theirs if "make" in vars(cls) else cls, instance)

    return Kind(theirs.__name__, (theirs,), {"make": theirs})


def _current_call() -> Call | None:
    """None if a library acts for itself: in a coroutine or a callback of its own, say."""
    frames: list[FrameType] = []
    frame: FrameType | None = sys._getframe(1)
    while frame and is_library(frame):
        code, module = frame.f_code, frame.f_globals.get("__name__")
        if code.co_qualname.startswith(("TimedCallback.", "Runner.", "IOLoop._run_callback")):
            return None
        if frame.f_globals.get("__package__") != __package__:
            # Tornado says that a `write` need not be awaited, and sends it all the same.
            if module not in _MAKERS or code.co_flags & _PAUSES or code.co_name == "write":
                return None
            frames.append(frame)
        frame = frame.f_back
    if not (frame and frames):
        return None
    called = frames[-1].f_code.co_name
    if called == "wrapper":  # The decorator of a `gen.coroutine`, or of a `run_on_executor`.
        names = frames[-1].f_locals
        called = getattr(names.get("func") or names.get("fn"), "__name__", called)
    return Call(called, line_of(frame), (id(frame), frame.f_lasti), frames)
