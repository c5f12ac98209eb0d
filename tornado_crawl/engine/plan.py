"""A job made ready to run: every input read and checked, before any file or host is touched."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tornado_crawl.auth.cookies import why_unsent
from tornado_crawl.auth.credentials import Credentials
from tornado_crawl.download.sources import open_archive
from tornado_crawl.harvest.harvester import Harvester
from tornado_crawl.harvest.steps import UserCode
from tornado_crawl.job.identity import identity_of
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job, flag
from tornado_crawl.job.scraping import check_scraping
from tornado_crawl.job.starts import Starts, check_input
from tornado_crawl.model.errors import UsageError

if TYPE_CHECKING:
    from tornado_crawl.download.archives import Archive

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")


class Plan:
    def __init__(
        self,
        job: Job,
        say: Callable[[str], None],
        environ: Mapping[str, str] = os.environ,
        starts: Starts | None = None,
        needs: Needs | None = None,
        scripts: Mapping[str, str] | None = None,
    ) -> None:
        """A cluster's node passes the last three, which another machine worked out or read."""
        self.archive: Archive | None = None
        if job.from_:
            self.archive = open_archive(Path(job.from_), say)
            if job.reads_whole_archive:
                starts = Starts(job, say, self.archive.pages())
                if not starts.list_size:
                    raise UsageError(f"There is no page in {job.from_}. Name the URLs to read.")
                if job.check and job.depth is None:  # or it would verify no page's links
                    job = dataclasses.replace(job, depth=1)
        if not job.urls and job.input is None and starts is None:
            raise UsageError("There is nothing to fetch: give a URL, or a list with -i.")
        if job.base_url and not job.folder:
            raise UsageError(
                "--base-url says where a folder is published: use it with check FOLDER."
            )
        self.job = job
        self.code = UserCode(job)
        if starts is None:
            check_input(job, say)
        self.starts = starts or Starts(job, say)
        has_handler = self.code.handler is not None
        self.credentials = Credentials(job, self.starts, environ)
        has_secret = bool(self.starts.credentials) or self.credentials.has_secret_cookie
        self.needs = needs or Needs.of(job, has_handler, has_secret)
        check_scraping(job, self.needs)
        for name in ("content", "drop", "no_markdown_links"):
            if getattr(job, name) and not (self.needs.markdown or has_handler):
                raise UsageError(f"{flag(name)} needs --markdown, or --format markdown.")
        self.harvester = Harvester(job, self.needs, self.code)
        if problem := why_unsent(self.credentials.cookies, self.starts.origins):
            say(f"{job.cookies} {problem}.")
        if job.logged_in:
            from tornado_crawl.extract.fields import checked_selector

            checked_selector("--logged-in", job.logged_in)
            if not self.needs.session:
                raise UsageError("--logged-in needs --login, --cookies or a Cookie header.")
        if job.renders:
            from tornado_crawl.job.page_steps import PageSteps
            from tornado_crawl.render.selectors import Selectors

            Selectors(job)
            self.steps = PageSteps(job, environ, scripts)
        named = [
            name for name in os.environ if name.lower() in _PROXY_VARIABLES and os.environ[name]
        ]
        if named and not job.proxy:
            say(f"Not using the proxy in {named[0]}. To use it, add --proxy env:{named[0]}")

    def close(self) -> None:
        self.starts.close()
        if self.archive:
            self.archive.close()

    def identity(self) -> dict[str, Any]:
        steps = self.steps.identity() if self.job.do else []
        return identity_of(self.job, self.starts, self.needs) | {"do": steps}
