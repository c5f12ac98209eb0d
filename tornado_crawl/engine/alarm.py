"""Wakes the feeder: when something has happened, or at the time that it has asked for."""

import asyncio
from collections.abc import Callable


class Alarm:
    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        #: When to ring if nothing happens before.
        self.set_for = 0.0
        self.has_rung = False
        self._timer: asyncio.TimerHandle | None = None
        self._timer_is_for = 0.0
        self._sleeper: asyncio.Future[None] | None = None

    def ring(self) -> None:
        self.has_rung = True
        if self._sleeper and not self._sleeper.done():
            self._sleeper.set_result(None)

    async def wait(self) -> None:
        delay = self.set_for - self._now()
        if self.has_rung or delay <= 0:
            await asyncio.sleep(0)
        else:
            loop = asyncio.get_running_loop()
            self._sleeper = loop.create_future()
            # To ring early does no harm, and costs less than a new timer for each wait.
            if self._timer is None or self.set_for < self._timer_is_for:
                if self._timer:
                    self._timer.cancel()
                self._timer = loop.call_later(delay + 0.001, self._on_time)
                self._timer_is_for = self.set_for
            await self._sleeper
        self.has_rung = False

    def _on_time(self) -> None:
        self._timer = None
        self.ring()
