"""Reads a response into a record, its items and its links.

It does no I/O, so it runs alike in the crawler's process, in a pool, or on another machine.
"""

from msgspec.structs import replace

from tornado_crawl import urls
from tornado_crawl.extract.overlap import TooNested
from tornado_crawl.harvest import steps
from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.harvest.readers import readers_for
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job
from tornado_crawl.model import limits
from tornado_crawl.model.messages import (
    OUTSIDE,
    Notes,
    Record,
    Response,
    Result,
    Task,
    request_of,
    too_large,
)
from tornado_crawl.model.times import iso_time
from tornado_crawl.parsing.html import Html, is_html
from tornado_crawl.parsing.robots import product_token, says_nofollow
from tornado_crawl.store.bodies import pack
from tornado_crawl.urls import redirects
from tornado_crawl.urls.filetypes import FileTypes


class Harvester:
    def __init__(self, job: Job, needs: Needs, code: steps.UserCode) -> None:
        _keep_freed_memory()
        self._job = job
        self._token = product_token(job.user_agent)
        self._has_many_items = bool(job.each or job.table) or needs.handler
        self._needs = needs
        self._saved = FileTypes(job.save_type)
        links = urls.LinkResolver()
        self._readers = [reader(job, needs, code, links) for reader in readers_for(needs)]
        self._file_readers = [reader for reader in self._readers if reader.reads_files]
        self._concluding = [r for r in self._readers if type(r).conclude is not Reader.conclude]

    def size_limit(self, task: Task, response: Response) -> int:
        """Given a response's headers, return how much of its body to download: 0 for none."""
        if task.role == "load":
            return min(self._job.parsed_size, limits.BROWSER_BODY)
        if task.role != "sitemap" and is_html(response):
            is_sure = bool(response.content_type)  # without one, it may be a file of any size
            return max(self._job.parsed_size, 0 if is_sure else self._kept_size(task, response))
        read = (reader.size_limit(task, response) for reader in self._file_readers)
        return max(self._kept_size(task, response), *read)

    def _kept_size(self, task: Task, response: Response) -> int:
        """How much of a file an output would take."""
        needs, is_good = self._needs, (response.status or 0) < 300
        is_saved = needs.mirror or (needs.save and self._saved.match(task.url, response))
        is_kept = needs.archive or (is_saved and is_good)
        return int(self._job.max_size or limits.FILE_SIZE) if is_kept else 0

    def parses(self, task: Task, response: Response) -> bool:
        """Whether a body is read whole. Any other is only passed on, a piece at a time."""
        if response.body is None:
            return False
        if task.role != "sitemap" and is_html(response):
            return len(response.body) <= self._job.parsed_size
        return any(len(response.body) <= r.size_limit(task, response) for r in self._file_readers)

    def _is_too_long_a_page(self, task: Task, response: Response) -> bool:
        return bool(response.body) and is_html(response) and not self.parses(task, response)

    def _is_missed(self, task: Task, response: Response) -> bool:
        """Whether a body that is too large makes its URL a failure."""
        readers = (reader for reader in self._file_readers if not reader.can_do_without)
        is_needed = self._kept_size(task, response) or is_html(response)
        return bool(is_needed) or any(reader.size_limit(task, response) for reader in readers)

    async def harvest(self, task: Task, response: Response) -> Result:
        """Whatever goes wrong with one page costs that page's record, and nothing else."""
        packed = pack(response, self._job.header) if response.is_to_be_kept else None
        if response.fault == "too_large" and not self._is_missed(task, response):
            response = replace(response, fault="", error=None)
        elif not response.content_type and self._is_too_long_a_page(task, response):
            error = too_large(self._job.parsed_size)
            response = replace(response, body=None, fault="too_large", error=error)
        result = self.bare_result(task, response)
        record, result.packed = result.record, packed
        assert record is not None
        try:
            if record.outcome == "ok":
                await self._read(task, response, result, record)
            elif record.outcome == "redirect":
                _follow_redirect(result, record, response)
            elif response.body and is_html(response):
                record.title = Html(task.url, response).title
            for reader in self._concluding:
                reader.conclude(result, response)
        except Exception as error:
            _fail(result, record, error)
        if task.trail and record.merely_fails:
            record.breaks_listing = result.notes.unreached = True  # so a resume tries it again
        return result

    def bare_result(self, task: Task, response: Response) -> Result:
        """Return the result as far as the status and the headers tell it."""
        status, error = response.status, response.error
        record = Record(
            task.url,
            status,
            "ok",
            None,
            task.depth,
            task.referrer,
            response.content_type or None,
            response.size,
            response.elapsed,
            None,
            error,
            {},
            [] if self._has_many_items else None,
            [] if self._job.links else None,
            task.method,
        )
        if response.fault in ("disallowed", "skipped"):
            record.outcome = "disallowed" if response.fault == "disallowed" else "skipped"
        elif response.fault or status is None:
            record.outcome = "failed"
        elif status in redirects.STATUSES:
            record.outcome = "redirect"
        elif status >= 300:
            record.outcome, record.error = "http_error", f"HTTP {status}"
        if task.variant or task.method != "GET":
            record.variant = request_of(task.key)[2]
        if response.started:
            record.fetched_at = record.changed_at = iso_time(int(response.started))
        finished = response.started + response.elapsed
        return Result(task, record, [], Notes(finished, unreached=response.unreached))

    async def _read(self, task: Task, response: Response, result: Result, record: Record) -> None:
        result.notes.etag = response.header("etag")
        result.notes.last_modified = response.header("last-modified")
        document, readers = Document(task, response, None, task.role == "page"), self._file_readers
        if (
            response.body is not None
            and task.role not in (OUTSIDE, "sitemap")
            and is_html(response)
        ):
            html = document.html = Html(task.url, response, self._token, self._needs.folder)
            if html.problem:
                record.outcome, record.error = "failed", html.problem
                return
            record.title, readers = html.title, self._readers
        document.may_follow = self._job.ignore_robots or not (
            (document.html and document.html.nofollow) or self._header_says_nofollow(response)
        )
        last = readers[-1]
        for reader in readers:
            document.is_last_reading = reader is last
            try:
                if reading := reader.read(document, result, record):
                    await reading
            except Exception as error:  # the other readings are as good as without this one
                _fail(result, record, error)

    def _header_says_nofollow(self, response: Response) -> bool:
        return response.header("x-robots-tag") is not None and any(
            name.lower() == "x-robots-tag" and says_nofollow(value, self._token)
            for name, value in response.headers()
        )


def _keep_freed_memory() -> None:
    """Spare each large page the page faults of fresh memory, which is a twentieth of its time.

    Once glibc has freed a block of some size, it keeps up to twice that for later use. See
    M_MMAP_THRESHOLD in mallopt(3). This block is never touched, so it costs nothing.
    """
    bytes(8 * limits.MIB)


def _fail(result: Result, record: Record, error: Exception) -> None:
    record.outcome = "failed"
    record.error, result.traceback = steps.describe("reading the page", error)
    if isinstance(error, MemoryError):
        record.error = "reading the page takes more memory than it may have"
    elif isinstance(error, TooNested):
        record.error, result.traceback = str(error), None


def _follow_redirect(result: Result, record: Record, response: Response) -> None:
    target = redirects.target_of(result.task, response)
    if target is None:
        record.outcome, record.error = "failed", "redirect to nothing that can be fetched"
        return
    record.redirect_to = target.url
    if reason := redirects.dead_end(target):
        record.outcome, record.error = "failed", reason
    else:
        result.notes.tasks = [target]
