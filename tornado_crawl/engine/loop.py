"""The crawl itself: the work that the pool does, between a frontier and the stages.

    dispatch --> resolve --> frontier --> pool --> fetch --> harvest --+
                    ^                                                  |
                    +---------------------- commit --------------------+

The pool calls `take` to find work, `do` for each piece of it, and `changed` to sleep.
"""

from collections.abc import Awaitable, Callable
from enum import Enum, auto

from tornado_crawl.download.fetcher import AT_ONCE, Fetcher, Retry
from tornado_crawl.engine.alarm import Alarm
from tornado_crawl.engine.committer import Committer, Sink
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.messages import Lease, Response, Result
from tornado_crawl.pool import WorkerPool
from tornado_crawl.verify.quarantine import Quarantine

Harvest = Callable[[Lease, Response], Awaitable[Result]]
#: Seconds between two looks at the held answers, and between two turns when nothing happens.
_SHORT_NAP, _LONG_NAP = 0.05, 1.0


class Phase(Enum):
    RUNNING = auto()
    #: It claims no more tasks, and ends once those in hand are committed.
    LEAVING = auto()
    #: It is about to be cancelled, and to read the pages in hand would only hold that up.
    STOPPING = auto()
    #: Nothing is left that this run could do.
    FINISHED = auto()


class Engine:
    def __init__(
        self,
        frontier: Frontier,
        fetcher: Fetcher,
        quarantine: Quarantine,
        harvest: Harvest,
        committer: Committer,
        sink: Sink,
        workers: int,
        clock: Clock,
        say: Callable[[str], None],
    ) -> None:
        self._frontier = frontier
        self._fetcher = fetcher
        self._quarantine = quarantine
        self._harvest = harvest
        self._committer = committer
        self._sink = sink
        self._workers = workers
        self._now = clock.now
        self._say = say
        self._alarm = Alarm(clock.now)
        self._busy = 0
        self.phase = Phase.RUNNING
        #: How many tasks this run has brought to their end.
        self.finished = 0
        frontier.on_news = self.wake

    async def run(self, join_timeout: float | None) -> bool:
        """Crawl until nothing more can be done, or the timeout. Return False on a timeout.

        However it ends, cancellation included, what was finished is committed.
        """
        try:
            return await WorkerPool(self, self._workers).run(join_timeout)
        finally:
            await self._committer.commit_the_rest()

    def leave(self) -> None:
        if self.phase is Phase.RUNNING:
            self.phase = Phase.LEAVING
        self.wake()

    async def do(self, lease: Lease, worker: int) -> None:
        """One worker's turn. An answer that is held comes back in a later one."""
        if not self._committer.drops(lease):
            fetched = await self._fetcher.fetch(lease)
            if isinstance(fetched, Response) and self.phase is not Phase.STOPPING:
                self._committer.add(lease, await self._harvest(lease, fetched), fetched.size)
                self.finished += 1
            elif isinstance(fetched, Retry):
                self._frontier.defer(lease, self._now() + fetched.delay if fetched.delay else 0.0)
            if fetched is not AT_ONCE and not isinstance(fetched, Response):
                self._committer.park(lease)
        self._busy -= 1
        self.wake()

    async def take(self, at_most: int) -> list[Lease] | None:
        """The feeder's turn: commit what is due, and find work for the idle workers."""
        committer, quarantine = self._committer, self._quarantine
        if committer.is_due(at_most):
            await committer.commit()
            quarantine.review(None)
        if self._sink.is_backed_up():
            at_most = 0
        is_running = self.phase is Phase.RUNNING
        room = max(0, at_most - len(quarantine.released)) if is_running else 0
        leases = await self._frontier.claim(room)
        has_run_dry = len(leases) < room or not is_running
        if has_run_dry and not (committer.may_bring_tasks and is_running):
            quarantine.review(leases)
        while quarantine.released and len(leases) < at_most:
            leases.append(quarantine.released.popleft())
        self._busy += len(leases)

        wake_at = self._now() + (_SHORT_NAP if quarantine.needs_review else _LONG_NAP)
        if has_run_dry:
            is_idle = not (self._busy or committer.has_results or quarantine.is_busy)
            if is_idle and self.phase is Phase.LEAVING:
                return None
            next_chance = await self._look_ahead(is_idle)
            if next_chance is None and is_idle and is_running and await committer.is_complete():
                self.phase = Phase.FINISHED
                return None
            wake_at = min(wake_at, self._now() + _SHORT_NAP if next_chance is None else next_chance)
        self._alarm.set_for = min(wake_at, committer.due_at)
        return leases

    async def _look_ahead(self, is_idle: bool) -> float | None:
        """Workers are left without a task. Return when the frontier may have one for them."""
        if held_back := self._frontier.held_back():
            self._say("Workers are idle for {}: {}.".format(*held_back))
        if self._committer.may_bring_tasks:
            self._committer.hurry(can_wait_a_moment=bool(self._busy))
        elif is_idle:
            self._quarantine.make_last_tries()
        return await self._frontier.next_chance()

    async def changed(self) -> None:
        await self._alarm.wait()

    def wake(self) -> None:
        self._committer.has_changes = True
        self._alarm.ring()
