"""Where a crawl starts: its URLs, ranges and list, checked before the first request."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO

from tornado_crawl import urls
from tornado_crawl.job.options import Job
from tornado_crawl.job.ranges import UrlRange
from tornado_crawl.model import limits
from tornado_crawl.model.errors import UsageError

_FIRST_URLS_OF_A_RANGE = 1000


class Starts:
    """A job's start URLs in normal form, with any credentials in them set apart."""

    def __init__(self, job: Job, say: Callable[[str], None], found: Iterable[str] = ()) -> None:
        """`found` stands for a list: the pages of an archive, which may grow between runs."""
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
        for text in job.urls:
            self._add(text.strip(), say)
        #: The URLs that say which site this is. A folder's pages come and go, but its base stays.
        self.roots = [job.base_url] if job.base_url else self.plain
        if job.input is not None:
            self._spool_list(job, os.fspath(job.input), say)
        for url in found:
            import tempfile

            self._spool = self._spool or tempfile.TemporaryFile("w+", encoding="ascii")  # noqa: SIM115
            self._spool.write(self._clean(url) + "\n")
            self.list_size += 1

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

    def _spool_list(self, job: Job, path: str, say: Callable[[str], None]) -> None:
        """Copy the list's URLs to a temporary file, so that memory stays flat."""
        from hashlib import blake2b

        name = "standard input" if path == "-" else path
        import tempfile

        self._spool = tempfile.TemporaryFile("w+", encoding="ascii")  # noqa: SIM115
        digest = blake2b(digest_size=16)
        first_origin = ""
        try:
            with _open_list(path) as file:
                from tornado_crawl.job.lists import ListReader

                reader = ListReader(iter(partial(file.readline, limits.MIB), ""), name)
                for url in map(self._clean, reader):
                    first_origin = first_origin or urls.origin_of(url) + "/"
                    if (job.header or job.auth) and not url.startswith(first_origin):
                        raise UsageError(
                            f"--header and --auth would go to every site in {name}, which spans "
                            f"{first_origin} and {urls.origin_of(url)}/. Crawl each on its own."
                        )
                    self._spool.write(url + "\n")
                    digest.update(url.encode() + b"\n")
                    self.list_size += 1
        except OSError as error:
            raise UsageError(f"Cannot read {name}: {error.strerror}.") from None
        if not self.list_size:
            raise UsageError(f"There is no URL in {name}.")
        for heading in reader.headings:
            say(f"Passing over a heading in {name}: {heading[:60]}")
        if count := reader.empty_rows:
            rows = "1 row" if count == 1 else f"{count:,} rows"
            say(f"Passing over {rows} with no URL in {name}, from line {reader.first_empty_line}.")
        self.list_digest = digest.hexdigest()

    def listed(self) -> Iterator[str]:
        """Yield the list's URLs from its beginning."""
        if self._spool:
            self._spool.seek(0)
            yield from map(str.rstrip, self._spool)

    def close(self) -> None:
        if self._spool:
            self._spool.close()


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


def _open_list(path: str) -> io.TextIOWrapper:
    source = sys.stdin.fileno() if path == "-" else path
    # Bytes that are not UTF-8 matter only inside a URL, where the reader names their line.
    return open(source, encoding="utf-8-sig", errors="surrogateescape", closefd=path != "-")
