"""Beginners' errors. Each message shows the wrong line and, where it can, the right one."""

from __future__ import annotations

import inspect
import re
import sys
import traceback
from collections.abc import Coroutine, Generator
from typing import Any, cast

from .source import Line, frames, is_library, line_of, paused_frame
from .views import OperationView, TaskView

FOREIGN = "Only asyncio's or Tornado's event loop can wait for this. Use greenlet_sched's own."


class Mistake(TypeError):
    """The scheduler was used in a way that cannot work."""


def check_generator(work: object, caller: TaskView | None) -> Generator[Any, Any, Any]:
    """Return `work` if a task can be made of it. A coroutine has a generator's methods.

    `caller` is the task that is running, if any is.
    """
    if isinstance(work, Generator | Coroutine):
        if getattr(work, "gi_frame", True) is None:
            raise Mistake(
                f"This generator has already finished. Call {_name(work)}() for a new one."
            )
        return cast("Generator[Any, Any, Any]", work)
    line = _calling_line(caller)
    if callable(work):
        name = getattr(work, "__name__", "function")
        call = f"{name}(...)" if inspect.signature(work).parameters else f"{name}()"
        right, found = re.subn(rf"\b{re.escape(name)}\b(?![(\"'])", call, line.code, count=1)
        problem = f"A task needs a generator, and {name} is a function. Call it to get one."
        raise _mistake(problem, line, right if found else f"new_task({call})")
    problem = (
        f"A task needs a generator, not {work!r}. "
        "A function with no `yield` in it runs to its end as soon as it is called."
    )
    raise _mistake(problem, line, "the same line, with a `yield` inside the function")


def never_yielded(operation: OperationView) -> Mistake:
    code, number = operation.made_at
    name, line = _name(operation.steps), Line(code.co_filename, number)
    keyword = "await" if code.co_flags & inspect.CO_COROUTINE else "yield"
    # The call is usually the whole statement, the value that is assigned, or the head of a `with`.
    if match := re.fullmatch(rf"([\w., ]+ = )?((\w+(\(\)|\[\w+\])?\.)*{name}\(.*)", line.code):
        right = f"{match[1] or ''}{keyword} {match[2]}"
    elif match := re.fullmatch(r"(?:async )?with (.+):", line.code):
        right = f"with ({keyword} {match[1]}):"
    else:
        right = f"result = {keyword} {name}(...)"
    return _mistake(f"{name}() did nothing, because it was never {keyword}ed.", line, right)


def used_twice(steps: Generator[Any, Any, Any]) -> Mistake:
    return Mistake(f"An operation works once. Call {_name(steps)}() again for each wait.")


def bad_yield(value: Any, task: TaskView) -> Mistake:
    """Explain why the scheduler can do nothing with what `task` yielded."""
    line = line_of(paused_frame(task))
    if isinstance(value, type(task)):
        return _mistake("To wait for a task, join it.", line, f"{line.code}.join()")
    if isinstance(value, Generator):
        problem = "To run another generator as part of this task, use `yield from`."
        return _mistake(problem, line, line.code.replace("yield ", "yield from ", 1))
    if isinstance(value, Coroutine):
        foreign = any(is_library(frame) for frame in frames(value))
        value.close()  # Or Python adds a warning of its own.
        if not foreign:
            problem = "Only an `async def` can await another. A generator can make it a task."
            return _mistake(problem, line, f"task = yield spawn({_name(value)}(...))")
        return _foreign(line)
    if inspect.isawaitable(value):
        return _foreign(line)
    if isinstance(value, list | tuple):
        return _mistake("A task waits for one thing at a time.", line, "yield gather(*things)")
    if callable(value):
        return _mistake("This yields a function. Call it.", line, f"{line.code}(...)")
    problem = f"The scheduler has no use for {value!r}. Yield nothing, or an operation."
    return _mistake(problem, line, "yield    (or, to give a result: return ...)")


def explain(
    error: BaseException | None, pending: BaseException | None, operation_class: type[OperationView]
) -> BaseException | None:
    """The error that a task ends with: `error`, unless a mistake lies behind it."""
    mistake = pending if isinstance(pending, Mistake) else None
    if isinstance(error, Exception) and not isinstance(error, Mistake) and not mistake:
        stack = list(traceback.walk_tb(error.__traceback__))
        lines = [Line(frame.f_code.co_filename, n) for frame, n in stack if not is_library(frame)]
        # Python's own words for these two slips name no cure.
        if lines and re.match("no running event loop|cannot 'yield from' a coroutine", str(error)):
            if isinstance(error, RuntimeError) or re.search(r"\basyncio\.", lines[-1].code):
                mistake = _foreign(lines[-1])
        elif isinstance(getattr(error, "obj", None), operation_class):
            # As in `page = fetch(url)`, and then `page.title`.
            mistake = never_yielded(cast("Any", error).obj)
    if mistake is None:
        return error
    mistake.__context__ = error
    return mistake


def _foreign(line: Line) -> Mistake:
    right, found = re.subn(r"\b(asyncio|(tornado\.)?gen)\.(?=sleep|gather)", "", line.code)
    return _mistake(FOREIGN, line, right if found else "its sleep, Queue, Lock, Event or fetch")


def _mistake(problem: str, wrong: Line, right: str) -> Mistake:
    if not wrong.code:
        return Mistake(f"{problem} ({wrong.place})")
    return Mistake(f"{problem}\n  {wrong.place}\n  wrong: {wrong.code}\n  right: {right}")


def _name(generator: object) -> str:
    return getattr(generator, "__name__", "operation")


def _calling_line(caller: TaskView | None) -> Line:
    """The learner's line that led to this call."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if caller and frame.f_code.co_qualname == "Task.resume" and is_library(frame):
            # Under `yield spawn(...)` the learner's frame is paused, so Python's stack lacks it.
            return line_of(paused_frame(caller))
        if not is_library(frame):
            break
    return line_of(frame)
