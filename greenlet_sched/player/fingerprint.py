"""Tells whether two schedules have led to the same state, so that the player records it once.

Three tasks of ten steps have 5 trillion schedules, but only 1,331 states. What the player shows
is not enough to tell states apart: a loop's position, for one, is in no variable. So this walks
everything that a task can reach. If it meets something that it cannot see into, it gives up.
"""

import builtins
import gc
import itertools
import sys
from collections import deque
from collections.abc import Iterable
from contextvars import Context, ContextVar
from hashlib import blake2b
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    CoroutineType,
    FrameType,
    FunctionType,
    GeneratorType,
    ModuleType,
)
from typing import Any

from ..core import TaskScheduler
from ..diagnostics.source import is_library_module
from .variables import global_names

MOST_OBJECTS = 20_000
_PLAIN = {int, float, complex, bool, str, bytes, range, type(None)}


def fingerprint(*roots: object) -> bytes | None:
    """Equal for states that have the same future. None if that cannot be known."""
    words: list[object] = []
    numbers: dict[int, tuple[int, object]] = {}  # It holds each object, so that no id is reused.
    pending = list(roots)
    while pending:
        value = pending.pop()
        if type(value) in _PLAIN:
            words.append(value)
        elif id(value) in numbers:
            words.append([numbers[id(value)][0]])
        else:
            if type(value) is not tuple:  # Only for what can change does identity matter.
                numbers[id(value)] = len(numbers), value
            try:
                parts = list(_parts(value))
            except Exception:  # Pickling is how we see into an object, and it may raise anything.
                return None
            if len(words) + len(parts) > MOST_OBJECTS:
                return None
            words.append((type(value).__name__, len(parts)))
            pending += parts
    return blake2b(ascii(words).encode()).digest()


def _parts(value: Any) -> Iterable[object]:
    kind = type(value)
    if value is vars(builtins):
        return []
    if kind in (tuple, list, deque):
        return value  # type: ignore[no-any-return]
    if kind is dict or kind.__name__ == "FrameLocalsProxy":
        return itertools.chain.from_iterable(value.items())
    if kind is Context:  # What a task only inherited, as from a notebook, counts if it is used.
        return [part for pair in value.items() if pair[0].get(None) is not pair[1] for part in pair]
    if kind is ContextVar:
        return [id(value), value.get(None)]
    if kind in (set, frozenset):
        return sorted(value, key=repr)
    if kind in (GeneratorType, CoroutineType):
        # The collector knows what is on a paused frame's stack, such as the iterator of a `for`.
        frame = value.gi_frame if kind is GeneratorType else value.cr_frame
        if frame is None:
            return []
        return [frame.f_lasti, *frame.f_locals, *gc.get_referents(value)]
    if kind is FunctionType:
        names = [] if is_library_module(value.__globals__) else global_names(value.__code__)
        used = [value.__globals__.get(name) for name in names]
        return [
            value.__code__,
            value.__closure__,
            value.__defaults__,
            value.__kwdefaults__,
            *used,
            *vars(value).values(),
        ]
    if kind is CellType:
        return gc.get_referents(value)
    if kind in (CodeType, ModuleType):
        return [id(value)]
    if kind is FrameType or kind is object:
        return []
    if kind is itertools.count:
        return [repr(value)]
    if kind is BuiltinFunctionType:
        return [value.__qualname__, value.__self__]
    if isinstance(value, TaskScheduler):  # Its past and the order of its queue decide nothing.
        return [value.tasks, value.unjoined, value.clock]
    if isinstance(value, type):
        module = sys.modules.get(value.__module__)
        if value.__module__ == "builtins" or (module and is_library_module(vars(module))):
            return [id(value)]
        own = [v for name, v in vars(value).items() if callable(v) or not name.startswith("_")]
        return [value.__qualname__, value.__bases__, *own]
    reduced = value.__reduce_ex__(4)
    return [list(part) if n > 2 and part else part for n, part in enumerate(reduced[:5])]
