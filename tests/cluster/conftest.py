"""Each test starts the Redis servers that it uses, and stops them."""

import contextlib
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.cluster.support import Cluster, Relay, Server


@pytest.fixture
def start_redis():
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    with contextlib.ExitStack() as stack:

        def start(*lines, **options):
            # Not under tmp_path, which may be too long for a Unix socket.
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
            server = Server(Path(folder), *lines, **options)
            stack.callback(server.kill)
            return server

        yield start


@pytest.fixture
def server(start_redis):
    return start_redis()


@pytest.fixture
def cluster_at(serve):
    with contextlib.ExitStack() as stack:
        yield lambda url: stack.enter_context(contextlib.closing(Cluster(url)))


@pytest.fixture
def cluster(server, cluster_at):
    return cluster_at(server.url)


@pytest.fixture
def relay_to():
    with contextlib.ExitStack() as stack:
        yield lambda server: stack.enter_context(contextlib.closing(Relay(server.port)))
