"""Reads again the page that showed a link, as a guest or as a member, for what it says of it."""

import asyncio

from msgspec import Struct

from tornado_crawl import urls
from tornado_crawl.download.gate import Gate
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.net import retry
from tornado_crawl.parsing.html import Html, is_html
from tornado_crawl.parsing.references import all_references
from tornado_crawl.readonly import markup
from tornado_crawl.readonly.answers import Messages

#: Links wait in the order in which they were found, so few pages are needed at a time.
_PAGES_KEPT = 64


class Unreadable(Exception):
    """A page cannot be read just now."""

    def __init__(self, failure: Response) -> None:
        self.failure = failure


class Seen(Struct, frozen=True):
    """A page, as far as it bears on its links."""

    links: frozenset[str] = frozenset()
    signs: dict[str, str] = {}
    controls: dict[str, str] = {}
    words: frozenset[str] = frozenset()
    messages: Messages = Messages()
    #: A sitemap's entries and a style sheet's images have no markup to judge.
    is_list: bool = False

    def shows(self, task: Task) -> bool:
        return self.is_list or task.url in self.links or task.as_found in self.links


class Referrers:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._links = urls.LinkResolver()
        self._pages: dict[tuple[str, bool], Seen] = {}
        self._reading = asyncio.Lock()

    async def of(self, task: Task, as_guest: bool) -> Seen:
        """The caller has no place at the host. This may raise `Unreadable`."""
        key = task.referrer or "", as_guest
        if key not in self._pages:
            async with self._reading:  # or each of a page's links would ask for it
                if key not in self._pages:
                    self._pages[key] = await self.fetch(key[0], task, as_guest)
                    if len(self._pages) > _PAGES_KEPT:
                        del self._pages[next(iter(self._pages))]
        return self._pages[key]

    async def fetch(self, url: str, near: Task, as_guest: bool = False) -> Seen:
        """Read a page of `near`'s host as it is now."""
        task = Task(url, named=near.named and urls.host_of(url) == urls.host_of(near.url))
        response = await self._gate.fetch(task, "anonymous" if as_guest else "member")
        if retry.is_worth_another_try(response):
            raise Unreadable(response)
        return self.read(url, response)

    def read(self, url: str, response: Response) -> Seen:
        if response.status != 200:
            return Seen()
        if not is_html(response):
            return Seen(is_list=True)
        html = Html(url, response)
        hrefs = html.hrefs() + [href for href, _, _ in all_references(html)]
        links = self._links.resolve(hrefs, html.base, html.encoding)
        signs, controls = markup.all_signs(url, html, self._links)
        words = frozenset(html.document.text.split())
        return Seen(frozenset(links), signs, controls, words, Messages.of(html))
