"""Keeps a crawl logged in: logs in, looks for a page that shows it, and logs in again for all.

`Membership` finds a page that a member and a guest see differently. From then on, an answer is
believed only once that page has been seen as a member's again. So it does not matter how the
site shows that a login has ended.
"""

import asyncio
from collections.abc import Callable
from typing import Literal

from tornado_crawl.auth.credentials import Credentials
from tornado_crawl.auth.login_page import LoginPage, offers_a_login
from tornado_crawl.auth.signin import FormIsAway, SignIn
from tornado_crawl.download.gate import Gate
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.net import retry
from tornado_crawl.urls import host_of
from tornado_crawl.verify import signatures
from tornado_crawl.verify.login.markers import Mark
from tornado_crawl.verify.login.membership import Membership, is_outage
from tornado_crawl.verify.login.traffic import Traffic

MOST_FRUITLESS_LOGINS = 6
#: Until a page shows the login, nothing shows its end. So after this many requests, a new section
#: that is the same for a guest is compared again with a new login. Each time, the number doubles.
_REQUESTS_OF_A_FRESH_LOGIN = 16
_TRIES_FOR_THE_FORM = 3
_PAGES_SEARCHED_FOR_A_LINK = 16
ASKS_FOR_LOGIN = "the page asks for a login that we do not have"


