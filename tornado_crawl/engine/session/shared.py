"""The engine that all of a session's calls go through."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator
from typing import cast

from msgspec.structs import replace

from tornado_crawl.download.fetcher import HELD, Fetched
from tornado_crawl.engine.build import Fetching, build_engine, open_fetching
from tornado_crawl.engine.plan import Plan
from tornado_crawl.engine.session.call import Abandoned, Borrower, Call
from tornado_crawl.engine.session.frontier import CallFrontier
from tornado_crawl.engine.session.orders import Orders
from tornado_crawl.engine.session.world import SessionWorld, cancelled
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.messages import Lease, Response, Result, Task
from tornado_crawl.net.descriptors import plan_descriptors

CLOSED = "The session is closed."


class SharedEngine:
    """It runs until it is stopped, or meets what would end a crawl, such as a failed login."""

    fetching: Fetching

    def __init__(
        self,
        plan: Plan,
        host_states: dict[str, HostState],
        trusts_caller: bool,
        say: Callable[[str], None],
    ) -> None:
        self.plan = plan
        self._orders = None if trusts_caller else Orders(plan)
        self._say = say
        self._world = world = SessionWorld(trusts_caller)
        _, connections = plan_descriptors(plan.job.workers)
        self._frontier = CallFrontier(
            host_states, plan.job.patience, connections, self._forgive, world.clock
        )
        self.doubts = self._frontier.open_doubts
        #: Why it has ended, if it has.
        self.error: Exception | None = None
        self._has_started = asyncio.Event()
        self._task = asyncio.create_task(self._run())
        self._task.add_done_callback(self._on_end)

    async def _run(self) -> None:
        async with build_engine(
            self.plan,
            self._frontier,
            _Nowhere(),
            self._world,
            self._say,
            harvests=False,
            open_fetching=self._open_fetching,
        ) as engine:
            self._has_started.set()
            await engine.run(None)

    @contextlib.asynccontextmanager
    async def _open_fetching(self, *_: object) -> AsyncIterator[Fetching]:
        parts = self.plan, self._frontier, self._world, self._say
        async with open_fetching(*parts, None, self._size_limit) as self.fetching:
            self._stands = self.fetching.new_settlement(self.fetching.ledger, self._frontier).stands
            try:
                yield self.fetching._replace(fetcher=self)
            finally:
                await self.doubts.stop_settling()

    def _on_end(self, task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        self.error = error if isinstance(error, Exception) else CrawlError(CLOSED)
        self._frontier.close(self.error)
        self._has_started.set()

    async def until_ready(self) -> None:
        await self._has_started.wait()
        if self.error:
            raise self.error

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def believed(self, task: Task) -> Response:
        """Return a response on which no doubt is left."""
        while True:
            with self.calling(task, None) as (call, answer):
                response = await answer
                try:
                    doubt = await self.doubts.disproof_of(call, self._stands)
                except asyncio.CancelledError:
                    if cast(asyncio.Task[object], asyncio.current_task()).cancelling():
                        raise
                    await asyncio.wait([self._task])  # the settling has ended with the engine
                    raise self.error or CrawlError(CLOSED) from None
            if doubt is None:
                return response
            task = replace(task, redone=(*task.redone, doubt.cause))

    @contextlib.contextmanager
    def calling(
        self, task: Task, borrower: Borrower | None
    ) -> Iterator[tuple[Call, asyncio.Future[Response]]]:
        """To leave the block before the response has come cancels the call."""
        if self.error:
            raise self.error
        call = self._frontier.add(task, borrower)
        assert call.answer
        if not borrower:
            self.doubts.on[call] = {}
        try:
            yield call, call.answer
        finally:
            self.doubts.on.pop(call, None)
            self._frontier.withdraw(call)

    def refusal(self, task: Task) -> Response | None:
        return self._orders.refusal(task) if self._orders else None

    async def fetch(self, lease: Lease) -> Fetched:
        """The engine's outermost fetcher."""
        workers, worker = self._world.workers, asyncio.current_task()
        workers[worker] = cast(Call, lease)
        try:
            fetched = await self.fetching.fetcher.fetch(lease)
        except Abandoned:
            return cancelled()
        finally:
            del workers[worker]
        if fetched is HELD:  # a crawl saves them for its end, which a session does not have
            self.fetching.quarantine.make_last_tries()
        elif self._orders and isinstance(fetched, Response):
            self._orders.on_response(lease.task, fetched)
        return fetched

    def _size_limit(self, task: Task, response: Response) -> int:
        limits = [
            call.borrower.size_limit(task, response) if call.borrower else self.plan.job.parsed_size
            for call in self._frontier.calls_for(task.url)
        ]
        if task.role == "load" or not limits:
            return self.plan.harvester.size_limit(task, response)
        return max(limits)

    def _forgive(self, host: str) -> bool:
        """A crawl asks only once for a site that cannot be reached. A later call asks again."""
        sites = self.fetching.gate.sites
        known = [sites[url] for url in (f"http://{host}", f"https://{host}") if url in sites]
        has_failed = any(site.failure for site in known)
        for site in known:
            site.failure = site.outages = None
        return has_failed


class _Nowhere:
    """The sink. Each response goes to its caller, and to nobody else."""

    def before_commit(self, results: list[Result]) -> None:
        pass

    def after_commit(self, results: list[Result]) -> None:
        pass

    def can_commit(self) -> bool:
        return True

    def is_backed_up(self) -> bool:
        return False
