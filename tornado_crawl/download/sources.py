"""Where responses come from. A new source is a class with these methods, and a line below."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from tornado_crawl.auth.credentials import Credentials
from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.messages import Response
from tornado_crawl.net.client import CurlClient
from tornado_crawl.net.transfer import Intake

if TYPE_CHECKING:
    from tornado_crawl.download.archives import Archive


class Source(Protocol):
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
        """Make one hop. A failure is a response too. If `guarded`, dial only a public address."""

    def close(self) -> None: ...


def open_archive(path: Path, say: Callable[[str], None]) -> "Archive":
    """It is opened before the crawl begins, since it may have to name the start URLs."""
    from tornado_crawl.download.archives import StateArchive, is_state

    try:
        if is_state(path):
            return StateArchive(path)
        from tornado_crawl.download.warc_archive import WarcArchive

        return WarcArchive(path, say)
    except OSError as error:
        raise UsageError(f"--from: cannot read {path}: {error.strerror or error}.") from None


def open_source(
    job: Job, credentials: Credentials, connections: int, staggers: bool, say: Callable[[str], None]
) -> Source:
    client = CurlClient(
        force_instance=True,
        connections=connections,
        staggers=staggers,
        timeout=job.timeout,
        user_agent=job.user_agent,
        proxy=credentials.proxy,
        ca_file=job.ca_file and os.fspath(job.ca_file),
        client_cert=job.client_cert and os.fspath(job.client_cert),
        may_identify=credentials.is_named,
        cookies=credentials.cookies,
        serves_browser=job.renders,
        say=say,
    )
    assert isinstance(client, CurlClient)
    if job.folder:
        from tornado_crawl.download.folder import FolderSource

        return FolderSource(job, client)
    return client
