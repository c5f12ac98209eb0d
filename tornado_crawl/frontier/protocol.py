"""What the engine needs of a frontier, whether it lives in SQLite or in Redis.

A task is claimed, then released once its request is over, and then either deferred or committed.
Until it is committed it stays pending in the store, so no crash can lose it.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from msgspec import Struct

from tornado_crawl.model.doubts import Doubt, Mark, Provisional
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.messages import Lease, Refusal, Result, Task
from tornado_crawl.model.trial import Trial
from tornado_crawl.model.waiting import Lines, Queue, Yield

TOO_DEEP = "deeper than --depth"
TOO_MANY = "beyond --max-pages"


class Batch(Struct):
    """What commits together, or not at all."""

    results: list[tuple[Lease, Result]] = []
    #: Offered tasks. The frontier drops duplicates, and applies `--depth` and `--max-pages`.
    tasks: list[Task] = []
    refusals: list[Refusal] = []
    #: Offered tasks that are to wait, and then for each call the oldest of a queue is offered.
    waiting: list[tuple[Queue, Task]] = []
    calls: list[Queue] = []
    #: To be added to what each shape of URL has yielded.
    yields: dict[str, Yield] = {}
    #: Refused links that a guest may ask for. They wait for `admit_guest_tasks`.
    guest_tasks: list[Task] = []
    #: How far each source of start URLs has been read.
    cursors: dict[str, int] = {}
    #: Applied in this order, after the results. A disproved doubt's tasks are pending again, and
    #: their records stand until the new ones replace them.
    confirmed: list[Doubt] = []
    marks: list[Mark] = []
    disproved: list[Doubt] = []


class LostWork(Exception):
    """Nothing was committed: these leases ran out, or the store went back to an earlier state."""

    def __init__(self, leases: list[Lease]) -> None:
        super().__init__()
        self.leases = leases


class Frontier(Protocol):
    #: Called when the feeder should have a turn, though no worker has finished anything.
    on_news: Callable[[], None]
    #: Each claim is a call to a server, so workers had better come back together than singly.
    is_remote: bool

    def permit(self, host: str) -> AbstractAsyncContextManager[HostState | None]:
        """Wait until the host's pace allows one request that belongs to no task.

        It goes before the host's tasks, and needs no worker or feeder. Leaving frees the place and
        takes up any change made to the pace. For a host that is given up, the pace is None.
        A lease that is not yet released has a place too, and may have the host's only one.
        """

    async def claim(self, count: int) -> list[Lease]:
        """Lend at most `count` tasks that their hosts' paces allow to be sent now.

        The feeder calls this on each turn, even for none, so that news can go out with it.
        """

    def holds(self, lease: Lease) -> bool:
        """False if this process was silent for too long, and another may have the task now."""

    def release(self, lease: Lease, sent: bool) -> None:
        """Free the lease's place at its host, and take up any change made to `lease.pace`.

        If nothing was `sent`, the next request need not wait for the interval.
        """

    def defer(self, lease: Lease, until: float) -> None:
        """Take a released lease back, to lend it again, attempts and all, not before `until`."""

    async def commit(self, batch: Batch) -> None:
        """Store the results, admit the tasks and end the leases. May raise LostWork."""

    async def admit_guest_tasks(self) -> bool:
        """Nothing else is left, so no page will clear these links. Return whether any is new."""

    async def trials(self) -> dict[str, Trial]:
        """Return what is known of each shape of link that has been tried."""

    async def swap_trial(self, shape: str, expected: Trial, new: Trial) -> Trial:
        """Return a shape's trial. If that is the `expected` one, store the `new` one at once."""

    async def doubts(self) -> list[Doubt]:
        """Return the open doubts that this process may settle: their hosts have nothing pending."""

    async def provisional(self, doubt: Doubt, most: int) -> Provisional:
        """Count a doubt's records, and return the tasks of at `most` so many."""

    async def next_chance(self) -> float | None:
        """Return when `claim` may next succeed with no help from this process's workers.

        That is infinity while only they can change things, and None when nothing is left that
        this run could ever do.
        """

    async def is_over(self, has_more_starts: bool) -> bool:
        """`next_chance` was None. Say whether that is for good. May raise LostWork."""

    def held_back(self) -> tuple[str, str] | None:
        """Name a host whose pace made the last `claim` fall short, with the pace's reason."""

    async def backlog(self, host: str, most: int) -> int:
        """Count the tasks that are pending for `host`, up to `most`."""

    async def lines(self) -> Lines: ...

    async def cursors(self) -> dict[str, int]: ...

    async def tally(self) -> Counter[str]:
        """Return the counts "admitted", "pages" and "done", and those of `tally_keys`."""

    async def robots(self, origin: str) -> tuple[str, float] | None:
        """Return the text and expiry of a robots.txt that this crawl has fetched."""

    async def share_robots(self, origin: str, text: str, expires: float) -> None: ...
