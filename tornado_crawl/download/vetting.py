"""Judges, just before it is sent with credentials, a link that was queued without that check.

Such links come from an earlier release's state, from a crawl that was begun without credentials,
and from a refresh that revives their links. Their markup is gone, so their page is read again.
"""

import asyncio
from collections.abc import Awaitable, Callable

from msgspec import Struct

from tornado_crawl import urls
from tornado_crawl.job.options import Job
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.net import retry
from tornado_crawl.parsing.html import Html, is_html
from tornado_crawl.parsing.references import all_references
from tornado_crawl.readonly import actions
from tornado_crawl.readonly.address import Address
from tornado_crawl.readonly.markup import all_signs
from tornado_crawl.readonly.rules import ReadOnly, is_users_own

UNSEEN = actions.MAY_CHANGE + "the page that linked to it no longer shows it"
#: Links wait in the order in which they were found, so few pages are needed at a time.
_PAGES_KEPT = 64

#: Makes one polite request. If its second argument is true, that has no credentials.
Fetch = Callable[[Task, bool], Awaitable[Response]]


class Postponed(Exception):
    """The link's page cannot be read just now. Its failure stands for the link's own."""

    def __init__(self, failure: Response) -> None:
        self.failure = failure


class _Page(Struct):
    links: frozenset[str] = frozenset()
    signs: dict[str, str] = {}
    #: A sitemap's entries and a style sheet's images have no markup to judge.
    is_list: bool = False


class Vetting:
    def __init__(self, job: Job, fetch: Fetch) -> None:
        starts = filter(None, map(urls.typed_url, job.urls))
        self._starts = {urls.split_credentials(url)[0] for url in starts}
        self._rules = ReadOnly(job.allow_action, True, self._starts)
        self._has_handler = job.handler is not None
        self._fetch = fetch
        self._links = urls.LinkResolver()
        self._pages: dict[tuple[str, bool], _Page] = {}
        self._reading = asyncio.Lock()

    def is_exempt(self, task: Task) -> bool:
        return is_users_own(task) or task.referrer is None or self._rules.allows(task.url)

    def is_harmless(self, url: str) -> bool:
        """Judge by the URL alone whether a page that was fetched once may be fetched again."""
        return actions.address_sign(url) is None

    async def refusal(self, task: Task) -> str | None:
        """Return the reason not to request `task`, if there is one, or raise `Postponed`."""
        url, referrer = task.url, task.referrer
        # Further on, the earlier crawl may have entered an administration area from outside.
        inside = referrer if task.depth <= 1 else None
        if reason := self._rules.refusal(task, actions.ONLY_READS, inside):
            return reason
        if referrer is None or task.chain or task.role in ("asset", "sitemap"):
            return self._rules.refusal(task, None, inside)
        page = await self._page_that_shows(task, referrer)
        if reason := self._rules.refusal(task, page.signs.get(url), inside):
            return reason
        # An earlier release did not note which requests were a handler's.
        is_known = url in page.links or page.is_list or self._has_handler
        return None if is_known or Address(url).is_document else UNSEEN

    async def _page_that_shows(self, task: Task, referrer: str) -> _Page:
        """The page may itself be an order that did no harm without credentials, so try that way."""
        page = await self._page(task, referrer, anonymously=True)
        is_safe = referrer in self._starts or self.is_harmless(referrer)
        if task.url in page.links or page.is_list or not is_safe:
            return page
        return await self._page(task, referrer, anonymously=False)

    async def _page(self, task: Task, url: str, anonymously: bool) -> _Page:
        key = url, anonymously
        if key not in self._pages:
            async with self._reading:  # or each of a page's links would ask for it
                if key not in self._pages:
                    response = await self._fetch(Task(url, named=task.named), anonymously)
                    self._pages[key] = self._read(url, response)
                    if len(self._pages) > _PAGES_KEPT:
                        del self._pages[next(iter(self._pages))]
        return self._pages[key]

    def _read(self, url: str, response: Response) -> _Page:
        if response.status == 429 or retry.is_worth_another_try(response):
            raise Postponed(response)
        if response.status != 200:
            return _Page()
        if not is_html(response):
            return _Page(is_list=True)
        html = Html(url, response)
        hrefs = html.hrefs() + [href for href, _, _ in all_references(html)]
        links = self._links.resolve(hrefs, html.base, html.encoding)
        return _Page(frozenset(links), all_signs(html, self._links))
