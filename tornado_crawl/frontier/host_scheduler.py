"""Whose turn it is: hands out tasks from the hosts' queues as far as each host's pace allows."""

import asyncio
import contextlib
import heapq
import math
from collections import OrderedDict, deque
from collections.abc import AsyncIterator, Callable, Iterable
from itertools import count, islice

from tornado_crawl.model.clock import Clock
from tornado_crawl.model.host_state import HostState, Shortage
from tornado_crawl.model.messages import Lease

_HOSTS_COMPARED = 64
#: When not every host can keep its connections, each has this many turns in a row.
_TURNS_A_VISIT = 32


class Host:
    def __init__(self, name: str, host_state: HostState) -> None:
        self.name = name
        self.state = host_state
        #: The next few tasks; `cursor` is the last one read from the store.
        self.ready: deque[Lease] = deque()
        self.cursor = 0
        self.has_more = True
        #: Tasks read from the store and not yet committed.
        self.held = 0
        self.in_flight = 0
        self.turns_had = 0
        self.next_start = 0.0
        self.wakes_at = 0.0
        #: How many permits are out or wait, for which it must stay in memory.
        self.permits = 0
        #: How many permits wait. The first in `line` is told when a place is `freed`.
        self.waiting = 0
        self.line = asyncio.Lock()
        self.freed: asyncio.Future[None] | None = None

    def room(self, is_crowded: bool) -> int:
        return (self.state.crowded_limit if is_crowded else self.state.limit) - self.in_flight


class HostScheduler:
    def __init__(self, refill: Callable[[Host], None], connections: int) -> None:
        """`connections` is how many are kept open. Among other hosts, each uses about two."""
        self._refill = refill
        self._many_hosts = max(_HOSTS_COMPARED, connections // 2)
        #: Hosts that may have something to send, those in mid-visit and then the longest waiting.
        self._runnable: OrderedDict[Host, None] = OrderedDict()
        #: A host that is to be looked at again, with the lease that comes back then, if any.
        self._timers: list[tuple[float, int, Host, Lease | None]] = []
        self._order = count()
        self.lent = 0
        self.held_back: Host | None = None

    def wake(self, host: Host) -> None:
        self._runnable[host] = None
        if len(self._runnable) > self._many_hosts and host.turns_had % _TURNS_A_VISIT:
            self._runnable.move_to_end(host, last=False)

    def forget(self, host: Host) -> None:
        self._runnable.pop(host, None)

    def claim(self, wanted: int, now: float, is_crowded: bool) -> list[Lease]:
        """Each task comes from the host that has the fewest in flight, so none is starved."""
        self._ring_timers(now)
        leases: list[Lease] = []
        while self._runnable and len(leases) < wanted:
            hosts = islice(self._runnable, max(_HOSTS_COMPARED, wanted - len(leases)))
            line = [(host.in_flight, place, host) for place, host in enumerate(hosts)]
            heapq.heapify(line)
            while line and len(leases) < wanted:
                _, place, host = heapq.heappop(line)
                del self._runnable[host]
                most = 1 if line else wanted - len(leases)
                if self._take(host, most, now, is_crowded, leases):
                    self._runnable[host] = None
                    heapq.heappush(line, (host.in_flight, place, host))
        self.lent += len(leases)
        return leases

    def _take(self, host: Host, most: int, now: float, is_crowded: bool, into: list[Lease]) -> bool:
        """Move up to `most` of the host's tasks `into` the list. Return whether any moved."""
        host_state, ready = host.state, host.ready
        if host.waiting or host_state.given_up(now):
            return False
        if not ready and host.has_more:
            self._refill(host)
        if not ready:
            return False
        start = max(host_state.not_before, host.next_start)
        room = host.room(is_crowded)
        if start > now or room <= 0:
            self.held_back = host if host_state.reason else self.held_back
            if start > now and start != host.wakes_at:
                host.wakes_at = start
                heapq.heappush(self._timers, (start, next(self._order), host, None))
            return False
        taken = 1 if host_state.interval else min(most, room, len(ready))
        into += [ready.popleft() for _ in range(taken)]
        host.in_flight += taken
        host.next_start = now + host_state.interval
        return True

    @contextlib.asynccontextmanager
    async def permit(
        self, host: Host, is_crowded: Callable[[], bool], clock: Clock, on_news: Callable[[], None]
    ) -> AsyncIterator[HostState | None]:
        """Hold a place at the host ahead of its tasks. Yield None if it is given up."""
        host.permits += 1
        has_place = False
        try:
            has_place = await self._wait_for_place(host, is_crowded, clock)
            on_news()  # its tasks have been waiting behind it
            yield host.state if has_place else None
        finally:
            if has_place:
                self.release(host, sent=True)
            host.permits -= 1
            on_news()

    async def _wait_for_place(
        self, host: Host, is_crowded: Callable[[], bool], clock: Clock
    ) -> bool:
        host.waiting += 1
        try:
            async with host.line:
                while not host.state.given_up(now := clock.now()):
                    wait = max(host.state.not_before, host.next_start) - now
                    if wait <= 0 and host.room(is_crowded()) > 0:
                        host.in_flight += 1
                        host.next_start = now + host.state.interval
                        return True
                    host.freed = asyncio.get_running_loop().create_future()
                    await asyncio.wait([host.freed], timeout=wait if wait > 0 else None)
                return False
        finally:
            host.waiting -= 1
            self.wake(host)

    def release(self, host: Host, sent: bool) -> None:
        host.in_flight -= 1
        if host.freed:
            host.freed.set_result(None)
            host.freed = None
        if not sent:
            host.next_start = 0.0
        host.turns_had += 1
        self.wake(host)

    def defer(self, host: Host, lease: Lease, until: float) -> None:
        self.lent -= 1
        if until:
            heapq.heappush(self._timers, (until, next(self._order), host, lease))
        else:
            host.ready.appendleft(lease)
            self.wake(host)

    def _ring_timers(self, now: float) -> None:
        while self._timers and self._timers[0][0] <= now:
            _, _, host, lease = heapq.heappop(self._timers)
            if lease:
                host.ready.appendleft(lease)
            if host.ready:
                self._runnable[host] = None

    def shortage(self, hosts: Iterable[Host], now: float) -> Shortage:
        """Say why `claim` has just fallen short."""
        for host in hosts:
            if host.ready and not host.state.given_up(now):
                return "delay" if max(host.state.not_before, host.next_start) > now else "limit"
        return "delay" if any(lease for *_, lease in self._timers) else "no work"

    def next_chance(self, now: float) -> float | None:
        while self._timers:
            due, _, host, lease = self._timers[0]
            if not host.state.given_up(now) and (lease or host.ready):
                return due
            heapq.heappop(self._timers)
        return math.inf if self.lent or self._runnable else None
