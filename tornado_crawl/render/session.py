"""Notices a lost login in what the browser builds, since a shell looks alike to everyone."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable

from tornado_crawl.auth.credentials import Credentials
from tornado_crawl.auth.login import ASKS_FOR_LOGIN
from tornado_crawl.auth.login_page import LoginPage
from tornado_crawl.auth.views import Mark
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Load, Response, Task
from tornado_crawl.parsing.html import Html
from tornado_crawl.render.choice import Render

_TRIES = 3
#: After this many logins that helped no page, one that is younger than a minute is trusted.
_MOST_FRUITLESS, _TRUSTED_FOR = 3, 60.0
_TOKEN = re.compile(rb"""(?:access|refresh|id|auth)_?token["']?\s*[:=]|"(?:token|jwt)"\s*:""", re.I)


class Session:
    def __init__(
        self,
        credentials: Credentials,
        logged_in: str | None,
        render: Render,
        fetch_again: Callable[[Task], Awaitable[Response | None]],
        log_in: Callable[[], Awaitable[object]],
        say: Callable[[str], None],
    ) -> None:
        self._credentials = credentials
        self._mark = Mark(logged_in) if logged_in else None
        self._render = render
        self._fetch_again = fetch_again
        self._log_in = log_in
        self._say = say
        self._page = LoginPage(set(credentials.form))
        self._boxes: set[str] = set()
        self._turn = asyncio.Lock()
        self._logins = self._fruitless = 0
        self._logged_in_at = 0.0
        #: The latest page that had the mark of `--logged-in`.
        self._marked: Task | None = None

    def note_login(self, url: str, form: Response | None) -> None:
        self._logins += 1
        self._logged_in_at = time.monotonic()
        if form:
            self._boxes = _boxes_of(url, form)

    async def render(self, task: Task, source: Response) -> Response:
        """Return the page as a member sees it, after a new login if that is what it takes."""
        if not self._credentials.covers(task.url):
            return await self._render(task, source)
        for attempt in range(_TRIES):
            login = self._logins
            response = await self._render(task, source)
            if not self._may_be_guests(task, response):
                self._fruitless *= not attempt
                self._marked = task if self._mark and response.status == 200 else self._marked
                break
            if self._page.is_at(task.url) and self._asks(task, response):
                return Response(fault="skipped", error="the login page")
            if attempt == _TRIES - 1 or not await self._was_lost(task, login, bool(attempt)):
                break
            source = await self._fetch_again(task) or source
        if self._asks(task, response):
            return Response(fault="lasting", error=ASKS_FOR_LOGIN, unreached=not self._logins)
        if rendering := response.rendering:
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
        has_the_form = bool(self._boxes) and _boxes_of(task.url, response) == self._boxes
        return has_the_form or self._page.asks(task, response)

    async def _was_lost(self, task: Task, login: int, is_second_try: bool) -> bool:
        """Return whether there is a newer login than `login` to try the page with."""
        async with self._turn:
            if self._logins != login:
                return True
            if self._marked and await self._is_still_marked(self._marked):
                return False
            has_password = bool(self._credentials.login_url)
            if self._mark and not self._marked and (is_second_try or not has_password):
                raise CrawlError(
                    f"--logged-in matches nothing at {task.url}, nor on any page before it. "
                    "Check the selector, and that the login works."
                )
            if self._marked and not has_password:
                raise CrawlError(
                    f"The session is lost: {self._marked.url} takes us for a guest. "
                    "Renew the cookies."
                )
            is_young = time.monotonic() - self._logged_in_at < _TRUSTED_FOR
            if not has_password or (self._fruitless >= _MOST_FRUITLESS and is_young):
                return False
            self._fruitless += 1
            self._say("The site seems to have ended the session; logging in again.")
            await self._log_in()
            return True

    async def _is_still_marked(self, task: Task) -> bool:
        source = await self._fetch_again(task)
        return bool(source and not self._may_be_guests(task, await self._render(task, source)))


def _boxes_of(url: str, response: Response) -> set[str]:
    """A script's form need be no `<form>`, so it is known by its boxes."""
    boxes = Html(url, response).document.select("input:not([type=hidden i])")
    return {" ".join(box.attr(name) or "" for name in ("type", "name")) for box in boxes}


def _has_token(load: Load) -> bool:
    """A page that renews its login must not leave that in a state or an archive."""
    bodies = (load.task.body, (load.response.body or b"")[:8192])
    return "json" in load.response.content_type and any(map(_TOKEN.search, bodies))
