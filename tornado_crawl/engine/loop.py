"""The crawl itself: the work that the pool does, between a frontier and the stages.

dispatch --> resolve --> frontier --> pool --> download --> harvest --+
                ^                                                     |
                +------------------------ commit ---------------------+
"""

import asyncio
import contextlib
import time
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Protocol

from tornado_crawl.download.downloader import Downloader
from tornado_crawl.download.gate import Gate
from tornado_crawl.download.sources import Source, open_source
from tornado_crawl.download.verifier import Spawn
from tornado_crawl.engine.dispatch import Dispatcher
from tornado_crawl.engine.history import History
from tornado_crawl.engine.plan import Plan
from tornado_crawl.engine.resolve import Resolver
from tornado_crawl.frontier.protocol import Batch, Frontier, LostWork
from tornado_crawl.harvest.processes import Processes, processes_for
from tornado_crawl.model import limits
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Lease, Notes, Response, Result, Task
from tornado_crawl.net.descriptors import plan_descriptors
from tornado_crawl.pool import WorkerPool
from tornado_crawl.store.format import AT_HAND

if TYPE_CHECKING:
    from tornado_crawl.render.renderer import Renderer

#: A batch is committed once it is this old, or this big. Children run dry during a long commit.
_COMMIT_EVERY = 0.05
_BATCH_RESULTS = 500
_BATCH_BYTES = 32 * limits.MIB
#: Workers that come back singly are waiting for the network, and a long commit would bunch them.
_BATCH_PER_IDLE_WORKER = 60
#: Idle workers may be waiting for the batch's links, so then it is committed sooner.
_COMMIT_WHEN_IDLE = 0.005


class Sink(Protocol):
    """Where results go besides the frontier."""

    def before_commit(self, results: list[Result]) -> None: ...

    def after_commit(self, results: list[Result]) -> None: ...

    def can_commit(self) -> bool:
        """False after a write has failed."""

    def is_backed_up(self) -> bool:
        """True while whoever reads the records has fallen behind."""


