"""One browser process and its tabs. Every request that it makes is handed to a tab's visit."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Awaitable

from tornado_crawl.job.options import Job
from tornado_crawl.model import limits
from tornado_crawl.model.cores import usable_cores
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.render import head_start
from tornado_crawl.render.devtools import BrowserGone, Connection, Params, Refused
from tornado_crawl.render.program import Program
from tornado_crawl.render.tab import Storage, Tab, dispose_of
from tornado_crawl.urls import origin_of

#: Seconds that a browser gets on a machine with time to spare, and how many times that at most.
_LONGEST_START, _LONGEST_SILENCE, _MOST_CROWDING = 20.0, 10.0, 6.0
_HEARTBEAT = 1.0


class Browser:
    def __init__(self, path: str, program: Program, most_tabs: int) -> None:
        self._path = path
        self._program = program
        self._most_tabs = most_tabs
        self.connection = Connection()
        #: A tab that was opened ahead, for the first page. A login's tabs have no use for it.
        self._blank: head_start.BlankTab | None = None
        self._tabs: set[Tab] = set()
        self._idle: list[Tab] = []
        self._has_opened_a_tab = self._has_rendered = False
        self._first_url = ""
        #: It was still running, but answered no more.
        self.is_wedged = False
        self._heartbeat: asyncio.Task[None] | None = None
        self._tracing: set[asyncio.Task[None]] = set()
        self._ending: asyncio.Task[str] | None = None
        self.connection.listeners[""] = self._hear

    @classmethod
    async def start(cls, path: str, job: Job, most_tabs: int) -> "Browser":
        early = head_start.claim()
        browser = cls(path, early.program if early else Program(path, job), most_tabs)
        try:
            await browser._in_time(browser._connect(early), _LONGEST_START)
        except (BrowserGone, Refused):
            raise await browser._failure_to_start() from None
        except asyncio.CancelledError:
            await browser.close()
            raise
        browser._heartbeat = asyncio.create_task(browser._keep_checking())
        return browser

    async def _connect(self, early: head_start.HeadStart | None) -> None:
        if early:
            while early.is_alive():  # a thread to wait in would stay, and rule out a fork
                await asyncio.sleep(0.002)
            self._blank = early.tab
        await self.connection.attach(self._program.commands, self._program.answers)
        # On the whole browser, as a tab's own would miss pop-ups, workers and some frames.
        await self.connection.call("", "Fetch.enable")

    async def close(self) -> str:
        """Return what its log says of why it may have failed."""
        if self._heartbeat:
            self._heartbeat.cancel()
        self.connection.close()
        self._ending = self._ending or asyncio.create_task(asyncio.to_thread(self._program.end))
        return await asyncio.shield(self._ending)

    def _hear(self, event: str, params: Params) -> None:
        if event != "Fetch.requestPaused":
            return
        if tab := self._tab_that_holds(params.get("frameId")):
            self._hand_over(params, tab)
        else:
            tracing = asyncio.create_task(self._trace(params))
            self._tracing.add(tracing)
            tracing.add_done_callback(self._tracing.discard)

    def _tab_that_holds(self, frame: str | None) -> Tab | None:
        return next((tab for tab in self._tabs if frame in tab.frames), None)

    async def _trace(self, paused: Params) -> None:
        """A worker's worker asks for its script in its own name, before its tab has heard of it."""
        asker = {}
        with contextlib.suppress(Refused, BrowserGone):
            reply = await self.connection.call(
                "", "Target.getTargetInfo", targetId=paused.get("frameId")
            )
            asker = reply["targetInfo"]
        is_worker = asker.get("type") == "worker"
        self._hand_over(
            paused, self._tab_that_holds(asker.get("parentFrameId")) if is_worker else None
        )

    def _hand_over(self, paused: Params, tab: Tab | None) -> None:
        if tab and tab.watcher:
            tab.watcher.requested(paused)
        else:
            request = paused["requestId"]
            self.connection.send("", "Fetch.failRequest", requestId=request, errorReason="Aborted")

    @contextlib.asynccontextmanager
    async def tab(self, url: str, storage: Storage | None) -> AsyncIterator[Tab]:
        """Lend a tab, if possible one that has shown the same origin, and compiled its scripts.

        Without a `storage` to share, the tab has one of its own, emptied for each page.
        """
        origin, self._first_url = origin_of(url), self._first_url or url
        tab = next((t for t in self._idle if (t.origin, t.storage) == (origin, storage)), None)
        if tab:
            self._idle.remove(tab)
        else:
            if self._idle and len(self._tabs) >= self._most_tabs:
                self._retire(self._idle.pop(0))
            self._tabs.add(tab := Tab(self.connection, origin, storage))
        is_sound = False
        try:
            if not tab.id:
                await self._open(tab)
            yield tab
            is_sound = not tab.is_spoilt
            self._has_rendered |= is_sound
        finally:
            if is_sound and tab.pages < limits.PAGES_PER_TAB:
                self._idle.append(tab)
            else:
                self._retire(tab)

    async def _open(self, tab: Tab) -> None:
        blank, self._blank = None if tab.storage else self._blank, None
        try:
            await self._in_time(tab.open(blank), _LONGEST_START)
        except (BrowserGone, Refused):
            if self._has_opened_a_tab:
                raise
            raise await self._failure_to_start() from None
        self._has_opened_a_tab = True

    def forget(self, storage: Storage | None) -> None:
        """Close the tabs of an earlier login. None of them may be lent."""
        while self._idle:
            self._retire(self._idle.pop())
        if storage:
            dispose_of(storage.cookies)

    def _retire(self, tab: Tab) -> None:
        self._tabs.remove(tab)
        tab.close()

    async def check(self) -> None:
        """Raise `BrowserGone` if it is the browser that is at fault, and not just a page."""
        await self._in_time(self.connection.call("", "Browser.getVersion"), _LONGEST_SILENCE)

    async def _keep_checking(self) -> None:
        with contextlib.suppress(BrowserGone):
            while True:
                await asyncio.sleep(_HEARTBEAT)
                await self.check()

    async def _in_time(self, work: Awaitable[object], seconds: float) -> None:
        """Time goes by in beats, so that a stall of our own is not held against the browser."""
        working, waited = asyncio.ensure_future(work), 0.0
        try:
            while not (await asyncio.wait([working], timeout=_HEARTBEAT))[0]:
                waited += _HEARTBEAT
                if waited >= seconds * _crowding():
                    self.is_wedged = True
                    self.connection.close()
                    raise BrowserGone
            working.result()
        finally:
            if not working.cancel():
                working.exception()  # or asyncio would log it as overlooked

    def refuse_another(self) -> None:
        """It has gone. Raise CrawlError if there is no reason to expect more of a new one."""
        if self.is_wedged and not self._has_rendered:
            raise CrawlError(
                f"{self._path} stopped answering at its first page, {self._first_url}. "
                "Check that the machine has memory to spare, and run the command again. If it "
                "recurs, name another browser with --browser, or start afresh with --exclude."
            )

    async def _failure_to_start(self) -> CrawlError:
        last_words = await self.close()
        cause = "It gave no answer." if self.is_wedged else ""
        sentences = (
            f"{self._path} did not start as Chromium, Chrome or Edge would.",
            cause,
            last_words,
            "Another browser can be named with --browser.",
        )
        return CrawlError(" ".join(filter(None, sentences)))


def _crowding() -> float:
    """How many times as long everything takes just now, since programs wait for a core."""
    load = os.getloadavg()[0] if hasattr(os, "getloadavg") else 0.0
    return min(max(1.0, load / usable_cores()), _MOST_CROWDING)
