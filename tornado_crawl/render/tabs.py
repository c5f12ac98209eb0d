"""Lends tabs, from a browser that starts when first needed and again whenever it has ended."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from tornado_crawl.job.options import Job
from tornado_crawl.model import limits
from tornado_crawl.model.cores import usable_cores
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.render.browser import Browser
from tornado_crawl.render.devtools import BrowserGone, Refused
from tornado_crawl.render.hangs import Hung
from tornado_crawl.render.program import find_browser
from tornado_crawl.render.tab import Storage, Tab, new_context
from tornado_crawl.render.traffic import Crashed
from tornado_crawl.verify.login.traffic import Traffic


class Tabs:
    def __init__(self, job: Job, say: Callable[[str], None]) -> None:
        self._say = say
        self._path = find_browser(job.browser)
        self._job = job
        # Tabs spend about half of their time waiting, so this many keep the cores busy.
        self._most = min(max(4, 2 * usable_cores() + 1), limits.TABS)
        self._places = asyncio.Semaphore(self._most)
        self._starting = asyncio.Lock()
        self._visits = Traffic()
        self._browser: Browser | None = None
        self._storage: Storage | None = None
        self._failure: CrawlError | None = None

    @contextlib.asynccontextmanager
    async def lend(self, url: str) -> AsyncIterator[Tab]:
        async with self._places:
            while self._visits.is_held:
                await self._visits.until_released()
            self._visits.note_sent()
            try:
                browser = await self._running_browser()
                async with _checked_tab(browser, url, self._storage) as tab:
                    yield tab
            finally:
                self._visits.note_answered()

    @contextlib.asynccontextmanager
    async def lend_for_login(self, url: str) -> AsyncIterator[Tab]:
        """No other tab works meanwhile, and all later ones share what this one stores."""
        self._visits.hold()
        try:
            await self._visits.until_all_are_answered()
            browser = await self._running_browser()
            browser.forget(self._storage)
            self._storage = Storage(await new_context(browser.connection))
            async with _checked_tab(browser, url, self._storage) as tab:
                yield tab
                kept = await tab.run("session")
                self._storage.origin, self._storage.session = kept["origin"], kept["session"]
                tab.is_spoilt = True  # it was set up before there was a session to copy
        except BrowserGone:
            browser.refuse_another()
            raise
        finally:
            self._visits.release()

    @property
    def has_lost_login(self) -> bool:
        """What a login has stored ends with its browser."""
        return bool(self._storage and self._browser and not self._browser.connection.is_open)

    async def _running_browser(self) -> Browser:
        async with self._starting:
            if self._browser and not self._browser.connection.is_open:
                self._browser.refuse_another()
                if self._browser.is_wedged:
                    self._say("The browser stopped answering; starting another.")
                await self._browser.close()
                self._browser = self._storage = None
            if self._failure:  # the crawl is ending, and no other page need try
                raise self._failure
            if self._browser is None:
                try:
                    self._browser = await Browser.start(self._path, self._job, self._most)
                except CrawlError as error:
                    self._failure = error
                    raise
            return self._browser

    async def close(self) -> None:
        if self._browser:
            await self._browser.close()


@contextlib.asynccontextmanager
async def _checked_tab(browser: Browser, url: str, storage: Storage | None) -> AsyncIterator[Tab]:
    """Blame no page for what was the browser's fault."""
    try:
        async with browser.tab(url, storage) as tab:
            yield tab
    except (Crashed, Hung, Refused):
        await browser.check()
        raise
