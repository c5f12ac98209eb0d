"""Tells from its answer whether a request was an order. That may take requests of its own."""

from collections.abc import Callable
from enum import Enum, auto

from tornado_crawl.auth.login_page import LoginPage, leads_to, offers_a_login
from tornado_crawl.download.referrers import Referrers, Seen, Unreadable
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.parsing.html import is_html
from tornado_crawl.readonly import actions, answers, rules
from tornado_crawl.urls import host_of

#: A page that adds fewer words than this to the one that linked to it says nothing of its own.
_FEW_WORDS = 30
#: A site may have a lasting notice on every page, and each closer look costs requests.
_MOST_FALSE_ALARMS = 8


class Finding(Enum):
    PAGE = auto()
    #: It was refused, is gone or leads on. Its siblings may be anything.
    NO_PAGE = auto()
    #: The site was not itself, or we were not logged in, so nothing was done.
    VOID = auto()
    #: It answered as an order does, but the site or the login failed before that was confirmed.
    UNSURE = auto()


class Evidence:
    def __init__(
        self, referrers: Referrers, may_be_a_wall: Callable[[Task, Response], bool]
    ) -> None:
        self._may_be_a_wall = may_be_a_wall
        self._referrers = referrers
        self._login_page = LoginPage(set())
        self._preferences = answers.Preferences()
        self._false_alarms = 0

    def note(self, task: Task, response: Response) -> None:
        """For the answers that are not to be judged."""
        self._preferences.are_changed_by(task, response)

    async def weigh(self, task: Task, response: Response) -> Finding | str:
        """Return the sign of an order, or else what it was."""
        sets_preference = self._preferences.are_changed_by(task, response)
        try:
            finding = await self._weigh(task, response, sets_preference)
            if finding is Finding.PAGE and task.control and self._may_be_a_wall(task, response):
                finding = Finding.NO_PAGE  # a wall may spare the page that linked to it
            is_members = offers_a_login(response) is False or not is_html(response)
            if finding in (Finding.PAGE, Finding.NO_PAGE) and task.control and not is_members:
                # A wall, or the end of the login, must not clear a shape.
                return finding if (await self._as_member(task)).shows(task) else Finding.VOID
            return finding
        except Unreadable:
            target = leads_to(task, response)
            return Finding.UNSURE if target and answers.leads_back(task, target) else Finding.VOID

    async def _weigh(self, task: Task, response: Response, sets_preference: bool) -> Finding | str:
        if target := leads_to(task, response):
            return await self._weigh_redirect(task, response, target, sets_preference)
        if (response.status or 0) >= 400:
            return Finding.NO_PAGE
        sign = answers.PREFERENCE if sets_preference else await self._in_page(task, response)
        return await self._if_for_members(task, sign, Finding.PAGE) if sign else Finding.PAGE

    async def weigh_failure(self, task: Task) -> Finding | str:
        """No proper answer came. The order may have been carried out all the same."""
        try:
            await self._referrers.fetch(task.referrer or "", task, as_guest=True)  # is it up?
            return await self._if_for_members(task, answers.NO_ANSWER, Finding.NO_PAGE)
        except Unreadable:
            return Finding.VOID

    async def _weigh_redirect(
        self, task: Task, response: Response, target: str, sets_preference: bool
    ) -> Finding | str:
        if self._login_page.asks(task, response):
            return Finding.VOID
        is_elsewhere = host_of(target) != host_of(task.url)
        if is_elsewhere or response.status in (301, 308) or rules.is_respelling(task.url, target):
            return Finding.NO_PAGE
        is_back = answers.leads_back(task, target)
        if sets_preference and is_back:
            return answers.PREFERENCE
        if not (is_back or task.control):
            return Finding.NO_PAGE
        if not actions.address_sign(target):
            first = (await self._referrers.fetch(target, task)).messages
            if first.done or first.refused:  # only one that is shown once is about our request
                second = (await self._referrers.fetch(target, task)).messages
                if first.refused - second.refused:
                    return Finding.NO_PAGE
                if first.done - second.done:
                    return answers.FLASH
        if is_back:
            return await self._if_for_members(task, answers.BACK, Finding.NO_PAGE)
        return Finding.NO_PAGE

    async def _in_page(self, task: Task, response: Response) -> str:
        if response.status in (204, 205):
            return answers.NO_PAGE
        has_alarm = self._false_alarms < _MOST_FALSE_ALARMS and answers.may_have_a_message(response)
        if not (task.control or has_alarm):
            return ""
        page = self._referrers.read(task.url, response)
        is_the_list = bool(task.control) and list(page.controls.values()).count(task.control) > 1
        if not (page.messages.done or is_the_list):
            return ""
        referrer = await self._as_member(task)
        said = page.messages.done - referrer.messages.done
        news = page.words - referrer.words
        if said and len(news.difference(*map(str.split, said))) < _FEW_WORDS:
            return answers.FLASH
        self._false_alarms += 1
        return answers.NO_PAGE if is_the_list and not news else ""

    async def _as_member(self, task: Task) -> Seen:
        """A page that shows the link to guests may be a guest's view, not to be had as a member."""
        as_guest = await self._referrers.of(task, as_guest=True)
        if as_guest.shows(task):
            return as_guest
        return await self._referrers.fetch(task.referrer or "", task)

    async def _if_for_members(self, task: Task, sign: str, otherwise: Finding) -> Finding | str:
        """What every visitor's crawl may ask for is no order."""
        if (await self._referrers.of(task, as_guest=True)).shows(task):
            return otherwise
        now = await self._referrers.fetch(task.referrer or "", task)
        # Once more, since a wall may have hidden the link from the guest.
        as_guest = await self._referrers.fetch(task.referrer or "", task, as_guest=True)
        if as_guest.shows(task):
            return otherwise
        # An order may take its own link away, but so does the end of a login.
        return sign if now.shows(task) or now.links - as_guest.links else Finding.UNSURE
