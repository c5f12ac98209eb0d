"""Turns the server's response into that of the page which its scripts build."""

import asyncio
from collections.abc import Callable, Mapping

from tornado_crawl.auth.credentials import Credentials
from tornado_crawl.auth.login import Login
from tornado_crawl.auth.login_page import LoginPage, without_query
from tornado_crawl.auth.signin import FormIsAway, Send, failed
from tornado_crawl.download.gate import Gate
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.net.client import CurlClient
from tornado_crawl.parsing.fields import Source
from tornado_crawl.parsing.html import is_html
from tornado_crawl.policy import actions
from tornado_crawl.render import outcome, signin
from tornado_crawl.render.choice import Chooser, Render
from tornado_crawl.render.cookies import Cookies
from tornado_crawl.render.devtools import BrowserGone, Refused
from tornado_crawl.render.hangs import Hung
from tornado_crawl.render.loader import Loader
from tornado_crawl.render.redo import Redo
from tornado_crawl.render.selectors import Selectors
from tornado_crawl.render.session import Session
from tornado_crawl.render.tab import Tab, Unreadable
from tornado_crawl.render.tabs import Tabs
from tornado_crawl.render.traffic import Crashed, Traffic
from tornado_crawl.render.visit import Visit

#: How often a page may see the browser end under it, before the page is taken for the cause.
_MOST_BROWSERS_A_PAGE = 4


class Renderer:
    def __init__(
        self,
        job: Job,
        needs: Needs,
        credentials: Credentials,
        gate: Gate,
        login: Login | None,
        say: Callable[[str], None],
    ) -> None:
        self._job = job
        self._gate = gate
        self._login = login
        self._tabs = Tabs(job, say)
        jar = gate.source.jar if isinstance(gate.source, CurlClient) else None
        self._cookies = Cookies(jar, credentials, needs.session)
        self._loader = Loader(job, gate)
        self._wants_images = needs.archive or bool(job.screenshots)
        self._selectors = Selectors.of(job)
        self._renewing = asyncio.Lock()
        self.redo = Redo()
        self._render: Render = self._in_a_tab
        if job.render and not (job.render_all or job.screenshots):
            self._render = Chooser(self._selectors, self._in_a_tab, self.redo, say).choose
        if login:
            login.sign_in = self._sign_in
            self._session = Session(
                credentials, job.logged_in, self._render, self._fetch_again, login.log_in, say
            )
            self._render = self._session.render

    async def render(self, task: Task, response: Response) -> Response:
        if task.role != "page" or not _is_page(task, response) or response.rendering:
            return response
        response = await self._render(task, response)
        if response.rendering:
            response.rendering.loads += self._loader.new_files()
        return response

    async def _in_a_tab(self, task: Task, source: Response) -> Response:
        if len(source.body or b"") > limits.BROWSER_BODY:
            most = f"{limits.BROWSER_BODY:,} bytes"
            return outcome.failure(source, f"page larger than a browser can be given: {most}")
        has_crashed = False
        for _ in range(_MOST_BROWSERS_A_PAGE):
            try:
                async with self._tabs.lend(task.url) as tab:
                    return await self._visit(tab, task, source)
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
                    if self._login and self._tabs.has_lost_login:
                        await self._login.log_in()
        return outcome.failure(source, "it crashes the browser")

    async def _visit(self, tab: Tab, task: Task, source: Response) -> Response:
        job = self._job
        traffic = Traffic(tab, self._loader, self._cookies, task, job.timeout)
        traffic.document, traffic.wants_images = source, self._wants_images
        visit = Visit(job, traffic, self._selectors.wait_for)
        async with traffic.watching():
            view = await visit.read()
            response = outcome.rendered(task, source, view, visit, traffic, job.parsed_size)
            if job.screenshots and (rendering := response.rendering) and response.body:
                rendering.screenshot = await visit.picture()
                if rendering.screenshot is None:
                    rendering.warning = "the browser gave no picture of it in time"
            tab.leave(view.uses_database)
        return response

    async def _fetch_again(self, task: Task) -> Response | None:
        if task.method != "GET" or actions.address_sign(task.url):
            return None
        response = await self._gate.fetch(task)
        return response if _is_page(task, response) else None

    async def _sign_in(
        self, url: str, given: Mapping[str, str], send: Send, login_page: LoginPage, may_be_in: bool
    ) -> tuple[Task, Response] | None:
        """Takes the place of `auth.signin.sign_in`."""
        page, traffic = Task(url, named=True), None
        try:
            async with self._tabs.lend_for_login(url) as tab:
                traffic = signin.LoginTraffic(
                    tab, self._loader, self._cookies, page, self._job.timeout
                )
                async with traffic.watching():
                    visit = Visit(self._job, traffic, None)
                    form = await signin.sign_in(visit, traffic, given, may_be_in)
                self._session.note_login(url, form.response if form else None)
        except (BrowserGone, Crashed, Refused, Unreadable):
            error = traffic and traffic.landing and traffic.landing[1].error
            cause = error or "the browser could not show it"
            raise failed(f"{without_query(url)}: {cause}", FormIsAway) from None
        if form and traffic.landing:
            login_page.learn(url, traffic.landing[0].url)
        return traffic.landing if form else None

    async def close(self) -> None:
        self._loader.close()
        self.redo.close()
        await self._tabs.close()


def _is_page(task: Task, response: Response) -> bool:
    """JSON that is sent as HTML is none: a browser would wrap it in markup."""
    if response.status != 200 or response.fault or not response.body:
        return False
    return is_html(response) and not Source(task.url, response, None).is_json
