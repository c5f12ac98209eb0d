"""The innermost fetcher: gets a task's response, politely, or says when to try again.

A worker never sleeps here. The turn that the frontier grants is spent on robots.txt, on a health
check of a failing host, or on the page. `health.py` then says what becomes of the task.
"""

from collections.abc import Callable

from msgspec.structs import replace

from tornado_crawl.download.fetcher import AT_ONCE, HELD, Fetched
from tornado_crawl.download.gate import NO_BODY, Gate, disallowed
from tornado_crawl.download.health import Next
from tornado_crawl.download.sites import Site
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.model.canary import request_for
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.messages import OUTSIDE, Lease, Response, Task
from tornado_crawl.store.format import OFFLINE
from tornado_crawl.urls import origin_of

#: Answers that need no request. With more in one pass of the loop, a child would wait for pages.
OFFLINE_AT_ONCE = 16


class Downloader:
    def __init__(
        self,
        gate: Gate,
        frontier: Frontier,
        may_repeat: Callable[[Task], bool],
        clock: Clock,
    ) -> None:
        self._gate = gate
        self._health = gate.health
        self._frontier = frontier
        self._may_repeat = may_repeat
        self._now = clock.now

    async def fetch(self, lease: Lease) -> Fetched:
        task, host_state, gate = lease.task, lease.host_state, self._gate
        if not self._frontier.holds(lease):
            return HELD  # by another node, by now
        if lease.host == OFFLINE:
            host_state.limit = host_state.crowded_limit = OFFLINE_AT_ONCE
            return self._end_turn(lease, await gate.send(task), sent=False)
        site = gate.sites[origin_of(task.url)]
        if site.failure:
            return self._end_turn(lease, site.failure, sent=False)
        if lease.failure or host_state.failures or host_state.down:
            if self._health.needs_check(site, lease):
                return await self._ask_site(site, lease, for_rules=False)
            if lease.failure and self._health.is_out_of_tries(site, lease, lease.failure):
                return self._end_turn(lease, lease.failure, sent=False)
        if site.rules is None or site.expires < self._now():
            if await gate.load_rules(site, lease.host, host_state):
                return self._end_turn(lease, AT_ONCE, sent=False)
            return await self._ask_site(site, lease, for_rules=True)
        if not host_state.ceiling:
            gate.open(site, lease.host, host_state)
            return self._end_turn(lease, AT_ONCE, sent=False)
        if not site.rules.allow(task.url):
            return self._end_turn(lease, disallowed(), sent=False)
        if task.as_found and not site.rules.allow(task.as_found):
            task.as_found = ""  # robots.txt allows the page, but only without those parameters

        if task.role == OUTSIDE and not lease.failure:
            task = replace(task, method="HEAD")
        elif lease.conditions:
            task = replace(task, headers=task.headers | lease.conditions)
        response = await gate.send(task)
        if lease.failure and response.status == 200:
            gate.pacer.recovered(host_state)
        if response.status == 200 and not (response.fault or host_state.interval):
            gate.pacer.answered(host_state, response.started)
            self._frontier.release(lease, True)
            return response
        if not response.started:
            return self._end_turn(lease, response, sent=False)
        return self._end_turn(
            lease, self._health.answered(site, lease, task, response, self._now())
        )

    async def _ask_site(self, site: Site, lease: Lease, for_rules: bool) -> Next:
        """Spend this turn on the site instead of the page, unless another worker already is."""
        if site.is_being_asked:
            return self._gate.put_off(lease)
        site.is_being_asked = True
        try:
            step = await (self._fetch_rules if for_rules else self._check_health)(site, lease)
        finally:
            site.is_being_asked = False
        return self._end_turn(lease, step)

    async def _fetch_rules(self, site: Site, lease: Lease) -> Next:
        failure = await self._gate.fetch_rules(site, lease.host, lease.host_state, lease.task.named)
        return self._health.no_robots_txt(site, lease, failure, self._now()) if failure else AT_ONCE

    async def _check_health(self, site: Site, lease: Lease) -> Next:
        # A page is the better test: robots.txt may be served while the site behind it is away.
        task = request_for(lease.host_state.canary, lease.task.named)
        if not (task.url and self._may_repeat(task)):
            task = Task(f"{site.url}/robots.txt", named=task.named)
        response = await self._gate.send_as_it_is(task, NO_BODY)
        self._health.on_response(lease.host_state, response, self._now())
        return self._health.checked(site, lease, response, self._now())

    def _end_turn(self, lease: Lease, step: Next, sent: bool = True) -> Next:
        self._frontier.release(lease, sent)
        return step


def is_the_pages_own(lease: Lease, response: Response) -> bool:
    """Whether the site has just answered so. The other responses only say why a task has ended."""
    return bool(response.status) and response is not lease.failure and not response.unreached