class Login:
    def __init__(
        self,
        credentials: Credentials,
        logged_in: str | None,
        gate: Gate,
        sign_in: SignIn,
        may_repeat: Callable[[Task], bool],
        clock: Clock,
        say: Callable[[str], None],
    ) -> None:
        self._credentials = credentials
        self._gate = gate
        self._fill_in_form = sign_in
        self._now = clock.now
        self._say = say
        self.may_repeat = may_repeat
        self.covers = credentials.covers
        self.has_password = bool(credentials.login_url)
        self.is_named_like_a_login = credentials.is_named_like_a_login
        self.mark = Mark(logged_in) if logged_in else None
        self.page = LoginPage(set(credentials.form))
        self.traffic = Traffic()
        #: Whoever compares pages, or checks the login, has this.
        self.turn = asyncio.Lock()
        self._hosts: dict[str, Membership] = {}
        #: How many logins there have been, and when the latest was made.
        self.count, self.count_at_last_page, self.began_at = 0, 0, 0.0
        self._is_due = self.has_password
        #: Where the latest login has led.
        self._landing = ""
        #: Logins in a row that ended before any page was known to be a member's.
        self.fruitless = 0
        #: Of the requests that were made to compare pages.
        self.failed_requests = 0
        self._requests_since_login, self._fresh_for = 0, _REQUESTS_OF_A_FRESH_LOGIN
        #: Pages that were served, and pages that asked for a login while nothing showed one.
        self._served = self._refused = 0
        #: The first pages that came with the user's cookies, and whether each offers a login.
        self._offers: dict[str, bool | None] = {}

    def counts_for(self, task: Task) -> bool:
        """Whether the login may count for a request."""
        return not task.as_guest and self.covers(task.url)

    async def log_in(self) -> None:
        """Submit the form at `--login`, and learn what that changes."""
        if self.has_password:
            await self._sign_in(may_be_in=bool(self._credentials.cookies))
        self._is_due = False

    def membership(self, host: str) -> Membership:
        if host not in self._hosts:
            self._hosts[host] = Membership(
                self.fetch, self.page, self.mark, self.may_repeat, self.count
            )
        return self._hosts[host]

    async def fetch(self, task: Task, visitor: Literal["member", "guest"] = "member") -> Response:
        response = await self._gate.fetch(task, visitor)
        self.failed_requests += is_outage(response) and response.fault != "disallowed"
        return response

    def is_ready(self, host: str) -> bool:
        """While it logs in or compares pages, no other request may leave."""
        return not (self._is_due or self.traffic.is_held or self.membership(host).sample)

    async def get_ready(self, host: str) -> None:
        if self.traffic.is_held:
            await self.traffic.until_released()
            return
        async with self.turn:
            if self._is_due:
                await self.log_in()
            await self.compare_sample(self.membership(host))

    def note_page_sent(self) -> None:
        self._requests_since_login += 1
        self.count_at_last_page = self.count
        self.traffic.note_sent()

    async def compare(self, host: str, task: Task) -> None:
        """See whether a guest is given something else than we are."""
        if (response := await self.fetch(task)).status == 200:
            self._note_offer(task, response)
            await self.membership(host).probe_as_guest(task, response)
        async with self.turn:
            await self.compare_sample(self.membership(host))

    async def compare_sample(self, host: Membership) -> None:
        if host.sample is None:
            return
        self.traffic.hold()
        (task, response), host.sample = host.sample, None
        if not await host.learn(task, response):
            await self._compare_with_a_new_login(host, task)
        self.traffic.release()

    async def _compare_with_a_new_login(self, host: Membership, task: Task) -> None:
        """A page may be the same for us as for a guest only because we have become one."""
        if not host.is_searching:
            return
        if not self.has_password:
            if host.faded and host.faded.is_plainly_a_login:
                raise lost(task)
            return
        if not host.faded:
            is_stale = self._requests_since_login >= self._fresh_for
            if self._knows_members or not (is_stale and host.sampler.is_in_a_new_section(task)):
                return
            self._fresh_for *= 2
        for _ in range(MOST_FRUITLESS_LOGINS):
            if not await self.log_in_again():
                return
            if await host.learn(task) or host.had_members:
                self.say_it_was_lost()
            if not host.faded:
                return
        raise too_short()

    async def refresh(self) -> bool:
        """See to it that the login has only just been made. Return False if it cannot be."""
        if not self.has_password or not (self._requests_since_login or self._is_due):
            return True
        for attempt in range(_TRIES_FOR_THE_FORM):
            try:
                await self._sign_in(may_be_in=True)
                self._requests_since_login, self._is_due = 0, False
                return True
            except FormIsAway:
                await asyncio.sleep(retry.back_off(attempt))
            except CrawlError:  # the form may have needed a code that works only once
                break
        return False

    def say_it_was_lost(self) -> None:
        self._say("The site ended the session; logging in again.")

    @property
    def _knows_members(self) -> bool:
        return any(host.marker for host in self._hosts.values())

    def may_be_guests(self, task: Task, response: Response) -> bool:
        """Whether an answer has to wait until the login is seen to have outlasted it."""
        if not self.counts_for(task):
            return False
        if self.mark:
            is_marked = self.mark.is_on(task, response)
            if is_marked:
                self.fruitless = 0
            return not is_marked
        host = self.membership(host_of(task.url))
        is_plain = signatures.is_served(response) and not self.page.asks(task, response)
        return host.had_members or host.is_looking or not is_plain

    def as_recorded(self, task: Task, response: Response) -> Response:
        """Return what to record for an answer that is believed."""
        if (response.status or 0) >= 400 or not self.page.asks(task, response):
            self._served += signatures.is_served(response)
            self._note_offer(task, response)
            return response
        if response.status == 200 and self.page.is_at(task.url):
            return Response(fault="skipped", error="the login page")
        # Unless the cookies are known to work, a resume with other ones tries the page again.
        is_unproven = not self.membership(host_of(task.url)).marker
        self._refused += is_unproven
        return Response(fault="lasting", error=ASKS_FOR_LOGIN, unreached=is_unproven)

    def with_session(self, task: Task, response: Response) -> str:
        """If a start URL asks for the login, return it with what the login has added to a URL.

        Some programs keep their session there, and every link of theirs then carries it on.
        """
        page, _, added = self._landing.partition("?")
        if not (added and task.seed and self.page.asks(task, response)):
            return ""
        own, _, given = task.url.partition("?")
        names = {pair.partition("=")[0] for pair in given.split("&")}
        pairs = [pair for pair in added.split("&") if pair.partition("=")[0] not in names]
        is_same_page = own.removesuffix("index.php") == page.removesuffix("index.php")
        return f"{own}?{'&'.join(filter(None, [*pairs, given]))}" if is_same_page and pairs else ""

    def _note_offer(self, task: Task, response: Response) -> None:
        if not self.has_password and len(self._offers) < _PAGES_SEARCHED_FOR_A_LINK:
            self._offers[task.url] = offers_a_login(response)

    def sign_of_dead_cookies(self, trusts_links: bool) -> str:
        """Where no page differs from a guest's, say what shows that one should."""
        if self.has_password or self.mark or any(h.had_members for h in self._hosts.values()):
            return ""
        if False in self._offers.values():
            return ""
        if name := self._credentials.expired_login:
            return f"the cookie {name!r} has expired"
        url = next((url for url, offers in self._offers.items() if offers), None)
        return (
            f"{url} offers to log in" if url and trusts_links and self.is_named_like_a_login else ""
        )

    def conclude(self) -> None:
        """The crawl has ended. Tell the user if nothing ever showed that we were logged in."""
        if any(
            host.marker or host.differing for host in self._hosts.values() if not host.was_mistaken
        ):
            return
        if self.has_password and self._served > 1 and not self.mark:
            self._say(
                "No page looked different for the login, so its loss would have gone unnoticed. "
                "Name what only members see with --logged-in."
            )
        elif self._refused >= max(1, self._served) and self.is_named_like_a_login:
            raise CrawlError(
                f"The session is lost: {self._refused:,} page(s) ask for a login, and the "
                "cookies make no difference to any other. Renew the cookies."
            )

    async def log_in_again(self) -> bool:
        """Return whether there was a form to submit."""
        # A late answer to the old login could wipe the new one's cookie.
        await self.traffic.until_all_are_answered()
        try:
            return await self._sign_in(may_be_in=True)
        except FormIsAway:
            return False

    async def _sign_in(self, may_be_in: bool) -> bool:
        url, form = self._credentials.login_url or "", self._credentials.form
        landing = await self._fill_in_form(
            url, form, lambda task: self._gate.fetch(task, is_login=True), self.page, may_be_in
        )
        if landing is None:
            return False
        self.count, self.began_at, self._requests_since_login = self.count + 1, self._now(), 0
        for host in self._hosts.values():
            host.note_new_login(self.count)
        task, response = landing
        self._landing = task.url if task.chain else ""
        if task.chain and response.status == 200 and self.may_repeat(task):
            await self.membership(host_of(task.url)).learn(Task(task.url), response)
        return True


def lost(task: Task) -> CrawlError:
    return CrawlError(f"The session is lost: {task.url} takes us for a guest. Renew the cookies.")


def too_short() -> CrawlError:
    return CrawlError("The login failed: the site keeps ending it after a few requests.")
