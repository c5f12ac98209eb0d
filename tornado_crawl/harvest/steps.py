"""The user's code: a handler, and a chain of steps for each of the four stages.

All of it is called in one way. A function may be plain or async, and may return a value, return
a list or yield several values. A step passes on what it gives back; None drops the value.
Steps of dispatch, resolve and download take a task, and those of harvest an item.
"""

import asyncio
import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import msgspec

from tornado_crawl import urls
from tornado_crawl.job import values
from tornado_crawl.job.options import Job, Step
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.messages import Task
from tornado_crawl.urls.routes import route_of

T = TypeVar("T")
_MODULE_NAME = "tornado_crawl_handler"
_OUR_CODE = os.path.dirname(__file__)


class _Escape(Exception):
    """Carries, as its cause, an exception that `except Exception` would let through."""


class UserCode:
    def __init__(self, job: Job) -> None:
        self.handler: Step | None = None
        #: Where the handler was loaded from.
        self.file: str | None = None
        chains: dict[str, Any] = {}
        if callable(job.handler):
            self.handler = job.handler
        elif job.handler is not None:
            module = _load(os.fspath(job.handler))
            self.file, chains = module.__file__, _chains_in(module)
            self.handler = getattr(module, "handle", None)
            if not callable(self.handler) and not chains:
                raise UsageError(f"{job.handler} must define a function handle(page).")
        given = values.steps(job.steps)
        self.dispatch, self.resolve, self.download, self.harvest = (
            (*chains.get(stage, ()), *given.get(stage, ())) for stage in values.STAGES
        )
        if self.harvest and not (self.handler or job.field or job.each or job.table or job.detail):
            raise UsageError("Harvest steps take items, so they need --field or a handler.")


async def call(function: Step, value: object) -> AsyncIterator[Any]:
    """Yield all that `function(value)` gives, whatever kind of function it is."""
    try:
        result = function(value)
        if inspect.isawaitable(result):
            result = await result
        if inspect.isasyncgen(result):
            async for item in result:
                if item is not None:
                    yield item
        else:
            for item in result if isinstance(result, list | tuple | Iterator) else [result]:
                if item is not None:
                    yield item
    except (SystemExit, asyncio.CancelledError) as error:
        # Either would end the worker, which only the crawl's own cancellation may do.
        worker = asyncio.current_task()
        if worker and worker.cancelling():
            raise
        raise _Escape from error


async def run_chain(chain: Sequence[Step], value: T) -> list[T]:
    """Pass `value` through each step in turn."""
    passing = [value]
    for step in chain:
        passing = [out for item in passing async for out in call(step, item)]
        for item in passing:
            if not isinstance(item, type(value)):
                raise TypeError(
                    f"{getattr(step, '__name__', step)} must give back a {type(value).__name__} "
                    f"or None, not {type(item).__name__}"
                )
    return passing


def checked_task(task: Task, base: str | None = None) -> Task:
    """Return a copy of a task from the user's code that is safe to store and send."""
    url = urls.normalise(task.url, base)
    if url is None:
        raise ValueError(f"{urls.hide_credentials(str(task.url))!r} is not an http or https URL")
    method = task.method.upper()
    if not (method.isascii() and method.isalpha()) or (task.body and method in ("GET", "HEAD")):
        raise ValueError(f"cannot send a {task.method!r} request like this")
    body = task.body.encode() if isinstance(task.body, str) else bytes(task.body)
    headers, meta = values.headers(task.headers), plain(dict(task.meta))
    msgspec.msgpack.encode(meta)  # what the state could not store must fail here, for one page
    request = {"url": url + route_of(task.url), "method": method, "body": body, "headers": headers}
    # What the user's code has made of a search may be an order.
    return msgspec.structs.replace(task, **request, meta=meta, is_search=False)


def plain(value: object) -> Any:
    """Return `value` as the JSON data that will be stored, or raise TypeError."""
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=_as_text))


def _as_text(value: object) -> object:
    from tornado_crawl.harvest.page import Match

    if isinstance(value, str | Match | os.PathLike):  # BeautifulSoup's strings are a subclass
        return "".join(str(value))
    raise TypeError(
        f"a {type(value).__name__} cannot be stored; give text, numbers, lists or dicts"
    )


def describe(who: str, error: BaseException) -> tuple[str, str]:
    """Return the cause for a record, and the traceback for `--verbose`."""
    if isinstance(error, _Escape):
        error = error.__cause__ or error
    cause = f"{who} raised {type(error).__name__}: {error}"[:500].removesuffix(": ")
    frames = error.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_code.co_filename.startswith(_OUR_CODE):
        frames = frames.tb_next  # begin at the user's own code
    trace = "".join(traceback.format_exception(type(error), error, frames))
    return cause.encode(errors="replace").decode(), trace.encode(errors="replace").decode()


def _chains_in(module: ModuleType) -> dict[str, Any]:
    try:
        return values.steps(getattr(module, "STEPS", {}))
    except ValueError as error:
        raise UsageError(f"STEPS in {module.__file__}: {error}") from None


def _load(name: str) -> ModuleType:
    is_file = name.endswith(".py")
    if is_file and not os.path.isfile(name):
        raise UsageError(f"--handler: there is no file {name}.")
    folder = str(Path(name).resolve().parent) if is_file else os.getcwd()
    if folder not in sys.path:
        sys.path.append(folder)  # so that it can import the files beside it
    try:
        if not is_file:
            return importlib.import_module(name)
        spec = importlib.util.spec_from_file_location(_MODULE_NAME, name)
        assert spec is not None
        module = sys.modules[_MODULE_NAME] = importlib.util.module_from_spec(spec)
        # Cached bytecode would hide an edit that was made within a second and kept the size.
        exec(compile(Path(name).read_bytes(), spec.origin or name, "exec"), vars(module))
        return module
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {f.lineno}" for f in frames if f.filename == os.path.abspath(name)]
        where = lines[-1] if lines else ""
        raise UsageError(f"Cannot load {name}{where}: {type(error).__name__}: {error}") from None
