"""Finds out whether a login has outlasted the answers that are held. If not, logs in again."""

import asyncio
from collections.abc import Sequence
from itertools import compress

from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import GONE, Response, Task
from tornado_crawl.parsing.html import is_html
from tornado_crawl.verify import signatures
from tornado_crawl.verify.login.keeper import MOST_FRUITLESS_LOGINS, Login, lost, too_short
from tornado_crawl.verify.login.markers import LoginMarker, View
from tornado_crawl.verify.login.membership import Knowledge, Membership, is_outage
from tornado_crawl.verify.probe import HEALTHY, Answer, Condition, Finding, Probe


class LoginCheck:
    def __init__(self, login: Login, probe: Probe) -> None:
        self._login = login
        self._probe = probe
        self._has_failed_once = False

    async def of(self, host: Membership, is_walled: bool, held: Sequence[Answer]) -> Finding:
        login = self._login
        async with login.turn:
            if not host.marker and login.has_password:
                await login.compare_sample(host)  # which may log in again
            if host.marker:
                return await self._by_marker(host, host.marker, is_walled, held)
            if is_walled and login.has_password and not login.fruitless:
                # One notice in place of every page may be how the site turns guests away.
                return await self._renew(host, held) or HEALTHY
            return await self._without_marker(host, held)

    async def _by_marker(
        self, host: Membership, marker: LoginMarker, is_walled: bool, held: Sequence[Answer]
    ) -> Finding:
        """Ask again for the page that members and guests see differently."""
        login, task = self._login, marker.task
        response = await login.fetch(task)
        view = host.view(task, response)
        # To log in again costs little, but cookies are given up only on better grounds.
        is_half = login.has_password and marker.is_half_guests(view)
        is_members = marker.is_members(view) and not is_half
        if login.mark.is_on(task, response) if login.mark else is_members:
            if host.second and host.second is not marker:
                return await self._by_marker(host, host.second, is_walled, held)
            login.fruitless, self._has_failed_once = 0, False
            return HEALTHY
        blocked = _blocked(task, response)
        host.has_failed_a_check = True
        is_guests = marker.is_guests(view) or login.page.asks(task, response)
        if is_walled and not is_guests:
            return HEALTHY if await host.learn_from_another_page() else blocked
        if is_outage(response):
            return blocked
        if not login.has_password:
            return await self._by_cookies(host, marker, view, is_guests) or blocked

        if is_guests:
            host.knowledge = Knowledge.ENOUGH
        finding = await self._renew(host, held, marker if is_guests and not is_half else None)
        if finding is None:
            return blocked
        if await host.learn(task) or host.marker:
            self._has_failed_once = False
            return finding
        if response.status in GONE:
            host.sampler.start_again()  # the page was deleted, so another must be found
            return finding
        if is_guests and self._has_failed_once:
            raise _still_a_guest(task)
        # A wall may have gone up just after the login.
        host.marker, self._has_failed_once = marker, True
        return blocked

    async def _by_cookies(
        self, host: Membership, marker: LoginMarker, view: View, is_guests: bool
    ) -> Finding | None:
        """The members' page is not as it was. Return None if a wall may be the cause."""
        host.marker, host.second = host.marker if marker is host.second else None, None
        if not is_guests or view.kind in (f"HTTP {status}" for status in GONE):
            for task in (marker.task, *host.recent_pages()):
                if await host.learn(task):
                    return HEALTHY  # it has only been changed or deleted
        if not is_guests:
            host.marker = marker
            return None
        for _ in range(0 if marker.is_sure or self._login.mark else 3):
            if marker.is_members(await host.guests_view(marker.task)):
                host.was_mistaken = not host.marker
                return HEALTHY
        raise lost(marker.task)

    async def _without_marker(self, host: Membership, held: Sequence[Answer]) -> Finding:
        """No page is known yet that shows a login. Look for one among those that were served."""
        login = self._login
        refused = [answer for answer in held if self._is_refusal(answer)]
        if refused or host.earlier:
            await login.compare_sample(host)
        if host.earlier and login.may_repeat(host.earlier):
            response = await login.fetch(host.earlier)
            if is_outage(response):
                return _blocked(host.earlier, response)
            await host.learn(host.earlier, response)
        lost_at, host.earlier = host.earlier, None
        if refused:
            for task in host.recent_pages(forget=True):
                if host.marker:
                    break
                response = await login.fetch(task)
                if login.page.asks(task, response):
                    lost_at = task
                else:
                    await host.learn(task, response)
        if host.marker:
            return HEALTHY
        if lost_at and not login.has_password:
            raise lost(lost_at)
        if lost_at and not login.fruitless and (finding := await self._renew(host, held)):
            return finding
        asking = next((a.lease.task for a in refused if self._asks(a)), None)
        if asking is None or not (login.has_password or login.mark):
            return HEALTHY
        if login.mark and (login.fruitless or not login.has_password):
            raise CrawlError(
                f"--logged-in matches nothing at {asking.url}, nor on any page before it. "
                "Check the selector, and that the login works."
            )
        if login.fruitless:
            raise _still_a_guest(asking)
        return await self._renew(host, held) or Finding(Condition.BLOCKED, refused[0].signature)

    def _is_refusal(self, answer: Answer) -> bool:
        return not signatures.is_served(answer.response) or self._asks(answer)

    def _asks(self, answer: Answer) -> bool:
        login, task, response = self._login, answer.lease.task, answer.response
        if response.status == 200 and login.page.is_at(task.url):
            return False
        lacks_mark = bool(login.mark) and response.status == 200 and is_html(response)
        return self._probe in answer.suspected_by and (
            lacks_mark or login.page.asks(task, response)
        )

    async def _renew(
        self, host: Membership, held: Sequence[Answer], marker: LoginMarker | None = None
    ) -> Finding | None:
        """Log in again. Return None if the site does not show its form."""
        login, spared = self._login, []
        login.traffic.hold()
        await login.traffic.until_all_are_answered()
        if marker and not login.mark:
            answers = list(held)
            proofs = await asyncio.gather(*(self._was_members(host, a, marker) for a in answers))
            spared = list(compress(answers, proofs))
        has_logged_in = await login.log_in_again()
        # If anything is raised, the crawl ends, and until then the others must go on waiting.
        login.traffic.release()
        if not has_logged_in:
            return None
        login.say_it_was_lost()
        login.fruitless = 0 if spared else login.fruitless + 1
        if login.fruitless > MOST_FRUITLESS_LOGINS:
            raise too_short()
        return Finding(Condition.LOGGED_OUT, spared=spared)

    async def _was_members(self, host: Membership, answer: Answer, marker: LoginMarker) -> bool:
        """Asking as a guest uses up nothing of a short login, as fetching the page again would."""
        task = answer.lease.task
        view = host.view(task, answer.response)
        if not (marker.tells_apart(view, marker.guests_view) and self._login.may_repeat(task)):
            return False
        return marker.tells_apart(view, await host.guests_view(task))


def _blocked(task: Task, response: Response) -> Finding:
    return Finding(Condition.BLOCKED, signatures.signature_of(task, response))


def _still_a_guest(task: Task) -> CrawlError:
    return CrawlError(
        f"The login failed: {task.url} still takes us for a guest. Check the --form values."
    )
