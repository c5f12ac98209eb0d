"""An event loop that never waits: when all its tasks sleep, its clock jumps to the first alarm."""

import asyncio

#: The date of its first moment, and how long one pass of the loop takes.
_EPOCH, _PASS = 1_800_000_000.0, 0.00001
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
        """Stands in for `time.time`."""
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
