"""Sends one task as one HTTP request: its headers, its address rule, and how much to download."""

import re

from tornado_crawl import limits
from tornado_crawl.job import Job
from tornado_crawl.messages import Response, Task
from tornado_crawl.net.client import CurlClient, header_lines
from tornado_crawl.net.session import Session
from tornado_crawl.net.transfer import Intake
from tornado_crawl.parsing.html import is_html
from tornado_crawl.policy.urls import origin_of

NO_BODY = Intake(limits.BODY_IN_MEMORY, lambda response: False)
_SITEMAP_NAME = re.compile(r"sitemap[^/]*$|\.(xml|txt)(\.gz)?(\?|$)", re.I)
_SITEMAP_TYPES = re.compile(r"xml|gzip|text/plain|octet-stream|^$", re.I)


def may_be_sitemap(task: Task, response: Response) -> bool:
    """A start URL is looked at if its name or its type suggests a sitemap."""
    if task.role == "sitemap":
        return True
    return (
        task.seed
        and bool(_SITEMAP_TYPES.search(response.content_type))
        and bool(_SITEMAP_NAME.search(task.url) or "/xml" in response.content_type)
    )


class Sender:
    def __init__(self, job: Job, client: CurlClient, session: Session, has_handler: bool) -> None:
        self._client = client
        self._session = session
        self._needs_every_body = has_handler or job.archives
        self._needs_style_sheets = bool(job.check)
        self._page = Intake(int(job.max_size), self._is_needed)
        self._start = Intake(int(job.max_size), self._is_needed_of_start)
        self._sitemap = Intake(limits.SITEMAP_SIZE)

    async def send(self, task: Task, intake: Intake | None = None) -> Response:
        url = task.url
        headers = self._session.headers_for(origin_of(url))
        if task.headers:
            replaced = tuple(f"{name.lower()}:".encode() for name in task.headers)
            headers = tuple(line for line in headers if not line.lower().startswith(replaced))
            headers += header_lines(task.headers)
        guarded = not task.named and self._session.guards(url)
        return await self._client.send(
            url, task.method, task.body, headers, intake or self._intake(task), guarded
        )

    def _intake(self, task: Task) -> Intake:
        if task.role == "probe":
            return NO_BODY
        if task.role == "sitemap":
            return self._sitemap
        if task.seed:
            return self._sitemap if "sitemap" in task.url.rpartition("/")[2] else self._start
        return self._page

    def _is_needed(self, response: Response) -> bool:
        return (
            self._needs_every_body
            or is_html(response)
            or (self._needs_style_sheets and response.content_type.lower().startswith("text/css"))
        )

    def _is_needed_of_start(self, response: Response) -> bool:
        kind = response.content_type.lower()
        return self._is_needed(response) or "/xml" in kind or kind.startswith("text/plain")
