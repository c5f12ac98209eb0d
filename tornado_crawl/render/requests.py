"""Makes of a paused request the one that the browser's own network would have sent."""

import asyncio
import re
from collections import defaultdict

from tornado_crawl.model.cookies import as_text
from tornado_crawl.model.messages import Task
from tornado_crawl.render.cookies import Cookies
from tornado_crawl.render.devtools import Params
from tornado_crawl.render.exchange import DATA, Request, is_preflight
from tornado_crawl.render.provenance import Chains, Provenance
from tornado_crawl.render.tab import Tab
from tornado_crawl.urls.scope import site_of

_BROWSERS_OWN = re.compile(r"accept|content-type|origin|referer|sec-.*|upgrade-insecure-requests")
#: Seconds for which a request waits for the page's report of it.
_LONGEST_WAIT = 1.0


class Requests:
    """Those of one visit."""

    def __init__(self, tab: Tab, cookies: Cookies) -> None:
        self._tab, self._cookies = tab, cookies
        self._chains = Chains()
        #: The headers of each request as the page wrote them.
        self._written: defaultdict[str, asyncio.Future[Params]] = defaultdict(asyncio.Future)

    def note_written(self, report: Params) -> None:
        if report.get("type") in DATA and not self._written[report["requestId"]].done():
            self._written[report["requestId"]].set_result(report["request"]["headers"])

    def provenance_of(self, paused: Params, task: Task, page: Task) -> Provenance:
        frame = self._tab.frames.get(paused["frameId"])
        is_first_party = (
            paused["resourceType"] == "Document"
            and bool(frame and frame.parent in (None, self._tab.id))
            and site_of(task.url) == site_of(page.url)
        )
        provenance = self._chains.provenance_of(paused, task.url, is_first_party)
        return self._tab.cookies.allowed(task.url, provenance)

    async def request_of(self, paused: Params, task: Task, page: Task) -> Request:
        kind, provenance = paused["resourceType"], self.provenance_of(paused, task, page)
        cookies = self._cookies.to_send(self._tab.cookies, task.url, provenance)
        if kind in DATA and "networkId" in paused and _has_pages_headers(task):
            await self._restore_headers(task, self._written[paused["networkId"]])
        task.headers |= _fetch_metadata(kind, provenance)
        is_internal = provenance.is_own or (
            paused["frameId"] == self._tab.id and site_of(task.url) == site_of(page.url)
        )
        return Request(task, provenance, cookies, is_internal)

    async def _restore_headers(self, task: Task, written: asyncio.Future[Params]) -> None:
        """A paused request lacks the bytes that are not UTF-8, which the page's own report has."""
        await asyncio.wait([written], timeout=_LONGEST_WAIT)
        for name, text in (written.result() if written.done() else {}).items():
            if name in task.headers and not text.isascii():
                task.headers[name] = as_text(text)


def _has_pages_headers(task: Task) -> bool:
    return not is_preflight(task) and not all(
        _BROWSERS_OWN.fullmatch(name.lower()) for name in task.headers
    )


def _fetch_metadata(kind: str, provenance: Provenance) -> dict[str, str]:
    """The browser adds these too late for us to see. A site may guard its cookies with them."""
    if not (provenance.cookies and provenance.is_cross_site):
        return {}
    if kind == "Document":
        return {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    return {"Sec-Fetch-Site": "cross-site"}
