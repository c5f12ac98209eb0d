"""What the engine asks of whatever gets it a response.

Fetchers are layers, each around the next, and a job has only those that it needs:

    kept answers --> browser --> quarantine --> login --> vetting, guests, trials --> download
"""

from collections.abc import Awaitable
from enum import Enum
from typing import Final, Protocol

from msgspec import Struct

from tornado_crawl.model.messages import Lease, Response


class Retry(Struct, frozen=True):
    """The task goes back to the frontier."""

    delay: float = 0.0
    #: Its next try is the last, which is saved for the end of the crawl.
    at_the_end: bool = False


class Held(Enum):
    """A layer keeps the lease, and no worker waits for it."""

    HELD = "held"


AT_ONCE: Final = Retry()
HELD: Final = Held.HELD
Fetched = Response | Retry | Held


class Fetcher(Protocol):
    def fetch(self, lease: Lease) -> Awaitable[Fetched]:
        """Spend the lease's turn. By the time that this returns, its place at the host is free."""
