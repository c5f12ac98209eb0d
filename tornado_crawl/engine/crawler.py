"""The Python interface: `Crawler` for async code and notebooks, `crawl()` for scripts."""

import asyncio
import logging
import re
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from msgspec.structs import replace

from tornado_crawl.engine.run import Run
from tornado_crawl.job.options import OPTIONS, Job, flag
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Item, Record
from tornado_crawl.model.summary import Summary
from tornado_crawl.outputs.formats import Layout
from tornado_crawl.store.retractions import is_notice_of_removal
from tornado_crawl.terminal import tell

P = ParamSpec("P")
T = TypeVar("T")
_IN_PYTHON = " In Python, "
log = logging.getLogger("tornado_crawl")


def _function_with_options_of(_: Callable[P, Job]) -> Callable[[Callable[..., T]], Callable[P, T]]:
    """Show type checkers the fields of `Job` as a function's arguments."""
    return lambda function: function


def method_with_options_of(
    _: Callable[P, Job],
) -> Callable[[Callable[..., None]], Callable[Concatenate[Any, P], None]]:
    return lambda method: method


def _name_arguments(error: CrawlError) -> None:
    """Messages are written for the command line, so say what their flags are called here."""
    names = {flag(name): name for name in OPTIONS}
    named = [word for word in dict.fromkeys(re.findall(r"--[a-z-]+", str(error))) if word in names]
    if named and _IN_PYTHON not in str(error):  # several calls may be given one error
        values = {word: "..." if OPTIONS[names[word]].kind.metavar else "True" for word in named}
        spelled = ", ".join(f"{word} is {names[word]}={values[word]}" for word in named)
        error.args = (f"{error}{_IN_PYTHON}{spelled.removesuffix('.')}.",)


@contextmanager
def naming_arguments() -> Iterator[None]:
    try:
        yield
    except CrawlError as error:
        _name_arguments(error)
        raise


def as_for_the_command_line(error: CrawlError) -> str:
    """Return an error's message without the names of Python's arguments."""
    return str(error).partition(_IN_PYTHON)[0]


def job_of(options: Mapping[str, Any]) -> Job:
    """`markdown=True` asks for Markdown as a value, and in no folder."""
    if isinstance(wanted := options.get("markdown"), bool):
        options = {**options, "markdown": None, "format": "markdown" if wanted else None}
    return Job.from_options(options)


class Records(list[Record]):
    """A crawl's records. `summary.remaining` is above zero if it stopped early."""

    summary: Summary
    _layout = Layout()

    @property
    def rows(self) -> list[Item]:
        """Flat dicts for a DataFrame: one for each item, or in a job without items, each page."""
        from tornado_crawl.outputs.tables import plain_rows

        return plain_rows(self, self._layout)


class Crawler:
    """A crawl of one start URL or a list of them. The options are those of the command line.

    async with Crawler("https://example.org/", workers=100, join_timeout=30) as crawler:
        async for record in crawler:
            print(record.url, record.title)
    """

    keeps_temporary_state = True

    @method_with_options_of(Job)
    def __init__(self, urls: Any = (), *more_urls: str, **options: Any) -> None:
        with naming_arguments():
            starts = (urls, *more_urls) if more_urls else urls
            self.job = job_of({"urls": starts, **options})
        self._run: Run | None = None
        self._is_open = False

    async def __aenter__(self) -> Self:
        if self._is_open:
            raise RuntimeError("This Crawler is already running.")
        with naming_arguments():
            self._run = self._new_run(tell if self.job.verbose else log.info)
            await self._run.start()
        self._is_open = True
        return self

    def _new_run(self, tell: Callable[[str], None]) -> Run:
        return Run(self.job, tell)

    async def __aexit__(self, failure: object, error: object, traceback: object) -> None:
        assert self._run is not None
        self._is_open = False
        if failure:
            self._run.take_back()
        if isinstance(error, CrawlError):
            _name_arguments(error)
        # After a `break`, nobody would learn the path of a temporary state.
        has_ended = self.summary.ending not in ("running", "interrupted")
        await self._run.close(keep=has_ended and self.keeps_temporary_state)
        summary = self.summary
        advice = f" To go on, add state={str(summary.state)!r}." if summary.state else ""
        if summary.shortfall and not self.job.quiet:
            log.warning("%s%s", summary.problem, advice)
        elif summary.ending in ("join timeout", "hosts down") and not self.job.quiet:
            log.warning(
                "Stopped (%s) with %d URLs to go.%s", summary.ending, summary.remaining, advice
            )

    def __aiter__(self) -> AsyncIterator[Record]:
        if not self._is_open or self._run is None:
            raise RuntimeError("Write `async with Crawler(...) as crawler:` around the loop.")
        return self._run.records()

    @property
    def summary(self) -> Summary:
        """How the crawl stands, or how it ended."""
        if self._run is None:
            raise RuntimeError("This Crawler has not started.")
        return self._run.summary()

    async def run(self) -> Records:
        """Crawl to the end, and return the records of this run."""
        return await self.collect(None)

    async def collect(self, on_record: Callable[[Record], Awaitable[None]] | None) -> Records:
        latest: dict[tuple[str, str], Record] = {}
        async with self:
            async for record in self:
                key = record.url, record.variant
                if on_record:
                    await on_record(record)
                if is_notice_of_removal(record):
                    latest.pop(key, None)
                else:
                    latest[key] = replace(record, replaces=False) if record.replaces else record
        records = Records(latest.values())
        records.summary = self.summary
        records._layout = Layout.of(vars(self.job))
        return records


@_function_with_options_of(Job)
def crawl(*urls: Any, **options: Any) -> Records:
    """Crawl to the end and return the records, blocking meanwhile."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        raise RuntimeError(
            "crawl() would block the event loop that is running here, as in a notebook. "
            "Use await instead: records = await Crawler(url).run()"
        )
    return run_on_new_loop(Crawler(*urls, **options).run())


def run_on_new_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    new_loop: Callable[[], asyncio.AbstractEventLoop] = asyncio.new_event_loop
    if sys.platform != "win32":
        import uvloop

        new_loop = uvloop.new_event_loop
    with asyncio.Runner(loop_factory=new_loop) as runner:
        return runner.run(coroutine)
