"""Stage 3: gets a task's response, politely, or gives the task back to be tried later.

A worker never sleeps here. Each turn that the frontier grants makes at most one request: for
robots.txt, for a probe of a failing host, or for the page. Then the task is done or given back.
"""

import time
from collections.abc import Callable, Sequence
from copy import deepcopy

from msgspec.structs import replace

from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.job import Job, Step
from tornado_crawl.messages import Lease, Response, Task
from tornado_crawl.net.session import Session
from tornado_crawl.policy import redirects, retry
from tornado_crawl.policy.pace import Pacer
from tornado_crawl.policy.urls import hostname_of, origin_of
from tornado_crawl.stages import steps
from tornado_crawl.stages.requests import Sender
from tornado_crawl.stages.sites import Site, Sites, is_outage

DISALLOWED = "disallowed by robots.txt"
_LONGEST_WAIT_FOR_A_PROBE = 30.0


class Downloader:
    def __init__(
        self,
        job: Job,
        sender: Sender,
        session: Session,
        frontier: Frontier,
        chain: Sequence[Step],
        say: Callable[[str], None],
    ) -> None:
        self._job = job
        self._sender = sender
        self._frontier = frontier
        self._chain = chain
        self._say = say
        self._pacer = Pacer(job.workers, job.per_host, job.delay)
        self._sites = Sites(job, sender, frontier, self._pacer, say)
        self._send = self._send_through_steps if chain else sender.send
        self._login = None
        if job.login or job.cookies:
            from tornado_crawl.net.login import Login

            self._login = Login(session, self._send, say)

    async def log_in(self) -> None:
        if self._login:
            await self._login.log_in(self._job.delay)

    async def download(self, lease: Lease) -> Response | None:
        """Return the task's final response, or None if it went back to the frontier."""
        task, pace = lease.task, lease.pace
        site = self._sites.get(origin_of(task.url))
        if site.verdict:
            return self._finish(lease, site.verdict, sent=False)
        if site.rules is None or site.expires < time.time():
            return await self._errand(site, lease, needs_rules=True)
        if not pace.ceiling:
            self._sites.open(site, lease)
            return self._give_back(lease, sent=False)
        if not site.rules.allow(task.url):
            return self._finish(lease, Response(fault="disallowed", error=DISALLOWED), sent=False)
        if pace.down or (lease.failure and self._is_in_doubt(lease, lease.failure)):
            return await self._errand(site, lease, needs_rules=False)
        if lease.failure and lease.failure.started <= pace.down_at:
            lease.attempts = 0  # those failures were the host's, not the page's
        elif lease.failure and lease.attempts > self._job.retries:
            return self._finish(lease, lease.failure, sent=False)

        if lease.previous or task.role == "probe":
            task = _as_sent(lease)
        response = await (
            self._login.send(task, pace.interval) if self._login else self._send(task)
        )
        if response is None:
            return self._give_back(lease)
        if response.status == 200 and not response.fault and not pace.interval:
            self._pacer.answered(pace, response.started)
            site.witness = task.url if task.method == "GET" else site.witness
            return self._finish(lease, response)
        return self._judge(site, lease, task, response)

    def _is_in_doubt(self, lease: Lease, failure: Response) -> bool:
        """A failure is held against a page only once its host is seen to be up after it."""
        answered_at = lease.pace.answered_at
        return is_outage(failure) and 0 < answered_at < failure.started + failure.elapsed

    async def _errand(self, site: Site, lease: Lease, needs_rules: bool) -> Response | None:
        """Spend this turn on the site instead of the page, unless another worker already is."""
        if site.has_errand:
            return self._give_back(lease, sent=False, delay=0.05)
        site.has_errand = True
        try:
            if needs_rules and await self._sites.load_rules(site, lease):
                return self._give_back(lease, sent=False)
            errand = self._sites.fetch_rules if needs_rules else self._sites.probe
            failure = await errand(site, lease)
        finally:
            site.has_errand = False
        return self._finish(lease, failure) if failure else self._give_back(lease)

    def _judge(self, site: Site, lease: Lease, sent: Task, response: Response) -> Response | None:
        pace, now = lease.pace, time.time()
        if not response.started:
            return self._finish(lease, response, sent=False)
        if pace.interval and response.status:
            # Connecting may have held this request up; the gap counts from when it really left.
            pace.not_before = max(pace.not_before, response.sent_at + pace.interval)
        wait = None
        if response.status in (429, 503):
            wait = retry.retry_after(response.header("retry-after"), response.header("date"), now)
        if response.status == 429 or wait is not None:
            return self._throttled(site, lease, response, wait)

        if is_outage(response):
            self._pacer.failed(pace)
        elif response.status:
            self._pacer.answered(pace, response.started)
            if response.status < 400 and sent.method == "GET":
                site.witness = sent.url
        if sent.method != lease.task.method and (response.fault or (response.status or 0) >= 400):
            lease.failure = response  # many servers mishandle HEAD, so GET has the last word
            return self._give_back(lease)
        if response.fault == "passing" or response.status in retry.RETRIED:
            return self._retry(site, lease, response)
        if self._is_first_redirect_to_itself(lease, response):
            lease.task = replace(lease.task, chain=(*lease.task.chain, lease.task.key))
            return self._give_back(lease)
        return self._finish(lease, response)

    def _is_first_redirect_to_itself(self, lease: Lease, response: Response) -> bool:
        target = redirects.target_of(lease.task, response)
        return target is not None and target.key == lease.task.key and not lease.task.is_revisit

    def _throttled(
        self, site: Site, lease: Lease, response: Response, wait: float | None
    ) -> Response | None:
        pace, now = lease.pace, time.time()
        is_probe = lease.task.role == "probe"
        patience = 0.0 if is_probe else self._job.patience
        is_news = self._pacer.throttled(pace, response.started, now, wait, patience)
        if is_probe and (pace.abandoned or pace.not_before > now + _LONGEST_WAIT_FOR_A_PROBE):
            return self._finish(lease, self._sites.give_up(site, lease, response))
        if is_news and not pace.abandoned:
            self._say(f"{lease.host} answered {response.status}: pausing and slowing down for it.")
            lease.attempts += 1
        if lease.attempts > self._job.retries and not pace.abandoned:
            return self._finish(lease, response)
        return self._give_back(lease)

    def _retry(self, site: Site, lease: Lease, response: Response) -> Response | None:
        lease.attempts += 1
        lease.failure = response
        if lease.attempts <= self._job.retries:
            return self._give_back(lease, delay=retry.back_off(lease.attempts))
        if self._is_in_doubt(lease, response):
            return self._give_back(lease)
        if not lease.pace.answered_at and response.status is None:
            response = self._sites.give_up(site, lease, response)
        return self._finish(lease, response)

    def _finish(self, lease: Lease, response: Response, sent: bool = True) -> Response:
        self._frontier.release(lease, sent)
        return response

    def _give_back(self, lease: Lease, sent: bool = True, delay: float = 0.0) -> Response | None:
        self._frontier.release(lease, sent)
        self._frontier.defer(lease, time.time() + delay if delay else 0.0)
        return None

    async def _send_through_steps(self, task: Task) -> Response:
        """The steps work on a copy, so that a signature which they add is never stored."""
        try:
            given = await steps.run_chain(self._chain, deepcopy(task))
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
        request.named &= hostname_of(request.url) == hostname_of(task.url)
        return await self._sender.send(request)


def _as_sent(lease: Lease) -> Task:
    """A probe tries HEAD first, and a refresh asks only for what has changed."""
    task = lease.task
    if task.role == "probe":
        return task if lease.failure else replace(task, method="HEAD")
    assert lease.previous is not None
    if task.method != "GET" or lease.previous.record.outcome != "ok":
        return task
    notes, headers = lease.previous.notes, dict(task.headers)
    if notes.etag:
        headers["If-None-Match"] = notes.etag
    if notes.last_modified:
        headers["If-Modified-Since"] = notes.last_modified
    return replace(task, headers=headers)
