"""Carries out one of Tornado's `HTTPRequest`s. What it cannot honour, it raises on."""

import asyncio
import inspect
import io
import os
import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

import pycurl
from msgspec import Struct
from tornado import gen
from tornado.httpclient import HTTPClientError, HTTPRequest, HTTPResponse
from tornado.httputil import HTTPHeaders, encode_username_password
from tornado.log import gen_log

from tornado_crawl import urls
from tornado_crawl.model.messages import TIMED_OUT, Response
from tornado_crawl.net.headers import header_line
from tornado_crawl.net.runner import Runner
from tornado_crawl.net.transfer import Intake, Transfer
from tornado_crawl.urls import redirects

_UNSUPPORTED = ("body_producer", "ssl_options", "expect_100_continue")
_WITH_A_BODY = ("POST", "PUT", "PATCH")
_METHODS = ("GET", "HEAD", "DELETE", "OPTIONS", *_WITH_A_BODY)
_AUTH_MODES = {
    None: pycurl.HTTPAUTH_BASIC,
    "basic": pycurl.HTTPAUTH_BASIC,
    "digest": pycurl.HTTPAUTH_DIGEST,
}
_FILES = {"ca_certs": pycurl.CAINFO, "client_cert": pycurl.SSLCERT, "client_key": pycurl.SSLKEY}
_ABOUT_THE_BODY = ("content-length", "content-type", "content-encoding", "transfer-encoding")
_FOR_ONE_ORIGIN = ("authorization", "cookie", "host")
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.A)


class _Hop(Struct):
    """The parts of a request that a redirect changes."""

    url: str
    method: str
    body: bytes
    headers: list[tuple[str, str]]
    credentials: bytes | None

    def after(self, status: int | None, url: str) -> "_Hop":
        hop, dropped = _Hop(url, self.method, self.body, [], self.credentials), list[str]()
        if (status == 303 and hop.method != "HEAD") or (
            status in (301, 302) and hop.method == "POST"
        ):
            hop.method, hop.body = "GET", b""
            dropped += _ABOUT_THE_BODY
        if urls.origin_of(url) != urls.origin_of(self.url):
            hop.credentials = None
            dropped += _FOR_ONE_ORIGIN
        hop.headers = [pair for pair in self.headers if pair[0].lower() not in dropped]
        return hop


class _Relay(Transfer):
    """A transfer that calls a request's callbacks. An error in one of them ends it."""

    def __init__(
        self, curl: pycurl.Curl, proxy: str, connect_timeout: float | None, request: HTTPRequest
    ) -> None:
        super().__init__(curl, proxy, connect_timeout)
        self._request = request
        self.error: Exception | None = None
        if request.header_callback:
            curl.setopt(pycurl.HEADERFUNCTION, self._take_line)
        if not request.decompress_response:
            curl.unsetopt(pycurl.ACCEPT_ENCODING)

    def _take_line(self, line: bytes) -> int | None:
        self._lines.append(line)
        return None if self._call(self._request.header_callback, line.decode("latin-1")) else 0

    def _read_head(self) -> None:
        super()._read_head()
        if not self._request.decompress_response:
            self._coding = ""

    def _keep(self, piece: bytes) -> bool:
        if self._request.streaming_callback is None or _leads_on(self._request, self._response):
            return super()._keep(piece)
        self._size += len(piece)
        if self._size > self._limit:
            self._too_large()
            return False
        return not piece or self._call(self._request.streaming_callback, piece)

    def _call(self, callback: Any, argument: object) -> bool:
        try:
            callback(argument)
        except Exception as error:
            self.error = error
        return self.error is None


class HttpRequests:
    def __init__(
        self,
        runner: Runner,
        equip: Callable[[Transfer, str], None],
        proxy: str,
        timeout: float,
        max_body_size: int,
    ) -> None:
        """`equip` gives a transfer to a URL what the client was made with."""
        self._runner = runner
        self._equip = equip
        self._proxy, self._timeout = proxy, timeout
        self._intake = Intake(max_body_size)
        self._spare: list[pycurl.Curl] = []

    async def fetch(self, request: HTTPRequest) -> HTTPResponse:
        _check(request)
        hop, start_time, began = _first_hop(request), time.time(), time.monotonic()
        # Without a time-out of its own, a request may go on for as long as it makes progress.
        is_timed = (request.connect_timeout, request.request_timeout) != (None, None)
        limit = self._seconds(request.request_timeout) if is_timed else None
        try:
            async with asyncio.timeout(limit):
                response = await self._send(request, hop, is_timed)
                for _ in range(request.max_redirects or 0):
                    location = _leads_on(request, response)
                    url = location and urls.from_header(location, hop.url)
                    if not url:
                        break
                    hop = hop.after(response.status, url)
                    response = await self._send(request, hop, is_timed)
        except TimeoutError:
            raise HTTPClientError(599, TIMED_OUT) from None
        if response.fault == "too_large" and not request.streaming_callback:
            gen_log.warning("%s: decompressed body too large", hop.url)
        if response.fault or response.status is None:
            raise HTTPClientError(599, response.error)
        headers = HTTPHeaders()
        for name, value in response.headers():
            headers.add(name, value)
        return HTTPResponse(
            request,
            response.status,
            headers,
            io.BytesIO(bytes(response.body or b"")),
            effective_url=hop.url,
            request_time=time.monotonic() - began,
            reason="".join(response.head.partition("\n")[0].strip().split(None, 2)[2:]),
            start_time=start_time,
        )

    def _seconds(self, timeout: float | None) -> float | None:
        """To Tornado, 0 means no limit."""
        return self._timeout if timeout is None else timeout or None

    async def _send(self, request: HTTPRequest, hop: _Hop, is_timed: bool) -> Response:
        curl = self._spare.pop() if self._spare else pycurl.Curl()
        curl.unsetopt(pycurl.SHARE)
        curl.reset()  # no option is to outlive its request
        proxy = _proxy_of(request) or self._proxy
        transfer = _Relay(curl, proxy, self._seconds(request.connect_timeout), request)
        try:
            self._equip(transfer, hop.url)
            transfer.prepare(hop.url, hop.method, hop.body, _lines(hop), self._intake, False)
            for option, value in _options(request, hop).items():
                curl.setopt(option, value)
            if request.prepare_curl_callback:
                request.prepare_curl_callback(curl)
            response = await self._runner.run(transfer, may_stall=is_timed)
            if transfer.error:
                raise transfer.error
            if request.network_interface and response.error:
                response.error += f" (from {request.network_interface})"
            return response
        finally:
            transfer.clear()
            self._spare.append(curl)


