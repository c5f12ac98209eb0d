"""Servers and processes for the lessons that leave the simulation. All stay on loopback."""

import atexit
import inspect
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

SERVE = """
import signal, sys
from tornado_crawl.demo import practice_site
signal.signal(signal.SIGINT, signal.SIG_IGN)  # Interrupting a cell signals this process too.
with practice_site(latency=float(sys.argv[1])) as url:
    print(url, flush=True)
    sys.stdin.read()
"""

_running = ExitStack()  # Whatever a notebook starts ends with its kernel.
atexit.register(_running.close)


def start_practice_site(latency: float = 0.1) -> str:
    """Serve the practice site until the kernel stops, and return its URL.

    It gets its own process. In this one it would disturb the timings, and Tornado's templates
    would clear Python's record of the cells' source, which error messages need.
    """
    server = start_command(sys.executable, "-c", SERVE, str(latency), output=subprocess.PIPE)
    assert server.stdout
    return server.stdout.readline().decode().strip()


def scratch_file(name: str) -> Path:
    """A path in a new folder, which is removed when the kernel stops."""
    return Path(_running.enter_context(tempfile.TemporaryDirectory()), name)


def start_process(function: Callable[..., object], *arguments: object) -> subprocess.Popen[bytes]:
    """Call a function from a notebook in a new Python, which shares no memory with this one.

    The process is sent the source of the function, and of the notebook's functions that it names.
    """
    named = [function.__globals__.get(name) for name in function.__code__.co_names]
    sources = [inspect.getsource(each) for each in [*named, function] if inspect.isfunction(each)]
    call = f"import json, sys; {function.__name__}(*json.load(sys.stdin))"
    process = start_command(sys.executable, "-c", "\n".join([*sources, call]))
    assert process.stdin
    # Other users of a computer can read a command line, and one argument is a secret key.
    with process.stdin:
        process.stdin.write(json.dumps(arguments).encode())
    return process


def start_command(*command: str, output: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
    """Start a program in the background."""
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output)
    _running.callback(process.kill)
    return process


def start_redis() -> str:
    """Start a Redis that keeps nothing, on a free port, and return its URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder = str(scratch_file("redis").parent)
    options = ["--bind", "127.0.0.1", "--port", str(port), "--dir", folder, "--save", ""]
    server = start_command("redis-server", *options)
    while server.poll() is None:
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return f"redis://127.0.0.1:{port}"
        time.sleep(0.05)
    raise RuntimeError(f"redis-server ended at once, with status {server.returncode}")
