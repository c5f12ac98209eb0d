"""Where a crawl starts: its URLs, ranges and list, checked before the first request."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, TYPE_CHECKING

from tornado_crawl import urls
from tornado_crawl.job.options import Job
from tornado_crawl.job.ranges import UrlRange
from tornado_crawl.job.scraping import carried_columns
from tornado_crawl.job.templates import check_body, columns_in, start_request
from tornado_crawl.model import limits
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.messages import Task

if TYPE_CHECKING:
    from tornado_crawl.job.rows import RowRequests

_FIRST_URLS_OF_A_RANGE = 1000


class Starts:
    """A job's start URLs in normal form, with any credentials in them set apart."""

    def __init__(self, job: Job, say: Callable[[str], None], found: Iterable[str] = ()) -> None:
        """`found` stands for a list: the pages of an archive, which may grow between runs."""
        self._job = job
        self._has_routes = job.renders
        self.plain: list[str] = []
        self.ranges: list[UrlRange] = []
        #: Origins of the start URLs; of a long list or range, only the first ones.
        self.origins: set[str] = set()
        #: "user:password" for each origin whose start URL held one.
        self.credentials: dict[str, str] = {}
        self.list_size = 0
        self.list_digest = ""
        self._spool: IO[str] | None = None
        self._rows: RowRequests | None = None
        self.carried_checksum = 0
        templates = []
        for text in map(str.strip, job.urls):
            if job.input is not None and (columns_in(text) or _columns_of_every_request(job)):
                templates.append(text)
            else:
                self._add(text, say)
        #: The URLs that say which site this is. A folder's pages come and go, but its base stays.
        self.roots = [job.base_url] if job.base_url else self.plain
        if job.input is not None:
            self._read_list(job, templates, say)
        for url in found:
            self._spooled(self._clean(url))

    def _add(self, text: str, say: Callable[[str], None]) -> None:
        pattern = UrlRange(text)
        if not pattern.expands:
            self.plain.append(self._clean(checked_url(text)))
            return
        self._clean(checked_url(pattern[pattern.size - 1]))
        for index in range(min(pattern.size, _FIRST_URLS_OF_A_RANGE)):
            self._clean(checked_url(pattern[index]))
        pattern = UrlRange(urls.hide_credentials(text))
        self.ranges.append(pattern)
        say(f"{pattern.pattern} stands for {pattern.size:,} URLs.")

    def _clean(self, url: str) -> str:
        url, credentials = urls.split_credentials(url)
        origin = urls.origin_of(url)
        if len(self.origins) < limits.ACTIVE_HOSTS:
            self.origins.add(origin)
        if credentials:
            self.credentials[origin] = credentials
        return url if self._has_routes else url.partition("#")[0]

    def _read_list(self, job: Job, templates: list[str], say: Callable[[str], None]) -> None:
        from hashlib import blake2b

        from tornado_crawl.job.lists import USE_A_TEMPLATE, ListReader, TableReader

        path = os.fspath(job.input or "")
        name = "standard input" if path == "-" else path
        digest = blake2b(digest_size=16)
        first_origin = ""

        def clean(url: str) -> str:
            nonlocal first_origin
            url = self._clean(url)
            first_origin = first_origin or urls.origin_of(url) + "/"
            if (job.header or job.auth) and not url.startswith(first_origin):
                raise UsageError(
                    f"--header and --auth would go to every site in {name}, which spans "
                    f"{first_origin} and {urls.origin_of(url)}/. Crawl each on its own."
                )
            return url

        try:
            with _open_list(path, name) as file:
                lines = iter(partial(file.readline, limits.MIB), "")
                asked = columns_in(*templates) + _columns_of_every_request(job)
                reader = TableReader(lines, name, asked) if templates else ListReader(lines, name)
                carried = carried_columns(job)
                keys: Iterable[str]
                if isinstance(reader, ListReader) and not (asked or carried):
                    keys = map(self._spooled, map(clean, reader))
                else:
                    from tornado_crawl.job.rows import RowRequests

                    self._rows = RowRequests(job, carried)
                    keys = self._rows.read(reader, templates, clean)
                for key in keys:
                    digest.update(key.encode() + b"\n")
        except OSError as error:
            raise UsageError(f"Cannot read {name}: {error.strerror}.") from None
        if self._rows:
            self.list_size, self.carried_checksum = self._rows.size, self._rows.checksum
        if not self.list_size:
            hint = f" {USE_A_TEMPLATE}" if len(reader.headings) > 1 and not templates else ""
            raise UsageError(f"There is no {reader.wanted} in {name}.{hint}")
        for heading in reader.headings:
            say(f"Passing over a heading in {name}: {heading[:60]}")
        if count := reader.empty_rows:
            rows, line = _counted(count, "row"), reader.first_empty_line
            say(f"Passing over {rows} with no {reader.wanted} in {name}, from line {line}.")
        if self._rows:
            rows, requests = _counted(self._rows.rows, "row"), _counted(self.list_size, "request")
            say(f"{name} has {rows}, for {requests}.")
        self.list_digest = digest.hexdigest()

    def _spooled(self, url: str) -> str:
        """Copy a URL of the list to a temporary file, so that memory stays flat."""
        if self._spool is None:
            import tempfile

            self._spool = tempfile.TemporaryFile("w+", encoding="ascii")  # noqa: SIM115
        self._spool.write(url + "\n")
        self.list_size += 1
        return url

    def listed(self) -> Iterator[str]:
        """Yield the URLs of a list whose columns are not used, from its beginning."""
        if self._spool:
            self._spool.seek(0)
            yield from map(str.rstrip, self._spool)

    def listed_requests(self) -> Iterator[Task]:
        return self._rows.tasks() if self._rows else map(self.request, self.listed())

    def request(self, url: str) -> Task:
        return start_request(self._job, url, {})

    def close(self) -> None:
        if self._spool:
            self._spool.close()
        if self._rows:
            self._rows.close()


