"""Looks for a page of one host that a member and a guest see differently."""

from collections.abc import Awaitable, Callable
from enum import Enum, auto
from typing import Literal, Protocol

from tornado_crawl.auth.login_page import LoginPage, leads_to
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.net import retry
from tornado_crawl.verify.login.markers import SERVED, LoginMarker, Mark, Varying, View
from tornado_crawl.verify.login.sampling import Sampler, shape_of


class Fetch(Protocol):
    def __call__(
        self, task: Task, visitor: Literal["member", "guest"] = "member"
    ) -> Awaitable[Response]: ...


class Knowledge(Enum):
    """How much is known of how a host shows a login. It only grows.

    NOTHING --a page differs--> A_DIFFERENCE --a second does, or guests are refused--> ENOUGH
    GIVEN --a page has what `--logged-in` names--> ENOUGH
    """

    NOTHING = auto()
    #: It may be a greeting for any cookie, which would outlast the login.
    A_DIFFERENCE = auto()
    GIVEN = auto()
    #: Some page shows when the login ends.
    ENOUGH = auto()


class Membership:
    """What is known of how one host treats members."""

    def __init__(
        self,
        fetch: Fetch,
        login_page: LoginPage,
        mark: Mark | None,
        may_repeat: Callable[[Task], bool],
        login: int,
    ) -> None:
        self._may_repeat = may_repeat
        self._fetch = fetch
        self._login_page = login_page
        self._mark = mark
        self.marker: LoginMarker | None = None
        #: A lesser marker, on another kind of page. The first may be a greeting for any cookie.
        self.second: LoginMarker | None = None
        #: The marker with which the last comparison began, if it was gone by the end.
        self.faded: LoginMarker | None = None
        self.sampler = Sampler()
        #: A page to compare with a guest's view, before the next request if there is one.
        self.sample: tuple[Task, Response] | None = None
        #: A page for members from an earlier login or run, until it has been looked at.
        self.earlier: Task | None = None
        self.knowledge = Knowledge.GIVEN if mark else Knowledge.NOTHING
        #: The number of the present login, and of the last under which a new difference was seen.
        self._login, self.shown_under = login, 0
        #: The page that seemed to be for members turned out to change by chance.
        self.was_mistaken = False
        self.has_failed_a_check = False
        #: Pages that gave a sure marker.
        self._sure: set[str] = set()
        #: Pages that gave any marker, while the search lasts.
        self.differing: set[str] = set()
        self._varying = Varying()

    @property
    def is_searching(self) -> bool:
        return self.knowledge in (Knowledge.NOTHING, Knowledge.A_DIFFERENCE)

    @property
    def had_members(self) -> bool:
        return self.knowledge in (Knowledge.A_DIFFERENCE, Knowledge.ENOUGH)

    def note_difference(self) -> None:
        self.knowledge = Knowledge.A_DIFFERENCE if self.is_searching else Knowledge.ENOUGH

    @property
    def is_looking(self) -> bool:
        return bool(self.sample) or not self.sampler.has_had_first_samples

    @property
    def shows_a_loss(self) -> bool:
        """Whether a check that passes proves that the login has held all along."""
        return bool(self.marker) and not self.is_searching

    @property
    def _is_settled(self) -> bool:
        """A front page may greet us for as long as we have a cookie, so a second page is sought."""
        marker = self.marker
        if not (marker and marker.is_sure):
            return False
        return bool(self._mark) or marker.guests_view.kind != SERVED or len(self._sure) > 1

    def wants_sample(self, task: Task) -> bool:
        is_wanted = not self._is_settled and self.sampler.wants_sample(task)
        return is_wanted and not self._was_compared(task) and self.may_compare(task)

    def _was_compared(self, task: Task) -> bool:
        return task.url in self._sure or bool(self.marker and self.marker.task.url == task.url)

    def wants_probe(self, task: Task, response: Response) -> bool:
        """Whether to see how a guest is shown a page that is no sample."""
        if not (self.is_searching and response.status == 200 and isinstance(response.body, bytes)):
            return False
        is_wanted = not self._was_compared(task) and self.sampler.wants_probe(task)
        return is_wanted and self.may_compare(task)

    def may_compare(self, task: Task) -> bool:
        """A control that only a wall has answered may yet turn out to be an order."""
        return not task.control and self._may_repeat(task)

    async def probe_as_guest(self, task: Task, response: Response) -> None:
        """Make the page a sample if a guest sees it differently. The others need not wait."""
        as_guest = await self._fetch(task, "guest")
        if is_outage(as_guest) or as_guest.fault or not self.is_searching:
            return
        is_same = as_guest.status == 200 and as_guest.body == response.body
        if is_same and not leads_to(task, as_guest):
            return  # as on any static site, and far quicker to see than by their views
        view = self.view(task, response)
        if view.kind == SERVED and not self._varying.explains(view, self.view(task, as_guest)):
            self.sample = self.sample or (task, response)

    def recent_pages(self, forget: bool = False) -> list[Task]:
        """Return those that may be asked for again, the latest first."""
        return list(filter(self.may_compare, self.sampler.recent_pages(forget)))

    async def learn_from_another_page(self) -> bool:
        """The members' page is not as it was, but that may be no more than its own trouble."""
        broken, self.marker = self.marker, None
        others = (task for task in self.recent_pages() if not broken or task.url != broken.task.url)
        other = next(others, None)
        if other and await self.learn(other):
            return True
        self.marker = broken
        return False

    def note_new_login(self, number: int) -> None:
        """What tells members from guests may include tokens of the one login."""
        self._login = number
        if self.marker:
            self.earlier, self.marker, self.second = self.marker.task, None, None

    def view(self, task: Task, response: Response) -> View:
        return View.of(task, response, self._login_page)

    async def guests_view(self, task: Task) -> View:
        return self.view(task, await self._fetch(task, "guest"))

    async def learn(self, task: Task, response: Response | None = None) -> bool:
        """Compare a page as we and a guest see it. Return whether that shows a login."""
        self.faded = None
        if response is None or response.status == 304:
            response = await self._fetch(task)
        mark, members, guests = self._mark, [self.view(task, response)], list[View]()
        if members[0].kind != SERVED or (mark and not mark.is_on(task, response)):
            return False
        # The two take turns, so that a clock or a new post cannot pass for a difference.
        while True:
            as_guest = await self._fetch(task, "guest")
            if is_outage(as_guest) or as_guest.fault:
                return False
            if mark and mark.is_on(task, as_guest):
                raise CrawlError(f"--logged-in also matches what a guest sees at {task.url}")
            guests.append(self.view(task, as_guest))
            marker = LoginMarker(task, members, guests, is_sure=bool(mark))
            if self.second and self.shows_a_loss and not marker.is_sure:
                return False  # a third lesser marker would be of no use
            if not marker or len(members) == (2 if marker.is_sure else 3):
                break
            members.append(self.view(task, await self._fetch(task)))
        self._varying.learn(guests)
        if marker:
            self._adopt(marker)
        elif self._has_faded(members[0], members[-1], guests[-1]):
            self.faded = LoginMarker(task, members[:1], guests)
        return bool(marker)

    def _adopt(self, marker: LoginMarker) -> None:
        task = marker.task
        if marker.is_sure:
            self._sure.add(task.url)
        if not self.marker or marker.is_sure:
            self.marker, self.earlier = marker, None
            self.note_difference()
        elif not self.second and shape_of(task) != shape_of(self.marker.task):
            self.second = marker
        if not self.is_searching or task.url not in self.differing:
            self.shown_under = self._login
        if self.is_searching and task.url not in self.differing:
            self.differing.add(task.url)
            if self._is_settled or len(self.differing) > 1:
                self.knowledge = Knowledge.ENOUGH

    def _has_faded(self, first: View, last: View, guests: View) -> bool:
        """A notice that is shown once, such as "Welcome back", takes the place of nothing."""
        varying = self._varying
        if not varying.explains(last, guests):
            return False
        if guests.kind != SERVED or first.offers_logout > guests.offers_logout:
            return True
        return bool(varying.only_in(first, guests) and varying.only_in(guests, first))


def is_outage(response: Response) -> bool:
    return response.status is None or retry.is_worth_another_try(response)
