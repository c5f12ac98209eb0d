"""Named ways in which servers go wrong. Each is a route for `tests.support.Site`, or makes one."""

import threading
import time
import zlib

from tests.support import page, reply
from tornado_crawl.download import pacer
from tornado_crawl.net import retry

HTML = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def shorten_waits(monkeypatch, haste):
    """Make crawls in this process wait `haste` times less after a failure."""
    monkeypatch.setattr(retry, "BEFORE_THE_LAST_TRY", retry.BEFORE_THE_LAST_TRY / haste)
    usual = retry.back_off
    for module in (retry, pacer):
        monkeypatch.setattr(module, "back_off", lambda *arguments: usual(*arguments) / haste)


def raw(data):
    """Send these bytes, and hang up."""

    def route(request):
        request.wfile.write(data)
        request.close_connection = True

    return route


hangs_up = raw(b"")
cut_in_headers = raw(HTML + b"Content-Le")
cut_in_body = raw(HTML + b"Content-Length: 100\r\n\r\n" + b"x" * 50)
cut_in_chunks = raw(HTML + b"Transfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n")
not_http = raw(b"SSH-2.0-OpenSSH_9.2\r\n")
not_gzip = reply("plain text, whatever the header says", headers={"Content-Encoding": "gzip"})


def never_answers(request):
    request.rfile.read()  # until the client gives up
    request.close_connection = True


def endless(head, piece, pause=0.0):
    def route(request):
        request.wfile.write(head)
        while True:
            request.wfile.write(piece)
            time.sleep(pause)

    return route


drips = endless(HTML + b"\r\n", b"x", pause=0.1)
endless_body = endless(HTML + b"\r\n", b"x" * 65536)
endless_headers = endless(HTML, b"X-More: " + b"x" * 1000 + b"\r\n")
endless_header_line = endless(HTML + b"X-More: ", b"x" * 1000)
endless_robots = endless(b"HTTP/1.1 200 OK\r\n\r\nUser-agent: *\nDisallow: /no\n", b"# .\n" * 999)
huge_video = endless(
    b"HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\nContent-Length: 2000000000\r\n\r\n",
    b"\0" * 65536,
    pause=0.01,
)


def gzip_bomb(request):
    """Each kilobyte unpacks to a megabyte, for ever."""
    packer = zlib.compressobj(wbits=31)
    first, more = (packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    endless(HTML + b"Content-Encoding: gzip\r\n\r\n" + first, more)(request)


def robots(*lines):
    return reply("\n".join(["User-agent: *", *lines]), headers={"Content-Type": "text/plain"})


def throttles(wait=None, status=429):
    return reply(status=status, headers={"Retry-After": wait})


def tree(size, fan=3, delay=0.0):
    """A well-behaved site of `size` pages, /0 and on, to go wrong around."""

    def route(request):
        number = int(request.path[1:])
        children = range(number * fan + 1, min(size, number * fan + fan + 1))
        time.sleep(delay)
        request.answer(page(*children, 0, title=f"Page {number}"))

    return route


class Outage:
    """After `healthy` requests, answers as `trouble` does for `seconds`, or until `end()`.

    However slow the machine is, it does so `at_least` a number of times.
    """

    def __init__(self, usual, trouble, healthy, seconds=3600.0, at_least=0):
        self._usual, self._trouble, self._healthy, self._seconds = usual, trouble, healthy, seconds
        self._at_least, self._began = at_least, None
        self._lock = threading.Lock()

    def end(self):
        self._seconds = 0.0

    def __call__(self, request):
        with self._lock:
            self._healthy -= 1
            if self._healthy == -1:
                self._began = time.monotonic()
            is_owed = -self._at_least <= self._healthy < 0
        is_on = is_owed or (self._began and time.monotonic() < self._began + self._seconds)
        request.follow(self._trouble if is_on else self._usual)
