"""A virtual clock whose alarms can be rung in any order.

A sleep or a fetch never ends early, but on a real computer it may end late. So any of them can be
the next to end: the clock moves to that one's deadline, and whatever was due before it is late.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..clocks import Clock, Undo
from ..core import Task, running


class Alarm(NamedTuple):
    deadline: float
    task: Task
    callback: Callable[[], None]
    unset: Undo

    @property
    def is_timeout(self) -> bool:
        """The other kind ends a sleep or a fetch, and only wakes its task."""
        return self.callback != self.task.wake


class SteerableClock(Clock):
    """Knows which task set each alarm. Left alone, it rings them on time."""

    def __init__(self) -> None:
        super().__init__()
        self._pending: dict[object, Alarm] = {}

    def call_at(self, deadline: float, callback: Callable[[], None]) -> Undo:
        key = object()

        def unset() -> None:
            self._pending.pop(key, None)
            unset_on_time()

        def ring() -> None:
            unset()
            callback()

        unset_on_time = super().call_at(deadline, ring)
        if task := running.get():
            self._pending[key] = Alarm(deadline, task, callback, unset)
        return unset

    def pending(self) -> list[Alarm]:
        """The alarms that tasks have set, earliest first."""
        return sorted(self._pending.values(), key=lambda alarm: alarm.deadline)

    def ring(self, alarm: Alarm) -> None:
        """Go straight to one alarm."""
        self._idle_until(alarm.deadline)
        alarm.unset()
        alarm.callback()


@contextmanager
def sleeps_skipped() -> Iterator[None]:
    """The same moves are played thousands of times, so let `time.sleep` stand for `block`."""
    previous, time.sleep = time.sleep, _block_or_sleep
    try:
        yield
    finally:
        time.sleep = previous


def _block_or_sleep(seconds: Any, /, real_sleep: Callable[[float], None] = time.sleep) -> None:
    task = running.get()
    if task and isinstance(task.scheduler.clock, SteerableClock):
        task.scheduler.clock.spend(seconds)
    else:
        real_sleep(seconds)
