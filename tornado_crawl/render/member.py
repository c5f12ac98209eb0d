"""Notices a lost login in what the browser builds, since a shell looks alike to everyone."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from tornado_crawl.download.gate import Gate
from tornado_crawl.job.options import Job
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Lease, Load, Response, Task
from tornado_crawl.parsing.html import Html
from tornado_crawl.render.chromium import PageBuilder
from tornado_crawl.render.outcome import is_buildable
from tornado_crawl.verify.login.keeper import ASKS_FOR_LOGIN, Login
from tornado_crawl.verify.login.markers import Mark

_TRIES = 3
#: After this many logins that helped no page, one that is younger than a minute is trusted.
_MOST_FRUITLESS, _TRUSTED_FOR = 3, 60.0
_TOKEN = re.compile(rb"""(?:access|refresh|id|auth)_?token["']?\s*[:=]|"(?:token|jwt)"\s*:""", re.I)


class MembersView:
    def __init__(
        self,
        build: Callable[[Lease, Response], Awaitable[Response]],
        browser: PageBuilder,
        login: Login,
        job: Job,
        gate: Gate,
        clock: Clock,
        say: Callable[[str], None],
    ) -> None:
        self._build = build
        self._browser = browser
        self._login = login
        self._mark = Mark(job.logged_in) if job.logged_in else None
        self._gate = gate
        self._now = clock.now
        self._say = say
        self._turn = asyncio.Lock()
        self._fruitless = 0
        #: The login's page as the browser built it, and the boxes of its form.
        self._form: tuple[Response | None, set[str]] = (None, set())
        #: The latest page that had the mark of `--logged-in`.
        self._marked: Lease | None = None

    async def build(self, lease: Lease, source: Response) -> Response:
        """Return the page as a member sees it, after a new login if that is what it takes."""
        task = lease.task
        if not self._login.covers(task.url):
            return await self._build(lease, source)
        for attempt in range(_TRIES):
            login = self._login.count
            response = await self._build(lease, source)
            if response.rendering and response.rendering.has_posted:
                break  # it can be neither tried again, nor built to test the login
            if not self._may_be_guests(task, response):
                if attempt:
                    self._fruitless = 0
                if self._mark and response.status == 200:
                    self._marked = lease
                break
            if self._login.page.is_at(task.url) and self._asks(task, response):
                return Response(fault="skipped", error="the login page")
            if attempt == _TRIES - 1 or not await self._was_lost(task, login, bool(attempt)):
                break
            source = await self._fetch_again(task) or source
        if self._asks(task, response):
            return Response(fault="lasting", error=ASKS_FOR_LOGIN, unreached=not self._login.count)
        if rendering := response.rendering:
            private = {load.task.url for load in rendering.loads[1:] if _has_token(load)}
            rendering.wanted = [url for url in rendering.wanted if url not in private]
            rendering.loads[1:] = [load for load in rendering.loads[1:] if not _has_token(load)]
        return response

    def _may_be_guests(self, task: Task, response: Response) -> bool:
        if self._mark and response.status == 200 and not response.fault:
            return not self._mark.is_on(task, response)
        loads = response.rendering.loads if response.rendering else []
        return self._asks(task, response) or any(
            load.response.status == 401 and not load.is_external for load in loads
        )

    def _asks(self, task: Task, response: Response) -> bool:
        if not response.rendering or response.fault:
            return False
        if (form := self._browser.login_form) and form is not self._form[0]:
            self._form = form, _boxes_of(task.url, form)
        has_the_form = bool(self._form[1]) and _boxes_of(task.url, response) == self._form[1]
        return has_the_form or self._login.page.asks(task, response)

    async def _was_lost(self, task: Task, login: int, is_second_try: bool) -> bool:
        """Return whether there is a newer login than `login` to try the page with."""
        async with self._turn:
            if self._login.count != login:
                return True
            if self._marked and await self._is_still_marked(self._marked):
                return False
            has_password = self._login.has_password
            if self._mark and not self._marked and (is_second_try or not has_password):
                raise CrawlError(
                    f"--logged-in matches nothing at {task.url}, nor on any page before it. "
                    "Check the selector, and that the login works."
                )
            if self._marked and not has_password:
                raise CrawlError(
                    f"The session is lost: {self._marked.task.url} takes us for a guest. "
                    "Renew the cookies."
                )
            is_young = self._now() - self._login.began_at < _TRUSTED_FOR
            if not has_password or (self._fruitless >= _MOST_FRUITLESS and is_young):
                return False
            self._fruitless += 1
            self._say("The site seems to have ended the session; logging in again.")
            await self._login.log_in()
            return True

    async def _is_still_marked(self, lease: Lease) -> bool:
        source = await self._fetch_again(lease.task)
        return bool(
            source and not self._may_be_guests(lease.task, await self._build(lease, source))
        )

    async def _fetch_again(self, task: Task) -> Response | None:
        if not self._login.may_repeat(task):
            return None
        response = await self._gate.fetch(task)
        return response if is_buildable(task, response) else None


def _boxes_of(url: str, response: Response) -> set[str]:
    """A script's form need be no `<form>`, so it is known by its boxes."""
    boxes = Html(url, response).document.select("input:not([type=hidden i])")
    return {" ".join(box.attr(name) or "" for name in ("type", "name")) for box in boxes}


def _has_token(load: Load) -> bool:
    """A page that renews its login must not leave that in a state or an archive."""
    bodies = (load.task.body, (load.response.body or b"")[:8192])
    return "json" in load.response.content_type and any(map(_TOKEN.search, bodies))
