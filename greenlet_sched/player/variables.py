"""The variables of a run, as the stepper and the player show them: what tasks share, once."""

import dis
import gc
import inspect
import re
import reprlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from types import CodeType, FrameType, FunctionType
from typing import Any

from ..core import Operation, Task, TaskScheduler
from ..diagnostics.source import generators, is_library
from ..groups import TaskGroup
from ..locks import Event, Semaphore
from ..queues import Queue

SHARED = ""  # The owner of what belongs to no one task.
Values = dict[tuple[str, str], str]  # By owner and name.

_IMMUTABLE = (int, float, complex, str, bytes, tuple, frozenset, range, type(None))
_MADE_FOR_SHARING = (Semaphore, Event, Queue)
_LONGEST = 120


class Variables:
    """Follows one run. What was once shared stays in view, even when its tasks have ended."""

    def __init__(self, scheduler: TaskScheduler) -> None:
        self._scheduler = scheduler
        self._shared: dict[object, tuple[str, Callable[[], object]]] = {}  # A name and a reader.
        self._first_holder: dict[
            int, tuple[str, str, object]
        ] = {}  # A task, its name for it, and it.
        self._known: set[str] = set()
        self.notice()

    def notice(self, moved: str = "") -> None:
        """Look for shared things in the task that has just moved, and in any new ones."""
        tasks = self._scheduler.tasks
        for name in [name for name in tasks if name == moved or name not in self._known]:
            self._known.add(name)
            for generator, frame in _own_frames(tasks[name]):
                self._notice_outer_names(generator, frame)
                for variable, value in _locals(frame):
                    self._notice_object(name, variable, value)

    def values(self) -> Values:
        values: Values = {}
        for name, read in self._shared.values():
            with suppress(KeyError, ValueError):  # It has no value yet.
                if _is_data(value := read()):
                    values[SHARED, name] = brief(value)
        for task in self._scheduler.tasks.values():
            for _, frame in _own_frames(task):
                for name, value in _locals(frame):
                    if id(value) in self._shared:
                        if (alias := self._shared[id(value)][0]) != name:
                            values[task.name, name] = alias
                    elif name not in frame.f_code.co_cellvars or (SHARED, name) not in values:
                        values[task.name, name] = brief(value)
        return values

    def _notice_outer_names(self, generator: object, frame: FrameType) -> None:
        """Globals, and the variables of enclosing functions."""
        for function in gc.get_referents(generator):
            if isinstance(function, FunctionType) and function.__code__ is frame.f_code:
                cells = zip(frame.f_code.co_freevars, function.__closure__ or (), strict=True)
                for name, cell in cells:
                    self._share(id(cell), name, partial(getattr, cell, "cell_contents"))
        for name in global_names(frame.f_code):
            if name in frame.f_globals and _is_data(frame.f_globals[name]):
                key = id(frame.f_globals), name
                self._share(key, name, partial(frame.f_globals.__getitem__, name))

    def _notice_object(self, task: str, variable: str, value: object) -> None:
        # To keep hold of an operation would hide the mistake of never yielding it.
        if isinstance(value, (*_IMMUTABLE, Operation)) or id(value) in self._shared:
            return
        variable = type(value).__name__.lower() if variable == "self" else variable
        holder, variable, _ = self._first_holder.setdefault(id(value), (task, variable, value))
        if isinstance(value, _MADE_FOR_SHARING):
            given = value.name.partition("'")[2].removesuffix("'")  # Of "lock 'fork 1'".
            self._share(id(value), given or variable, lambda: value)
        elif holder != task:
            self._share(id(value), variable, lambda: value)

    def _share(self, key: object, name: str, read: Callable[[], object]) -> None:
        if key in self._shared:
            return
        for other, read_other in self._shared.values():
            with suppress(KeyError, ValueError):
                if read_other() is read() and not isinstance(read(), _IMMUTABLE):
                    name = other  # One object under two names makes one row.
                    break
        else:
            taken, base, number = {name for name, _ in self._shared.values()}, name, 1
            while name in taken:
                number += 1
                name = f"{base} ({number})"
        self._shared[key] = name, read


@lru_cache(maxsize=256)
def global_names(code: CodeType) -> list[str]:
    """The global variables that a function uses, its comprehensions included."""
    names = [step.argval for step in dis.get_instructions(code) if step.opname.endswith("_GLOBAL")]
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            names += global_names(inner)
    return list(dict.fromkeys(names))


def _own_frames(task: Task) -> list[tuple[object, FrameType]]:
    chain = [link for generator in task.stack for link in generators(generator)]
    return [(generator, frame) for generator, frame in chain if not is_library(frame)]


def _locals(frame: FrameType) -> Iterator[tuple[str, object]]:
    for name, value in frame.f_locals.items():
        if name != "_" and name not in frame.f_code.co_freevars and _is_data(value):
            yield name, value


def _is_data(value: object) -> bool:
    return not (callable(value) or inspect.ismodule(value) or isinstance(value, TaskScheduler))


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring = 3, 48
        self.maxlist = self.maxtuple = self.maxset = self.maxdict = self.maxdeque = 16

    def repr_instance(self, value: Any, level: int) -> str:
        if isinstance(value, TaskGroup):
            return f"a group of {len(value.tasks)} tasks"
        if inspect.getattr_static(value, "__repr__") is object.__repr__ and hasattr(
            value, "__dict__"
        ):
            fields = [
                f"{name}={self.repr1(v, level - 1)}" for name, v in vars(value).items() if level > 0
            ]
            return f"{type(value).__name__}({', '.join(fields)})"
        try:
            text = repr(value)
        except Exception as error:
            return f"<its repr raised {type(error).__name__}>"
        ours = type(value).__module__.startswith("greenlet_sched.") and not isinstance(value, Task)
        if ours and level == self.maxlevel and text.startswith("<"):
            return text[1:-1].partition(": ")[2]  # Its name stands beside it already.
        return re.sub(" at 0x[0-9A-Fa-f]+", "", text)


def brief(value: object) -> str:
    """A value on one line, and the same on every run: sets are sorted, and addresses left out."""
    text = " ".join(_Brief().repr(value).splitlines())
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]}...{text[-_LONGEST // 2 :]}"
    if "..." in text and isinstance(value, list | tuple | set | dict | deque):
        text += f" ({len(value):,} items)"
    return text
