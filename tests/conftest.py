"""Fixtures that every test may use."""

import asyncio
import gc
import shutil
import signal
import tempfile

import pytest
from hypothesis import settings
from tornado.ioloop import IOLoop

from tests.support import Site, chromium

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

#: Fixtures that are too slow for each worker to set up its own.
_SHARED_BY_A_MODULE = {"browser", "crawled"}


@pytest.fixture
def io_loop():
    """Replace pytest-tornado's fixture, which leaks an event loop."""
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    tornado_loop = IOLoop.current()
    yield tornado_loop
    tornado_loop.close(all_fds=True)
    asyncio.set_event_loop(None)


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Return a function that starts a `Site`. The test runs in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)
    scratch = tmp_path.with_name(f"{tmp_path.name}-scratch")
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    sites = []

    def start(*arguments, **options):
        sites.append(Site(*arguments, **options))
        return sites[-1]

    yield start
    for site in sites:
        site.stop()


@pytest.fixture(scope="module")
def browser():
    """Return a Chromium that can reach only files and loopback."""
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")  # the lighter
    if not (program and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    with chromium(program, "127.0.0.1") as browser:
        yield browser


def pytest_configure():
    """A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="count a skipped test as failed")
    parser.addoption("--whole-matrix", action="store_true", help="compare every page with Chromium")


@pytest.hookimpl(tryfirst=True)  # before pytest-xdist reads the groups
def pytest_collection_modifyitems(items):
    """Start the long tests first, so that no worker is left alone with one at the end."""
    for item in items:
        if item.path.name == "test_notebooks.py" and "lesson" in item.fixturenames:
            # A lesson's tests share one run of its notebook, so they need one worker.
            item.add_marker(pytest.mark.xdist_group(f"lesson{item.callspec.params['lesson']}"))
        elif _SHARED_BY_A_MODULE.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    items.sort(key=lambda item: not any(map(item.get_closest_marker, ("slow", "xdist_group"))))


def pytest_collection_finish():
    """Spare the garbage collector from going through every module and test again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--fail-on-skip") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
