"""When to commit, and the one path that does it."""

import math
from collections.abc import Callable
from typing import Protocol

from tornado_crawl.engine.dispatch import Dispatcher
from tornado_crawl.engine.resolve import Resolver
from tornado_crawl.frontier.protocol import Batch, Frontier, LostWork
from tornado_crawl.model import limits
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.messages import Lease, Notes, Result
from tornado_crawl.order.usher import Usher
from tornado_crawl.verify.settlement import Settlement

#: A batch is committed once it is this old, or this big. The child processes that read pages get
#: no new ones during a commit, so none should take long.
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


class Committer:
    def __init__(
        self,
        frontier: Frontier,
        sink: Sink,
        dispatcher: Dispatcher,
        resolver: Resolver,
        usher: Usher | None,
        settlement: Settlement,
        on_links_known: Callable[[set[str]], None],
        clock: Clock,
    ) -> None:
        self._frontier = frontier
        self._sink = sink
        self._dispatcher = dispatcher
        self._resolver = resolver
        self._usher = usher
        self._settlement = settlement
        self._on_links_known = on_links_known
        self._now = clock.now
        self._done: list[tuple[Lease, Result]] = []
        self._done_bytes = 0
        #: In a listing: whether the batch has the link to its next page, and how many lead nowhere.
        self._has_next_page, self._dead_ends = False, 0
        self._committed_at = self._due_at = 0.0
        #: Whether anything has happened since the last commit, if only to a host's pace.
        self.has_changes = True

    def drops(self, lease: Lease) -> bool:
        """End a task without a request or a record, if it was refused while it waited."""
        if lease.response or not self._resolver.drops(lease.task):
            return False
        self._frontier.release(lease, False)
        self._done.append((lease, Result(lease.task, None, [], Notes(self._now()))))
        return True

    def add(self, lease: Lease, result: Result, size: int | None) -> None:
        task, record = lease.task, result.record
        may_be_refused = task.as_guest or (record and record.error)
        if record and may_be_refused and self._resolver.refuses(task, record, result.notes):
            self._done.append((lease, Result(task, None, [], Notes(self._now()))))
            return
        if record and not result.notes.finished:  # it has needed no request
            result.notes.finished = self._now()
        if lease.task.watch and not result.is_unread:
            self._resolver.variants.learn(result)
        self._done.append((lease, result))
        self._done_bytes += size or 0
        if scraped := result.notes.scraped:
            self._has_next_page |= bool(scraped.next)
            self._dead_ends += not (result.link_lines or result.notes.tasks)

    def park(self, lease: Lease) -> None:
        """Its turn has ended with no result, and the next is not due at once."""
        if self._usher:
            self._usher.note_parked(lease)

    @property
    def may_bring_tasks(self) -> bool:
        """Whether the next commit has links or start URLs to offer."""
        has_a_call = self._usher and self._usher.has_a_free_place
        return bool(self._done or has_a_call) or self._dispatcher.is_eager

    @property
    def has_results(self) -> bool:
        return bool(self._done)

    @property
    def due_at(self) -> float:
        return self._due_at if self.has_changes else math.inf

    def is_due(self, idle_workers: int) -> bool:
        most = min(_BATCH_RESULTS, _BATCH_PER_IDLE_WORKER * max(1, idle_workers))
        if len(self._done) >= most or self._done_bytes >= _BATCH_BYTES:
            return True
        is_time = not self._committed_at <= self._now() < self._due_at  # a clock may be set back
        # Only a commit shows whether a server has lost what it was sent.
        return is_time and (self.has_changes or self._frontier.is_remote)

    def hurry(self, can_wait_a_moment: bool) -> None:
        """All the rest of a listing waits for its next page, and nothing for a detail page."""
        if self._has_next_page or not can_wait_a_moment:
            self._due_at = min(self._due_at, self._committed_at)
        elif not 0 < self._dead_ends == len(self._done) or self._dispatcher.is_eager:
            self._due_at = min(self._due_at, self._committed_at + _COMMIT_WHEN_IDLE)
        self.has_changes = True

    async def commit(self, with_starts: bool = True) -> None:
        """Store as one batch the records, their links, their doubts and the next start URLs."""
        self.has_changes = False
        while True:
            batch = Batch(self._done[:])
            if with_starts and self._dispatcher.unexpanded:
                await self._dispatcher.extend(batch, self._frontier)
            await self._resolver.add_links(batch)
            if self._usher:
                await self._usher.arrange(batch)
            self._settlement.add_rulings(batch)
            results = [result for _, result in batch.results]
            self._sink.before_commit(results)
            try:
                await self._frontier.commit(batch)
                break
            except LostWork as lost:
                gone = set(map(id, lost.leases))
                self._done = [entry for entry in self._done if id(entry[0]) not in gone]
                self._forget()
        del self._done[: len(results)]
        self._done_bytes, self._has_next_page, self._dead_ends = 0, False, 0
        self._settlement.on_commit()
        self._on_links_known(self._resolver.settled(results))
        self._sink.after_commit(results)
        self._committed_at = self._now()
        self._due_at = self._committed_at + _COMMIT_EVERY
        if batch.cursors:
            await self._dispatcher.catch_up(self._frontier)

    async def commit_the_rest(self) -> None:
        """The crawl is ending, perhaps because it was cancelled in the middle of a commit."""
        if self._sink.can_commit():
            self._forget_offers()
            await self.commit(with_starts=False)

    async def is_complete(self) -> bool:
        """The frontier has nothing to lend, and no worker is busy. Say whether that is for good."""
        dispatcher = self._dispatcher
        if dispatcher.unexpanded:
            await self.commit()  # what a range waited for may have been used up
        has_more = dispatcher.is_eager or (self._usher and await self._usher.has_more())
        if has_more or await self._settlement.settle() or await self._admits_guests():
            self.hurry(can_wait_a_moment=False)
            return False
        try:
            return await self._frontier.is_over(bool(dispatcher.unexpanded))
        except LostWork:
            self._forget()
            return False

    async def _admits_guests(self) -> bool:
        return self._resolver.has_credentials and await self._frontier.admit_guest_tasks()

    def _forget(self) -> None:
        """What they have offered to the frontier may not have reached it."""
        self._forget_offers()
        self._dispatcher.forget()

    def _forget_offers(self) -> None:
        self._resolver.forget()
        if self._usher:
            self._usher.forget()
