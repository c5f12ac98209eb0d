"""What most tests need: a tiny site on loopback, and the command line in a real process."""

import contextlib
import csv
import json
import os
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests import warm

COMMAND = [sys.executable, "-m", "tornado_crawl"]
#: Laid over a record, it hides what differs between two crawls of one site.
TIMELESS = dict.fromkeys(("elapsed", "fetched_at", "changed_at"))
_PATIENCE = 120


def page(*links, title="A page", body=""):
    anchors = "".join(f'<a href="{link}">{link}</a>' for link in links)
    return f"<!doctype html><title>{title}</title>{body}{anchors}"


def reply(body="", status=200, headers=None, delay=0.0):
    """Return a route that always answers alike."""

    def route(request):
        time.sleep(delay)
        request.answer(body, status, headers)

    return route


def redirect(location, status=302, headers=None):
    return reply("", status, {"Location": location, **(headers or {})})


def in_turn(*routes):
    """Return a route that answers with each of `routes` once, and then always with the last."""
    remaining = list(routes)
    return lambda request: request.follow(remaining.pop(0) if len(remaining) > 1 else remaining[0])


class Request(BaseHTTPRequestHandler):
    """A route is markup, or a function of this. It may write raw bytes to `wfile`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, body="", status=200, headers=None):
        """A header whose value is None is left out."""
        body = body.encode() if isinstance(body, str) else body
        usual = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(body)}
        lines = [f"{k}: {v}\r\n" for k, v in {**usual, **(headers or {})}.items() if v is not None]
        head = f"HTTP/1.1 {status} Test\r\n{''.join(lines)}\r\n".encode("latin-1")
        self.leave()  # before the client can know, or its next request would overlap this one
        self.wfile.write(head if self.command == "HEAD" else head + body)

    def follow(self, route):
        route(self) if callable(route) else self.answer(route)

    def leave(self):
        with self.server.site.lock:
            self.server.site.in_flight.discard(self)

    def serve(self):
        site = self.server.site
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with site.lock:
            site.log.append(Hit(self))
            site.in_flight.add(self)
            site.peak = max(site.peak, len(site.in_flight))
        try:
            fallback = site.otherwise if self.path != "/robots.txt" else reply(status=404)
            self.follow(site.routes.get(self.path, fallback))
        finally:
            self.leave()

    do_GET = do_HEAD = do_POST = do_PUT = do_OPTIONS = do_CONNECT = serve

    def handle(self):
        self.server.site.connections.append(self.connection)
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, *arguments):
        pass


class Hit:
    def __init__(self, request):
        self.time = time.monotonic()
        self.method, self.path = request.command, request.path
        self.headers, self.body = request.headers, request.body


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024
    block_on_close = False

    def start(self):
        self._alarm, self._bell = socket.socketpair()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self):
        """`serve_forever` polls for its end, which is either slow or busy."""
        with self._bell, selectors.DefaultSelector() as selector:
            for each in (self.socket, self._bell):
                selector.register(each, selectors.EVENT_READ)
            while all(key.fileobj is self.socket for key, _ in selector.select()):
                self.handle_request()

    def stop(self):
        self._alarm.close()
        self._thread.join()
        self.server_close()


class Site:
    """Serves `routes` from threads, so that it works for `crawl()` and the command line alike."""

    def __init__(self, routes=None, otherwise=None, address="127.0.0.1", tls=None):
        self.routes = routes or {}
        self.otherwise = otherwise or reply("<title>Not found</title>", 404)
        self.lock = threading.Lock()
        self.log, self.connections, self.in_flight, self.peak = [], [], set(), 0
        self.address, self.port, self._tls = address, 0, tls
        self.start()
        self.origin = f"{'https' if tls else 'http'}://{address}:{self.port}"
        self.url = self.origin + "/"

    def start(self):
        """Also brings the site back on the same port after `stop`."""
        self._server = server = _Server((self.address, self.port), Request)
        if self._tls:
            server.socket = self._tls.wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
        server.site, self.port = self, server.server_address[1]
        server.start()

    def stop(self):
        self._server.stop()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    @property
    def hits(self):
        """How often each path was asked for, robots.txt aside."""
        return Counter(hit.path for hit in self.log if hit.path != "/robots.txt")

    def by_path(self, records):
        """Index records, or the dicts that stand for them, by their paths on this site."""
        urls = (r["url"] if isinstance(r, dict) else r.url for r in records)
        indexed = {url.removeprefix(self.origin): r for url, r in zip(urls, records, strict=True)}
        assert len(indexed) == len(records), "a URL has two records"
        return indexed


def start_cli(*arguments, env=None, cold=False, **options):
    """Start the command line, and return its `Popen`, or what stands for one.

    It runs in a fork of a warm process. A test of start-up, or of what Python reads from the
    environment as it starts, asks for a `cold` one. So does any option for `Popen`.
    """
    arguments, env = [*map(str, arguments)], {**os.environ, **(env or {})}
    if cold or options or sys.platform != "linux":  # elsewhere, forking is unsafe or missing
        options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
        return subprocess.Popen([*COMMAND, *arguments], encoding="utf-8", env=env, **options)
    return warm.Process(arguments, env)


def cli(*arguments, status=0, stdin="", **options):
    """Run the command line; check its exit status, and that it shows no traceback unasked."""
    with start_cli(*arguments, **options) as process:
        try:
            out, err = process.communicate(stdin, timeout=_PATIENCE)
        finally:
            process.kill()
    done = subprocess.CompletedProcess(arguments, process.returncode, out, err)
    assert "-v" in arguments or "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def kill_group(pid):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


@contextlib.contextmanager
def chromium(program, hosts, flags=()):
    """Yield a browser under chromedriver, which can reach only files and these loopback hosts."""
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which(program)
    only_ours = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {hosts}"
    size = "--window-size=1280,900"
    for flag in ("--headless", "--no-sandbox", "--disable-gpu", size, only_ours, *flags):
        options.add_argument(flag)
    driver = shutil.which("chromedriver")
    # A whole browser makes a socket there, for which a test's own folder has too long a path.
    env = {name: value for name, value in os.environ.items() if name != "TMPDIR"}
    service = webdriver.ChromeService(driver, env=env, popen_kw={"start_new_session": True})
    try:
        with webdriver.Chrome(options, service) as browser:
            yield browser
    finally:
        # The driver kills only Debian's wrapper script, and leaves the browser running.
        kill_group(service.process.pid)


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
