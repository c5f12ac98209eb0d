"""One page in one tab: waits until it is whole, does what the user asked for, and reads it."""

import asyncio
import contextlib
import re
from base64 import b64decode
from typing import Any

import msgspec
from msgspec import Struct

from tornado_crawl.extract.selectors import Selector
from tornado_crawl.job.options import Job
from tornado_crawl.model import limits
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
#: Fewer texts than this may vanish on any page as it loads more: a counter, a button, "Loading".
_FEWEST_ROWS = 5
_TEXT = re.compile(r">([^<>]{4,})<")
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
    def __init__(self, job: Job, traffic: Traffic, wait_for: Selector | None) -> None:
        self._job = job
        self._traffic = traffic
        self._tab = traffic.tab
        self._url = traffic.page.url
        self._wait_for = wait_for
        self.ending: WaitEnding = "settled"
        #: The requests that were not waited for to their end.
        self.overdue: list[str] = []
        self._stuck_workers: set[str] = set()
        #: Scrolling or clicking took rows away, as a list does that holds only those in view.
        self.has_lost_rows = False

    async def read(self) -> View:
        """Load the page, and return it once it is whole or its time is up."""
        if self._job.scroll or self._job.click or self._job.screenshots:
            self._tab.draw()
        try:
            async with self._traffic.deadline.running():
                await self._tab.go_to(self._url)
                view = await self.wait()
            return await self._load_more(view)
        except TimeoutError:
            self.ending = "deadline"
        return await unless_hung(self._tab.connection, self._as_it_stands())

    async def picture(self) -> bytes | None:
        """Return None if the page is not painted in time, which need not cost its record."""
        try:
            async with asyncio.timeout(max(self._job.timeout, _LONGEST_PAINTING)):
                return b64decode(await self._tab.picture())
        except TimeoutError:
            self._tab.is_spoilt = True
            return None

    async def wait(self) -> View:
        self._traffic.is_expecting = self._wait_for is not None
        blank_for = 0.0
        while True:
            view = await self.settle()
            if self._traffic.wanted_to_leave_for:
                return view
            if self._wait_for:
                if view.has(self._wait_for):
                    return view
            elif not (view.is_blank or view.is_waiting) or blank_for >= _LONGEST_BLANK:
                return view
            self._tab.draw()
            self._traffic.needs_streams.set()
            pause = min(_LOOK_AGAIN + blank_for / 2, _LONGEST_PAUSE)
            blank_for += pause
            await asyncio.sleep(pause)

    async def _load_more(self, view: View) -> View:
        """Scroll and click for as long as that brings more. Each round has the time of a page."""
        job, tab = self._job, self._tab
        has_grown = True
        for _ in range(limits.LOAD_MORE_ROUNDS if job.scroll or job.click else 0):
            async with self._traffic.deadline.running():
                self._traffic.renew()
                left_for, before = self._traffic.wanted_to_leave_for, view
                has_clicked = job.click and await tab.run("click", job.click, has_grown)
                if job.scroll:
                    await tab.run("scroll")
                view = await self.settle()
                self._traffic.wanted_to_leave_for = left_for  # a clicked link is no redirect
            lost = set(_TEXT.findall(before.html)).difference(_TEXT.findall(view.html))
            self.has_lost_rows |= len(lost) >= _FEWEST_ROWS
            has_grown = view.size > before.size or view.html.count("<") > before.html.count("<")
            if not (has_clicked or has_grown):
                break
        else:
            self.ending = "limit" if job.scroll or job.click else self.ending
        return view

    async def settle(self) -> View:
        """Let every frame run its timers, until that leads to no more requests."""
        traffic, was_at_rest = self._traffic, False
        while True:
            if not await traffic.quiet():
                if not await self._can_do_without():
                    await asyncio.sleep(5 * _LOOK_AGAIN)
                    continue
                self.overdue += traffic.stop_waiting()
            started = traffic.started
            view = await self._ask_frames("step") if await self._step_workers() else None
            is_at_rest = view is not None and traffic.started == started
            # Nothing shows a message to another frame, but a second round gives it time to act.
            if view and is_at_rest and (was_at_rest or len(self._tab.frames) == 1):
                return view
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
        view = await self._as_it_stands()
        if self._wait_for:
            return view.has(self._wait_for)
        return not (view.is_blank or view.is_waiting)

    async def _as_it_stands(self) -> View:
        while not (view := await self._ask_frames("result")):
            await asyncio.sleep(_LOOK_AGAIN)
        return view

    async def _ask_frames(self, function: str) -> View | None:
        """Return the page with its frames in it, unless one of them is not ready."""
        tab, parts = self._tab, dict[str, Any]()
        most = self._job.parsed_size + 1
        frames, changes = dict(tab.frames), tab.frame_changes
        for name, frame in list(frames.items())[:0:-1]:
            # A frame that was refused, or cannot be read, stays empty.
            with contextlib.suppress(Refused, Unreadable):
                if frame.parent in frames and (frame.own_session or frame.context):
                    await tab.label(name, frames[frame.parent])
                    parts[name] = await tab.run(function, most, frame=frame)
        try:
            parts[tab.id] = await tab.run(function, most, self._url)
        except Refused:  # it is between two documents
            self._traffic.check()
            await asyncio.sleep(_LOOK_AGAIN)
            return None
        if "draw" in parts.values():
            tab.draw()
            await asyncio.sleep(0.01)
            return None
        if not all(parts.values()) or (tab.frame_changes != changes and len(tab.frames) > 1):
            return None
        view = msgspec.convert(parts.pop(tab.id), View)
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
