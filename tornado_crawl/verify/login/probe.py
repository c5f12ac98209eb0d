"""The probe for a lost login. It serves the pages that a browser has built too.

An answer that may be a guest's is held until the login is seen to have outlasted it. While no page
is known that would show a loss, answers pass, and their records are marked with the login that they
were fetched under. So are rendered pages, whose data is loaded after their answer was let go. So
are a few answers that look like a member's, where the crawl cannot go on without their links: or
each page of a listing would cost a check.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from tornado_crawl.download.gate import Gate
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.job.options import Job
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.doubts import Doubt
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Lease, Load, Response, Task
from tornado_crawl.parsing.html import is_html
from tornado_crawl.verify import signatures
from tornado_crawl.verify.host_record import LONGEST_RUN, RUN
from tornado_crawl.verify.ledger import Ledger
from tornado_crawl.verify.login.checks import LoginCheck
from tornado_crawl.verify.login.keeper import Login
from tornado_crawl.verify.login.membership import Membership
from tornado_crawl.verify.login.sampling import worth_looking_back_at
from tornado_crawl.verify.probe import HEALTHY, Answer, Condition, Finding, Probe, Review
from tornado_crawl.verify.signatures import Signature

_LOGIN = "login"
#: Of a doubt's pages, the most that are compared with a guest's view if none has shown the login.
_PAGES_LOOKED_BACK_AT = 64
#: For fewer pages than this, a second login would cost the site more than the whole crawl.
_FEWEST_PAGES = 4
#: So many answers may pass or wait before a check, while every check of their host has passed.
_CALM_RUN = 50


class LoginProbe(Probe):
    causes = (_LOGIN,)
    releases_every_answer = True

    def __init__(
        self,
        login: Login,
        job: Job,
        gate: Gate,
        frontier: Frontier,
        ledger: Ledger,
        may_repeat: Callable[[Task], bool],
        clock: Clock,
    ) -> None:
        self.login = login
        self._check = LoginCheck(login, self)
        self._ledger = ledger
        self._may_repeat = may_repeat
        self._job = job
        self._gate = gate
        self._frontier = frontier
        #: Then `render/member.py` looks for the mark on each page.
        self._is_judged_in_browser = bool(job.renders and job.logged_in)
        self._run = clock.token()
        self._now = clock.now
        #: There, any node may settle a doubt, and only the one that raised it could confirm it.
        self._is_in_a_cluster = frontier.is_remote
        #: By host: how many held answers call for a check. Each check that passes doubles it.
        self._run_lengths: defaultdict[str, int] = defaultdict(lambda: RUN)
        #: By host: when the latest check began, and how many answers have passed without one since.
        self._checked_at: defaultdict[str, float] = defaultdict(float)
        self._unchecked: Counter[str] = Counter()
        #: This run's open doubts, each with the number of its login. A check that passes confirms
        #: those that were there when it began, so what comes meanwhile needs a new one.
        self._open: dict[Doubt, int] = {}
        self._checks = 0
        #: Marked pages that no browser has built. Only those can be compared with a guest's.
        self._plain_pages = 0
        self._settling = asyncio.Lock()

    def suspects(self, answer: Answer) -> bool:
        return self.login.may_be_guests(answer.lease.task, answer.response)

    def is_cleared_by(self, suspect: Answer, later: Answer) -> bool:
        return later.is_proof and self not in later.suspected_by

    def wants_check(self, held: Sequence[Answer], suspects: int, is_overdue: bool) -> bool:
        host = held[0].lease.host
        membership = self.login.membership(host)
        if self.login.mark or membership.has_failed_a_check or not membership.shows_a_loss:
            return is_overdue or suspects >= self._run_lengths[host]
        if is_overdue:
            is_due = suspects + self._unchecked[host] >= _CALM_RUN
            return is_due or self._is_in_a_cluster or not self._may_pass(membership, held)
        return suspects >= max(_CALM_RUN, self._run_lengths[host])

    def _may_pass(self, membership: Membership, held: Sequence[Answer]) -> bool:
        """Whether each suspect looks like a member's, or came before one that does was sent for."""
        marker, vouched_until = membership.marker, 0.0
        assert marker is not None
        for answer in reversed(held):
            task, response = answer.lease.task, answer.response
            if self not in answer.suspected_by:
                continue
            if task.redone or not self._may_repeat(task):
                return False
            if answer.ended > vouched_until:
                if not (is_html(response) and marker.has_sign(membership.view(task, response))):
                    return False
                vouched_until = max(vouched_until, response.started)
        return True

    async def check(self, lease: Lease, held: Sequence[Answer]) -> Finding:
        is_walled = bool(lease.host_state.wall_signature)
        if not (is_walled or any(self in answer.suspected_by for answer in held)):
            return HEALTHY
        return await self._check_host(lease.host, is_walled, held)

    async def _check_host(self, host: str, is_walled: bool, held: Sequence[Answer]) -> Finding:
        login, membership = self.login, self.login.membership(host)
        earlier, number = list(self._open) if membership.shows_a_loss else [], login.count
        self._checks += membership.shows_a_loss
        self._checked_at[host], self._unchecked[host] = self._now(), 0
        finding = await self._check.of(membership, is_walled, held)
        if finding.condition is Condition.LOGGED_OUT and login.fruitless > 1:
            await self._gate.narrow(host, "its logins last for only a few requests")
        is_well = finding.condition is Condition.HEALTHY
        run_length = min(2 * self._run_lengths[host], LONGEST_RUN) if is_well else RUN
        self._run_lengths[host] = run_length
        if is_well and membership.shows_a_loss and login.count == number:
            for doubt in earlier:
                if doubt.host == host and self._open[doubt] == number:
                    del self._open[doubt]
                    self._ledger.confirm(doubt)
        return finding

    def on_finding(self, host: str, finding: Finding) -> None:
        if finding.wall:  # the pages that were compared meanwhile may have shown nothing else
            self.login.membership(host).sampler.start_again()

    def distrusts(self, answer: Answer, wall: Signature) -> bool:
        is_page = signatures.is_served(answer.response) and not answer.sounds_like_a_wall
        return is_page and self in answer.suspected_by

    def on_release(self, answer: Answer) -> Response | None:
        login, lease, response = self.login, answer.lease, answer.response
        if not login.counts_for(lease.task):
            return response
        if self in answer.suspected_by and response.started < login.began_at:
            return None  # no check has seen how the login before this one ended
        if login.membership(lease.host).is_searching and not self._is_judged_in_browser:
            self._plain_pages += lease.task.role == "page"
            self._mark(lease, response.started, answer.signature.status)
        elif self._is_unchecked(answer):
            self._unchecked[lease.host] += 1
            self._mark(lease, response.started, answer.signature.status)
        return login.as_recorded(lease.task, response)

    def _is_unchecked(self, answer: Answer) -> bool:
        is_suspect = self in answer.suspected_by and not self.login.mark
        return is_suspect and answer.ended > self._checked_at[answer.lease.host]

    def on_rendered(self, lease: Lease, loads: Sequence[Load]) -> None:
        """`loads` is the data that the page has asked its own site for."""
        if self.login.counts_for(lease.task) and not self._is_judged_in_browser:
            self._plain_pages -= self.login.membership(lease.host).is_searching
            if loads:
                self._mark(lease, min(load.response.started for load in loads), 200)

    def _mark(self, lease: Lease, asked_at: float, status: int) -> None:
        if self._may_repeat(lease.task):
            number = self.login.count - (asked_at < self.login.began_at)
            doubt = Doubt(_LOGIN, lease.host, f"{self._run} {number} {self._checks}")
            self._open[doubt] = number
            self._ledger.mark(doubt, lease, status)

    async def settle(self, doubt: Doubt, review: Review) -> bool:
        async with self._settling:
            login, membership = self.login, self.login.membership(doubt.host)
            if doubt.detail.startswith(self._run) and doubt not in self._open:
                return True  # the check for another doubt has just confirmed it
            number = self._open.get(doubt)
            if number == login.count and membership.shows_a_loss:
                await self._check_host(doubt.host, False, [])
                return self._open.pop(doubt, None) is None
            self._open.pop(doubt, None)
            if self._is_too_late_to_ask(doubt, number):
                return False
            if number is None:
                if await self._has_a_members_page(doubt.host):
                    return False
                can_look_back = login.has_password or login.is_named_like_a_login
            else:
                can_look_back = login.has_password and self._plain_pages >= _FEWEST_PAGES
            if can_look_back and not await self._is_the_same_for_guests(doubt, review):
                return False
            if can_look_back and not self._open:  # or a session would log in anew for every page
                self._plain_pages = 0
            await self._refuse_dead_cookies(doubt, review)
        async with self._settling:  # a doubt that waits for its turn may yet show the login
            return not self._is_too_late_to_ask(doubt, number)

    def _is_too_late_to_ask(self, doubt: Doubt, number: int | None) -> bool:
        """Whether the login is known to matter, and nothing can show how the doubt's own ended."""
        login, membership = self.login, self.login.membership(doubt.host)
        is_outdated = number != login.count_at_last_page or membership.shown_under > (number or 0)
        return is_outdated and membership.had_members

    async def _has_a_members_page(self, host: str) -> bool:
        """A run that has had nothing to fetch has not heard what the others found."""
        async with self._frontier.permit(host) as host_state:
            return bool(host_state and host_state.members_page)

    async def _refuse_dead_cookies(self, doubt: Doubt, review: Review) -> None:
        """The doubt stays open, so that a resume with new cookies makes these records again."""
        login, trusts_links = self.login, not self._job.renders  # a script may hide such a link
        if self._job.accept_changes or not login.sign_of_dead_cookies(trusts_links):
            return
        tasks = (await review.records(_FEWEST_PAGES)).sample
        for task in filter(login.membership(doubt.host).may_compare, tasks):
            await login.compare(doubt.host, task)
        if sign := login.sign_of_dead_cookies(trusts_links):
            raise CrawlError(
                f"The cookies make no member: {sign}, and no page differs from a guest's. "
                "Renew the cookies. If a guest's view will do, add --accept-changes."
            )

    async def _is_the_same_for_guests(self, doubt: Doubt, review: Review) -> bool:
        """No page has shown the login, perhaps because it had ended. So try some with a new one."""
        login, membership = self.login, self.login.membership(doubt.host)
        total, tasks = await review.records(_PAGES_LOOKED_BACK_AT)
        sample = worth_looking_back_at(list(filter(membership.may_compare, tasks)), total)
        known = len(membership.differing), membership.shown_under
        if not (sample and await login.refresh()):
            return not sample or await review.is_healthy(sample[0])
        failures = login.failed_requests
        for task in sample:
            if (len(membership.differing), membership.shown_under) != known:
                break
            await login.compare(doubt.host, task)
        if (len(membership.differing), membership.shown_under) != known:
            login.say_it_was_lost()
            return False
        return login.failed_requests == failures and await review.is_healthy(sample[0])

    def conclude(self) -> None:
        if not (self._job.renders and self._job.login):  # whose login no cookie need show
            self.login.conclude()
