"""The frontier of a session's engine. Its tasks are calls, so it stores nothing and never ends."""

import asyncio
import math
from collections import Counter, deque
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from itertools import count
from typing import cast

from tornado_crawl.engine.session.call import Borrower, Call
from tornado_crawl.engine.session.doubts import Doubts
from tornado_crawl.frontier.host_scheduler import Host, HostScheduler
from tornado_crawl.frontier.protocol import Batch
from tornado_crawl.model import limits
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.doubts import Doubt, Provisional
from tornado_crawl.model.errors import HostDown
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.messages import Lease, Response, Task
from tornado_crawl.model.trial import Trial
from tornado_crawl.model.waiting import Lines
from tornado_crawl.urls import host_of

#: Seconds for which the crawler's own back-offs may park a host, however little the patience.
_USUAL_PAUSE = 5.0


class _Host(Host):
    def __init__(self, name: str, state: HostState) -> None:
        super().__init__(name, state)
        self.has_more = False
        #: The calls of crawls wait here, so that a single page need not wait behind them all.
        self.backlog: deque[Call] = deque()
        #: By URL, all its calls that have not ended, wherever they are.
        self.calls: dict[str, list[Call]] = {}


class _Scheduler(HostScheduler):
    def withdraw(self, host: Host, lease: Lease) -> None:
        """Take out a lease that waits for its turn, or for a retry."""
        if lease in host.ready:
            host.ready.remove(lease)
        else:
            self._timers = sorted(timer for timer in self._timers if timer[3] is not lease)


