"""A queue between tasks, with the method names of `tornado.queues.Queue`.

>>> from greenlet_sched import TaskScheduler
>>> def worker(queue):
...     url = yield queue.get()
...     print("fetching", url)
...     queue.task_done()
>>> def main(queue):
...     yield queue.put("/")
...     yield queue.join(timeout=30)
...     print("finished")
>>> scheduler, queue = TaskScheduler(), Queue()
>>> tasks = [scheduler.new_task(function(queue)) for function in (worker, main)]
>>> scheduler.run()
fetching /
finished
"""

import sys
from collections import deque
from typing import Generic, TypeVar

from .clocks import Duration
from .core import Steps, operation, running
from .diagnostics.deadlock import names
from .locks import Event, Holders, Permits, label

T = TypeVar("T")


class QueueEmpty(Exception):
    """Raised by `get_nowait` when there is no item."""


class QueueFull(Exception):
    """Raised by `put_nowait` when there is no room."""


class Queue(Generic[T]):
    """First in, first out. A `maxsize` of zero means no limit.

    A waiting task is promised an item, but takes it only when it runs. If it is cancelled in
    between, the promise passes to the next task, and the item has never left the queue.
    """

    def __init__(self, maxsize: int = 0, name: str = "") -> None:
        if maxsize < 0:
            raise ValueError(f"maxsize is zero or more, not {maxsize}")
        self.maxsize, self.name = maxsize, label("queue", name)
        self.unfinished = 0  # Up with each put, down with each task_done. `join` waits for zero.
        self._items: deque[T] = deque()
        self._filled = Permits(0)
        self._room = Permits(maxsize or sys.maxsize)
        self._takers = Holders()
        self._finished = Event()
        self._finished.set()

    def __repr__(self) -> str:
        line = [*self._filled.line, *self._room.line]
        waiting = f"; {names(line)} waiting" if line else ""
        return f"<{self.name}: {list(self._items)}; {self.unfinished} unfinished{waiting}>"

    def qsize(self) -> int:
        """The number of items that are not yet promised to any task."""
        return self._filled.free

    def empty(self) -> bool:
        return not self._filled.free

    def full(self) -> bool:
        return not self._room.free

    @operation
    def put(self, item: T, timeout: Duration | None = None) -> Steps[None]:
        yield from self._room.take(f"room in {self.name}", timeout, self._why_no_room)
        self._append(item)

    def put_nowait(self, item: T) -> None:
        if self.full():
            raise QueueFull(f"{self.name} is full")
        self._room.free -= 1
        self._append(item)

    @operation
    def get(self, timeout: Duration | None = None) -> Steps[T]:
        yield from self._filled.take(f"an item from {self.name}", timeout, self._why_no_item)
        return self._pop()

    def get_nowait(self) -> T:
        if self.empty():
            raise QueueEmpty(f"{self.name} is empty")
        self._filled.free -= 1
        return self._pop()

    def task_done(self) -> None:
        """Say that the work on one item is over."""
        if not self.unfinished:
            raise ValueError("task_done() was called more often than put()")
        self._takers.discharge()
        self.unfinished -= 1
        if not self.unfinished:
            self._finished.set()

    @operation
    def join(self, timeout: Duration | None = None) -> Steps[None]:
        """Wait until each item has had its `task_done`, or raise TimeoutError after `timeout`."""
        yield from self._finished.until_set(f"{self.name} to finish", timeout, self._why_unfinished)

    def _append(self, item: T) -> None:
        self._items.append(item)
        self.unfinished += 1
        self._finished.clear()
        self._filled.give()

    def _pop(self) -> T:
        if task := running.get():
            self._takers[task] += 1
        self._room.give()
        return self._items.popleft()

    def _why_no_room(self) -> str:
        return f"Queue full: no task is free to get() from {self.name}."

    def _why_no_item(self) -> str:
        if self._finished.waiters:
            return ""  # The task that waits in `join` has the better story.
        return f"Queue empty: no task is left to put() into {self.name}. Cancel idle workers."

    def _why_unfinished(self) -> str:
        if owed := self.unfinished - len(self._items):
            takers = names(self._takers) or "a caller"
            return (
                f"Missing task_done(): {takers} took {owed} from {self.name} and never called it."
            )
        return f"No worker: {self.name} still holds {len(self._items)}, and no task calls get()."
