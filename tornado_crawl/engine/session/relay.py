"""A session's crawl: an ordinary one, but that its fetcher hands each task to the shared engine."""

import contextlib
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

from tornado_crawl.download.fetcher import AT_ONCE, Fetched
from tornado_crawl.engine.build import Fetching, build_engine
from tornado_crawl.engine.crawler import Crawler
from tornado_crawl.engine.plan import Plan
from tornado_crawl.engine.run import Run
from tornado_crawl.engine.session.call import Borrower
from tornado_crawl.engine.session.shared import SharedEngine
from tornado_crawl.engine.world import World
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import HostDown, UsageError
from tornado_crawl.model.messages import Lease, Response, Task
from tornado_crawl.verify.ledger import Ledger
from tornado_crawl.verify.quarantine import Quarantine


class SessionCrawler(Crawler):
    keeps_temporary_state = False

    def __init__(self, shared: SharedEngine, options: dict[str, Any]) -> None:
        super().__init__(**options)
        self._shared = shared

    def _new_run(self, tell: Callable[[str], None]) -> Run:
        return Run(self.job, tell, build=partial(build_engine, open_fetching=self._borrow))

    @contextlib.asynccontextmanager
    async def _borrow(
        self,
        plan: Plan,
        frontier: Frontier,
        world: World,
        say: Callable[[str], None],
        kept: object,
        size_limit: Callable[[Task, Response], int],
    ) -> AsyncIterator[Fetching]:
        shared, ledger = self._shared, Ledger()
        relay = _Relay(shared, frontier, Borrower(ledger, size_limit), plan.job)
        # Answers are held by the shared engine, so this one's quarantine stays empty.
        empty = Quarantine(relay, [], shared.fetching.gate, frontier, world.clock, _no_spawn, say)
        shared.doubts.ledgers.add(ledger)
        try:
            yield shared.fetching._replace(
                fetcher=relay, quarantine=empty, ledger=ledger, log_in=None
            )
        finally:
            shared.doubts.ledgers.remove(ledger)


def _no_spawn(check: object) -> None:
    raise AssertionError("a quarantine without probes makes no check")


class _Relay:
    def __init__(
        self, shared: SharedEngine, frontier: Frontier, borrower: Borrower, job: Job
    ) -> None:
        self._shared = shared
        self._frontier = frontier
        self._borrower = borrower
        self._workers = job.workers
        #: Set if the crawl has a `next` that the session's browser does not know.
        self._selectors = None
        if job.renders and job.next and not shared.plan.job.next:
            from tornado_crawl.render.selectors import Selectors

            self._selectors = Selectors(job)

    async def fetch(self, lease: Lease) -> Fetched:
        try:
            return self._shared.refusal(lease.task) or await self._ask(lease)
        except HostDown as down:
            lease.host_state.abandoned = down.cause  # which leaves its tasks pending
            return AT_ONCE
        finally:
            self._frontier.release(lease, False)

    async def _ask(self, lease: Lease) -> Response:
        with self._shared.calling(lease.task, self._borrower) as (call, answer):
            call.previous, call.conditions = lease.previous, lease.conditions
            response = await answer
        lease.task = task = call.task
        selectors = self._selectors if response.rendering and response.body else None
        if selectors and selectors.has_next_control(task, task.url, response):
            raise UsageError(f"{task.url}: --next has to be clicked, so give it to Session().")
        # The session keeps the pace. These only share the crawl's workers out among its hosts.
        lease.host_state.limit = self._workers
        lease.host_state.crowded_limit = call.host_state.crowded_limit + 1
        return response
