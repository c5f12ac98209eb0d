"""Every request passes here: robots.txt, the host's pace, the address guard and the secrets.

`fetch` waits for all of that. `send` is for a caller whose lease or permit is its turn already.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import Literal, NamedTuple

from msgspec.structs import replace

from tornado_crawl.auth.credentials import Credentials
from tornado_crawl.download.fetcher import AT_ONCE, Retry
from tornado_crawl.download.health import Health
from tornado_crawl.download.pacer import Pacer
from tornado_crawl.download.sites import Site, Sites
from tornado_crawl.download.sources import Source
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.harvest import steps
from tornado_crawl.job.options import Job, Step
from tornado_crawl.model import limits
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.messages import OUTSIDE, TIMED_OUT, Lease, Response, Task
from tornado_crawl.net.headers import browser_lines, header_lines
from tornado_crawl.net.transfer import Intake
from tornado_crawl.parsing.robots import Rules, product_token
from tornado_crawl.urls import host_of, hostname_of, origin_of, redirects


class FromBrowser(NamedTuple):
    """A rendered page asks. The browser has chosen its cookies, so the jar stays out of it."""

    #: Whether it may have the crawl's headers, password and certificate.
    has_secrets: bool
    #: Gives its Cookie header, at the moment that it leaves.
    cookies: Callable[[], str]


#: Who a request comes from. A guest has no cookies, and an anonymous one no credentials at all.
Visitor = Literal["member", "guest", "anonymous"] | FromBrowser

#: While somebody else is busy with a host, its tasks are offered again this often.
_SHORT_WAIT = 0.05
NO_BODY = Intake(0)
_ROBOTS_TXT = Intake(limits.ROBOTS_SIZE, partial=True)


def disallowed() -> Response:
    return Response(fault="disallowed", error="disallowed by robots.txt")


def _has_secrets(visitor: Visitor) -> bool:
    return visitor.has_secrets if isinstance(visitor, FromBrowser) else visitor != "anonymous"


class Gate:
    def __init__(
        self,
        job: Job,
        source: Source,
        frontier: Frontier,
        credentials: Credentials,
        size_limit: Callable[[Task, Response], int],
        download_steps: Sequence[Step],
        clock: Clock,
        say: Callable[[str], None],
    ) -> None:
        self._now = clock.now
        self._job = job
        self.source = source
        self._frontier = frontier
        self._credentials = credentials
        self._size_limit = size_limit
        self._steps = download_steps
        self._say = say
        self._token = product_token(job.user_agent)
        self.sites = Sites()
        self.pacer = Pacer(job.workers, job.per_host, job.delay, clock)
        self.health = Health(self.pacer, job.retries, job.patience, say)
        if job.refresh:  # to give up costs nothing, since the last good result stays
            self.health.patience_at_first = min(job.patience, limits.REFRESH_PATIENCE)

    async def fetch(
        self,
        task: Task,
        visitor: Visitor = "member",
        is_login: bool = False,
        on_turn: Callable[[], None] = lambda: None,
    ) -> Response:
        """Make one request, when its host may be asked. A failure is a response too.

        robots.txt sets the pace of a login, but cannot forbid it: the user named that page.
        `on_turn` is called whenever a wait for the pace is over.
        """
        if self._job.is_offline(task.url):
            return await self.send(task, visitor)
        if visitor == "anonymous" and self._job.client_cert:
            return Response(fault="lasting", error="the client certificate would tell who asks")
        host, site = host_of(task.url), self.sites[origin_of(task.url)]
        waits = 0
        while True:
            async with self._frontier.permit(host) as host_state:
                on_turn()
                if host_state is None:
                    return Response(fault="passing", error="its host was given up")
                if site.expires < self._now() and not (is_login and site.rules):
                    if await self.load_rules(site, host, host_state):
                        continue
                    failure = await self.fetch_rules(site, host, host_state, task.named, is_login)
                    if failure:
                        return Response(fault="passing", error="robots.txt cannot be read")
                elif not host_state.ceiling:
                    self.open(site, host, host_state)
                elif is_login or (site.rules and site.rules.allow(task.url)):
                    response = await self.send(task, visitor)
                    self.health.on_response(host_state, response, self._now())
                    waits += 1
                    if not self.health.rests_for(task, host_state, response, waits, self._now()):
                        return response
                else:
                    return disallowed()

    def put_off(self, lease: Lease) -> Retry:
        """End a turn unused. The host waits, or its whole queue would be drawn into memory."""
        self.pacer.pause(lease.host_state, self._now(), _SHORT_WAIT)
        self._frontier.release(lease, False)
        return AT_ONCE

    async def narrow(self, host: str, reason: str) -> None:
        async with self._frontier.permit(host) as host_state:
            if host_state:
                self.pacer.narrow(host_state, reason)

    def send(self, task: Task, visitor: Visitor = "member") -> Awaitable[Response]:
        if self._steps:
            return self._send_through_steps(task, visitor)
        return self.send_as_it_is(task, None, visitor)

    def send_as_it_is(
        self, task: Task, intake: Intake | None, visitor: Visitor = "member"
    ) -> Awaitable[Response]:
        url, _, _route_for_scripts = (task.as_found or task.url).partition("#")
        if task.as_guest:  # and so without the session id that its link may have had
            url, visitor = task.url.partition("#")[0], "anonymous"
        is_member = visitor == "member"
        has_secrets = is_member or _has_secrets(visitor)
        headers = self._credentials.headers_for(origin_of(url)) if has_secrets else ()
        if visitor == "anonymous":
            headers = self._credentials.guests_headers_for(origin_of(url))
        if task.headers:
            replaced = tuple(f"{name.lower()}:".encode() for name in task.headers)
            headers = tuple(line for line in headers if not line.lower().startswith(replaced))
            headers += header_lines(task.headers)
        if isinstance(visitor, FromBrowser):
            headers = browser_lines(headers, visitor.cookies())
        elif not is_member:
            headers = tuple(line for line in headers if not line.lower().startswith(b"cookie:"))
        if intake is None:
            intake = NO_BODY if task.role == OUTSIDE else Intake(partial(self._size_limit, task))
            if task.role == "load" and task.headers.get("Accept") == "text/event-stream":
                intake = replace(intake, seconds=limits.EVENT_STREAM_TIME)
        if task.control:  # libcurl repeats a request if a connection that it reused ends unanswered
            headers += (b"Connection: close",)
        guarded = not task.named and self._credentials.guards(url)
        return self.source.send(
            url,
            task.method,
            task.body,
            headers,
            intake,
            guarded,
            with_cookies=is_member,
            with_certificate=has_secrets,
        )

    async def _send_through_steps(self, task: Task, visitor: Visitor) -> Response:
        """The steps work on a copy, so that a signature which they add is never stored."""
        if task.as_guest:
            task, visitor = replace(task, as_found=""), "anonymous"
        try:
            copy = replace(deepcopy(task), url=task.as_found or task.url, as_found="")
            given = await steps.run_chain(self._steps, copy)
            if len(given) > 1:
                raise ValueError("it must give back one task, or None")
            request = steps.checked_task(given[0], task.url) if given else None
        except Exception as error:
            cause, trace = steps.describe("a download step", error)
            if self._job.verbose:
                self._say(trace)
            return Response(fault="lasting", error=cause)
        if request is None:
            return Response(fault="skipped", error="dropped by a download step")
        is_same_host = hostname_of(request.url) == hostname_of(task.url)
        request.named &= is_same_host
        if not _has_secrets(visitor):  # what a step has added may be one
            request.headers = task.headers if is_same_host else {}
        if isinstance(visitor, FromBrowser) and not is_same_host:
            visitor = visitor._replace(cookies=lambda: "")
        return await self.send_as_it_is(request, None, visitor)

    async def load_rules(self, site: Site, host: str, host_state: HostState) -> bool:
        """Take up a robots.txt that is already known to the crawl. Return whether there is one."""
        if self._job.ignore_robots:
            self._adopt(site, host, host_state, "", math.inf)
        elif shared := await self._frontier.robots(site.url):
            self._adopt(site, host, host_state, *shared)
        return site.expires > self._now()

    async def fetch_rules(
        self, site: Site, host: str, host_state: HostState, named: bool, before_login: bool = False
    ) -> Response | None:
        """Spend a turn at the host on its robots.txt. Return the response if it is no answer."""
        response, was_moved = await self._get_robots_txt(site, host, host_state, named)
        status = response.status or 0
        is_whole = not response.fault or response.fault == "too_large"
        has_failed = status == 429 or status >= 500 or not (is_whole or 400 <= status < 500)
        if has_failed and not before_login:
            return response
        text = bytes(response.body or b"").decode("utf-8-sig", "replace") if status < 300 else ""
        if response.fault == "too_large" and text:
            text = text.rpartition("\n")[0]
            self._say(
                f"Reading only the first {limits.ROBOTS_SIZE:,} bytes of {site.url}/robots.txt."
            )
        expires = 0.0  # a member may be given another
        if not (before_login and (has_failed or was_moved or status in (401, 403))):
            expires = self._now() + limits.ROBOTS_LIFETIME
            await self._frontier.share_robots(site.url, text, expires)
            if not host_state.wall_signature:
                self.health.is_up(host, host_state, response.started)
        self._adopt(site, host, host_state, text, expires)
        host_state.not_before = max(host_state.not_before, self._now() + host_state.interval)
        return None

    async def _get_robots_txt(
        self, site: Site, host: str, host_state: HostState, named: bool
    ) -> tuple[Response, bool]:
        """Return the answer, and whether redirects led to it."""
        task = Task(f"{site.url}/robots.txt", named=named)
        response = await self.send_as_it_is(task, _ROBOTS_TXT)
        for _ in range(limits.ROBOTS_REDIRECTS):
            target = redirects.target_of(task, response)
            if target is None:
                break
            target.named = task.named and hostname_of(target.url) == hostname_of(task.url)
            task, answer = target, await self._hop(target, host, host_state)
            if answer.fault == "skipped":
                break  # like a chain that never ends, this counts as no robots.txt
            response = answer
        self.health.on_response(host_state, response, self._now())
        return response, bool(task.chain)

    async def _hop(self, task: Task, host: str, host_state: HostState) -> Response:
        """Follow a redirect of robots.txt, while we have a turn at `host`."""
        if host_of(task.url) == host:
            gap = max(host_state.interval, self._job.delay)
            self.pacer.pause(host_state, self._now(), 2 * gap)
            await asyncio.sleep(gap)
            return await self.send_as_it_is(task, _ROBOTS_TXT)
        try:
            # Two hosts that redirect to each other would each wait for the other's turn.
            async with (
                asyncio.timeout(2 * self._job.timeout + self._job.delay),
                self._frontier.permit(host_of(task.url)) as other,
            ):
                if other is not None:
                    response = await self.send_as_it_is(task, _ROBOTS_TXT)
                    self.pacer.pause(other, self._now(), self._job.delay)
                    return response
        except TimeoutError:
            pass
        return Response(fault="passing", error=TIMED_OUT)

    def _adopt(
        self, site: Site, host: str, host_state: HostState, text: str, expires: float
    ) -> None:
        site.rules, site.expires = Rules(text, self._token), expires
        site.was_reached = bool(expires)
        self.sites.weigh(site, len(text))
        self.open(site, host, host_state)

    def open(self, site: Site, host: str, host_state: HostState) -> None:
        """Let the host have the pace that its robots.txt allows."""
        assert site.rules is not None
        if not host_state.ceiling or site.rules.crawl_delay > host_state.interval:
            self.pacer.open(host_state, host, site.rules.crawl_delay)
