"""`Session`: pages one at a time, and small crawls, for a program that keeps running."""

import asyncio
import dataclasses
from collections.abc import Awaitable, Callable
from typing import Any, Self

from msgspec.structs import replace

from tornado_crawl.engine.crawler import Records, log, method_with_options_of, naming_arguments
from tornado_crawl.engine.notices import Notices
from tornado_crawl.engine.plan import Plan
from tornado_crawl.engine.session import options as session_options
from tornado_crawl.engine.session.pages import page_at
from tornado_crawl.engine.session.relay import SessionCrawler
from tornado_crawl.engine.session.shared import CLOSED, SharedEngine
from tornado_crawl.engine.world import REAL_WORLD
from tornado_crawl.harvest.page import Page
from tornado_crawl.job.options import Job, checked
from tornado_crawl.job.ranges import without_ranges
from tornado_crawl.job.starts import Starts, checked_url
from tornado_crawl.model.errors import CrawlError, UsageError
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.messages import Record
from tornado_crawl.terminal import tell
from tornado_crawl.urls import origin_of, typed_url


class Session:
    """All its calls share one pace for each host, robots.txt, cookies, a login and a browser.

    async with Session(delay=0.5) as session:
        page = await session.fetch("https://example.org/")
        records = await session.crawl("https://example.org/", max_pages=20)

    The options are those of a crawl. Its URLs are not fetched: they name the sites that get the
    credentials.
    """

    _trusts_caller = True

    @method_with_options_of(Job)
    def __init__(self, urls: Any = (), **options: Any) -> None:
        self._options = options
        self._say = Notices(tell if options.get("verbose") else log.info)
        with naming_arguments():
            self._plan = self._plan_for(session_options.shared_job({"urls": urls, **options}))
        self._engine: SharedEngine | None = None
        self._host_states: dict[str, HostState] = {}
        self._crawls: set[asyncio.Task[Records]] = set()
        self._closing: asyncio.Task[None] | None = None

    def _plan_for(self, job: Job) -> Plan:
        if session_options.lacks_a_site(job) and not self._trusts_caller:
            raise UsageError("Name the site that the credentials are for, by its URL.")
        plan = Plan(job, self._say, starts=Starts(job, self._say))
        if job.renders:
            # A caller takes values from a page as a handler does, and no sample vouches for those.
            plan.needs = replace(plan.needs, items=True)
            REAL_WORLD.check_browser(plan)
        return plan

    async def __aenter__(self) -> Self:
        """Log in, if there is a login. Without `async with`, the first call does that."""
        if not session_options.lacks_a_site(self._plan.job):
            try:
                with naming_arguments():
                    await self._running_engine()
            except BaseException:
                await self.close()
                raise
        return self

    async def __aexit__(self, failure: object, error: object, traceback: object) -> None:
        await self.close()

    async def fetch(self, url: str) -> Page:
        """Return the page that `url` leads to, or raise a `FetchError` that says why not."""
        with naming_arguments():
            if not isinstance(url, str):
                raise UsageError(f"fetch() needs one URL, not {type(url).__name__}.")
            session_options.refuse_password(url := checked_url(self._vetted(url)))
            return await page_at(url, await self._running_engine(url), self._say)

    async def crawl(self, url: Any = (), **options: Any) -> Records:
        """Crawl from a URL, or a list of them. Only the session's own options cannot be given."""
        return await self.crawl_reporting(url, options, None)

    async def crawl_reporting(
        self, url: Any, own: dict[str, Any], on_record: Callable[[Record], Awaitable[None]] | None
    ) -> Records:
        with naming_arguments():
            url = [self._vetted(each) for each in checked("urls", url)]
            if not self._trusts_caller:
                url = list(map(without_ranges, url))
            options = session_options.crawl_options(self._plan.job, self._options, url, own)
            engine = await self._running_engine(url[0] if url else None)
        # In a task of its own, so that `close` can end it without cancelling the caller.
        crawl = asyncio.create_task(SessionCrawler(engine, options).collect(on_record))
        self._crawls.add(crawl)
        crawl.add_done_callback(self._crawls.discard)
        try:
            await asyncio.wait([crawl])
        finally:
            if crawl.cancel():
                await asyncio.wait([crawl])
        if crawl.cancelled():
            raise CrawlError(CLOSED)
        return crawl.result()

    def _vetted(self, url: str) -> str:
        """The usual message for what is no URL would tell a stranger which files there are."""
        if self._trusts_caller:
            return url
        if (whole := typed_url(url)) is None:
            raise UsageError("That is not an http or https URL.")
        return whole

    async def _running_engine(self, url: str | None = None) -> SharedEngine:
        """After an error that has ended the engine, the next call starts another."""
        if self._closing:
            raise CrawlError(CLOSED)
        if url and session_options.lacks_a_site(job := self._plan.job):
            site = origin_of(checked_url(url))
            self._say(f"The session's credentials go to {site}, since its first call went there.")
            self._plan = self._plan_for(dataclasses.replace(job, urls=[site]))
        if self._engine is None or self._engine.error:
            self._engine = SharedEngine(
                self._plan, self._host_states, self._trusts_caller, self._say
            )
        await (engine := self._engine).until_ready()
        if self._closing:
            raise CrawlError(CLOSED)
        return engine

    async def close(self) -> None:
        """End the calls under way with a `CrawlError`, and close connections and the browser."""
        self._closing = self._closing or asyncio.create_task(self._close())
        await asyncio.shield(self._closing)

    async def _close(self) -> None:
        for crawl in (crawls := list(self._crawls)):
            crawl.cancel()
        await asyncio.gather(*crawls, return_exceptions=True)
        if self._engine:
            await self._engine.stop()


class GuardedSession(Session):
    """For URLs that come from somebody else: a service's users, or an agent that has read a page.

    They are treated like links, so they may neither lead to a private address nor look as if they
    change a site. `allow_private` and `allow_action` overrule that, and the hosts of the session's
    own URLs may be private.
    """

    _trusts_caller = False
