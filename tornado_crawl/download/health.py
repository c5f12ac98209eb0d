"""Whether a failure is the page's or its host's. It does no I/O, and is handed the time.

A failure is held against a page only if its host is seen to be up both before the page's last
try and after it. So an outage, a wall or a rate limit costs time, and never a page.
"""

from collections import Counter
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from tornado_crawl.download.fetcher import AT_ONCE, Retry
from tornado_crawl.download.pacer import Pacer
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.messages import (
    NO_RESOLVER,
    NO_SUCH_HOST,
    OUTSIDE,
    TIMED_OUT,
    Lease,
    Response,
    Task,
)
from tornado_crawl.net import retry
from tornado_crawl.urls import origin_of, redirects

#: This many failed requests in a row put a host in doubt, whatever their kind.
_MANY_FAILURES = 10
#: A page that is followed by an outage this often is probably what brings its server down.
MOST_OUTAGES_A_PAGE = 3
_LONGEST_WAIT_FOR_AN_OUTSIDE_LINK = 30.0
_RESTS_FOR_A_PROBE = 4
_LONGEST_REST_AFTER_A_CHECK = 60.0
#: Shorter than the patience, since a domain with broken name servers looks the same for ever.
_WAIT_FOR_THE_RESOLVER = 10.0


class Origin(Struct):
    """What this process knows of the health of one scheme, host and port."""

    url: str
    #: Its robots.txt has been read, which shows that it can be reached.
    was_reached: bool = False
    #: The answer for each of its URLs, when asking is pointless.
    failure: Response | None = None
    #: For each task that an outage caught, how often that has happened.
    outages: Counter[int] | None = None
    #: The task for whose last try the host was last given a rest, and its latest answer by then.
    rested_for: tuple[int, float] | None = None


#: What becomes of a task: it ends with a response, or has another turn.
Next = Response | Retry


