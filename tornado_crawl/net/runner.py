"""Takes a prepared transfer to its end: finds its names, times it and wakes whoever waits."""

import asyncio
from collections import deque

import pycurl

from tornado_crawl.model.busyness import BUSY, Busyness
from tornado_crawl.model.messages import NO_SUCH_HOST, Response
from tornado_crawl.net import resolver
from tornado_crawl.net.multi import Ending, Multi
from tornado_crawl.net.transfer import Transfer
from tornado_crawl.net.watchdog import Watchdog
from tornado_crawl.urls import host_of

#: While answers take longer than this and the loop has time to spare, the network is the limit.
_SLOW_ANSWER = 0.03
_SPELL = 0.1
#: If more answers wait, there is no need to wait for the spell to show it.
_LONGEST_LINE = 100
#: How many passes of the loop lie between a worker's answer and its next request.
_PASSES_TO_NEXT_REQUEST = 3
_UNSHARED_TIME = 60.0


class Runner:
    def __init__(
        self, loop: asyncio.AbstractEventLoop, connections: int, timeout: float, staggers: bool
    ) -> None:
        """One that `staggers` hands a slow network's answers over singly."""
        self._loop = loop
        self._staggers = staggers
        self._multi = Multi(loop, connections, self._ended)
        self.resolver = resolver.Resolver(loop)
        #: A handle lives as long as we do, since its connections call back to it.
        self._transfers: dict[pycurl.Curl, Transfer] = {}
        self._watchdog = Watchdog(loop, timeout, self._progress_of, self._timed_out)
        self._arrived: deque[tuple[asyncio.Future[tuple[int, str]], int, str]] = deque()
        self._is_handing_over = False
        self._last_elapsed = 0.0
        self._busyness = Busyness(_SPELL)
        #: Hosts that speak HTTP/2, but take too few requests on a connection for it to be shared.
        self._unshared: set[str] = set()
        self._is_closed = False

    def adopt(self, transfer: Transfer) -> None:
        self._multi.adopt(transfer.curl)
        self._transfers[transfer.curl] = transfer

    async def run(self, transfer: Transfer, may_stall: bool = False) -> Response:
        """A failure is a Response too. Cancelling closes the connection."""
        curl = transfer.curl
        if self._unshared and host_of(transfer.url) in self._unshared:
            transfer.go_alone()
        while True:
            transfer.future = self._loop.create_future()
            self._multi.start(curl)
            self._watchdog.watch(curl, may_stall)
            try:
                code, message = await transfer.future
            except BaseException:
                if self._watchdog.release(curl):
                    self._multi.abort(curl)
                raise
            if code and transfer.missing_names:
                if failure := await self._look_up(transfer):
                    return transfer.fail("passing", failure)
            elif code and transfer.was_turned_away(message):
                self._stop_sharing(host_of(transfer.url))
                transfer.go_alone()
            else:
                return transfer.finish(code, message)

    def _stop_sharing(self, host: str) -> None:
        if host not in self._unshared:
            self._unshared.add(host)
            self._loop.call_later(_UNSHARED_TIME, self._unshared.discard, host)

    async def _look_up(self, transfer: Transfer) -> str | None:
        """Give libcurl the addresses that it asked for, or return why there are none."""
        entries = []
        for name, port, is_proxy in transfer.missing_names:
            try:
                addresses = await self.resolver.addresses(name, transfer.connect_timeout)
            except resolver.Unresolved as error:
                is_typo = is_proxy and str(error) == NO_SUCH_HOST
                return "the proxy's name is not known (check --proxy)" if is_typo else str(error)
            entries.append(resolver.cache_entry(name, port, addresses))
        if self._is_closed:
            raise asyncio.CancelledError
        transfer.learn(entries)
        return None

    def _progress_of(self, curl: pycurl.Curl) -> int:
        return self._transfers[curl].progress()

    def _timed_out(self, curl: pycurl.Curl) -> None:
        self._multi.abort(curl)
        self._ended([(curl, pycurl.E_OPERATION_TIMEDOUT, "")])

    def _ended(self, endings: list[Ending]) -> None:
        for curl, code, message in endings:
            self._watchdog.release(curl)
            self._arrived.append((self._transfers[curl].future, code, message))
        # Not the response's own time, which has its wait in this line, and so would keep it slow.
        self._last_elapsed = curl.getinfo(pycurl.TOTAL_TIME)
        if not self._is_handing_over:
            self._hand_over()

    def _hand_over(self) -> None:
        """Wake the waiting workers: all at once, which costs least, unless the network is slow.

        Then they go singly, so that one's next request leaves before another's page is parsed.
        """
        count, passes = len(self._arrived), 1
        self._is_handing_over = bool(count)
        if not count:
            return
        self._busyness.has_news()
        has_time = self._busyness.share < BUSY and count <= _LONGEST_LINE
        if self._staggers and has_time and self._last_elapsed > _SLOW_ANSWER:
            count, passes = 1, _PASSES_TO_NEXT_REQUEST
        for _ in range(count):
            future, code, message = self._arrived.popleft()
            if not future.done():
                future.set_result((code, message))
        self._after_passes(passes)

    def _after_passes(self, passes: int) -> None:
        if passes:
            self._loop.call_soon(self._after_passes, passes - 1)
        else:
            self._hand_over()

    def close(self) -> None:
        self._is_closed = True
        for curl in self._watchdog.watched:
            self._transfers[curl].future.cancel()
            self._multi.abort(curl)
        self._watchdog.close()
        self._multi.close()
        for curl in self._transfers:
            curl.close()
