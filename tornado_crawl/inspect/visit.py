"""Fetches the page to be inspected, its next page and two of its detail pages, in one crawl."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from tornado_crawl import urls
from tornado_crawl.engine.run import Run
from tornado_crawl.extract.fields import Content, Unreadable
from tornado_crawl.harvest.page import Page, content_of
from tornado_crawl.inspect.api import Api, api_behind, api_of
from tornado_crawl.inspect.examples import NotOnPage, from_examples
from tornado_crawl.inspect.json_lists import json_fields, lists_in
from tornado_crawl.inspect.listings import find_lists, is_about_one_thing
from tornado_crawl.inspect.offers import looks_script_built
from tornado_crawl.inspect.particulars import particulars
from tornado_crawl.inspect.proposal import Proposal
from tornado_crawl.job.options import OPTIONS, RENDER, Job
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Item, Record, Rendering, Task
from tornado_crawl.parsing.html import Html, is_html

Say = Callable[[str], None]
_RUNNERS_UP, _DETAIL_PAGES = 3, 2


@dataclass
class Findings:
    url: str
    source: Content
    rendering: Rendering | None
    proposal: Proposal
    others: list[Proposal] = field(default_factory=list)
    rows: list[Item] = field(default_factory=list)
    #: Whether the rows take a browser. None unless one was used.
    needs_browser: bool | None = None
    #: The other pages that were asked for: each as it came, or why it did not.
    pages: dict[str, Content | str] = field(default_factory=dict)
    next_url: str | None = None
    #: The rows whose detail pages were asked for, by those pages.
    detailed: dict[str, Item] = field(default_factory=dict)
    api: Api | None = None


async def inspect(options: Mapping[str, Any], examples: Mapping[str, str], say: Say) -> Findings:
    """`options` are those of a job: one start URL, and how to reach it."""
    visit = _Visit(Job.from_options(options), examples)
    findings = await visit.run(say)
    if not examples:
        _add_details(findings)
    if findings.next_url and isinstance(findings.pages[findings.next_url], str):
        findings.proposal.next = (
            findings.proposal.next if visit.was_asked(findings.next_url) else None
        )
    if findings.rendering and findings.needs_browser:
        findings.api = api_behind(findings.rows, findings.rendering.loads[1:])
    if findings.api and findings.api.request.method == "GET":
        await _try_api(findings.api, api_access(options, findings), say)
    return findings


class _Visit:
    """The links are left to the crawler and then weeded out, where a handler could ask for the
    few directly. But what a handler asks for is taken to be harmless, and these are a page's."""

    def __init__(self, job: Job, examples: Mapping[str, str]) -> None:
        self._examples = examples
        self._job = replace(
            job,
            handler=self._read,
            steps={"resolve": self._weed},
            follow="a[href], link[rel=next]",
            depth=1,
            render=False,
            render_all=job.renders,
        )
        self._findings: Findings | CrawlError | None = None
        self._wanted: list[str] = []
        #: The URL that each link has become without its tracking parameters.
        self._cleaned: dict[str, str] = {}
        self._pages: dict[str, tuple[Content, Rendering | None]] = {}
        self._records: dict[str, Record] = {}

    async def run(self, say: Say) -> Findings:
        run = Run(self._job, lambda line: None if "--follow" in line else say(line))
        await run.start()
        try:
            async for record in run.records():
                self._records[record.url] = record
            refusals = {url: run.store.refusal(self._cleaned.get(url, url)) for url in self._wanted}
        finally:
            await run.close(keep=False)
        if isinstance(findings := self._findings, CrawlError):
            raise findings
        if findings is None:
            raise CrawlError(self._why_no_page(run))
        for url, refusal in refusals.items():
            final = self._final(self._cleaned.get(url, url))
            if final and final.url in self._pages:
                source, rendering = self._pages[final.url]
                is_plain = rendering and findings.needs_browser is False
                findings.pages[url] = (
                    _as_sent(final.url, rendering) if rendering and is_plain else source
                )
            else:
                findings.pages[url] = (
                    _failure(final)
                    if final
                    else refusal.reason
                    if refusal
                    else "it was not reached"
                )
        return findings

    def was_asked(self, url: str) -> bool:
        """Whether a crawl may go there, even if it has failed this time."""
        final = self._final(self._cleaned.get(url, url))
        return final is not None and final.outcome != "disallowed"

    def _read(self, page: Page) -> None:
        source = content_of(page)
        rendering = source.response.rendering
        if page.depth:
            self._pages[page.url] = source, rendering
            return
        try:
            self._findings = found = _examine(page.url, source, rendering, self._examples)
        except CrawlError as error:
            self._findings = error
        else:
            self._wanted = [*filter(None, [found.next_url]), *found.detailed]

    def _weed(self, task: Task) -> Task | None:
        if task.as_found in self._wanted:
            self._cleaned[task.as_found] = task.url
        is_wanted = task.url in self._wanted or task.as_found in self._wanted
        return task if is_wanted or task.seed or task.chain else None

    def _final(self, url: str) -> Record | None:
        """Return the record of the page that a URL redirects to."""
        record = self._records.get(url)
        for _ in self._records:
            if record and record.redirect_to in self._records:
                record = self._records[record.redirect_to or ""]
        return record

    def _why_no_page(self, run: Run) -> str:
        summary = run.summary()
        first = next(iter(self._records), None)
        if record := first and self._final(first):
            return f"Cannot inspect {record.url}: {_failure(record)}."
        why = "; ".join(summary.abandoned.values()) or (summary.problem or "").rstrip(".")
        return f"Cannot inspect {urls.hide_credentials(self._job.urls[0])}: {why}."


