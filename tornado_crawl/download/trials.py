"""The fetcher that learns an order from its answer, and then leaves its siblings alone.

One link of a shape goes first. The verdict is in the state, where a resume, a refresh and the
other nodes find it. A control is noted there even before it is sent, since a stop or a failure may
keep its answer from us, and it is then not sent again until a sibling has proved harmless.
"""

import asyncio
from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from tornado_crawl.download.downloader import is_the_pages_own
from tornado_crawl.download.evidence import Evidence, Finding
from tornado_crawl.download.fetcher import AT_ONCE, Fetched, Fetcher, Retry
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.model import limits
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.messages import Lease, Response, Task
from tornado_crawl.model.trial import Trial
from tornado_crawl.readonly import actions, answers, shapes
from tornado_crawl.readonly.rules import ReadOnly, is_users_own
from tornado_crawl.store.format import OFFLINE

#: A shape is given up after so many failures, and let go after so many answers that are no pages.
_MOST_FAILURES, _MOST_WITHOUT_A_PAGE = 2, 5
#: Seconds between two looks at another node's trial, and how many timeouts one may take.
_POLL, _TIMEOUTS_OF_A_TRIAL = 0.1, 2
_UNTRIED = Trial()


class Trials:
    def __init__(
        self,
        inner: Fetcher,
        rules: ReadOnly,
        evidence: Evidence,
        frontier: Frontier,
        known: dict[str, Trial],
        timeout: float,
        clock: Clock,
        say: Callable[[str], None],
    ) -> None:
        """`known` is what the state has, and is kept up to date."""
        self._inner = inner
        self._rules = rules
        self._evidence = evidence
        self._frontier = frontier
        self._known = known
        self._longest = _TIMEOUTS_OF_A_TRIAL * timeout
        self._now = clock.now
        self._say = say
        self._running: dict[str, asyncio.Event] = {}
        self._without_a_page: Counter[str] = Counter()
        #: Shapes that are no controls and gave a page. To try one again costs nothing.
        self._harmless: set[str] = set()
        #: The controls that have waited to the end of the crawl for a sibling's answer.
        self._waited: set[str] = set()

    async def fetch(self, lease: Lease) -> Fetched:
        task = lease.task
        if lease.host == OFFLINE or not self._is_judged(task):
            return await self._fetch_unjudged(lease)
        shape = shape_of(task)
        trial = self._known.get(shape, _UNTRIED)
        if trial.verdict == "order":
            return self._end_turn(lease, _refusal(trial.sign))
        if trial.verdict == "page" or shape in self._harmless:
            task.control = ""
            return await self._fetch_unjudged(lease)
        if trial.verdict == "open" or shape == task.url:
            return await self._send(lease, shape, trial)
        if running := self._running.get(shape):
            self._frontier.release(lease, False)
            await running.wait()
            return AT_ONCE
        running = self._running[shape] = asyncio.Event()
        try:
            return await self._try(lease, shape, trial)
        finally:
            del self._running[shape]
            running.set()

    def _is_judged(self, task: Task) -> bool:
        is_a_link = task.role == "page" and task.referrer and not (task.chain or task.as_guest)
        return bool(is_a_link) and not (is_users_own(task) or self._rules.allows(task.url))

    async def _fetch_unjudged(self, lease: Lease) -> Fetched:
        fetched = await self._inner.fetch(lease)
        if isinstance(fetched, Response) and not lease.task.as_guest:
            self._evidence.note(lease.task, fetched)
        return fetched

    async def _try(self, lease: Lease, shape: str, trial: Trial) -> Fetched:
        task = lease.task
        if self._frontier.is_remote and not await self._swap(shape, trial, trial):
            return self._end_turn(lease, AT_ONCE)  # another node has had a turn at it
        if not task.control:
            return await self._send(lease, shape, trial)
        if self._frontier.is_remote and trial.until > self._now():
            return self._end_turn(lease, Retry(_POLL))
        if task.url in trial.sent:
            self._frontier.release(lease, False)
            return await self._without_its_answer(lease, shape, trial)
        noted = Trial(sent=(*trial.sent, task.url), until=self._now() + self._longest)
        if not await self._swap(shape, trial, noted):
            return self._end_turn(lease, AT_ONCE)
        return await self._send(lease, shape, replace(trial, until=0.0))

    async def _without_its_answer(self, lease: Lease, shape: str, trial: Trial) -> Fetched:
        task = lease.task
        if task.url not in self._waited:
            self._waited.add(task.url)
            return Retry(at_the_end=True)
        if await self._evidence.weigh_failure(task) is Finding.NO_PAGE:  # guests are shown it too
            await self._settle(shape, Trial("open"))
            return AT_ONCE
        await self._settle(shape, replace(self._known[shape], until=0.0))
        self._warn(Trial(sent=(task.url,)))
        return _refusal("it was sent once, and its answer never came")

    async def _send(self, lease: Lease, shape: str, before: Trial) -> Fetched:
        """`before` is what stands if the request shows nothing."""
        task, failure, after = lease.task, lease.failure, before
        fetched = await self._inner.fetch(lease)
        finding: Finding | str = Finding.VOID
        if isinstance(fetched, Response) and is_the_pages_own(lease, fetched):
            finding = await self._evidence.weigh(task, fetched)
        elif task.control and lease.failure is not failure and _may_have_run(lease.failure):
            finding = (
                Finding.NO_PAGE if before.verdict else await self._evidence.weigh_failure(task)
            )
        if isinstance(finding, str):
            after = Trial("order", (*before.sent, task.url), sign=finding)
            if finding == answers.NO_ANSWER and len(after.sent) < _MOST_FAILURES:
                after = Trial(sent=after.sent)
        elif finding is Finding.UNSURE and task.control and not before.verdict:
            after, fetched = Trial(sent=(*before.sent, task.url)), AT_ONCE
        elif shape == task.url:
            return fetched
        elif finding is Finding.PAGE and not task.control:
            if len(self._harmless) > limits.LINK_CACHE:
                self._harmless.clear()
            self._harmless.add(shape)
        elif finding is Finding.PAGE:
            after = Trial("page")
        elif finding is Finding.NO_PAGE:
            self._without_a_page[shape] += 1
            if self._without_a_page[shape] >= _MOST_WITHOUT_A_PAGE:
                after = Trial("open")
        if after.verdict == "order":
            self._warn(after)
        await self._settle(shape, after)
        # Any other may be a page that only seems to be an order, so its answer is kept.
        return _refusal(after.sign) if after.verdict == "order" and task.control else fetched

    async def _settle(self, shape: str, new: Trial) -> None:
        """Nothing takes an order's verdict back, though more requests may be added to it."""
        while (old := self._known.get(shape, _UNTRIED)) != new:
            if old.verdict == "order":
                sent = new.sent if new.verdict == "order" else ()
                new = replace(old, sent=tuple(dict.fromkeys(old.sent + sent)))
            elif old.verdict and not new.verdict:
                return
            await self._swap(shape, old, new)

    async def _swap(self, shape: str, expected: Trial, new: Trial) -> bool:
        found = await self._frontier.swap_trial(shape, expected, new)
        self._known[shape] = new if found == expected else found
        return found == expected

    def _warn(self, trial: Trial) -> None:
        for warning in trial.warnings():
            self._say(warning)

    def _end_turn(self, lease: Lease, fetched: Fetched) -> Fetched:
        self._frontier.release(lease, False)
        return fetched


def shape_of(task: Task) -> str:
    """A link that is no control has siblings only if it repeats the name of its page."""
    if task.control or not task.referrer:
        return task.control or task.url
    name = shapes.own_name(task.referrer)
    if name and name in task.url:
        shape = shapes.shape_of(task.url, (name,))
        if shape != shapes.shape_of(task.url):
            return shape
    return task.url


def _may_have_run(failure: Response | None) -> bool:
    """A server that is busy or away says so before it does anything."""
    if failure is None or failure.unreached or failure.status in (408, 429, 503):
        return False
    return not (failure.error or "").startswith(("connection refused", "TLS handshake"))


def _refusal(sign: str) -> Response:
    return Response(fault="skipped", error=actions.MAY_CHANGE + sign)
