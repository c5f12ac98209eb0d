"""Does to a page that has loaded what the user has asked for, and says what has come of it."""

from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job
from tornado_crawl.job.page_steps import PageSteps
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.render import secrecy
from tornado_crawl.render.listing import Listing
from tornado_crawl.render.outcome import failure, is_redirect, rows_of_short_grid
from tornado_crawl.render.selectors import Selectors
from tornado_crawl.render.steps import StepFailed, Stepper
from tornado_crawl.render.traffic import Traffic
from tornado_crawl.render.visit import View, Visit


class Driver:
    """One for each visit."""

    def __init__(
        self,
        job: Job,
        needs: Needs,
        steps: PageSteps,
        selectors: Selectors,
        visit: Visit,
        traffic: Traffic,
    ) -> None:
        self._rounds = limits.ROUNDS_FOR_ROWS if needs.items else limits.LOAD_MORE_ROUNDS
        self._job, self._steps, self._selectors = job, steps, selectors
        self._visit, self._traffic = visit, traffic
        self._task: Task = traffic.page
        self._takes_steps = bool(steps.steps) and self._task.seed
        self._listing: Listing | None = None
        self._is_paged = False
        self._error: str | None = None
        self._shortfall: str | None = None

    async def drive(self) -> View:
        """Load the page, and return it as the steps, the clicks and the scrolling leave it."""
        job, visit, traffic = self._job, self._visit, self._traffic
        wait_for = self._selectors.wait_for
        if self._takes_steps or job.click or job.scroll or job.screenshots:
            traffic.tab.draw()
        view = await visit.read(None if self._takes_steps else wait_for)
        if is_redirect(view, traffic) or (visit.ending == "deadline" and not self._takes_steps):
            return view
        if self._takes_steps:
            traffic.wanted_to_leave_for = None
            before, earlier_misses = view.response, len(traffic.misses)
            try:
                await Stepper(self._steps, self._task, visit, traffic).take_all()
            except StepFailed as error:
                self._error = str(error)
                return await visit.as_it_stands()
            visit.ending = "settled"
            view = await visit.read(wait_for, is_loaded=True)
            miss = next((miss for miss in traffic.misses[earlier_misses:] if miss.may_pass), None)
            if miss and self._selectors.has_gained_nothing(view.url, before, view.response):
                self._shortfall = f"its steps could not load {miss.url[:200]} ({miss.cause})"
        self._is_paged = self._selectors.has_next_control(self._task, view.url, view.response)
        if self._is_paged or job.click or job.scroll:
            traffic.tab.draw()
            self._listing = Listing(job, self._selectors, self._rounds, visit, traffic)
            view = await self._listing.read(self._is_paged)
        if self._takes_steps or self._listing:
            traffic.wanted_to_leave_for = None  # whatever it tried later on is no redirect
        return secrecy.view_without(self._steps.secrets.values(), view)

    def conclude(self, response: Response) -> Response:
        """Add to the response that was made of the page what only the driver knows."""
        rendering, listing = response.rendering, self._listing
        assert rendering is not None
        rendering.loads = secrecy.loads_without(self._steps.secrets.values(), rendering.loads)
        rendering.is_paged = self._is_paged
        rendering.is_driven = self._takes_steps or bool(listing and listing.has_changed)
        if self._error:
            rendering.ending, rendering.warning = "incomplete", None
            return failure(response, self._error)
        shortfall = self._shortfall or (listing and listing.shortfall)
        asks_for_more = self._is_paged or self._job.click or self._job.scroll
        if asks_for_more and rendering.ending == "deadline":
            shortfall = shortfall or rendering.warning
        if shortfall := shortfall or self._missing_from_grid(response):
            rendering.lacks_rows, rendering.warning = True, shortfall
            if rendering.ending in ("settled", "unanswered"):
                rendering.ending = "incomplete"
        elif listing and listing.unmatched and self._task.seed and not rendering.warning:
            rendering.warning = f"--click finds nothing to click at {listing.unmatched[0]}"
        return response

    def _missing_from_grid(self, response: Response) -> str | None:
        """A grid may say how many rows it has. On a listing of links, others have the rest."""
        if self._job.next and (self._task.trail or not self._is_paged):
            return None
        if not (counts := rows_of_short_grid(self._task.url, response)):
            return None
        advice = "" if self._job.scroll and self._job.next else "; try --scroll or --next"
        return f"it says that it has {counts[1]:,} rows, and has shown {counts[0]:,}{advice}"