class CallFrontier:
    is_remote = False

    def __init__(
        self,
        states: dict[str, HostState],
        patience: float,
        connections: int,
        forgive: Callable[[str], bool],
        clock: Clock,
    ) -> None:
        """`states` has the hosts that are not in use, and outlives the engine.

        `forgive` drops what else is held against a host, and says whether there was anything.
        """
        self._states = states
        self._patience = max(patience, _USUAL_PAUSE)
        self._forgive = forgive
        self._clock = clock
        self._scheduler = _Scheduler(_refill, connections)
        self._hosts: dict[str, _Host] = {}
        self._touched: set[_Host] = set()
        self._ids = count(1)
        self._trials: dict[str, Trial] = {}
        self.open_doubts = Doubts(clock)
        self.on_news: Callable[[], None] = lambda: None

    def add(self, task: Task, borrower: Borrower | None) -> Call:
        host = self._host(host_of(task.url))
        call = Call(task, next(self._ids), host.name, host.state, task.depth, borrower=borrower)
        call.answer = asyncio.get_running_loop().create_future()
        host.calls.setdefault(task.url, []).append(call)
        (host.backlog if borrower else host.ready).append(call)
        host.has_more = bool(host.backlog)
        self._scheduler.wake(host)
        self._touch(host)
        return call

    def withdraw(self, call: Call) -> None:
        """Its caller waits no longer. One that is lent ends when it comes back."""
        if call.answer:
            call.abandon()
            if not call.is_lent:
                self._end(call)
                self.on_news()

    def calls_for(self, url: str) -> list[Call]:
        host = self._hosts.get(host_of(url))
        return host.calls.get(url, []) if host else []

    def close(self, error: Exception) -> None:
        """The engine has ended."""
        for host in self._hosts.values():
            for calls in host.calls.values():
                for call in calls:
                    _answer(call, error)
            self._put_away(host)
        self._hosts.clear()
        self._touched.clear()

    def _host(self, name: str) -> _Host:
        if name not in self._hosts:
            self._hosts[name] = _Host(name, self._states.pop(name, HostState()))
        return self._hosts[name]

    def _touch(self, host: _Host) -> None:
        self._touched.add(host)
        self.on_news()

    def _end(self, call: Call) -> None:
        host, url = self._hosts[call.host], call.task.url
        if not call.is_lent:
            if call in host.backlog:
                host.backlog.remove(call)
            else:
                self._scheduler.withdraw(host, call)
        host.calls[url].remove(call)
        if not host.calls[url]:
            del host.calls[url]
        call.is_lent = False
        call.failure = call.response = call.previous = None
        self._touched.add(host)

    def _review(self, host: _Host, now: float) -> None:
        """A crawl leaves a dead host's tasks for its next run. A session's next call is that."""
        state = host.state
        wait, is_given_up = state.not_before - now, state.given_up(now)
        if is_given_up or wait > self._patience + 2 * state.interval:
            cause = state.abandoned or f"it asked us to wait {wait:,.0f} s more"
            for call in [call for calls in host.calls.values() for call in calls]:
                if not call.is_lent and (is_given_up or not call.borrower):
                    _answer(call, HostDown(call.task.url, cause))
                    self._end(call)
        if not (host.calls or host.permits):
            self._put_away(self._hosts.pop(host.name))

    def _put_away(self, host: _Host) -> None:
        state = host.state
        state.not_before = max(state.not_before, host.next_start)
        if self._forgive(host.name) or state.abandoned:
            state = state.for_a_new_run()
        self._scheduler.forget(host)
        self._states[host.name] = state
        if len(self._states) > limits.ACTIVE_HOSTS:
            del self._states[next(iter(self._states))]

    def _is_crowded(self) -> bool:
        return len(self._hosts) > 1

    # What the engine needs of a frontier:

    async def claim(self, count: int) -> list[Lease]:
        now = self._clock.now()
        for host in list(self._touched):
            self._review(host, now)
        self._touched.clear()
        leases = self._scheduler.claim(count, now, self._is_crowded())
        for lease in leases:
            cast(Call, lease).is_lent = True
        return leases

    def permit(self, host: str) -> AbstractAsyncContextManager[HostState | None]:
        known = self._host(host)
        return self._scheduler.permit(
            known, self._is_crowded, self._clock, lambda: self._touch(known)
        )

    def holds(self, lease: Lease) -> bool:
        return True

    def release(self, lease: Lease, sent: bool) -> None:
        host = self._hosts[lease.host]
        self._scheduler.release(host, sent or cast(Call, lease).was_cut_short)
        self._touched.add(host)

    def defer(self, lease: Lease, until: float) -> None:
        call, host = cast(Call, lease), self._hosts[lease.host]
        if call.answer:
            call.is_lent = False
            self._scheduler.defer(host, call, until)
        else:
            self._scheduler.lent -= 1
            self._end(call)
        self._touch(host)

    async def commit(self, batch: Batch) -> None:
        self.open_doubts.apply(batch)
        for lease, result in batch.results:
            call = cast(Call, lease)
            assert result.response
            _answer(call, result.response)
            self._end(call)
        self._scheduler.lent -= len(batch.results)

    async def next_chance(self) -> float:
        """It is never None, since another call may come at any time."""
        chance = self._scheduler.next_chance(self._clock.now())
        return math.inf if chance is None else chance

    async def provisional(self, doubt: Doubt, most: int) -> Provisional:
        return self.open_doubts.provisional(doubt, most)

    async def doubts(self) -> list[Doubt]:
        return []  # each caller has those settled that it waits for

    async def admit_guest_tasks(self) -> bool:
        return False  # each crawl keeps its own

    async def trials(self) -> dict[str, Trial]:
        return self._trials

    async def swap_trial(self, shape: str, expected: Trial, new: Trial) -> Trial:
        if (found := self._trials.get(shape, Trial())) == expected:
            self._trials[shape] = new
        return found

    async def is_over(self, has_more_starts: bool) -> bool:
        return False

    def held_back(self) -> None:
        return None

    async def backlog(self, host: str, most: int) -> int:
        return 0

    async def lines(self) -> Lines:
        return Lines()

    async def cursors(self) -> dict[str, int]:
        return {"urls": 1}  # they only say where the credentials go, and are not to be fetched

    async def tally(self) -> Counter[str]:
        return Counter()

    async def robots(self, origin: str) -> None:
        """The gate keeps the rules until they expire, and there is no other to share them with."""

    async def share_robots(self, origin: str, text: str, expires: float) -> None:
        pass


def _refill(host: Host) -> None:
    backlog = cast(_Host, host).backlog
    if backlog:
        host.ready.append(backlog.popleft())
    host.has_more = bool(backlog)


def _answer(call: Call, outcome: Response | Exception) -> None:
    answer, call.answer = call.answer, None
    if answer is None or answer.cancelled():
        return
    if isinstance(outcome, Response):
        answer.set_result(outcome)
    else:
        answer.set_exception(outcome)
