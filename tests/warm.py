"""Runs the command line in forks of a process that has already imported it.

Starting Python and importing the crawler cost more than most tests' crawls. A fork is still a
process of its own, with real streams, environment and exit, so tests cannot affect each other.
"""

import atexit
import contextlib
import gc
import importlib
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

_starting = threading.Lock()


class Process:
    """Like a `subprocess.Popen` of `python -m tornado_crawl` with three pipes of text."""

    def __init__(self, arguments, environment):
        self.args, self.returncode, self._reading = arguments, None, None
        (their_in, our_in), (our_out, their_out), (our_err, their_err) = (os.pipe() for _ in "012")
        self._connection, theirs = Pipe()
        with _starting, theirs:
            socket.send_fds(_parent(), [b"."], [theirs.fileno(), their_in, their_out, their_err])
        for descriptor in (their_in, their_out, their_err):
            os.close(descriptor)
        self.stdin = open(our_in, "w", encoding="utf-8")  # noqa: SIM115
        self.stdout = open(our_out, encoding="utf-8")  # noqa: SIM115
        self.stderr = open(our_err, encoding="utf-8")  # noqa: SIM115
        self._connection.send((arguments, os.getcwd(), environment))
        self.pid = self._connection.recv()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for pipe in (self.stdin, self.stdout, self.stderr):
            pipe.close()
        self.wait()

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            if not self._connection.poll(timeout):
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._connection:
                self.returncode = self._connection.recv()
        return self.returncode

    def communicate(self, text="", timeout=None):
        if not self._reading:
            threads = ThreadPoolExecutor(3)
            threads.submit(_write, self.stdin, text)
            self._reading = [threads.submit(_read, pipe) for pipe in (self.stdout, self.stderr)]
            threads.shutdown(wait=False)
        if wait(self._reading, timeout).not_done:
            raise subprocess.TimeoutExpired(self.args, timeout)
        self.wait(timeout)
        return tuple(reading.result() for reading in self._reading)

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@cache
def _parent():
    """Start the warm process, and return the socket on which it waits for commands."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-m", __name__, str(theirs.fileno())],
            cwd=Path(__file__).parent.parent,
            pass_fds=[theirs.fileno()],
            # Python sets its streams up by their kind, and the forks' will be pipes.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


def _write(pipe, text):
    with contextlib.suppress(BrokenPipeError), pipe:
        pipe.write(text)


def _read(pipe):
    with pipe:
        return pipe.read()


def _import_the_crawler():
    import tornado_crawl
    from tornado_crawl.model.patterns import _Uncompiled

    modules = pkgutil.walk_packages(tornado_crawl.__path__, "tornado_crawl.")
    for name in ("certifi", "uvloop", *(module.name for module in modules)):
        if not name.endswith("__main__"):
            with contextlib.suppress(ImportError):  # a command that needs it will say so
                importlib.import_module(name)
    for pattern in [each for each in gc.get_objects() if isinstance(each, _Uncompiled)]:
        pattern.match  # noqa: B018  (this compiles it)
    gc.freeze()  # or each fork would copy all memory in its first collection


def _fork_for_each_command(commands):
    """Tell each `Process` its pid, and later its exit status. Returns only in a fork."""
    running = {}
    while True:
        ready = select.select([commands, *running], [], [])[0]
        for ended in running.keys() & ready:
            pid, connection = running.pop(ended)
            os.close(ended)
            with connection, contextlib.suppress(BrokenPipeError):
                connection.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        if commands not in ready:
            continue
        if not (descriptors := socket.recv_fds(commands, 1, 4)[1]):
            os._exit(0)
        connection, streams = Connection(descriptors[0]), descriptors[1:]
        orders = connection.recv()
        if not (pid := os.fork()):
            for ours in (commands, connection, *(other for _, other in running.values())):
                ours.close()
            for descriptor in running:
                os.close(descriptor)
            return streams, *orders
        for descriptor in streams:
            os.close(descriptor)
        running[os.pidfd_open(pid)] = pid, connection
        connection.send(pid)


def _become_the_command(streams, arguments, folder, environment):
    """Return as if just started."""
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[0], sys.argv[1:] = folder, arguments
    # Pytest may have given us a file as stderr, which Python takes to be seekable for good.
    sys.stderr = sys.__stderr__ = open(  # noqa: SIM115
        2, "w", 1, sys.stderr.encoding, "backslashreplace", closefd=False
    )


def _main():
    status = None

    @atexit.register  # first, so that it runs last
    def leave_without_freeing_the_modules():
        """That would copy most of the parent's memory, and take longer than the command."""
        if isinstance(status, int):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)

    _import_the_crawler()
    _become_the_command(*_fork_for_each_command(socket.socket(fileno=int(sys.argv[1]))))
    try:
        runpy.run_module("tornado_crawl", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        status = ending.code
        raise


if __name__ == "__main__":
    _main()
