"""Fetches the page to be inspected and a few of its links, in one crawl."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from tornado_crawl.engine.run import Run
from tornado_crawl.harvest.page import Page, response_of
from tornado_crawl.inspect.api import Api
from tornado_crawl.inspect.findings import Findings, Link
from tornado_crawl.inspect.jobs import api_access
from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Record, Response, Task

Say = Callable[[str], None]


async def inspect(options: Mapping[str, Any], examples: Mapping[str, str], say: Say) -> Findings:
    """`options` are those of a job: one start URL, and how to reach it."""
    findings = await _Visit(Job.from_options(options), examples).run(say)
    if findings.api and findings.api.request.method == "GET":  # a POST may not be harmless twice
        await _try_api(findings.api, api_access(findings.api, options))
    return findings


class _Visit:
    """The crawl follows every link, and a step weeds out all but the few that are wanted.

    The handler could ask for those itself, but then nothing would check that they only read.
    """

    def __init__(self, job: Job, examples: Mapping[str, str]) -> None:
        self._examples = examples
        self._job = replace(
            job,
            handler=self._read,
            steps={"resolve": self._weed},
            follow="a[href], link[rel~=next]",
            depth=1,
            render=False,
            render_all=job.renders,
        )
        self._findings: Findings | CrawlError | None = None
        #: For each link that is wanted, its URL once the crawler has removed any tracking from it.
        self._wanted: dict[str, str] = {}
        self._answers: dict[str, Response] = {}

    async def run(self, say: Say) -> Findings:
        async with _finished(self._job, lambda line: None if "--follow" in line else say(line)) as (
            run,
            records,
        ):
            findings = self._findings or CrawlError(self._why_no_page(run, records))
            if isinstance(findings, CrawlError):
                raise findings
            for link in findings.links:
                self._settle(link, findings, run, records)
        findings.conclude()
        return findings

    def _read(self, page: Page) -> None:
        if page.depth:
            self._answers[page.url] = response_of(page)
            return
        try:
            self._findings = Findings(page.url, response_of(page), self._examples)
        except CrawlError as error:
            self._findings = error
        else:
            self._wanted = {link.url: link.url for link in self._findings.links}

    def _weed(self, task: Task) -> Task | None:
        if (found := task.as_found or task.url) in self._wanted:
            self._wanted[found] = task.url
        return task if found in self._wanted or task.seed or task.chain else None

    def _settle(self, link: Link, findings: Findings, run: Run, records: list[Record]) -> None:
        url = self._wanted[link.url]
        if (record := _after_redirects(url, records)) is None:
            refusal = run.store.refusal(url)
            link.problem = refusal.reason if refusal else "it was not reached"
        elif record.url in self._answers:
            findings.take(link, record.url, self._answers[record.url])
        else:
            link.problem = _failure(record)

    def _why_no_page(self, run: Run, records: list[Record]) -> str:
        url, summary = self._job.urls[0], run.summary()
        if record := next(
            (r for r in records if r.outcome != "redirect"), records[-1] if records else None
        ):
            return f"Cannot inspect {record.url}: {_failure(record)}."
        why = "; ".join(summary.abandoned.values()) or (summary.problem or "").rstrip(".")
        return f"Cannot inspect {url}: {why}."


async def _try_api(api: Api, access: Mapping[str, Any]) -> None:
    """Read two pages as the proposed command will, since a script may have sent a key with them."""
    job = Job.from_options({**access, **api.proposal.options, "urls": api.url, "max_pages": 2})
    try:
        async with _finished(job, lambda _: None) as (_, records):
            pages = [record for record in records if record.outcome != "redirect"]
    except CrawlError as error:
        api.problem = str(error).rstrip(".")
        return
    if not pages or not pages[0].rows:
        api.problem = _failure(pages[0]) if pages else "it gave no answer"
    elif len(pages) > 1 and (pages[1].outcome != "ok" or pages[1].rows == pages[0].rows):
        api.keep_to_one_page()


@asynccontextmanager
async def _finished(job: Job, say: Say) -> AsyncIterator[tuple[Run, list[Record]]]:
    """Crawl, and yield the latest record of each URL while the run's state can still be read."""
    run = Run(job, say)
    await run.start()
    try:
        latest = {record.url: record async for record in run.records()}
        yield run, list(latest.values())
    finally:
        await run.close(keep=False)


def _after_redirects(url: str, records: list[Record]) -> Record | None:
    by_url, last = {record.url: record for record in records}, None
    while record := by_url.pop(url, None):
        last, url = record, record.redirect_to or ""
    return last


def _failure(record: Record) -> str:
    if record.outcome == "redirect":
        return f"it redirects to {record.redirect_to}, which was not followed"
    return record.error or "it has no rows"