def _columns_of_every_request(job: Job) -> list[str]:
    return columns_in(job.data, job.json, *job.do)


def check_input(job: Job, say: Callable[[str], None]) -> None:
    """Refuse a job that names a column, and has no file to take it from."""
    check_body(job)
    if job.input is None:
        for name in carried_columns(job):
            raise UsageError(f"input:{name} needs a file with that column: add -i FILE.")
        for name in columns_in(job.data, job.json):
            raise UsageError(
                f"{{{name}}} needs a file with that column: add -i FILE. "
                f"To send the braces, write {{ {name} }}."
            )
        for name in columns_in(*job.urls):
            say(f"{{{name}}} is sent as it stands. To fill it in from a column, add -i FILE.")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def checked_url(text: str) -> str:
    """Return a URL that the user typed in normal form, or say what is wrong with it."""
    if "://" not in text and os.path.isfile(text):
        if text.lower().endswith((".warc", ".warc.gz", ".crawl")):
            raise UsageError(f"{text} is a file. To read the pages in it, use --from {text}")
        raise UsageError(f"{text} is a file. To fetch the URLs that it lists, use -i {text}")
    url = urls.typed_url(text)
    if url is None:
        shown = re.sub(r"^(\w+://)?.*@", r"\1", text, flags=re.S)  # a password may hold a "/"
        raise UsageError(f"{shown[:200]!r} is not an http or https URL.")
    if len(url) > limits.URL_LENGTH:
        raise UsageError(f"A URL may be at most {limits.URL_LENGTH:,} characters long.")
    return url


def _open_list(path: str, name: str) -> io.TextIOWrapper:
    from tornado_crawl.model.file_formats import format_named

    file = open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-")  # noqa: SIM115
    if what := format_named(name, file.peek()):
        file.close()
        raise UsageError(f"{name} is {what}. -i reads a CSV file, or text with a URL on each line.")
    # Bytes that are not UTF-8 matter only in a cell that is used, and the reader names their line.
    return io.TextIOWrapper(file, "utf-8-sig", "surrogateescape")
