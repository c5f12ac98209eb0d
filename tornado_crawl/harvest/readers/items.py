"""The user's reading of a page: its items, from selectors, the handler and the harvest steps."""

import re
from collections.abc import Awaitable
from zlib import crc32

from msgspec.structs import replace

from tornado_crawl.extract.fields import Content, Unreadable
from tornado_crawl.harvest import steps
from tornado_crawl.harvest.page import Page
from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.harvest.scraper import Scraper
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job
from tornado_crawl.model.listing import Trail
from tornado_crawl.model.messages import Item, Record, Response, Result, Task, too_large
from tornado_crawl.urls import LinkResolver

_MAY_BE_JSON = re.compile(r"$|text/plain|[^;]*(json|javascript)", re.I)
_PAGE_NUMBER = re.compile(r"(?<=/)(?:page/)?\d+/?$")


class Items(Reader):
    makes = frozenset({"items"})
    reads_files = can_do_without = True

    def __init__(self, job: Job, needs: Needs, code: steps.UserCode, links: LinkResolver) -> None:
        super().__init__(job, needs, code, links)
        self._scraper = Scraper(job)
        self._handler = code.handler
        self._chain = code.harvest

    def size_limit(self, task: Task, response: Response) -> int:
        is_wanted = self.needs.handler or self._may_hold_json(response)
        return self.job.parsed_size if is_wanted and task.role == "page" else 0

    def _may_hold_json(self, response: Response) -> bool:
        return self._scraper.reads_json and bool(_MAY_BE_JSON.match(response.content_type))

    def read(self, document: Document, result: Result, record: Record) -> Awaitable[None] | None:
        task, response = document.task, document.response
        if not document.is_page or task.method == "HEAD":
            return None
        if not (document.html or self._handler or self._may_hold_json(response)):
            if self._scraper.reads_headers:
                return self._extract(document, result, record)
            self._scraper.note_misfit(task, Content(task.url, response, None), result)
        elif response.body is not None and len(response.body) <= self.job.parsed_size:
            return self._extract(document, result, record)
        elif task.seed or task.by_handler or self._may_hold_json(response):
            record.outcome = "failed"  # it was asked for to be read
            record.error = too_large(self.job.parsed_size)
        else:
            result.warning = "it is larger than --max-size, so the handler did not see it"
        return None

    async def _extract(self, document: Document, result: Result, record: Record) -> None:
        """Fill in the record's items and the handler's tasks: all of them, or on a failure none."""
        task, html = document.task, document.html
        source = Content(task.url, document.response, html, self.needs.render)
        try:
            items = self._scraper.scrape(task, source, result)
        except Unreadable as error:
            record.outcome, record.error = "failed", str(error)
            return
        detail_urls = result.notes.scraped.detail_urls if result.notes.scraped else []
        if task.inputs:
            items = self._scraper.for_inputs(task, source, items)
            detail_urls = detail_urls * len(task.inputs)
        tasks: list[Task] = []
        who = "the handler"
        try:
            if self._handler:
                for meta in task.inputs or [task.meta]:
                    page = Page(replace(task, meta=meta), document.response, html, self.job, source)
                    # Each value is copied as it comes, since a generator may go on to change it.
                    async for value in steps.call(self._handler, page):
                        if isinstance(value, Task):
                            tasks.append(steps.checked_task(value, page.url))
                            tasks[-1].by_handler = True
                        else:
                            items.append(_item(value))
                tasks = _with_forms_merged(tasks)
            if self._chain:
                who = "a harvest step"
                passed = [await steps.run_chain(self._chain, item) for item in items]
                items = [_item(out) for outs in passed for out in outs]
                # A step may drop a row or make several of it, and each keeps its detail page.
                detail_urls = [
                    u for u, outs in zip(detail_urls, passed, strict=False) for _ in outs
                ]
        except Exception as error:
            record.outcome = "failed"
            record.error, result.traceback = steps.describe(who, error)
            return
        notes = result.notes
        notes.unreadable = source.unreadable or None
        if notes.scraped and notes.scraped.detail_urls:
            notes.scraped.detail_urls = detail_urls
        if tasks and (later := _next_page(task, tasks)):
            later.trail = Trail()
        notes.tasks += tasks
        if record.items is not None or len(items) > 1:
            record.items = items
        if items:
            record.fields = items[0]
            notes.digest = crc32(repr((record.title, items)).encode())
        elif notes.scraped and notes.scraped.detail:
            notes.digest = crc32(notes.scraped.detail)

    def conclude(self, result: Result, response: Response) -> None:
        if result.task.inputs:
            self._scraper.account_for_inputs(result, Content(result.task.url, response, None))


def _with_forms_merged(tasks: list[Task]) -> list[Task]:
    """A form that is sent for several rows goes once, and its answer is handled for each."""
    forms: dict[str, Task] = {}
    merged = []
    for task in tasks:
        first = forms.setdefault(task.key, task) if task.body and task.meta else task
        if first is task:
            merged.append(task)
        else:
            first.inputs = first.inputs or [first.meta]
            first.inputs.append(task.meta)
    return merged


def _next_page(page: Task, tasks: list[Task]) -> Task | None:
    """A handler goes through a listing by asking for one more page of the same kind."""
    shape = _shape_of(page.url)
    alike = [task for task in tasks if _shape_of(task.url) == shape]
    return alike[0] if len(alike) == 1 and alike[0].method == page.method else None


def _shape_of(url: str) -> str:
    return _PAGE_NUMBER.sub("", url.partition("?")[0])


def _item(value: object) -> Item:
    item = steps.plain(value)
    if not isinstance(item, dict):
        raise TypeError(f"an item is a dict or a dataclass, not {type(value).__name__}")
    return item
