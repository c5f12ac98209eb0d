"""Time: alarms, and what the thread does when no task is ready.

The virtual clock jumps to the next alarm. The real one waits for it, and for sockets meanwhile.
"""

import heapq
import itertools
import math
import selectors
import socket
import time
from collections.abc import Callable, Sized
from datetime import timedelta

Undo = Callable[[], object]
Duration = float | timedelta


class Clock:
    """Virtual time. It moves only when tasks say so, and never looks at the wall."""

    def __init__(self) -> None:
        self.alarms: dict[object, Callable[[], None]] = {}  # Whatever may yet wake a task.
        self._deadlines: list[tuple[float, int]] = []  # A heap: the earliest comes first.
        self._tickets = itertools.count()  # Alarms set for the same moment ring in order.
        self._now = 0.0
        self.rings_for = math.inf  # While an alarm rings, its deadline, which may be long past.

    @property
    def now(self) -> float:
        return self._now

    def after(self, duration: Duration) -> float:
        """The moment that is `duration` from now."""
        seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
        if not isinstance(seconds, int | float) or not 0 <= seconds < math.inf:
            raise ValueError(f"a duration is a number of seconds, zero or more, not {duration!r}")
        return round(self.now + seconds, 9)  # So that 0.1 and then 0.2 make 0.3.

    def call_at(self, deadline: float, callback: Callable[[], None]) -> Undo:
        """Set an alarm, and return the function that unsets it."""
        ticket = next(self._tickets)
        self.alarms[ticket] = callback
        heapq.heappush(self._deadlines, (deadline, ticket))
        return lambda: self.alarms.pop(ticket, None)

    def advance(self, ready: Sized) -> None:
        """Ring the alarms that are due. While no task is `ready`, wait for the next one."""
        while self.alarms:
            self._idle_until(self.now if ready else self._next_deadline())
            while self._next_deadline() <= self.now:
                self.rings_for, ticket = heapq.heappop(self._deadlines)
                self.alarms.pop(ticket)()
                self.rings_for = math.inf
            if ready:
                return

    def spend(self, seconds: float) -> None:
        """Let time pass without ringing anything."""
        self._now = self.after(seconds)

    def _next_deadline(self) -> float:
        while self._deadlines and self._deadlines[0][1] not in self.alarms:
            heapq.heappop(self._deadlines)
        return self._deadlines[0][0] if self._deadlines else math.inf

    def _idle_until(self, moment: float) -> None:
        self._now = max(self._now, moment)


class RealClock(Clock):
    """The time on the wall. Sockets need it, since a network cannot be fast-forwarded."""

    def __init__(self) -> None:
        super().__init__()
        self._started = time.monotonic()
        self._selector = selectors.DefaultSelector()

    @property
    def now(self) -> float:
        return time.monotonic() - self._started

    def spend(self, seconds: float) -> None:
        time.sleep(seconds)

    def call_when(self, sock: socket.socket, event: int, callback: Callable[[], None]) -> Undo:
        """Set an alarm for when `sock` can be read or written, as `selectors` names `event`."""
        key = sock.fileno(), event
        self.alarms[key] = callback
        self._watch(key[0])

        def undo() -> None:
            if self.alarms.get(key) is callback:
                del self.alarms[key]
                self._watch(key[0])

        return undo

    def _watch(self, descriptor: int) -> None:
        """Make the selector agree with the alarms: a socket may have a reader and a writer."""
        if descriptor in self._selector.get_map():
            self._selector.unregister(descriptor)
        if events := sum(event for event in _EVENTS if (descriptor, event) in self.alarms):
            self._selector.register(descriptor, events)

    def _idle_until(self, moment: float) -> None:
        seconds = min(max(0, moment - self.now), 3600)  # The caller comes back for more.
        if not self._selector.get_map():  # Windows refuses to select among no sockets.
            if seconds:
                time.sleep(seconds)
            return
        for key, events in self._selector.select(seconds):
            for event in _EVENTS:
                if events & event:
                    self.alarms.pop((key.fd, event))()
            self._watch(key.fd)


_EVENTS = selectors.EVENT_READ, selectors.EVENT_WRITE
