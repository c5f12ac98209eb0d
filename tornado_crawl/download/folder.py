"""`check FOLDER`: a source that answers for one base URL from files, as a static host would."""

import errno
import mimetypes
import os
import re
import stat
import time
from collections.abc import Awaitable
from functools import lru_cache

from tornado_crawl.job.options import Job
from tornado_crawl.model.messages import Response, too_large
from tornado_crawl.net.client import CurlClient
from tornado_crawl.net.transfer import Intake
from tornado_crawl.urls import hosting, hostname_of

_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP, errno.EINVAL)
#: An encoded path could climb out of the folder, or name a drive on Windows.
_NO_FILE_NAME = re.compile(r"/\.\.(?:/|$)|\0" + (r"|[\\:]" if os.name == "nt" else ""))


class FolderSource:
    """Whatever is not under the base URL is passed on to `network`."""

    def __init__(self, job: Job, network: CurlClient) -> None:
        assert job.folder and job.base_url
        self._root = os.fspath(job.folder)
        self._base_url = job.base_url
        self._allows_private = job.allow_private
        self._network = network

    def send(
        self,
        url: str,
        method: str,
        body: bytes,
        headers: tuple[bytes, ...],
        intake: Intake,
        guarded: bool,
        *,
        with_cookies: bool,
        with_certificate: bool,
    ) -> Awaitable[Response]:
        if hosting.is_under(self._base_url, url):
            return self._answer(url, intake)
        # The user named a folder. Its host may have been named by the pages, and earns no trust.
        guarded |= not self._allows_private and hostname_of(url) == hostname_of(self._base_url)
        return self._network.send(
            url,
            method,
            body,
            headers,
            intake,
            guarded,
            with_cookies=with_cookies,
            with_certificate=with_certificate,
        )

    def close(self) -> None:
        self._network.close()

    async def _answer(self, url: str, intake: Intake) -> Response:
        started = time.time()
        try:
            response = self._look_up(url, intake)
        except OSError as error:
            response = Response(fault="lasting", error=f"cannot be read: {error.strerror}")
        response.started, response.elapsed = started, time.time() - started
        return response

    def _look_up(self, url: str, intake: Intake) -> Response:
        path = hosting.path_of(self._base_url, url)
        if _NO_FILE_NAME.search(path):
            return _bare(404)
        for file in hosting.files_for(path):
            if (size := self._size_of(file)) is not None:
                return self._read(file, size, intake)
        if not path.endswith("/") and os.path.isdir(self._root + path):
            address, mark, query = url.partition("?")
            return _bare(301, f"Location: {address}/{mark}{query}\r\n")
        return _bare(404)

    def _size_of(self, file: str) -> int | None:
        try:
            about = os.stat(f"{self._root}/{file}")
        except OSError as error:
            if error.errno in _NOT_THERE:
                return None
            raise
        return about.st_size if stat.S_ISREG(about.st_mode) else None

    def _read(self, file: str, size: int, intake: Intake) -> Response:
        kind = _type_of(file.rpartition(".")[2].lower())
        response = _bare(200, f"Content-Type: {kind}\r\n")
        response.content_type, response.size = kind, size
        limit = intake.limit_for(response)
        if size > limit > 0:
            response.fault, response.error = "too_large", too_large(limit)
        elif limit:
            with open(f"{self._root}/{file}", "rb", buffering=0) as opened:
                response.body = opened.read()
        return response


def _bare(status: int, headers: str = "") -> Response:
    return Response(status, f"HTTP/1.1 {status}\r\n{headers}\r\n", size=0)


@lru_cache
def _type_of(extension: str) -> str:
    if extension != "xhtml" and f".{extension}" in hosting.PAGE_ENDINGS:
        return "text/html"
    return mimetypes.guess_type(f"file.{extension}")[0] or "application/octet-stream"
