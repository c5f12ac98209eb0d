"""An event loop that never waits: when all its tasks sleep, its clock jumps to the first alarm."""

import asyncio

#: The date of its first moment, and how long a pass of the loop and a look at the clock take.
_EPOCH, _PASS, _TICK = 1_800_000_000.0, 0.00001, 0.000001
_MOST_PASSES = 400_000


class Stuck(BaseException):
    """The program under test would never end. No `except Exception` of its own can catch this."""


class VirtualLoop(asyncio.BaseEventLoop):
    def __init__(self):
        super().__init__()
        self._selector = self
        self._seconds, self._passes = 0.0, 0

    def time(self):
        return self._seconds

    def now(self):
        """Stands in for `time.time`, which never gives the same time twice."""
        self._seconds += _TICK
        return _EPOCH + self._seconds

    def select(self, timeout):
        """A real loop would wait here for its sockets, for up to `timeout` seconds."""
        self._passes += 1
        if timeout is None or self._passes == _MOST_PASSES:
            raise Stuck("every task waits for ever" if timeout is None else "it does not end")
        self._seconds += timeout + _PASS
        return ()

    def _process_events(self, events):
        pass

    def _write_to_self(self):
        pass
