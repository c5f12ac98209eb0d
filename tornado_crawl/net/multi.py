"""Drives libcurl's transfers from Tornado's IOLoop.

It uses only `IOLoop.add_handler`, which also works on Windows' proactor loop.
"""

import asyncio
import socket
from collections.abc import Callable

import pycurl
from tornado.ioloop import IOLoop

_EVENTS = {
    pycurl.POLL_IN: IOLoop.READ,
    pycurl.POLL_OUT: IOLoop.WRITE,
    pycurl.POLL_INOUT: IOLoop.READ | IOLoop.WRITE,
}
#: A handle, libcurl's error code or 0, and its message.
Ending = tuple[pycurl.Curl, int, str]


class Multi:
    """Runs curl handles side by side and reports those that end."""

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        connections: int,
        ended: Callable[[list[Ending]], None],
    ) -> None:
        self._io_loop = IOLoop.current()
        self._loop = loop
        self._ended = ended
        self._watched: dict[int, int] = {}
        self._connections: set[int] = set()
        #: Kept-alive connections that libcurl has let go of. Watching them on is much cheaper
        #: than leaving and joining the loop for each request.
        #: Each has whether it has stirred since.
        self._resting: dict[int, bool] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._due = 0.0
        self._turn: asyncio.Handle | None = None
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, connections)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)

    def adopt(self, curl: pycurl.Curl) -> None:
        """Have a new handle tell us of its connections, so that none is watched once closed."""
        curl.setopt(pycurl.SOCKOPTFUNCTION, self._opened)
        curl.setopt(pycurl.CLOSESOCKETFUNCTION, self._close)

    def start(self, curl: pycurl.Curl) -> None:
        self._multi.add_handle(curl)
        if self._turn is None:
            self._turn = self._loop.call_soon(self._take_turn)

    def abort(self, curl: pycurl.Curl) -> None:
        self._multi.remove_handle(curl)

    def close(self) -> None:
        for pending in (self._timer, self._turn):
            if pending:
                pending.cancel()
        for fd in list(self._watched):
            self._unwatch(fd)
        self._multi.close()
        # pycurl makes no callbacks while it closes, so the last connections are left to us.
        for fd in list(self._connections):
            self._close(fd)

    def _opened(self, fd: int, purpose: int) -> int:
        self._connections.add(fd)
        return 0

    def _close(self, fd: int) -> int:
        self._connections.discard(fd)
        self._unwatch(fd)
        socket.close(fd)
        return 0

    def _watch(self, what: int, fd: int, multi: object, data: object) -> None:
        if what == pycurl.POLL_REMOVE and fd in self._connections:
            self._resting[fd] = False
        elif what not in _EVENTS:
            self._unwatch(fd)
        else:
            self._resting.pop(fd, None)
            if self._watched.get(fd) != _EVENTS[what]:
                self._unwatch(fd)
                self._watched[fd] = _EVENTS[what]
                self._io_loop.add_handler(fd, self._ready, _EVENTS[what])

    def _unwatch(self, fd: int) -> None:
        self._resting.pop(fd, None)
        if self._watched.pop(fd, None):
            self._io_loop.remove_handler(fd)

    def _ready(self, fd: int, events: int) -> None:
        if fd in self._resting:
            if self._resting[fd]:
                self._unwatch(fd)  # the server hung up; libcurl finds out when it next looks
            else:
                self._resting[fd] = True  # it may be old news of the answer that was just read
            return
        self._multi.socket_action(
            fd, pycurl.CSELECT_IN if events & IOLoop.READ else pycurl.CSELECT_OUT
        )
        if self._turn is None:
            self._turn = self._loop.call_soon(self._take_turn)

    def _take_turn(self) -> None:
        """Start new transfers, serve time-outs and collect what has ended, once a loop pass."""
        self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        _, succeeded, failed = self._multi.info_read()
        if endings := [(curl, 0, "") for curl in succeeded] + failed:
            for curl, _, _ in endings:
                self._multi.remove_handle(curl)
            self._ended(endings)
        self._turn = None
        self._set_timer(self._multi.timeout())

    def _set_timer(self, milliseconds: int) -> None:
        # A timer that rings early does no harm, so one is replaced only by an earlier one.
        due = self._loop.time() + milliseconds / 1000
        if milliseconds >= 0 and (self._timer is None or due < self._due):
            if self._timer:
                self._timer.cancel()
            self._due = due
            self._timer = self._loop.call_later(milliseconds / 1000, self._ring)

    def _ring(self) -> None:
        self._timer = None
        if self._turn is None:
            self._take_turn()
