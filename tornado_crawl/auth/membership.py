"""Looks for a page of one host that a member and a guest see differently."""

import re
from collections import Counter, deque
from collections.abc import Awaitable, Callable
from typing import Literal, Protocol

from tornado_crawl.auth.login_page import LoginPage, leads_to
from tornado_crawl.auth.views import SERVED, Contrast, Mark, Varying, View
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.policy import retry

#: The first pages are compared whatever they are, but only so many of one shape of URL.
_FIRST_SAMPLES, _SAMPLES_OF_A_SHAPE = 16, 2
#: After those, only the first pages of a section that has had none, up to this many in all.
_MOST_SAMPLES = 64
#: Until two pages show the login, this many others get a glance as a guest, and then one in ten.
_FIRST_GLANCES, _PAGES_TO_A_GLANCE = 256, 10
_MOST_UNPROVEN = 20_000
_MOST_RECENT = 6
_NUMBERS = re.compile(r"\d+")


class Fetch(Protocol):
    def __call__(
        self, task: Task, visitor: Literal["member", "guest"] = "member", is_login: bool = False
    ) -> Awaitable[Response]: ...


class Membership:
    """What is known of how one host treats members."""

    def __init__(
        self,
        fetch: Fetch,
        login_page: LoginPage,
        mark: Mark | None,
        may_repeat: Callable[[Task], bool],
    ) -> None:
        self._may_repeat = may_repeat
        self._fetch = fetch
        self._login_page = login_page
        self._mark = mark
        self.contrast: Contrast | None = None
        #: A lesser contrast, on another kind of page. The first may be a greeting for any cookie.
        self.second: Contrast | None = None
        #: The contrast with which the last comparison began, if it was gone by the end.
        self.faded: Contrast | None = None
        #: Pages that were recorded with nothing to show that the login still held.
        self.unproven: deque[Task] = deque(maxlen=_MOST_UNPROVEN)
        #: Those of them that were fetched with an earlier login, and those to be fetched again.
        self._outdated: deque[Task] = deque(maxlen=_MOST_UNPROVEN)
        self.disproved: list[Task] = []
        #: A page to compare with a guest's view, before the next request if there is one.
        self.sample: tuple[Task, Response] | None = None
        #: The request for a sample is on its way.
        self.is_sampling = False
        #: The latest pages that were served, one of each shape of URL.
        self._recent: dict[str, Task] = {}
        #: A page for members from an earlier login or run, until it has been looked at.
        self.earlier: Task | None = None
        self.had_members = False
        #: The page that seemed to be for members turned out to change by chance.
        self.was_mistaken = False
        self._shapes: Counter[str] = Counter()
        self._sections: Counter[str] = Counter()
        #: Pages that gave a sure contrast.
        self._sure: set[str] = set()
        #: Pages that gave any contrast, while the search lasts.
        self._differing: set[str] = set()
        self._varying = Varying()
        self._unsampled = 0
        #: It is not yet known that any page shows when the login ends.
        self.is_searching = mark is None

    @property
    def is_looking(self) -> bool:
        return self.is_sampling or self._shapes.total() < _FIRST_SAMPLES

    @property
    def _is_settled(self) -> bool:
        """A front page may greet us for as long as we have a cookie, so a second page is sought."""
        contrast = self.contrast
        if not (contrast and contrast.is_sure):
            return False
        return bool(self._mark) or contrast.guests_view.kind != SERVED or len(self._sure) > 1

    def wants_sample(self, task: Task) -> bool:
        total = self._shapes.total()
        if task.role != "page" or total >= _MOST_SAMPLES or self._is_settled:
            return False
        if total < _FIRST_SAMPLES:
            like_it = self._shapes[_shape(task)]
        else:
            like_it = self._sections[_section(task)]
        return (
            like_it < _SAMPLES_OF_A_SHAPE and task.url not in self._sure and self._may_repeat(task)
        )

    def wants_glance(self, task: Task, response: Response) -> bool:
        """Whether to see how a guest is shown a page that is no sample."""
        if not (self.is_searching and response.status == 200 and isinstance(response.body, bytes)):
            return False
        self._unsampled += 1
        is_due = self._unsampled <= _FIRST_GLANCES or not self._unsampled % _PAGES_TO_A_GLANCE
        return is_due and self._may_repeat(task)

    async def glance(self, task: Task, response: Response) -> None:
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

    def note_recorded(self, task: Task) -> None:
        if self.is_searching and task.role == "page" and self._may_repeat(task):
            self.unproven.append(task)

    def end_search(self) -> None:
        """A page is known that shows when the login ends, and it vouches for the earlier ones."""
        self.is_searching = False
        self.unproven.clear()

    def count_sample(self, task: Task) -> None:
        self._shapes[_shape(task)] += 1
        self._sections[_section(task)] += 1

    def is_in_a_new_section(self, sample: Task) -> bool:
        return self._sections[_section(sample)] <= _SAMPLES_OF_A_SHAPE

    def look_again(self) -> None:
        self._shapes.clear()
        self._sections.clear()

    def note_served(self, task: Task) -> None:
        shape = _shape(task)
        self._recent.pop(shape, None)
        self._recent[shape] = task
        if len(self._recent) > _MOST_RECENT:
            del self._recent[next(iter(self._recent))]

    def recent_pages(self, forget: bool = False) -> list[Task]:
        """Return those that may be asked for again, the latest first."""
        pages = list(filter(self._may_repeat, reversed(self._recent.values())))
        if forget:
            self._recent.clear()
        return pages

    async def learn_from_another_page(self) -> bool:
        """The members' page is not as it was, but that may be no more than its own trouble."""
        broken, self.contrast = self.contrast, None
        others = (task for task in self.recent_pages() if not broken or task.url != broken.task.url)
        other = next(others, None)
        if other and await self.learn(other):
            return True
        self.contrast = broken
        return False

    def note_new_login(self) -> None:
        """What tells members from guests may include tokens of the one login."""
        if self.contrast:
            self.earlier, self.contrast, self.second = self.contrast.task, None, None
        self._outdated += self.unproven
        self.unproven.clear()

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
            contrast = Contrast(task, members, guests, is_sure=bool(mark))
            if not contrast or len(members) == (2 if contrast.is_sure else 3):
                break
            members.append(self.view(task, await self._fetch(task)))
        self._varying.learn(guests)
        if contrast:
            self._adopt(contrast)
        elif self._has_faded(members[0], members[-1], guests[-1]):
            self.faded = Contrast(task, members[:1], guests)
        return bool(contrast)

    def _adopt(self, contrast: Contrast) -> None:
        task = contrast.task
        if contrast.is_sure:
            self._sure.add(task.url)
        if not self.contrast or contrast.is_sure:
            self.contrast, self.earlier, self.had_members = contrast, None, True
        elif not self.second and _shape(task) != _shape(self.contrast.task):
            self.second = contrast
        if self.is_searching and task.url not in self._differing:
            self._differing.add(task.url)
            self.disproved += self._outdated
            self._outdated.clear()
            if self._is_settled or len(self._differing) > 1:
                self.end_search()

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


def _shape(task: Task) -> str:
    return _NUMBERS.sub("", task.url)


def _section(task: Task) -> str:
    """The first folder of the path, or the one below a language such as /en/."""
    folders = _shape(task).partition("?")[0].split("/")[3:-1]
    return next((folder for folder in folders if len(folder) > 2), "")
