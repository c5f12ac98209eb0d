"""One page in one tab: waits until it is whole, and reads it."""

import asyncio
import contextlib
from base64 import b64decode
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from tornado_crawl.extract.selectors import Selector
from tornado_crawl.job.options import Job
from tornado_crawl.model.messages import Response, WaitEnding
from tornado_crawl.parsing.html import Html
from tornado_crawl.render.devtools import Refused
from tornado_crawl.render.hangs import unless_hung
from tornado_crawl.render.tab import Unreadable
from tornado_crawl.render.traffic import Traffic
from tornado_crawl.urls.scope import site_of

#: A page that shows nothing, or only "Loading", may be busy in a way that nothing reveals.
_LONGEST_BLANK = 2.0
_LOOK_AGAIN, _LONGEST_PAUSE = 0.05, 0.4
_LONGEST_PAINTING = 30.0
#: Seconds for which a worker may compute, or be blocked, before the page is read without it.
_LONGEST_WORK = 10.0
#: Frames at any other address show the browser's own error page.
_PUBLISHED = ("http", "about:", "blob:", "data:")


class View(Struct):
    """What `page/snapshot.js` says of a document."""

    html: str
    url: str
    #: The length of its text.
    size: int
    is_blank: bool
    is_waiting: bool
    says_not_found: bool
    sockets: list[str]
    uses_database: bool
    #: How many milliseconds its clock had been put forward when it first tried to leave.
    left_after: float
    #: The markup without other sites' frames, if it has any.
    own_html: str | None = None

    @property
    def body(self) -> bytes:
        """The byte-order mark overrules whatever encoding the server's headers name."""
        return self.html.encode("utf-8-sig")

    @property
    def response(self) -> Response:
        return Response(200, body=self.body, content_type="text/html")

    def has(self, selector: Selector) -> bool:
        html = Html(self.url, self.response)
        return bool(selector.find(html.document, html.absolute))


