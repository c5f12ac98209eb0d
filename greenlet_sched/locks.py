"""Event, Semaphore and Lock, built from nothing but `Wait` and `Task.wake`.

>>> from greenlet_sched import TaskScheduler, now, sleep
>>> def visit(door):
...     with (yield door.acquire()):
...         print("inside at", now())
...         yield sleep(1)
>>> scheduler, door = TaskScheduler(), Lock("door")
>>> tasks = [scheduler.new_task(visit(door)) for _ in range(2)]
>>> scheduler.run()
inside at 0.0
inside at 1.0
"""

from collections import ChainMap, Counter, OrderedDict
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import Any

from .clocks import Duration, Undo
from .core import Steps, Task, Wait, current_task, operation, running
from .diagnostics.deadlock import names
from .timeouts import timeout as time_limit


class Permits:
    """A count of something, and a fair line of the tasks that want one.

    A permit is handed straight to the first in line, so that nobody can jump the queue.
    """

    def __init__(self, free: int) -> None:
        self.free = free
        self.line: OrderedDict[Task, None] = OrderedDict()
        self.served: dict[Task, Any] = {}  # Those that have a permit, and have yet to run.

    def take(
        self,
        what: str,
        timeout: Duration | None,
        advice: Callable[[], str],
        holders: Collection[Task] = (),
    ) -> Steps[None]:
        """Wait for a permit. Even when one is free, the other tasks get a turn first."""
        with time_limit(None if self.free else timeout):
            yield Wait(what, self._request, holders=holders, advice=advice)
        del self.served[current_task()]

    def give(self) -> None:
        self.free += 1
        self._serve()

    def _request(self, task: Task) -> Undo:
        self.line[task] = None
        self._serve()
        return partial(self._withdraw, task)

    def _serve(self) -> None:
        if self.free and self.line:
            self.free -= 1
            task, _ = self.line.popitem(last=False)
            self.served[task] = None
            task.wake()
        assert not (self.free and self.line), "a task waits although a permit is free"

    def _withdraw(self, task: Task) -> None:
        if task in self.line:
            del self.line[task]
        else:  # It was handed a permit, then cancelled before its turn came. Pass the permit on.
            del self.served[task]
            self.give()


class Holders(Counter[Task]):
    """Who has taken how many of something. Any task may give one back on another's behalf."""

    def discharge(self) -> None:
        task = running.get()
        holder = task if task and task in self else next(iter(self), None)
        if holder:
            self[holder] -= 1
            if not self[holder]:
                del self[holder]


class Semaphore:
    """Lets at most `value` tasks in at once."""

    def __init__(self, value: int = 1, name: str = "") -> None:
        if value < 0:
            raise ValueError(f"a semaphore's value is zero or more, not {value}")
        self.name = label(type(self).__name__.lower(), name)
        self._permits = Permits(value)
        self._holders = Holders()
        self._owners = ChainMap(self._permits.served, self._holders)  # A view that stays current.

    def __repr__(self) -> str:
        held = f"held by {names(self._owners)}" if self._owners else "free"
        if not (self._owners or self._permits.free):
            held = "none free"
        waiting = f"; {names(self._permits.line)} waiting" if self._permits.line else ""
        return f"<{self.name}: {held}{waiting}>"

    def locked(self) -> bool:
        return not self._permits.free

    @operation
    def acquire(self, timeout: Duration | None = None) -> Steps[AbstractContextManager[object]]:
        """Wait for a turn. `with (yield lock.acquire()):` releases at the end of the block."""
        yield from self._permits.take(self.name, timeout, self._advice, self._owners)
        self._holders[current_task()] += 1
        releaser = ExitStack()
        releaser.callback(self.release)
        return releaser

    def release(self) -> None:
        self._holders.discharge()
        self._permits.give()

    async def __aenter__(self) -> None:
        await self.acquire()

    async def __aexit__(self, *_: object) -> None:
        self.release()

    def _advice(self) -> str:
        if gone := [task for task in self._holders if task.finished]:
            return f"Never released: {names(gone)} ended while holding {self.name}."
        return "" if self._holders else f"Never released: no task calls release() on {self.name}."


class Lock(Semaphore):
    """Lets one task in at a time."""

    def __init__(self, name: str = "") -> None:
        super().__init__(1, name)

    def release(self) -> None:
        if not self._holders:
            raise RuntimeError(f"release() of {self.name}, which nobody holds")
        super().release()


class Event:
    """A flag that tasks can wait for."""

    def __init__(self, name: str = "") -> None:
        self.name = label("event", name)
        self._is_set = False
        self.waiters: dict[Task, None] = {}

    def __repr__(self) -> str:
        state = "set" if self._is_set else f"not set; {names(self.waiters) or 'nobody'} waiting"
        return f"<{self.name}: {state}>"

    def is_set(self) -> bool:
        return self._is_set

    def set(self) -> None:
        self._is_set = True
        waiters, self.waiters = self.waiters, {}
        for task in waiters:
            task.wake()

    def clear(self) -> None:
        self._is_set = False

    @operation
    def wait(self, timeout: Duration | None = None) -> Steps[None]:
        yield from self.until_set(self.name, timeout, self._advice)

    def until_set(
        self, what: str, timeout: Duration | None, advice: Callable[[], str]
    ) -> Steps[None]:
        """Like `wait`, for those who build on an event and word their own reports."""
        with time_limit(None if self._is_set else timeout):
            yield None if self._is_set else Wait(what, self._enlist, advice=advice)

    def _enlist(self, task: Task) -> Undo:
        self.waiters[task] = None
        return partial(self.waiters.pop, task, None)

    def _advice(self) -> str:
        return f"Event never set: no task is left to call set() on {self.name}."


def label(kind: str, name: str) -> str:
    """How reports and pictures refer to a lock, an event or a queue."""
    return f"{kind} {name!r}" if name else f"the {kind}"
