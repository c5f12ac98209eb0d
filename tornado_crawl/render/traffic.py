"""One page's requests: answers each of them, and knows when none is left to wait for."""

import asyncio
import contextlib
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from tornado_crawl.auth.login_page import without_query
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Load, Response, Task
from tornado_crawl.net.transfer import SENT_ONCE
from tornado_crawl.render import exchange
from tornado_crawl.render.cookies import Cookies
from tornado_crawl.render.deadline import Deadline
from tornado_crawl.render.devtools import BrowserGone, Params, Refused
from tornado_crawl.render.exchange import Request
from tornado_crawl.render.loader import Loader, may_be_kept, recorded, varies_by
from tornado_crawl.render.misses import Miss, Misses
from tornado_crawl.render.orders import Order
from tornado_crawl.render.provenance import Provenance
from tornado_crawl.render.requests import Requests
from tornado_crawl.render.tab import Tab
from tornado_crawl.urls.filetypes import is_surely_a_file
from tornado_crawl.urls.scope import site_of

_FILES = frozenset({"Script", "Stylesheet", "Image", "Font"})
_CODE = frozenset({"Script", "Stylesheet", "Font"})
_OTHER_FILES = frozenset({"Image", "Media", "Prefetch", "Manifest"})
#: Each page of a manual asks for it as data, and it may be larger than all of them together.
_SEARCH_INDEX = re.compile(r"search[_-]?index[\w.-]*\.json\b")
_NEEDED = exchange.DATA | {"Script"}
_NEVER_NEEDED = frozenset({"Media", "Ping", "CSPViolationReport", "Prefetch", "Manifest"})
_ENDS_OF_NAVIGATION = frozenset(
    {"Page.frameNavigated", "Page.navigatedWithinDocument"}
    | {"Page.frameStoppedLoading", "Page.frameDetached"}
)
#: A poll gets these pauses before its requests, and then no more answers.
_POLL_PAUSES = (0.0, 0.0, 0.05, 0.1, 0.2, 0.4, 0.8)
_CACHE_BUSTER = re.compile(r"\b(?:0\.\d+|\d{10,})\b")
#: Seconds until a request is taken to wait for news: a first one, and one that was seen to before.
_PATIENCE, _SHORT_PATIENCE = 10.0, 1.0


Posts = Literal["any post", "a form"]


class Crashed(Exception):
    """The tab's process has ended."""


@dataclass
class Flight:
    url: str = ""
    network_id: str = ""
    patience: float = _PATIENCE
    #: When its host's pace let it go.
    left_at: float = 0.0
    is_awaited: bool = True
    #: It is what a step has asked for, so it cannot be waiting for news.
    is_asked_for: bool = False