class Visit:
    def __init__(self, job: Job, traffic: Traffic) -> None:
        self._job = job
        self._traffic = traffic
        self._tab = traffic.tab
        self._url = traffic.page.url
        self._wait_for: Selector | None = None
        self.ending: WaitEnding = "settled"
        #: The requests that were not waited for to their end.
        self.overdue: list[str] = []
        self._stuck_workers: set[str] = set()

    async def read(self, wait_for: Selector | None, is_loaded: bool = False) -> View:
        """Load the page, and return it once it is whole or its time is up."""
        try:
            async with self._traffic.deadline.running():
                if not is_loaded:
                    await self._tab.go_to(self._url)
                return await self.wait(wait_for)
        except TimeoutError:
            self.ending = "deadline"
        return await self.as_it_stands()

    async def as_it_stands(self, gaps: Mapping[str, int] | None = None) -> View:
        """The rows of the lists in `gaps` are left out, for `Rows` to write in."""
        return await unless_hung(self._tab.connection, self._as_it_stands(gaps))

    async def picture(self) -> bytes | None:
        """Return None if the page is not painted in time, which need not cost its record."""
        try:
            async with asyncio.timeout(max(self._job.timeout, _LONGEST_PAINTING)):
                return b64decode(await self._tab.picture())
        except TimeoutError:
            self._tab.is_spoilt = True
            return None

    async def wait(self, wait_for: Selector | None = None) -> View:
        """Settle, and go on while the page lacks `wait_for`, or else while it shows nothing."""
        self._wait_for, self._traffic.is_expecting = wait_for, wait_for is not None
        blank_for = 0.0
        while True:
            view = await self.settle()
            if wait_for:
                is_done = view.has(wait_for)
            else:
                is_done = not (view.is_blank or view.is_waiting) or blank_for >= _LONGEST_BLANK
            if is_done or self._traffic.wanted_to_leave_for or self._traffic.obstacle:
                self._wait_for, self._traffic.is_expecting = None, False
                return view
            self._tab.draw()
            self._traffic.needs_streams.set()
            pause = min(_LOOK_AGAIN + blank_for / 2, _LONGEST_PAUSE)
            blank_for += pause
            await asyncio.sleep(pause)

    async def settle(self) -> View:
        """Let every frame run its timers, until that leads to no more requests."""
        return self._view_of(await self._settle("step"))

    async def rest(self, question: object = None) -> dict[str, str]:
        """Settle, without reading the page. Return each frame's answer to a listing's question."""
        return await self._settle("rest", question)

    async def _settle(self, function: str, question: object = None) -> dict[str, Any]:
        traffic, was_at_rest = self._traffic, False
        while True:
            if not await traffic.quiet():
                if not await self._can_do_without():
                    await asyncio.sleep(5 * _LOOK_AGAIN)
                    continue
                self.overdue += traffic.stop_waiting()
            started = traffic.started
            # Nothing shows a message to another frame, but a second round gives it time to act.
            may_be_last, parts = was_at_rest or len(self._tab.frames) == 1, None
            if await self._step_workers():
                parts = await self._ask_frames(function, question if may_be_last else None)
            is_at_rest = parts is not None and traffic.started == started
            if parts and is_at_rest and may_be_last and (was_at_rest or len(self._tab.frames) == 1):
                return parts
            was_at_rest = is_at_rest

    async def _step_workers(self) -> bool:
        """Return whether all are at rest. Until then, the page's time limits must not run early."""
        for session in self._tab.workers - self._stuck_workers:
            stepping = asyncio.create_task(self._tab.step_worker(session))
            try:
                # It may be blocked by a request of its own, as in `importScripts`.
                while not (await asyncio.wait([stepping], timeout=_LONGEST_WORK))[0]:
                    if not self._traffic.is_busy:
                        self._stuck_workers.add(session)
                        self.overdue.append("its worker")
                        return False
                if not stepping.result():
                    return False
            except (Refused, Unreadable):  # it has ended
                continue
            finally:
                stepping.cancel()
        return True

    async def _can_do_without(self) -> bool:
        """Whether a request that goes unanswered is for news, rather than for the content."""
        if self._traffic.awaits_an_answer:
            return False
        view = await self._as_it_stands()
        if self._wait_for:
            return view.has(self._wait_for)
        return not (view.is_blank or view.is_waiting)

    async def _as_it_stands(self, gaps: Mapping[str, int] | None = None) -> View:
        while not (parts := await self._ask_frames("result", gaps)):
            await asyncio.sleep(_LOOK_AGAIN)
        return self._view_of(parts)

    async def _ask_frames(self, function: str, *more: object) -> dict[str, Any] | None:
        """Return each frame's answer, unless one of them is not ready."""
        tab, parts = self._tab, dict[str, Any]()
        most = self._job.parsed_size + 1
        frames, changes = dict(tab.frames), tab.frame_changes
        for name, frame in list(frames.items())[:0:-1]:
            # A frame that was refused, or cannot be read, stays empty.
            with contextlib.suppress(Refused, Unreadable):
                if frame.parent in frames and (frame.own_session or frame.context):
                    await tab.label(name, frames[frame.parent])
                    parts[name] = await tab.run(function, most, None, *more, frame=frame)
        try:
            parts[tab.id] = await tab.run(function, most, self._url, *more)
        except Refused:  # it is between two documents
            self._traffic.check()
            await asyncio.sleep(_LOOK_AGAIN)
            return None
        if "draw" in parts.values():
            tab.draw()
            return None
        if not all(parts.values()) or (tab.frame_changes != changes and len(tab.frames) > 1):
            return None
        return parts

    def _view_of(self, parts: dict[str, Any]) -> View:
        """Return the page with its frames in it."""
        view = msgspec.convert(parts.pop(self._tab.id), View)
        site, own_html = site_of(self._url), view.html
        for name, part in reversed(parts.items()):
            if (place := f"<!--frame {name}-->") in view.html and part["url"].startswith(
                _PUBLISHED
            ):
                view.html = view.html.replace(place, part["html"], 1)
                view.size += part["size"]
                view.is_blank &= part["is_blank"]
                if part["origin"].startswith("http") and site_of(f"{part['origin']}/") == site:
                    own_html = own_html.replace(place, part["html"], 1)
        view.own_html = own_html if own_html != view.html else None
        return view
