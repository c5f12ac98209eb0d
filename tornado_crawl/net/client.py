"""Tornado's `AsyncHTTPClient`, on libcurl: keep-alive, HTTP/2, verified TLS and cancellation.

The crawler calls `send`, which makes one hop. Redirects are its own business, since each must pass
the scope, robots.txt and the address guard. `fetching.py` has the work behind Tornado's `fetch`.
"""

import asyncio
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pycurl
from tornado.httpclient import AsyncHTTPClient, HTTPClientError, HTTPRequest, HTTPResponse

from tornado_crawl.job.options import DEFAULTS
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Response
from tornado_crawl.net import guard
from tornado_crawl.net.jar import Jar
from tornado_crawl.net.runner import Runner
from tornado_crawl.net.tls import Authorities
from tornado_crawl.net.transfer import Intake, Transfer
from tornado_crawl.urls import hostname_of

if TYPE_CHECKING:
    from tornado_crawl.net.fetching import HttpRequests

WHOLE_BODY = Intake(limits.PARSED_SIZE)
_log = logging.getLogger("tornado_crawl")


class CurlClient(AsyncHTTPClient):
    """Make one with `CurlClient(force_instance=True, ...)`."""

    def initialize(  # type: ignore[override]
        self,
        *,
        defaults: dict[str, Any] | None = None,
        connections: int = 100,
        staggers: bool = True,
        timeout: float = DEFAULTS["timeout"],
        user_agent: str = DEFAULTS["user_agent"],
        proxy: str | None = None,
        ca_file: str | None = None,
        client_cert: str | None = None,
        may_identify: Callable[[str], bool] = lambda url: True,
        cookies: Iterable[str] = (),
        serves_browser: bool = False,
        max_body_size: int = 100 * limits.MIB,
        say: Callable[[str], None] = _log.warning,
    ) -> None:
        """`may_identify` says whether the host of a URL may be shown the `client_cert`.

        If it `serves_browser`, its jar also notes the attributes that libcurl has no use for.
        """
        ours = {"follow_redirects": False, "connect_timeout": None, "request_timeout": None}
        super().initialize(ours | (defaults or {}))
        self._loop: asyncio.AbstractEventLoop = self.io_loop.asyncio_loop  # type: ignore[attr-defined]
        self._timeout, self._max_body_size = timeout, max_body_size
        self._user_agent, self._proxy = user_agent, proxy or ""
        self._client_cert, self._may_identify = client_cert, may_identify
        self._runner = Runner(self._loop, connections, timeout, staggers)
        self._authorities = Authorities(ca_file, say)
        #: Idle transfers, by whether they use the cookie jar and the client certificate.
        self._spare: defaultdict[tuple[bool, bool], list[Transfer]] = defaultdict(list)
        self.jar, self._serves_browser = Jar(say), serves_browser
        for cookie in cookies:
            self.jar.add(cookie)

    def _equip(self, transfer: Transfer, with_cookies: bool, identifies: bool) -> Transfer:
        curl = transfer.curl
        curl.setopt(pycurl.USERAGENT, self._user_agent.encode())
        if with_cookies:
            self.jar.lend_to(curl)
        if identifies and self._client_cert:
            curl.setopt(pycurl.SSLCERT, os.fsencode(self._client_cert))
        if self._proxy.startswith("https:"):
            self._trust(transfer)
        self._runner.adopt(transfer)
        return transfer

    def _trust(self, transfer: Transfer) -> None:
        self._authorities.apply(transfer.curl)
        transfer.has_authorities = True

    async def send(
        self,
        url: str,
        method: str = "GET",
        body: bytes = b"",
        headers: tuple[bytes, ...] = (),
        intake: Intake = WHOLE_BODY,
        guarded: bool = False,
        *,
        with_cookies: bool = True,
        with_certificate: bool = True,
    ) -> Response:
        """Like `fetch`, without its objects: a failure is a Response too, with its cause.

        A `guarded` request may only go to a public address. Cancelling it closes its connection.
        Unless it goes `with_cookies`, it neither takes any from the jar nor leaves any there.
        """
        if guarded and self._proxy:
            guarded, resolver = False, self._runner.resolver
            if refusal := await guard.check_before_proxy(hostname_of(url), resolver, self._timeout):
                return refusal
        identifies = self._client_cert is not None and with_certificate and self._may_identify(url)
        kind = with_cookies, identifies
        spare = self._spare[kind]
        if spare:
            transfer = spare.pop()
        else:
            transfer = self._equip(Transfer(pycurl.Curl(), self._proxy, self._timeout), *kind)
        try:
            if url[4] == "s" and not transfer.has_authorities:
                self._trust(transfer)
            transfer.prepare(url, method, body, headers, intake, guarded)
            response = await self._runner.run(transfer)
            if with_cookies:
                if self._serves_browser and response.header("set-cookie"):
                    self.jar.note(url, response)
                if transfer.curl.getinfo(pycurl.REQUEST_SIZE) > self.jar.long_request:
                    self.jar.look_for_overflow(url)
            return response
        finally:
            transfer.clear()
            spare.append(transfer)

    def fetch(
        self, request: str | HTTPRequest, raise_error: bool = True, **kwargs: Any
    ) -> "asyncio.Future[HTTPResponse]":
        """Tornado's interface. Unlike with its own clients, cancelling stops the request."""
        future = super().fetch(request, raise_error, **kwargs)
        fetching = self._latest_fetch
        future.add_done_callback(lambda _: fetching.cancel())
        return future

    def fetch_impl(self, request: HTTPRequest, callback: Callable[[HTTPResponse], None]) -> None:
        def end(task: asyncio.Task[HTTPResponse]) -> None:
            error = HTTPClientError(599, "Cancelled") if task.cancelled() else task.exception()
            callback(HTTPResponse(request, 599, error=error) if error else task.result())

        self._latest_fetch = self._loop.create_task(self._fetcher.fetch(request))
        self._latest_fetch.add_done_callback(end)

    @cached_property
    def _fetcher(self) -> "HttpRequests":
        from tornado_crawl.net.fetching import HttpRequests

        def equip(transfer: Transfer, url: str) -> None:
            self._equip(transfer, True, self._may_identify(url))
            self._trust(transfer)

        return HttpRequests(self._runner, equip, self._proxy, self._timeout, self._max_body_size)

    def close(self) -> None:
        if self._closed:
            return
        super().close()
        self._runner.close()
        self.jar.close()
        self._authorities.close()