class Traffic:
    def __init__(
        self,
        tab: Tab,
        loader: Loader,
        cookies: Cookies,
        page: Task,
        seconds: float,
    ) -> None:
        self.tab, self.page = tab, page
        self.loader, self.cookies = loader, cookies
        #: Answers the first request. Any later attempt to leave the page is stopped, unless...
        self.document: Response | None = None
        #: ...the page is being driven, and may go where that leads.
        self.may_leave = False
        #: While it is: which of its requests are the user's orders. See `orders.py`.
        self._counts_as_order: Posts | None = None
        self.order = Order()
        #: It has been read, and is only stirred to see which files it asks for.
        self.only_reads = False
        #: Why the page could not do what it was last asked to.
        self.obstacle: str | None = None
        self.wants_images = False
        self.deadline = Deadline(seconds)
        #: Polls are answered for as long as this holds.
        self.is_expecting = False
        self.needs_streams = asyncio.Event()
        self.started = self._started_before_renewal = 0
        self.loads: list[Load] = []
        #: The files that it has asked for, even if it was given a blank or nothing.
        self.files: list[str] = []
        self.misses = Misses()
        self.wanted_to_leave_for: str | None = None
        self.has_begun = False
        self._flights: dict[asyncio.Task[None], Flight] = {}
        #: What the page has asked for and not yet taken in, and what it need not wait for.
        self._unfinished: set[str] = set()
        self._unawaited: set[str] = set()
        self._unanswered: set[str] = set()
        self._repeats: Counter[tuple[str, str, bytes]] = Counter()
        self._streams: set[str] = set()
        self._requests = Requests(tab, cookies)
        self._news = asyncio.Event()
        self._failure: BaseException | None = None

    @contextlib.asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        await self.lend_cookies()
        self.tab.watcher = self
        try:
            yield
            await self.cookies.take_back(self.tab.cookies)
        finally:
            self.tab.watcher = None
            for answering in self._flights:
                answering.cancel()
            for request in list(self._unanswered):
                self._refuse({"requestId": request})

    async def lend_cookies(self) -> None:
        await self.cookies.lend(self.tab.cookies, self.page.url, to_any_site=bool(self.tab.storage))

    @contextlib.contextmanager
    def driven(self, counts_as_order: Posts) -> Iterator[None]:
        self.renew()
        self.may_leave, self._counts_as_order = True, counts_as_order
        try:
            yield
        finally:
            self.may_leave, self._counts_as_order, self.is_expecting = False, None, False

    def on_event(self, event: str, params: Params) -> None:
        """These come in order with the page's replies, so no request can slip in between."""
        if event == "Network.requestWillBeSent":
            kind, request = params.get("type"), params["request"]
            self._requests.note_written(params)
            # A worker's requests have no loader.
            if request["url"].startswith("http") and (params["loaderId"] or kind in _NEEDED):
                self.started += 1
                self._unfinished.add(params["requestId"])
        elif event in ("Network.loadingFinished", "Network.loadingFailed") or (
            # The page need not read such a body, and a frame may finish in another process.
            event == "Network.responseReceived" and params["type"] in ("Fetch", "Document")
        ):
            self._unfinished.discard(params["requestId"])
        elif event == "Page.frameRequestedNavigation":
            # `srcdoc` and `blob:` take no request, and a form's comes only after a while.
            if params["frameId"] != self.tab.id or self.may_leave:
                self.started += self.may_leave
                self._unfinished.add(params["frameId"])
        elif event in _ENDS_OF_NAVIGATION:
            self._unfinished.discard(params.get("frameId") or params["frame"]["id"])
        elif event == "Target.attachedToTarget":  # a worker has the id of its script's request
            self._unfinished.discard(params["targetInfo"]["targetId"])
        elif event.startswith("Network."):
            return
        self._news.set()

    def requested(self, paused: Params) -> None:
        self.started += 1
        self._unanswered.add(paused["requestId"])
        flight = Flight(paused["request"]["url"], paused.get("networkId", ""))
        answering = asyncio.create_task(self._answer(paused, flight))
        self._flights[answering] = flight
        answering.add_done_callback(self._landed)

    def _landed(self, answering: asyncio.Task[None]) -> None:
        del self._flights[answering]
        if not answering.cancelled() and not isinstance(answering.exception(), Refused):
            self._failure = self._failure or answering.exception()
        self._news.set()

    async def _answer(self, paused: Params, flight: Flight) -> None:
        request, kind = paused["request"], paused["resourceType"]
        task = exchange.task_of(request, self.page)
        if task is None or (self.only_reads and task.method != "GET"):
            return self._refuse(paused)
        if kind in _CODE or (kind in _OTHER_FILES and site_of(task.url) == site_of(self.page.url)):
            self.files.append(task.url)
        if kind in _NEVER_NEEDED:
            return self._refuse(paused)
        if self._is_order(task, kind):
            self.order.is_given = flight.is_asked_for = True
            if not (self.order.is_allowed and await self.loader.receipts.claim(self.order)):
                self.obstacle = "it would post a form that may have been posted before"
                return self._refuse(paused)
            task.headers |= SENT_ONCE
        if kind == "Document" and paused["frameId"] == self.tab.id:
            return await self.navigate(paused, task, flight)
        if not self.has_begun or (kind == "Font" and not self.wants_images):
            return self._refuse(paused)
        if kind == "Image" and not self.wants_images:
            return self._fulfil(paused, exchange.BLANK_IMAGE, is_kept=True)
        if exchange.is_event_stream(task):
            await self._hold_stream(task, flight)
        elif kind not in _FILES and not await self._pace_poll(task, flight):
            return self._leave_unanswered(flight)
        await self.load(paused, task, flight)

    def _is_order(self, task: Task, kind: str) -> bool:
        is_counted = self._counts_as_order == "any post" or (
            self._counts_as_order and kind == "Document"
        )
        return bool(is_counted) and task.method not in ("GET", "HEAD", "OPTIONS")

    async def navigate(self, paused: Params, task: Task, flight: Flight) -> None:
        if self.document and not self.has_begun:
            self.has_begun = True
            return self._fulfil(paused, self.document)
        if self._is_sent_by_third_party(paused, task):
            return self._refuse(paused)  # or the crawler would go there with its secrets
        # A page that starts a download stays where it is.
        is_download = task.method == "GET" and is_surely_a_file(task.url)
        if self.may_leave and not is_download:
            return await self.follow(paused, task, flight)
        if task.method == "GET" and not (self.wanted_to_leave_for or is_download):
            self.wanted_to_leave_for = task.url + paused["request"].get("urlFragment", "")
        self._refuse(paused)

    async def follow(self, paused: Params, task: Task, flight: Flight) -> None:
        """Let the tab go to another page."""
        self.has_begun, self.page, flight.is_asked_for = True, task, True
        await self.lend_cookies()
        await self.load(paused, task, flight)

    def _is_sent_by_third_party(self, paused: Params, task: Task) -> bool:
        """Whether it is another site's frame that would take the tab to a page of our site."""
        is_possible = len(self.tab.frames) > 1 and site_of(task.url) == site_of(self.page.url)
        return is_possible and self._requests.provenance_of(paused, task, self.page).is_cross_site

    async def _hold_stream(self, task: Task, flight: Flight) -> None:
        """Most streams bring only news, so one is read only once, and only if the page needs it."""
        self._leave_unanswered(flight)
        if task.url in self._streams:
            await asyncio.Event().wait()
        self._streams.add(task.url)
        self.misses.append(miss := Miss(task.url, "an event stream is not read", is_own=False))
        await self.needs_streams.wait()
        self.misses.remove(miss)
        self._unawaited.discard(flight.network_id)
        flight.is_awaited = True

    async def _pace_poll(self, task: Task, flight: Flight) -> bool:
        """Hold a repeated request back, as the page's clock runs fast. Return whether it may go."""
        key = task.method, _CACHE_BUSTER.sub("", task.url), task.body
        turn = self._repeats[key]
        self._repeats[key] += 1
        if turn or self.is_expecting or task.url.partition("?")[0] in self.loader.long_polls:
            flight.patience = _SHORT_PATIENCE
        if turn >= len(_POLL_PAUSES) and not self.is_expecting:
            return False
        if pause := _POLL_PAUSES[min(turn, len(_POLL_PAUSES) - 1)]:
            await asyncio.sleep(pause)
        return True

    def renew(self) -> None:
        """Something was asked of the page, so a request like an earlier one is no poll."""
        self._repeats.clear()
        self._started_before_renewal = self.started

    async def load(self, paused: Params, task: Task, flight: Flight) -> None:
        kind, request = (
            paused["resourceType"],
            await self._requests.request_of(paused, task, self.page),
        )
        is_file = task.method == "GET" and (kind in _FILES or bool(_SEARCH_INDEX.search(task.url)))
        if is_file and kind not in _FILES:
            self.files.append(task.url)

        def on_turn() -> None:
            if not flight.left_at:
                self.deadline.resume()
            flight.left_at = time.monotonic()

        self.deadline.pause()
        try:
            # Each is counted by two events.
            if self.started - self._started_before_renewal > 2 * limits.REQUESTS_PER_PAGE:
                response = Response(fault="skipped", error="the page makes too many requests")
            else:
                response = await self.fetch(request, on_turn, is_file)
        finally:
            on_turn()
        if kind in _NEEDED:
            self.misses.note(task, response, kind == "Script", request.is_internal)
        has_failed = response.fault or (response.status or 0) >= 400
        if self._counts_as_order and task is self.page and has_failed:
            cause = response.error or f"HTTP {response.status}"
            self.obstacle = f"it leads to {without_query(task.url)[:200]} ({cause})"
        if response.fault or response.status is None:
            return self._refuse(paused, "Failed")
        if not is_file and task.method != "OPTIONS":
            self.loads.append(recorded(task, response, not request.is_internal))
        is_kept = is_file and self._tab_may_keep(request, response)
        self._fulfil(paused, response, is_kept, request.provenance)
        if response.header("set-cookie"):  # it may renew a session that other requests need
            await self.cookies.take_back(self.tab.cookies)

    async def fetch(self, request: Request, on_turn: Callable[[], None], is_file: bool) -> Response:
        return await (self.loader.file if is_file else self.loader.fetch)(request, on_turn)

    def _tab_may_keep(self, request: Request, response: Response) -> bool:
        """Its own cache knows nothing of cookies, and would show a member a guest's file."""
        is_guests = not request.is_internal and site_of(request.task.url) == site_of(self.page.url)
        return may_be_kept(response) and not is_guests and "cookie" not in varies_by(response)

    def _fulfil(
        self,
        paused: Params,
        response: Response,
        is_kept: bool = False,
        provenance: Provenance | None = None,
    ) -> None:
        offer = partial(
            self.cookies.to_offer, self.tab.cookies, paused["request"]["url"], provenance
        )
        left = self.loader.seconds_left(response) if is_kept and provenance else None
        headers = exchange.response_lines(response, paused["resourceType"], is_kept, offer, left)
        self._unanswered.discard(paused["requestId"])
        self.tab.connection.send(
            "",
            "Fetch.fulfillRequest",
            requestId=paused["requestId"],
            responseCode=response.status,
            responsePhrase=exchange.phrase_of(response),
            binaryResponseHeaders=b"\0".join(headers),
            body=bytes(response.body or b""),
        )

    def _refuse(self, paused: Params, reason: str = "Aborted") -> None:
        self._unanswered.discard(request := paused["requestId"])
        self.tab.connection.send("", "Fetch.failRequest", requestId=request, errorReason=reason)

    def _leave_unanswered(self, flight: Flight) -> None:
        """A refusal would have the page try again, or show an error in place of its content."""
        flight.is_awaited = False
        self._unawaited.add(flight.network_id)

    @property
    def is_busy(self) -> bool:
        return any(flight.is_awaited for flight in self._flights.values())

    @property
    def awaits_an_answer(self) -> bool:
        return any(flight.is_asked_for for flight in self._flights.values())

    async def quiet(self) -> bool:
        """Wait until the page has all that it asked for. Return False if some is overdue."""
        while True:
            self._news.clear()
            self.check()
            awaited = [flight for flight in self._flights.values() if flight.is_awaited]
            if not awaited and self._unfinished <= self._unawaited:
                return True
            now = time.monotonic()
            if awaited and all(0 < f.left_at < now - f.patience for f in awaited):
                return False
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(0.25 if awaited else 1.0):
                    await self._news.wait()
                continue
            if not awaited:
                self._unfinished.clear()  # the news of their end went to a frame that has gone

    def stop_waiting(self) -> list[str]:
        """Go on without the overdue requests. Return their URLs."""
        overdue = [flight for flight in self._flights.values() if flight.is_awaited]
        for flight in overdue:
            self._leave_unanswered(flight)
            if len(self.loader.long_polls) < limits.ACTIVE_HOSTS:
                self.loader.long_polls.add(flight.url.partition("?")[0])
        return [flight.url for flight in overdue]

    def check(self) -> None:
        if not self.tab.connection.is_open:
            raise BrowserGone
        if self.tab.is_spoilt:
            raise Crashed
        if self._failure:
            raise self._failure
