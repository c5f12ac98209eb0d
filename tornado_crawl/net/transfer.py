"""One reusable curl handle: it sends a request and gathers the answer within its limits."""

import math
import socket
import time
from asyncio import Future
from collections.abc import Callable
from typing import Any

import pycurl
from msgspec import Struct

from tornado_crawl.model import limits
from tornado_crawl.model.body import BodyFile
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Fault, Response, too_large
from tornado_crawl.net import codings, failures, guard, resolver
from tornado_crawl.net.headers import type_and_coding, without_cookies
from tornado_crawl.urls import redirects

#: An unwanted body up to this size is read all the same, which keeps the connection alive.
_WORTH_DRAINING = 64 * limits.KIB
_LONGEST_TIMEOUT = 2_000_000  # seconds; libcurl counts milliseconds in 31 bits
_NOTHING = Response()
#: When a connection that was used before dies without an answer, libcurl sends the request again.
#: One with this header gets a new connection, so that it cannot arrive twice.
SENT_ONCE = {"Connection": "close"}


class Intake(Struct, frozen=True):
    """Which bodies to download, and how much of them."""

    #: The most bytes to take, or a function that says so, given a response with its headers.
    #: None are wanted if that is 0.
    limit: int | Callable[[Response], int]
    #: Hand over the first `limit` bytes of a longer body.
    partial: bool = False
    #: Take what has come after so many seconds for the whole body, as a stream need never end.
    seconds: float = 0.0

    def limit_for(self, response: Response) -> int:
        return self.limit if isinstance(self.limit, int) else self.limit(response)


class _LentSocket(socket.socket):
    """pycurl copies the descriptor and drops this object without closing it."""

    def __del__(self) -> None:
        self.close()