class Engine:
    def __init__(
        self,
        plan: Plan,
        frontier: Frontier,
        sink: Sink,
        say: Callable[[str], None],
        hand_over: Callable[[Lease, Response], None] | None = None,
    ) -> None:
        """With `hand_over`, responses go there to be harvested elsewhere."""
        self._hand_over = hand_over
        self.job = job = plan.job
        self._plan = plan
        self._frontier = frontier
        self._sink = sink
        self._say = say
        self._resolver = Resolver(job, plan.starts, plan.code.resolve, plan.needs)
        self.cleaner = self._resolver.cleaner
        self.dispatcher = Dispatcher(job, plan.starts, self._resolver, plan.code.dispatch)
        self._archives = plan.needs.responses or bool(job.screenshots)
        #: Told (worker, started, downloaded, ended, url) for each task, to draw a timeline.
        self.observer: Callable[[int, float, float, float, str], None] | None = None
        #: What a local crawl's state knows of earlier answers.
        self.history: History | None = None
        self._login_is_due = False
        self._logging_in = asyncio.Lock()

        self._renderer: Renderer | None = None
        self._processes = Processes(plan.harvester)
        self._done: list[tuple[Lease, Result]] = []
        self._done_bytes = 0
        self._busy = 0
        #: How many tasks this run has brought to their end.
        self.finished = 0
        self._is_leaving = False
        #: Set from a signal handler. Reading the pages in hand would hold the stop up.
        self.is_being_stopped = False
        self._committed_at = 0.0
        self._commit_at = 0.0
        self._wake_at = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._rings_at = 0.0
        self._has_news = False
        self._waiter: asyncio.Future[None] | None = None
        frontier.on_news = self.wake

    async def run(self) -> bool:
        """Crawl until nothing more can be done, or the join timeout. Return False on a timeout.

        However it ends, cancellation included, what was finished is committed.
        """
        try:
            async with contextlib.AsyncExitStack() as stack:
                workers, gate = self._connect(stack)
                group = await stack.enter_async_context(asyncio.TaskGroup())
                spawn = _spawner(group, stack)
                plan = self._plan
                self._downloader = Downloader(
                    self.job, plan.needs, plan.credentials, gate, self._frontier, spawn, self._say
                )
                self._verifier, login = self._downloader.verifier, self._downloader.login
                self._processes = processes_for(self.job, plan.needs, plan.harvester, spawn)
                self._harvest = self._processes.harvest
                self._renderer = self._open_renderer(gate, stack)
                if self.history:
                    self.history.gate, self.history.harvest = gate, self._harvest
                    self.history.render = self._renderer.render if self._renderer else None
                if login and self.history and self.history.is_offline:
                    self._login_is_due = True  # there may be no request to make
                elif login:
                    await login.log_in()
                is_in_time = await WorkerPool(self, workers).run(self.job.join_timeout)
                is_judged_in_browser = self._renderer and self.job.login
                if login and is_in_time and not (self._is_leaving or is_judged_in_browser):
                    login.conclude()
                return is_in_time
        except ExceptionGroup as failures:
            raise _first(failures) from None
        finally:
            if self._sink.can_commit():
                self._resolver.forget()  # a commit may have been cut short
                await self.commit(dispatch=False)

    def _connect(self, stack: contextlib.AsyncExitStack) -> tuple[int, Gate]:
        """Return how many workers there are descriptors for, and the gate to the source."""
        job, plan = self.job, self._plan
        workers, connections = plan_descriptors(job.workers)
        if workers < job.workers:
            self._say(f"The limit on open files (ulimit -n) allows only {workers} workers.")
        source: Source | None = plan.archive
        if source is None:
            staggers = not self._frontier.is_remote
            source = open_source(job, plan.credentials, connections, staggers, self._say)
            stack.callback(source.close)
        size_limit, steps = plan.harvester.size_limit, plan.code.download
        return workers, Gate(
            job, source, self._frontier, plan.credentials, size_limit, steps, self._say
        )

    def _open_renderer(self, gate: Gate, stack: contextlib.AsyncExitStack) -> "Renderer | None":
        if not self.job.renders:
            return None
        from tornado_crawl.render.renderer import Renderer

        plan, login = self._plan, self._downloader.login
        renderer = Renderer(self.job, plan.needs, plan.credentials, gate, login, self._say)
        stack.push_async_callback(renderer.close)
        return renderer

    def leave(self) -> None:
        """Claim no more tasks, and end once those in hand are committed."""
        self._is_leaving = True
        self.wake()

    async def do(self, lease: Lease, worker: int) -> None:
        """One worker's turn: download, then harvest a response that can be believed."""
        started = time.time() if self.observer else 0.0
        ready = lease if lease.response else await self._download(lease)
        if self._renderer and ready and ready.response and not self._was_kept(ready):
            ready.response = await self._renderer.render(ready.task, ready.response)
        downloaded = time.time() if self.observer else 0.0
        if ready is not None:
            await self._finish(ready)
        if self.observer:
            self.observer(worker, started, downloaded, time.time(), lease.task.url)
        self._busy -= 1
        self.wake()

    async def _download(self, lease: Lease) -> Lease | None:
        """Return a lease whose response can be believed by now. It may be an earlier one."""
        if self._resolver.drops(lease.task):
            self._frontier.release(lease, False)
            self._done.append((lease, Result(lease.task, None, [], Notes(time.time()))))
            return None
        if self.history and await self.history.before_download(lease):
            self._frontier.release(lease, False)
            return lease
        if self._login_is_due and lease.host != AT_HAND:
            await self._log_in_before(lease)
        elif self._frontier.holds(lease):
            await self._downloader.download(lease)
        return self._verifier.believed.popleft() if self._verifier.believed else None

    def _was_kept(self, lease: Lease) -> bool:
        """What the state has kept of a page is already as the browser built it."""
        return lease.host == AT_HAND and not self.job.is_at_hand(lease.task.url)

    async def _log_in_before(self, lease: Lease) -> None:
        self._frontier.release(lease, False)
        async with self._logging_in:
            if self._login_is_due and self._downloader.login:
                await self._downloader.login.log_in()
            self._login_is_due = False
        self._frontier.defer(lease, 0.0)

    async def _finish(self, lease: Lease) -> None:
        if self.is_being_stopped:
            await asyncio.Future()  # until it is cancelled
        response, lease.response = lease.response, None
        assert response is not None
        self.finished += 1
        if self._hand_over:
            return self._hand_over(lease, response)
        if self.history:
            result, is_new = await self.history.result_of(lease, response)
        else:
            result, is_new = await self._harvest(lease.task, response), True
        if self._archives and is_new:
            result.response = response
        if lease.task.watch:
            self._resolver.variants.learn(result)
        self._done_bytes += response.size or 0
        self._done.append((lease, result))

    async def take(self, at_most: int) -> list[Lease] | None:
        """The feeder's turn: commit what is due, and find work for the idle workers."""
        self._has_news = False
        verifier = self._verifier
        if (
            not self._committed_at <= time.time() < self._commit_at
            or len(self._done) >= min(_BATCH_RESULTS, _BATCH_PER_IDLE_WORKER * max(1, at_most))
            or self._done_bytes >= _BATCH_BYTES
        ):
            await self.commit()
            verifier.review(None)
        if self._sink.is_backed_up():
            at_most = 0
        room = 0 if self._is_leaving else max(0, at_most - len(verifier.believed))
        leases = await self._frontier.claim(room)
        has_run_dry = len(leases) < room or self._is_leaving
        if has_run_dry and not self._done and (self._is_leaving or not self.dispatcher.is_eager):
            verifier.review(leases)
        while verifier.believed and len(leases) < at_most:
            leases.append(verifier.believed.popleft())
        self._busy += len(leases)
        self._wake_at = self._commit_at
        if not has_run_dry:
            return leases

        if held_back := self._frontier.held_back():
            self._say("Workers are idle for {}: {}.".format(*held_back))
        is_idle = not (self._busy or self._done or verifier.is_busy)
        if self._is_leaving and is_idle:
            return None
        if self._done or self.dispatcher.is_eager:
            # The commit waits for the next turn, since the leases just claimed must leave now.
            soon = self._committed_at + (_COMMIT_WHEN_IDLE if self._busy else 0.0)
            self._wake_at = self._commit_at = min(self._commit_at, soon)
        elif is_idle:
            self._downloader.make_last_tries()
        chance = await self._frontier.next_chance()
        if chance is not None:
            self._wake_at = min(self._wake_at, chance)
        elif not is_idle:
            pass  # a health check is still under way
        elif not self.dispatcher.unexpanded and await verifier.look_back(not self._renderer):
            await self.commit()
            self.wake()
        elif not self.dispatcher.is_eager and await self._is_over():
            return None
        return leases

    async def _is_over(self) -> bool:
        """The frontier has nothing to lend. Say whether that is for good."""
        if self.dispatcher.unexpanded:
            await self.commit()  # other nodes may have used up what a range waited for
            if self.dispatcher.is_eager:
                return False
        try:
            return await self._frontier.is_over(bool(self.dispatcher.unexpanded))
        except LostWork:
            self._resolver.forget()
            self.dispatcher.forget()
            return False

    async def commit(self, dispatch: bool = True) -> None:
        """Store the finished tasks' records and links, and the next start URLs, as one batch."""
        redone: list[Task] = []
        while True:
            batch = Batch(self._done[:])
            if dispatch and self.dispatcher.unexpanded:
                await self.dispatcher.extend(batch, self._frontier)
            await self._resolver.add_links(batch)
            if dispatch:
                batch.tasks += self._verifier.take_retracted()
            results = [result for _, result in batch.results]
            if self._renderer:
                redone += self._renderer.redo.tasks(results)
                batch.tasks += redone
            self._sink.before_commit(results)
            try:
                await self._frontier.commit(batch)
                break
            except LostWork as lost:
                gone = set(map(id, lost.leases))
                self._done = [entry for entry in self._done if id(entry[0]) not in gone]
                self._resolver.forget()
                self.dispatcher.forget()
        del self._done[: len(results)]
        self._done_bytes = 0
        self._processes.know(self._resolver.settled(results))
        self._sink.after_commit(results)
        self._committed_at = time.time()
        self._commit_at = self._committed_at + _COMMIT_EVERY
        # A range that was waiting for its host may go on now, so this is not yet the end.
        if batch.cursors or (results and self.dispatcher.unexpanded and not self._busy):
            await self.dispatcher.catch_up(self._frontier)

    async def changed(self) -> None:
        delay = self._wake_at - time.time()
        if self._has_news or delay <= 0:
            await asyncio.sleep(0)
            return
        loop = asyncio.get_running_loop()
        self._waiter = loop.create_future()
        if self._timer is None or self._wake_at < self._rings_at:  # ringing early does no harm
            if self._timer:
                self._timer.cancel()
            self._timer, self._rings_at = loop.call_later(delay + 0.001, self._ring), self._wake_at
        await self._waiter

    def _ring(self) -> None:
        self._timer = None
        self.wake()

    def wake(self) -> None:
        self._has_news = True
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


def _spawner(group: asyncio.TaskGroup, stack: contextlib.AsyncExitStack) -> Spawn:
    """Return a function that runs a coroutine beside the pool, and no longer than that."""
    running: set[asyncio.Task[None]] = set()
    stack.callback(lambda: [task.cancel() for task in running])

    def spawn(coroutine: Coroutine[Any, Any, None]) -> None:
        task = group.create_task(coroutine)
        running.add(task)
        task.add_done_callback(running.discard)

    return spawn


def _first(failures: BaseException) -> BaseException:
    """Return the failure to show from a task group's, preferring one that names its cause."""
    if isinstance(failures, BaseExceptionGroup):
        return _first((failures.subgroup(CrawlError) or failures).exceptions[0])
    return failures
