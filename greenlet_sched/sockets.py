"""Real sockets. Each operation waits until the selector says that its call will not block."""

import os
import socket
from contextlib import suppress
from selectors import EVENT_READ, EVENT_WRITE

from .clocks import RealClock
from .core import Steps, Wait, current_task, operation
from .diagnostics.mistakes import Mistake


@operation
def connect(host: str, port: int) -> Steps[socket.socket]:
    """Open an IPv4 connection. Looking up a name, unlike connecting, does block the thread."""
    _real_clock()
    sock = socket.socket()
    try:
        sock.setblocking(False)
        with suppress(BlockingIOError):  # That only says "not yet".
            sock.connect((host, port))
        yield _until(sock, EVENT_WRITE, "a connection")
        if code := sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise OSError(code, f"{os.strerror(code)}: {host}:{port}")
    except BaseException:
        sock.close()
        raise
    return sock


@operation
def accept(listener: socket.socket) -> Steps[socket.socket]:
    """Wait for the next client of a listening socket."""
    yield _until(listener, EVENT_READ, "a client")
    sock, _ = listener.accept()
    return sock


@operation
def recv(sock: socket.socket, size: int = 65536) -> Steps[bytes]:
    """Wait for some bytes. None at all means that the other end has closed."""
    yield _until(sock, EVENT_READ, "data")
    return sock.recv(size)


@operation
def sendall(sock: socket.socket, data: bytes) -> Steps[None]:
    """Send every byte, in as many pieces as the network asks for."""
    rest = memoryview(data)
    while rest:
        yield _until(sock, EVENT_WRITE, "room to send")
        rest = rest[sock.send(rest) :]


def _until(sock: socket.socket, event: int, what: str) -> Wait:
    clock = _real_clock()
    sock.setblocking(False)
    if (sock.fileno(), event) in clock.alarms:
        raise Mistake(f"Another task already waits for {what} on this socket.")
    return Wait(what, lambda task: clock.call_when(sock, event, task.wake), on_network=True)


def _real_clock() -> RealClock:
    clock = current_task().scheduler.clock
    if not isinstance(clock, RealClock):
        raise Mistake(
            "Sockets need real time.\n"
            "  wrong: TaskScheduler()\n"
            "  right: TaskScheduler(clock=RealClock())"
        )
    return clock
