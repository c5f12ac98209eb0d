"""Time and chance, which a crawl is handed so that a simulation can decide them."""

import time
from collections.abc import Callable
from random import Random, SystemRandom


class Clock:
    def __init__(self, now: Callable[[], float] = time.time, seed: int | None = None) -> None:
        self.now = now
        # Processes that are forked from one would all draw the same numbers from a `Random`.
        self._chance = SystemRandom() if seed is None else Random(seed)

    def spread(self, seconds: float) -> float:
        """Return about that long, so that retries which failed together do not come together."""
        return seconds * self._chance.uniform(0.75, 1.25)

    def token(self) -> str:
        """Return a name that no other run has. It is no secret."""
        return self._chance.randbytes(8).hex()


SYSTEM_CLOCK = Clock()