class Health:
    """Each method takes what happened, changes the lease and its pace, and says what is next."""

    def __init__(
        self, pacer: Pacer, retries: int, patience: float, say: Callable[[str], None]
    ) -> None:
        self._pacer = pacer
        self._retries = retries
        self._patience = patience
        #: How long to wait for a host that has served nothing yet.
        self.patience_at_first = patience
        self._say = say

    def needs_check(self, origin: Origin, lease: Lease) -> bool:
        """Whether the host must be seen to be up before this task can go on."""
        host_state, failure = lease.host_state, lease.failure
        if failure is None and not origin.was_reached:
            return False  # fetching robots.txt will show it
        if host_state.down or host_state.failures >= _MANY_FAILURES:
            return True
        is_last_chance = failure and failure.status == 429 and lease.attempts == self._retries
        if is_last_chance and origin.rested_for != (lease.id, host_state.answered_at):
            return True  # another page may just have used up all that a rate limit allows
        return (
            failure is not None
            and lease.attempts >= max(1, self._retries)
            and retry.may_be_outage(failure)
            and host_state.answered_at < failure.started + failure.elapsed
        )

    def is_out_of_tries(self, origin: Origin, lease: Lease, failure: Response) -> bool:
        """Tries that were made before an outage ended are given back."""
        if failure.started <= lease.host_state.down_at:
            origin.outages = outages = origin.outages or Counter()
            outages[lease.id] += 1
            is_forgiven = outages[lease.id] <= MOST_OUTAGES_A_PAGE
        else:
            is_forgiven = False
        if is_forgiven or (failure.unreached and origin.was_reached):
            lease.attempts, lease.failure = 0, None
        if lease.attempts < self._tries(failure):
            return False
        if failure.unreached:
            origin.failure = failure  # it was robots.txt that failed, which holds for every page
        return True

    def _tries(self, failure: Response) -> int:
        has_last_try = self._retries and not failure.unreached and failure.status != 429
        return 1 + self._retries + bool(has_last_try)

    def on_response(self, host_state: HostState, response: Response, now: float) -> None:
        """Keep the gaps that any answer calls for, whatever it was a request for."""
        if host_state.interval and response.status:
            # Connecting may have held this request up; the gap counts from when it really left.
            host_state.not_before = max(
                host_state.not_before, response.sent_at + host_state.interval
            )
        if wait := retry.asked_wait(response, now):
            self._pacer.pause(host_state, now, wait)

    def rests_for(
        self, task: Task, host_state: HostState, response: Response, tries: int, now: float
    ) -> bool:
        """Whether a probe's request is to be made again, after a pause that this begins.

        A 429 says nothing of the page, and a probe that took it for an answer would see a wall.
        """
        is_refused = response.status == 429 and task.only_asks and task.role != "load"
        if not is_refused or tries > _RESTS_FOR_A_PROBE:
            return False
        self._pacer.pause(host_state, now, retry.back_off(tries + 1))
        return True

    def answered(
        self, origin: Origin, lease: Lease, sent: Task, response: Response, now: float
    ) -> Next:
        """The task's own request has ended."""
        host_state, status = lease.host_state, response.status or 0
        self.on_response(host_state, response, now)
        wait = retry.asked_wait(response, now)
        if status == 429 or wait is not None:
            return self._throttled(origin, lease, response, wait, now)
        has_failed = not status or retry.is_worth_another_try(response)
        if has_failed:
            self._pacer.failed(host_state, lease.attempts)
        else:
            self._pacer.answered(host_state, response.started)
        if sent.method != lease.task.method and (response.fault or status >= 400):
            lease.failure = response  # many servers mishandle HEAD, so GET has the last word
            return AT_ONCE
        if has_failed:
            return self.failed(lease, response)
        target = redirects.target_of(lease.task, response)
        if target and target.key == lease.task.key and not lease.task.is_revisit:
            lease.task = replace(lease.task, chain=target.chain)  # it may have set a cookie
            return AT_ONCE
        return response

    def _throttled(
        self, origin: Origin, lease: Lease, response: Response, wait: float | None, now: float
    ) -> Next:
        """The host pauses, and the task keeps its place at the head of the line."""
        host_state, is_outside = lease.host_state, lease.task.role == OUTSIDE
        patience = 0.0 if is_outside else self._patience
        is_news = self._pacer.throttled(host_state, response.started, now, wait, patience)
        is_too_long = (
            host_state.abandoned or host_state.not_before > now + _LONGEST_WAIT_FOR_AN_OUTSIDE_LINK
        )
        if is_outside and is_too_long:
            return self._give_up(origin, lease, response)
        if is_news and not host_state.abandoned:
            self._say(f"{lease.host} answered {response.status}: pausing and slowing down for it.")
            # Being told to wait is no reason to give up a page that other troubles have worn out.
            had_other_trouble = lease.failure and lease.failure.status != response.status
            if not (had_other_trouble and lease.attempts == self._retries):
                lease.attempts += 1
            lease.failure = response
            if lease.attempts == self._retries:
                self._pacer.one_at_a_time(host_state)  # or another page could take its last chance
        return AT_ONCE

    def failed(self, lease: Lease, failure: Response) -> Retry:
        """Count a failed try. Whether it was the last is settled on the task's next turn."""
        tries = self._tries(failure)
        lease.failure = failure
        lease.attempts += tries if failure.fault == "lasting" else 1
        if lease.attempts <= self._retries:
            return Retry(self._pacer.spread(retry.back_off(lease.attempts)))
        if lease.attempts < tries:
            return Retry(min(self._wait_for_last_try(lease), self._patience), at_the_end=True)
        return AT_ONCE

    def _wait_for_last_try(self, lease: Lease) -> float:
        """The waits between the retries count, and a page that failed last time too gets none."""
        before = lease.previous and lease.previous.record.status
        if before and lease.failure and before == lease.failure.status:
            return 0.0
        waited = sum(retry.back_off(attempt + 1) for attempt in range(self._retries))
        return max(0.0, retry.BEFORE_THE_LAST_TRY - waited)

    def no_robots_txt(self, origin: Origin, lease: Lease, response: Response, now: float) -> Next:
        """The origin's robots.txt could not be read."""
        host_state, failure = lease.host_state, _failure_like(response)
        if response.status or response.error == TIMED_OUT:
            failure.error = f"robots.txt cannot be read: {failure.error}"
        if not host_state.canary or origin_of(host_state.canary) == origin.url:
            return self._unreachable(origin, lease, response, failure, now)
        # A host that serves http and has no https, or the reverse, is not down.
        return AT_ONCE if host_state.abandoned else self.failed(lease, failure)

    def checked(self, origin: Origin, lease: Lease, response: Response, now: float) -> Next:
        """A health check was made in the task's place."""
        host_state = lease.host_state
        if response.status is None or retry.is_worth_another_try(response):
            return self._unreachable(origin, lease, response, _failure_like(response), now)
        is_limited = lease.failure and lease.failure.status == 429
        must_rest = is_limited and (host_state.down or lease.attempts <= self._retries)
        if must_rest:
            # The check may have used up all that a rate limit had saved for the page.
            rest = min(
                now - (host_state.answered_at or host_state.troubled_since),
                _LONGEST_REST_AFTER_A_CHECK,
            )
            self._pacer.pause(host_state, now, rest)
        self.is_up(lease.host, host_state, response.started)
        if must_rest:
            self._pacer.one_at_a_time(host_state)
            origin.rested_for = lease.id, host_state.answered_at
        return AT_ONCE

    def is_up(self, host: str, host_state: HostState, since: float) -> None:
        if host_state.down:
            self._say(f"{host} is answering again.")
        host_state.wall_signature = ""
        self._pacer.answered(host_state, since)

    def is_walled(
        self, host: str, host_state: HostState, signature: str, in_words: str, now: float
    ) -> None:
        """The canary now has the `signature` of something else."""
        is_news, host_state.wall_signature = not host_state.wall_signature, signature
        cause = f"{in_words} in place of pages that it served"
        if is_news:
            self._say(f"{host} answers with {cause}. Waiting up to {self._patience:g} s.")
        if self._pacer.found_down(host_state, now, now) >= self._patience:
            host_state.abandoned = host_state.abandoned or f"it answers with {cause}"

    def _unreachable(
        self, origin: Origin, lease: Lease, response: Response, failure: Response, now: float
    ) -> Next:
        """Park the host, and give it up once it has been away for too long."""
        host_state, cause = lease.host_state, failure.error or ""
        if failure.fault == "skipped" or (failure.fault == "lasting" and not host_state.canary):
            origin.failure = failure
            return failure

        is_news = not host_state.down
        waited = self._pacer.found_down(host_state, response.started, now)
        # An outside link is not worth waiting for, and nor is a host that may not exist.
        if lease.task.role == OUTSIDE or not (host_state.answered_at or response.status):
            is_hopeless = host_state.strikes > self._retries
            if self._retries and cause.startswith(NO_RESOLVER):
                is_hopeless &= waited >= min(self._patience, _WAIT_FOR_THE_RESOLVER)
            is_hopeless = is_hopeless or host_state.given_up(now)
            return self._give_up(origin, lease, failure) if is_hopeless else AT_ONCE
        patience = self._patience if host_state.answered_at else self.patience_at_first
        if is_news and not host_state.abandoned:
            self._say(f"{lease.host} is down ({cause}). Waiting up to {patience:g} s.")
        if waited >= patience and not host_state.abandoned:
            host_state.abandoned = cause
        return AT_ONCE

    def _give_up(self, origin: Origin, lease: Lease, failure: Response) -> Response:
        """Fail this URL, and either fail the host's others alike or leave them pending."""
        failure = replace(failure, unreached=True)
        if lease.task.role == OUTSIDE or failure.error == NO_SUCH_HOST:
            origin.failure = failure
            self._pacer.stop_pacing(lease.host_state)
        else:
            lease.host_state.abandoned = failure.error or "no answer"
        return failure


def _failure_like(response: Response) -> Response:
    """Return what to record for a page when it was another request to its site that failed."""
    return Response(
        fault=response.fault or "passing",
        error=response.error or f"HTTP {response.status}",
        started=response.started,
        elapsed=response.elapsed,
        unreached=response.fault != "skipped",
    )
