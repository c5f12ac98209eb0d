"""Notices real blocking calls in a task, so that the virtual clock can count them.

Virtual time must come out the same on every run, however busy the computer is. So `time.sleep`
counts for exactly what it was asked, any other call counts only if the thread stands idle in it
for too long to be chance, and calculating counts for nothing.
"""

import time
from threading import get_ident
from typing import Any, Self

SHORTEST_WAIT = 0.5  # Seconds. A busy computer can keep a thread waiting for less than this.

_real_sleep = time.sleep
_running: dict[int, "Stopwatch"] = {}  # By thread.


class Stopwatch:
    """Times one step after another. Inside `with`, a stand-in takes `time.sleep`'s calls."""

    def __init__(self, skips_sleeps: bool) -> None:
        self.is_running = False
        self._skips_sleeps = skips_sleeps
        self._slept = 0.0
        self._restart()

    def __enter__(self) -> Self:
        self._outer = _running.get(get_ident())  # A task may run a scheduler of its own.
        _running[get_ident()] = self
        if time.sleep is _real_sleep:  # If a test has put a mock there, that stays.
            time.sleep = _counted_sleep
        return self

    def __exit__(self, *_: object) -> None:
        if self._outer:
            _running[get_ident()] = self._outer
        else:
            del _running[get_ident()]
        if not _running and time.sleep is _counted_sleep:
            time.sleep = _real_sleep

    def start(self) -> None:
        self.is_running = True
        if time.monotonic() - self._started > 0.001:  # A restart takes longer than most steps.
            self._restart()

    def lap(self) -> float:
        """The seconds for which the task has blocked since the last lap."""
        seconds, self._slept = self._slept, 0.0
        if (elapsed := time.monotonic() - self._started) >= SHORTEST_WAIT:
            if time.thread_time() - self._worked < elapsed / 20:
                seconds += round(elapsed, 1)
            self._restart()
        return seconds

    def sleep(self, seconds: float) -> None:
        self._slept = self.lap()
        _real_sleep(min(seconds, 0) if self._skips_sleeps else seconds)  # Either refuses nonsense.
        self._slept += seconds
        self._restart()

    def _restart(self) -> None:
        self._started, self._worked = time.monotonic(), time.thread_time()


def _counted_sleep(seconds: Any, /) -> None:
    stopwatch = _running.get(get_ident())
    (stopwatch.sleep if stopwatch and stopwatch.is_running else _real_sleep)(seconds)
