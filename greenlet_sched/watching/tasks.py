"""Looks into a paused task: an asyncio Task, or the Runner of a `tornado.gen.coroutine`."""

import asyncio
import sys
from collections.abc import Collection
from types import FrameType
from typing import Any, NamedTuple

from ..diagnostics.source import frames, is_library


class Origin(NamedTuple):
    """The call that a task waits in, as "Queue.get", with its queue, delay or futures."""

    call: str
    subject: Any


ORIGIN = "_watched_origin"  # The attribute under which a future of Tornado's carries its Origin.


_MAKERS = {"create_task", "ensure_future", "_ensure_future", "BaseEventLoop.create_task"}
GATHERERS = {"gather", "TaskGroup.create_task"}


def maker_of_task(through: Collection[str] = ()) -> FrameType:
    """The frame that asks for the task now being made, directly or `through` these calls."""
    frame = sys._getframe()
    while frame.f_back and (
        frame.f_globals.get("__package__") == __package__
        or (frame.f_code.co_qualname in {*_MAKERS, *through} and is_library(frame))
    ):
        frame = frame.f_back
    return frame


def coroutine_of(task: Any) -> Any:
    return task.get_coro() if isinstance(task, asyncio.Task) else task.gen


def future_of(task: Any) -> Any:
    """The one that it waits for."""
    return getattr(task, "_fut_waiter" if isinstance(task, asyncio.Task) else "future", None)


def stack_of(task: Any) -> list[FrameType]:
    return frames(coroutine_of(task))


def has_ended(task: Any) -> bool:
    return bool(task.done() if isinstance(task, asyncio.Task) else task.finished)


def origin_of(task: Any, stack: list[FrameType]) -> Origin:
    """What a task waits in. A lock or a sleep deep inside a library is that library's affair."""
    future = future_of(task)
    own = [depth for depth, frame in enumerate(stack) if not is_library(frame)]
    for frame in stack[own[-1] + 1 if own else 0 :]:
        module, call = frame.f_globals.get("__name__", ""), frame.f_code.co_qualname
        if not module.startswith(("asyncio.", "tornado.locks", __package__)):
            return Origin("", future)
        if module in ("asyncio.locks", "asyncio.queues") and "__aenter__" not in call:
            return Origin(call, frame.f_locals.get("self"))
        if call == "sleep":
            return Origin(call, frame.f_locals["delay"])
        if call == "TaskGroup.__aexit__":
            return Origin("gather", list(frame.f_locals["self"]._tasks))
        if call == "_wait":
            return Origin("gather", list(frame.f_locals["fs"]))
        if call.endswith("_wait_for_one"):
            return Origin("as_completed", None)
        if call == "wait_for" and frame is stack[-1]:  # Up to Python 3.11, it makes a task.
            future = frame.f_locals["fut"]
            if isinstance(future, asyncio.Task) and all(map(is_library, stack_of(future))):
                return origin_of(future, stack_of(future))
    return origin_of_future(future)


def origin_of_future(future: Any) -> Origin:
    if isinstance(future, asyncio.Task):
        return Origin("gather", [future])
    if children := getattr(future, "_children", None):
        return Origin("gather", children)
    return getattr(future, ORIGIN, Origin("", future))