def _check(request: HTTPRequest) -> None:
    for name in _UNSUPPORTED:
        if getattr(request, name):
            raise ValueError(f"CurlClient does not support {name}")
    for callback in (request.streaming_callback, request.header_callback):
        if inspect.iscoroutinefunction(callback) or gen.is_coroutine_function(callback):
            raise TypeError("CurlClient does not support a callback that is a coroutine")
    for mode in (request.auth_mode, request.proxy_auth_mode):
        if mode not in _AUTH_MODES:
            raise ValueError(f"Unsupported authentication mode: {mode}")
    for needy, needed in (
        ("proxy_host", "proxy_port"),
        ("proxy_port", "proxy_host"),
        ("proxy_username", "proxy_host"),
        ("client_key", "client_cert"),
    ):
        if getattr(request, needy) and not getattr(request, needed):
            raise ValueError(f"{needy} needs {needed}")
    if request.auth_password and request.auth_username is None:
        raise ValueError("auth_password needs auth_username")
    method, is_strict = request.method, not request.allow_nonstandard_methods
    if not _TOKEN.fullmatch(method) or (is_strict and method not in _METHODS):
        raise ValueError(f"Unknown method {method!r}")
    needs_body = method in _WITH_A_BODY
    if is_strict and needs_body != (request.body is not None):
        raise ValueError(
            f"Body must {'not ' if needs_body else ''}be None for method {method} "
            "(unless allow_nonstandard_methods is true)"
        )
    if method == "HEAD" and request.body:
        raise ValueError("Body must be None for method HEAD")


def _first_hop(request: HTTPRequest) -> _Hop:
    url = urls.normalise(request.url)
    if url is None:
        raise ValueError(f"Not an http or https URL: {request.url}")
    given = urlsplit(request.url)
    credentials = None
    if given.username is not None:
        credentials = unquote_to_bytes(f"{given.username}:{given.password or ''}")
    elif request.auth_username is not None:
        credentials = encode_username_password(request.auth_username, request.auth_password or "")
    headers = [(name, _text(value)) for name, value in request.headers.get_all()]
    for name, value in [*headers, ("User-Agent", _text(request.user_agent or ""))]:
        if not _TOKEN.fullmatch(name) or re.search("[\0\r\n]", value):
            raise ValueError(f"Illegal characters in the header {name!r}")
    return _Hop(url, request.method, request.body or b"", headers, credentials)


def _text(value: str | bytes) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else value


def _lines(hop: _Hop) -> tuple[bytes, ...]:
    lines = [header_line(name, value, "latin-1") for name, value in hop.headers]
    if hop.method != "POST" and not any(name == "Content-Type" for name, _ in hop.headers):
        lines.append(b"Content-Type:")  # libcurl would call any body a form
    return tuple(lines)


def _proxy_of(request: HTTPRequest) -> str:
    host = request.proxy_host
    if host and "://" not in host and ":" in host.strip("[]"):
        host = f"[{host.strip('[]')}]"
    return f"{host}:{request.proxy_port}" if host else ""


def _options(request: HTTPRequest, hop: _Hop) -> dict[int, Any]:
    options: dict[int, Any] = {
        option: os.fsencode(path)
        for name, option in _FILES.items()
        if (path := getattr(request, name))
    }
    if request.user_agent:
        options[pycurl.USERAGENT] = _text(request.user_agent).encode("latin-1")
    if hop.credentials is not None:
        options[pycurl.USERPWD] = hop.credentials
        options[pycurl.HTTPAUTH] = _AUTH_MODES[request.auth_mode]
    if request.proxy_username:
        user, password = request.proxy_username, request.proxy_password or ""
        options[pycurl.PROXYUSERPWD] = encode_username_password(user, password)
    options[pycurl.PROXYAUTH] = _AUTH_MODES[request.proxy_auth_mode]
    if not request.validate_cert:
        options[pycurl.SSL_VERIFYPEER] = options[pycurl.SSL_VERIFYHOST] = 0
    if request.network_interface:
        options[pycurl.INTERFACE] = request.network_interface
    if request.allow_ipv6 is False:
        options[pycurl.IPRESOLVE] = pycurl.IPRESOLVE_V4
    return options


def _leads_on(request: HTTPRequest, response: Response) -> str | None:
    """Return the Location of a redirect that is to be followed."""
    is_followed = request.follow_redirects and response.status in redirects.STATUSES
    return response.header("location") if is_followed else None