class Transfer:
    """Setting a curl option costs time, so each is set only when it differs from last time."""

    future: Future[tuple[int, str]]

    def __init__(self, curl: pycurl.Curl, proxy: str, connect_timeout: float | None) -> None:
        self.curl = curl
        self.connect_timeout = connect_timeout
        #: What libcurl stopped for, as `resolver.names_to_look_up` gives it.
        self.missing_names: list[tuple[str, int, bool]] = []
        #: They are gathered only once a request needs TLS.
        self.has_authorities = False
        self._proxy = proxy
        self.url = self._coding = ""
        self._has_target = self._is_alone = self._was_given_addresses = False
        self._lines: list[bytes] = []
        self._chunks: list[bytes] = []
        self._file: BodyFile | None = None
        self._decoder: codings.Decoder | None = None
        self._shape: tuple[object, ...] = ()
        self._response = _NOTHING
        self._intake = Intake(0)
        self._size = self._limit = 0
        #: When libcurl's own clock began, if that was after a first attempt.
        self._set_off = 0.0
        self._guarded = self._blocked = self._stopped = self._has_dialled = False
        self._disk_error: OSError | None = None
        self._socket_error: OSError | None = None
        curl.setopt(pycurl.NOSIGNAL, True)
        curl.setopt(pycurl.BUFFERSIZE, 256 * limits.KIB)  # one buffer serves all handles
        curl.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        curl.setopt(pycurl.ACCEPT_ENCODING, codings.ACCEPTED)
        curl.setopt(pycurl.HTTP_CONTENT_DECODING, False)
        milliseconds = max(1, round(min(connect_timeout or math.inf, _LONGEST_TIMEOUT) * 1000))
        curl.setopt(pycurl.CONNECTTIMEOUT_MS, milliseconds)
        curl.setopt(pycurl.PROXY, proxy)  # empty, not unset, or the environment's would be used
        curl.setopt(pycurl.NOPROXY, "")
        curl.setopt(pycurl.HEADERFUNCTION, self._lines.append)
        curl.setopt(pycurl.WRITEFUNCTION, self._receive)
        curl.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)
        curl.setopt(pycurl.RESOLVER_START_FUNCTION, self._stop_for_names)

    def prepare(
        self,
        url: str,
        method: str,
        body: bytes,
        headers: tuple[bytes, ...],
        intake: Intake,
        guarded: bool,
    ) -> None:
        curl = self.curl
        curl.setopt(pycurl.URL, url)
        is_secure = url[4] == "s"
        # libcurl would turn %2f into %2F, and a server may redirect the one to the other. What a
        # proxy is sent depends on its kind, so that is left alone. A target cannot be unset.
        if self._has_target or ("%" in url and not self._proxy):
            self._has_target = True
            curl.setopt(pycurl.REQUEST_TARGET, url[url.index("/", 8) :])
        shape = (method, body, headers, is_secure)
        if shape != self._shape or self._is_alone:
            self._shape, self._is_alone = shape, False
            curl.setopt(pycurl.HTTPGET, True)
            if body or method in ("POST", "PUT", "PATCH"):
                curl.setopt(pycurl.POSTFIELDS, body)
            curl.setopt(pycurl.NOBODY, method == "HEAD")
            curl.setopt(pycurl.CUSTOMREQUEST, method)
            others, cookies = without_cookies(headers)
            curl.setopt(pycurl.HTTPHEADER, [b"Expect:", *others])
            curl.setopt(pycurl.COOKIE, cookies)
            curl.setopt(pycurl.PIPEWAIT, is_secure)  # lets HTTP/2 requests share a connection
            curl.setopt(pycurl.FRESH_CONNECT, b"Connection: close" in headers)
        self.url = url
        self._response = Response(started=time.time())
        if intake.seconds != self._intake.seconds:
            curl.setopt(pycurl.TIMEOUT_MS, round(intake.seconds * 1000))
        self._intake = intake
        self._guarded = guarded
        self._blocked = self._stopped = self._has_dialled = self._was_given_addresses = False
        self._size = self._limit = 0

    def _stop_for_names(self) -> int:
        """libcurl is about to look a name up. It gives up if this returns 1."""
        if not self._was_given_addresses:
            self.missing_names = resolver.names_to_look_up(self.url, self._proxy)
        return 1 if self.missing_names else 0

    def learn(self, cache_entries: list[str]) -> None:
        self.curl.setopt(pycurl.RESOLVE, cache_entries)
        self.missing_names, self._was_given_addresses = [], True
        self._set_off = time.time()

    def was_turned_away(self, message: str) -> bool:
        """Whether a connection that it shared ended before the server took the request up."""
        if self._is_alone or not self._shape[3] or self.curl.getinfo(pycurl.RESPONSE_CODE):
            return False
        return failures.is_refusal(message)

    def go_alone(self) -> None:
        self.curl.setopt(pycurl.PIPEWAIT, False)
        self.curl.setopt(pycurl.FRESH_CONNECT, True)
        self._is_alone, self._was_given_addresses = True, False
        self._lines.clear()
        self._set_off = time.time()

    def _open_socket(self, purpose: int, address: Any) -> socket.socket | int:
        # This is the address actually dialled, so a DNS answer cannot change after the check.
        if self._guarded and not guard.is_public(address.addr[0]):
            self._blocked = True
            return pycurl.SOCKET_BAD
        self._has_dialled = True
        try:
            return _LentSocket(address.family, address.socktype, address.protocol)
        except OSError as error:
            self._socket_error = error
            return pycurl.SOCKET_BAD

    def _receive(self, chunk: bytes) -> int | None:
        """Take a piece of the body. Returning 0 makes libcurl stop the transfer."""
        try:
            if not self._limit and not self._accept_body():
                goes_on = False
            elif self._decoder is None:
                goes_on = self._keep(chunk)
            else:
                goes_on = all(map(self._keep, self._decoder.feed(chunk)))
        except codings.Damaged:
            self._response.fault, self._response.error = failures.DAMAGED
            goes_on = False
        if goes_on:
            return None
        self._stopped = True
        return 0

    def _keep(self, piece: bytes) -> bool:
        """Take a piece of the decoded body. Return whether more is wanted."""
        room = self._limit - self._size
        fits = len(piece) <= room
        if not fits:
            piece = piece[:room]
            self._too_large()
        self._size += len(piece)
        self._chunks.append(piece)
        return (self._size <= limits.BODY_IN_MEMORY or self._spill()) and fits

    def progress(self) -> int:
        """The bytes that earn more time. Those of what must be a live stream earn none."""
        is_old = time.time() - self._response.started > limits.UNSIZED_BODY_TIME
        return 0 if is_old and self._declared_size() is None else self._size

    def _spill(self) -> bool:
        """Move what has arrived to a file. Return whether the disk took it."""
        try:
            self._file = self._file or BodyFile()
            for chunk in self._chunks:
                self._file.append(chunk)
        except OSError as error:
            self._disk_error = error
            return False
        self._chunks.clear()
        return True

    def _accept_body(self) -> bool:
        response, intake = self._response, self._intake
        self._read_head()
        self._limit = intake.limit_for(response)
        if self._limit:
            if not intake.partial and (self._declared_size() or 0) > self._limit:
                self._too_large()
                return False
            if self._coding:
                self._decoder = codings.decoder_for(self._coding)
            return True
        declared, self._limit = self._declared_size(), _WORTH_DRAINING
        if declared is None or self._coding:
            return False
        return declared <= _WORTH_DRAINING

    def _read_head(self) -> None:
        head = b"".join(self._lines).decode("latin-1")
        head = head[head.rfind("\nHTTP/") + 1 :]  # after any 1xx answer, or the proxy's
        if "\n\r\n" in head or "\n\n" in head:
            response = self._response
            response.head = head
            response.status = int(head.split(None, 2)[1][:3])
            response.content_type, self._coding = type_and_coding(head)

    def _declared_size(self) -> int | None:
        if self._response.header("transfer-encoding"):  # which overrides it, by RFC 9112
            return None
        length = self._response.header("content-length")
        return int(length) if length and length.isdecimal() and len(length) < 19 else None

    def _too_large(self) -> None:
        self._response.fault = "too_large"
        self._response.error = too_large(self._limit)

    def finish(self, code: int, message: str) -> Response:
        """Return what the transfer brought, given how libcurl says that it ended."""
        response = self._response
        # To a tenth of a millisecond; round() takes several times as long.
        response.elapsed = (time.time() - response.started) * 10_000 // 1 / 10_000
        response.sent_at = response.started
        if self._has_dialled:
            set_off = max(response.started, self._set_off)
            response.sent_at = set_off + self.curl.getinfo(pycurl.PRETRANSFER_TIME)
        if self._disk_error:
            raise CrawlError(f"Cannot write a temporary file: {self._disk_error.strerror}.")
        if not response.head and self.curl.getinfo(pycurl.RESPONSE_CODE):
            self._read_head()
        if self._stopped or self._shape[0] == "HEAD":
            response.size = self._declared_size()
        if self._proxy and response.status == 407:
            return self.fail(*failures.PROXY_PASSWORD)
        if code == pycurl.E_OPERATION_TIMEDOUT and self._intake.seconds and response.status:
            code, self._decoder = 0, None
        if self._stopped:
            if response.fault == "too_large" and self._intake.partial:
                response.body = self._file or b"".join(self._chunks)
        elif code and self._blocked and not self._has_dialled:
            return guard.private_address()
        elif code and not self._ends_with_the_connection(code, message):
            why = failures.explain(self.curl, code, message, bool(self._proxy), self._socket_error)
            response.fault, response.error = why
        elif response.status is None or response.status < 200:
            response.status = None
            response.fault, response.error = "passing", "connection closed inside the headers"
        elif self._decoder and not self._decoder.is_whole:
            response.fault, response.error = failures.CUT_SHORT
        elif self._shape[0] != "HEAD":
            response.body = self._file or b"".join(self._chunks)
            response.size = self._size
        if response.fault and response.status in redirects.STATUSES and response.header("location"):
            # A browser does not even wait for a redirect's body.
            response.fault, response.error, response.body = "", None, b""
        return response

    def fail(self, fault: Fault, error: str) -> Response:
        """Return the response for a request that never reached its host."""
        started = self._response.started
        elapsed = round(time.time() - started, 4)
        return Response(started=started, sent_at=started, elapsed=elapsed, fault=fault, error=error)

    def _ends_with_the_connection(self, code: int, message: str) -> bool:
        """Many servers end a body of no stated length by hanging up, without TLS's goodbye."""
        response = self._response
        return (
            failures.is_abrupt_close(code, message)
            and response.head.startswith("HTTP/1")
            and response.header("content-length") is None
            and "chunked" not in (response.header("transfer-encoding") or "").lower()
        )

    def clear(self) -> None:
        self._lines.clear()
        self._chunks.clear()
        self._response = _NOTHING
        self._file = self._decoder = self._disk_error = self._socket_error = None
        if self.missing_names:
            self.missing_names = []