def _examine(
    url: str, source: Content, rendering: Rendering | None, examples: Mapping[str, str]
) -> Findings:
    if source.html is None and not source.is_json:
        kind = source.response.content_type.partition(";")[0] or "of no known type"
        raise CrawlError(f"Cannot inspect {url}: it is {kind}, and not HTML or JSON.")
    try:
        proposal, *others = [from_examples(source, examples)] if examples else _proposals(source)
    except Unreadable as error:
        raise CrawlError(f"Cannot inspect {url}: it is {error}.") from None
    except NotOnPage as error:
        if not rendering and looks_script_built(source):
            raise NotOnPage(f"{error}\nThe page looks script-built, so add --render.") from None
        raise
    found = Findings(url, source, rendering, proposal, others, proposal.rows(source))
    if rendering:
        sent = _as_sent(url, rendering)
        rows = proposal.rows(sent)
        found.needs_browser = _without_pictures(rows) != _without_pictures(found.rows)
        if not found.needs_browser:
            found.source, found.rows = sent, rows
    if source.is_json:
        objects = (
            each for each in lists_in(source.data) if each.proposal(source).each == proposal.each
        )
        if paged := next(objects, None):
            found.api = api_of(Task(url), source, paged)
            found.api.proposal.fields = proposal.fields
        return found
    found.next_url = proposal.next_url(found.source)
    for link, row in zip(proposal.detail_urls(found.source), found.rows, strict=False):
        if link and link not in (url, found.next_url) and len(found.detailed) < _DETAIL_PAGES:
            found.detailed.setdefault(link, row)
    return found


def _proposals(source: Content) -> list[Proposal]:
    lists = list(islice(find_lists(source), 1 + _RUNNERS_UP))
    if lists and not is_about_one_thing(source):
        return lists
    fields = json_fields([(source, source.data)]) if source.is_json else particulars([source])
    return [Proposal(fields), *lists[:_RUNNERS_UP]]


def _add_details(findings: Findings) -> None:
    pages = {url: findings.pages[url] for url in findings.detailed}
    read = {url: page for url, page in pages.items() if isinstance(page, Content) and page.html}
    if read:
        known = [findings.detailed[url] for url in read]
        findings.proposal.details = particulars(list(read.values()), known)


def api_access(options: Mapping[str, Any], findings: Findings) -> dict[str, Any]:
    """Return the options for a crawl of the API. Another site is not given this one's secrets."""
    assert findings.api
    is_own = urls.origin_of(findings.api.request.url) == urls.origin_of(findings.url)
    secret = () if is_own else ("header", "auth", "client_cert")
    return {
        name: value
        for name, value in options.items()
        if OPTIONS[name].group != RENDER and name not in (*secret, "urls")
    }


async def _try_api(api: Api, access: Mapping[str, Any], say: Say) -> None:
    """Read two pages as the proposed command will, since a script may have sent a key with them."""
    job = Job.from_options({**access, **api.proposal.options, "urls": api.url, "max_pages": 2})
    records: list[Record] = []
    try:
        run = Run(job, lambda _: None)
        await run.start()
        try:
            records = [record async for record in run.records()]
        finally:
            await run.close(keep=False)
    except CrawlError as error:
        api.problem = str(error).rstrip(".")
        return
    pages = [record for record in records if record.outcome != "redirect"]
    if not pages or not pages[0].rows:
        api.problem = _failure(pages[0]) if pages else "it gave no answer"
    elif (
        api.proposal.next
        and len(pages) > 1
        and (pages[1].outcome != "ok" or pages[1].rows == pages[0].rows)
    ):
        api.proposal.next, api.is_whole = None, False


def _as_sent(url: str, rendering: Rendering) -> Content:
    response = rendering.loads[0].response
    return Content(url, response, Html(url, response) if is_html(response) else None)


def _without_pictures(rows: list[Item]) -> list[Item]:
    """A script that only loads the pictures late is no reason for a browser."""
    return [{name: value for name, value in row.items() if name != "image"} for row in rows]


def _failure(record: Record) -> str:
    if record.outcome == "redirect":
        return f"it redirects to {record.redirect_to}, which was not followed"
    return record.error or "it has no rows"
