"""Runs a local crawl for a command: signals, progress, records on stdout and the summary."""

import asyncio
import contextlib
import errno
import signal
import sys
from collections.abc import Callable, Iterator

from tornado_crawl.cli import ending
from tornado_crawl.cli.progress import Progress
from tornado_crawl.engine.run import Run
from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.summary import Summary
from tornado_crawl.outputs.formats import FORMATS, Format, Layout
from tornado_crawl.store.state import Store
from tornado_crawl.terminal import abandon_stdout, tell


@contextlib.contextmanager
def stopping_on_signals(
    stop: Callable[[], None], at_once: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM calls `stop`. A second ends the process, which loses nothing."""
    loop = asyncio.get_running_loop()

    def on_signal(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        at_once()
        loop.call_soon_threadsafe(stop)

    before = {
        number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


async def run_crawl(
    job: Job,
    format: str | None,
    at_end: Callable[[Store], None] | None = None,
    reword: Callable[[str], str] = str,
) -> Summary:
    """Crawl, printing records in `format`. `at_end` sees the state, and `reword` the summary."""
    progress = Progress(job.quiet)
    run = Run(job, progress.tell, counts_rows=False)
    await run.start()
    is_wanted = True
    try:
        with stopping_on_signals(run.stop, run.expect_stop):
            knows_total = bool(job.max_pages) or not run.follows_links
            async with progress.showing(run.summary, knows_total):
                await _print_records(run, job, format, progress)
            if at_end:
                at_end(run.store)
            await run.close()
    except BrokenPipeError:
        is_wanted = False
        raise
    except CrawlError as error:
        run.note_failure(error)
        raise
    finally:
        await run.close(keep=is_wanted)
        summary = run.summary()
        if is_wanted and (summary.ending != "error" or summary.records):
            # Even with --quiet, a crawl does not fail without a word.
            if not job.quiet or summary.exit_status == 1:
                tell(reword(ending.describe(summary)))
            if summary.ending not in ("finished", "not believed", "requirement not met"):
                tell(ending.how_to_go_on(summary, job))
    return summary


def _format_named(name: str) -> type[Format]:
    if name == "markdown":
        from tornado_crawl.outputs.markdown_stream import MarkdownStream

        return MarkdownStream
    return FORMATS[name]


async def _print_records(run: Run, job: Job, name: str | None, progress: Progress) -> None:
    format = _format_named(name)(Layout.of(vars(job))) if name else None
    waits = format and format.must_see_all  # stdout cannot be rewritten
    header = format.header(is_file=False) if format else b""
    async for records in run.batches():
        if format and not waits:
            try:
                await _write(header + format.encode(records), progress)
            except BrokenPipeError:
                if not (job.output or job.markdown):
                    raise
                format = None  # the files are still wanted
            header = b""
    if format and waits:
        from tornado_crawl.outputs.export import exported

        for piece in exported(run.store.records, format, is_file=False):
            await _write(piece, progress)
    if format:
        for remark in format.remarks():
            progress.tell(remark)


async def _write(data: bytes, progress: Progress) -> None:
    """Write from a thread: a pager that blocked the loop would cause false time-outs."""
    async with progress.paused() if sys.stdout.isatty() else contextlib.nullcontext():
        await asyncio.to_thread(write_stdout, data)


def write_stdout(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        abandon_stdout()
        if isinstance(error, BrokenPipeError):
            raise
        if sys.platform == "win32" and error.errno == errno.EINVAL:  # its word for a closed pipe
            raise BrokenPipeError from None
        raise CrawlError(f"Cannot write to stdout: {error.strerror}.") from None
