"""The browser as the rest of the crawler sees it: a page goes in, and comes out built."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Protocol

from tornado_crawl.auth.credentials import Credentials
from tornado_crawl.auth.login_page import LoginPage, without_query
from tornado_crawl.auth.signin import FormIsAway, Send, failed
from tornado_crawl.download.sources import Source
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job
from tornado_crawl.job.page_steps import PageSteps
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Rendering, Response, Task
from tornado_crawl.net.client import CurlClient
from tornado_crawl.render import outcome, signin
from tornado_crawl.render.ahead import LookAhead
from tornado_crawl.render.cookies import Cookies
from tornado_crawl.render.devtools import BrowserGone, Refused
from tornado_crawl.render.driver import Driver
from tornado_crawl.render.hangs import Hung
from tornado_crawl.render.loader import Loader, recorded
from tornado_crawl.render.orders import Order, Orders
from tornado_crawl.render.selectors import Selectors
from tornado_crawl.render.tab import Tab, Unreadable
from tornado_crawl.render.tabs import Tabs
from tornado_crawl.render.traffic import Crashed, Traffic
from tornado_crawl.render.visit import Visit

LogIn = Callable[[], Awaitable[None]]
#: How often a page may see the browser end under it, before the page is taken for the cause.
_MOST_BROWSERS_A_PAGE = 4


class PageBuilder(Protocol):
    """A browser, or what stands for one. Its pages' requests all go through a `Loader`."""

    #: The login's page as it was built, once there has been a login.
    login_form: Response | None

    async def build(self, task: Task, source: Response, log_in: LogIn | None) -> Response:
        """`log_in` is called if the login has ended with the browser's process."""

    async def sign_in(
        self, url: str, given: Mapping[str, str], send: Send, login_page: LoginPage, may_be_in: bool
    ) -> tuple[Task, Response] | None:
        """Takes the place of `auth.signin.sign_in`."""

    async def close(self) -> None: ...


class Chromium:
    def __init__(
        self,
        job: Job,
        needs: Needs,
        credentials: Credentials,
        steps: PageSteps,
        source: Source,
        loader: Loader,
        say: Callable[[str], None],
    ) -> None:
        self._job, self._needs = job, needs
        self._loader = loader
        self._tabs = Tabs(job, say)
        jar = source.jar if isinstance(source, CurlClient) else None
        self._cookies = Cookies(jar, credentials, needs.session)
        self._wants_images = needs.archive or bool(job.screenshots)
        self._steps, self._selectors = steps, Selectors(job)
        self._orders = Orders()
        self._look_ahead = LookAhead(needs.mirror) if needs.mirror or needs.archive else None
        self._renewing = asyncio.Lock()
        self.login_form: Response | None = None

    async def build(self, task: Task, source: Response, log_in: LogIn | None) -> Response:
        if len(source.body or b"") > limits.BROWSER_BODY:
            most = f"{limits.BROWSER_BODY:,} bytes"
            return outcome.failure(source, f"page larger than a browser can be given: {most}")
        order = self._orders.open(task)
        response = await self._build(task, source, log_in, order)
        if self._job.do or self._job.click or self._job.next:
            self._orders.close(task, order)
        if order.is_given:
            # Whatever has become of the page, its record must tell that.
            response.rendering = response.rendering or Rendering(
                "incomplete", [recorded(task, source)]
            )
            response.rendering.has_posted = True
        return response

    async def _build(
        self, task: Task, source: Response, log_in: LogIn | None, order: Order
    ) -> Response:
        has_crashed = False
        for _ in range(_MOST_BROWSERS_A_PAGE):
            order.is_allowed &= not order.is_given
            try:
                async with self._tabs.lend(task.url) as tab:
                    return await self._visit(tab, task, source, order)
            except Hung:
                return outcome.failure(source, "its script hangs the browser's tab")
            except Unreadable as error:
                return outcome.failure(source, f"the browser cannot read it out: {error}")
            except (Crashed, Refused):
                if has_crashed:
                    return outcome.failure(source, "it crashes the browser's tab")
                has_crashed = True
            except BrowserGone:
                async with self._renewing:
                    if log_in and self._tabs.has_lost_login:
                        await log_in()
        return outcome.failure(source, "it crashes the browser")

    async def _visit(self, tab: Tab, task: Task, source: Response, order: Order) -> Response:
        job = self._job
        traffic = Traffic(tab, self._loader, self._cookies, task, job.timeout)
        traffic.document, traffic.wants_images = source, self._wants_images
        traffic.order = order
        visit = Visit(job, traffic)
        driver = Driver(job, self._needs, self._steps, self._selectors, visit, traffic)
        async with traffic.watching():
            view = await driver.drive()
            response = outcome.rendered(task, source, view, visit, traffic, job.parsed_size)
            response = driver.conclude(response)
            if job.screenshots and (rendering := response.rendering) and response.body:
                tab.draw()
                rendering.screenshot = await visit.picture()
                if rendering.screenshot is None:
                    rendering.warning = "the browser gave no picture of it in time"
            if self._look_ahead and (rendering := response.rendering) and response.body:
                await self._look_ahead.add_wanted(rendering, visit, traffic)
            tab.leave(view.uses_database)
        return response

    async def sign_in(
        self, url: str, given: Mapping[str, str], send: Send, login_page: LoginPage, may_be_in: bool
    ) -> tuple[Task, Response] | None:
        page, traffic = Task(url, named=True), None
        try:
            async with self._tabs.lend_for_login(url) as tab:
                traffic = signin.LoginTraffic(
                    tab, self._loader, self._cookies, page, self._job.timeout
                )
                async with traffic.watching():
                    visit = Visit(self._job, traffic)
                    form = await signin.sign_in(visit, traffic, given, may_be_in)
                self.login_form = form.response if form else self.login_form
        except (BrowserGone, Crashed, Refused, Unreadable):
            error = traffic and traffic.landing and traffic.landing[1].error
            cause = error or "the browser could not show it"
            raise failed(f"{without_query(url)}: {cause}", FormIsAway) from None
        if form and traffic.landing:
            login_page.learn(url, traffic.landing[0].url)
        return traffic.landing if form else None

    async def close(self) -> None:
        await self._tabs.close()
