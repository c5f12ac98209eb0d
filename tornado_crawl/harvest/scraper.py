"""Reads a page by the options that need no code: its rows, its next page and its detail pages.

A listing's pages are the start URLs and those that `--next` leads to. What `--follow` leads to is
a detail page, and leads nowhere. `engine/joiner.py` brings the two together.
"""

import re
from zlib import crc32

import msgspec

from tornado_crawl.extract.fields import PAGE, Content, Fields, Query, Row, href_of
from tornado_crawl.job.options import Job
from tornado_crawl.model import limits
from tornado_crawl.model.listing import ROW_ERROR, Scraped, Trail
from tornado_crawl.model.messages import Item, Result, Task
from tornado_crawl.parsing.html import Element
from tornado_crawl.parsing.text import text_of
from tornado_crawl.urls.parameters import Pairs, Parameters, split, without_echo

_HAS_PARAMETERS = re.compile(r"[?;(]")


class Scraper:
    def __init__(self, job: Job) -> None:
        self._parameters = Parameters(job.ignore_param, job.keep_param)
        self._next = Query("--next", job.next) if job.next else None
        self._follow = Query("--follow", job.follow) if job.follow else None
        self._fields = Fields(job.field, job.each, job.table)
        self._details = Fields(job.detail, option="--detail") if job.detail else None
        if self._details and not job.joins_details:
            self._fields, self._details = self._details, None
        if self._details and self._follow:
            self._fields.check_fits_rows(self._follow)
        #: Whether a listing's own pages have rows, or only lead to those that do.
        self._listings_have_rows = bool(not job.follow or self._details or self._fields.rows_query)
        leads = [query for query in (self._next, self._follow) if query]
        rows, details = self._fields.outermost, self._details.outermost if self._details else []
        self._on_listings = leads + (rows if self._listings_have_rows else [])
        self._on_details = details or ([] if self._fields.rows_query else rows)
        self._has_leads = bool(leads)
        self._reads_input = bool(self._fields.carried or job.handler)
        self._seeds_are_chosen = not job.reads_whole_archive
        queries = leads + rows + details
        self.reads_json = any(query.is_json for query in queries)
        self.reads_headers = any(query.header for query in queries)

    def _is_listing(self, task: Task) -> bool:
        return task.seed or (task.trail is not None and not task.by_handler) or not self._follow

    def _is_chosen(self, task: Task) -> bool:
        return task.seed and self._seeds_are_chosen

    def note_misfit(self, task: Task, source: Content, result: Result) -> None:
        """Say so if a page that was asked for is of another kind than its selectors."""
        if self._seeds_are_chosen and (task.seed or self._has_leads):
            queries = self._on_listings if self._is_listing(task) else self._on_details
            misfit = _misfit(queries, source)
            if misfit and task.trail and result.record:  # the pages before it did fit
                result.record.outcome, result.record.error = "failed", misfit
            else:
                result.warning = misfit or result.warning

    def scrape(self, task: Task, source: Content, result: Result) -> list[Item]:
        """Return the page's rows, and note in `result` where it leads."""
        if source.is_json or self.reads_json:  # or else it fits
            self.note_misfit(task, source, result)
        if source.html is None and not (self.reads_json or self.reads_headers):
            return []
        is_listing = self._is_listing(task)
        has_rows = self._listings_have_rows if is_listing else not self._details
        scraped = Scraped()
        if self._details and (found := self._details.rows(source)):
            scraped.detail = msgspec.json.encode(found[0].values)
            if is_listing:  # a row may link to it too, but most likely nobody wants these values
                source.unreadable.clear()
        rows = self._fields.rows(source) if has_rows else []
        if self._has_leads:
            result.notes.scraped = scraped
            if is_listing:
                rows = self._lead_on(task, source, rows, scraped, result)
        if self._is_chosen(task) and not rows and has_rows and self._fields.rows_query:
            result.warning = result.warning or f"{self._fields.rows_query.option} finds no rows"
        return [row.values for row in rows]

    def for_inputs(self, task: Task, source: Content, rows: list[Item]) -> list[Item]:
        """Return a page's rows once for each row of the input, with the cells that it carries."""
        carried = (self._fields.from_input(source, cells) for cells in task.inputs)
        return [row | values for values in carried for row in rows]

    def account_for_inputs(self, result: Result, source: Content) -> None:
        """Hand the input's rows on to the pages that follow. One that ends here must come out."""
        task, record, scraped = result.task, result.record, result.notes.scraped
        if record is None or record.outcome == "redirect":
            return
        if scraped:
            # A detail page that is joined to a row needs none, and so can be shared.
            takes_rows = self._reads_input and not (self._details or self._fields.rows_query)
            handed = result.links if takes_rows else [u for u in result.links if u in scraped.next]
            result.links = [] if takes_rows else [u for u in result.links if u not in scraped.next]
            for url in handed:
                later = Task(url, trail=scraped.trail if url in scraped.next else None)
                task.hand_inputs_to(later)
                if later.variant != url:  # which is the listing's first page
                    result.notes.tasks.append(later)
        has_failed = record.outcome != "ok"
        ends_empty = task.seed and not result.notes.tasks
        if self._fields.carried and not record.rows and (has_failed or ends_empty):
            row = self._fields.empty_row() | (self._details.empty_row() if self._details else {})
            if has_failed:
                row[ROW_ERROR] = record.error
            rows = self.for_inputs(task, source, [row])
            record.fields = rows[0]
            record.items = rows if record.items is not None or len(rows) > 1 else None

    def _lead_on(
        self, task: Task, source: Content, rows: list[Row], scraped: Scraped, result: Result
    ) -> list[Row]:
        """Note a listing page's links. Return its rows, unless they are an earlier page's."""
        by_row, followed = self._detail_links(source, rows)
        if self._next:
            scraped.next = self._next.links(source, PAGE)
        elif later := source.next_by_header():
            scraped.next, scraped.trail = later, Trail()
        if self._next and (scraped.next or task.trail):  # a listing of one page cannot repeat
            own = split(task.url)[1]
            clean = self._parameters.cleaned
            pages = [
                without_echo(clean(url), own) if _HAS_PARAMETERS.search(url) else (url, [])
                for url in followed
            ]
            scraped.trail = _next_trail(task.trail or Trail(), source, rows, pages)
            if scraped.trail is None:
                result.warning = "it repeats an earlier page, so the listing ends here"
                scraped.next = []
                return []
            if (idle := scraped.trail.idle) >= limits.LISTING_IDLE_PAGES:
                scraped.next = []
                result.warning = (
                    f"{idle} pages in a row had no new values, so the listing ends here"
                )
        if self._details:
            scraped.detail_urls = by_row
        if task.follow:
            result.links = list(dict.fromkeys(scraped.next + followed))
        for query, found in ((self._next, scraped.next), (self._follow, followed)):
            is_clicked = query is self._next and source.is_paged
            if self._is_chosen(task) and query and not (found or is_clicked):
                result.warning = result.warning or f"{query.option} finds no link"
        return rows

    def _detail_links(self, source: Content, rows: list[Row]) -> tuple[list[str], list[str]]:
        """Return each row's link or "", and all the links to follow."""
        follow, rows_query = self._follow, self._fields.rows_query
        if follow is None:
            return [], []
        if self._details or (rows_query and rows_query.gives_json == follow.is_json):
            by_row = [follow.first_link(source, row.part) for row in rows]
            if self._details or any(by_row):
                return by_row, list(filter(None, by_row))
        return [], follow.links(source, PAGE)


def _misfit(queries: list[Query], source: Content) -> str | None:
    for query in queries:
        if source.is_json and query.markup:
            return f"it is JSON, so the selector of {query.option} must begin with json: to match"
        if query.is_json and not source.is_json:
            return f"it is not JSON, so the json: selector of {query.option} cannot match"
    return None


def _next_trail(
    trail: Trail, source: Content, rows: list[Row], links: list[tuple[str, Pairs]]
) -> Trail | None:
    """Return the trail that leads on from a page, or None if the page is on it already."""
    values = _checksum([[row.values for row in rows], links])
    page = _checksum([values, _identity(source, rows, bool(links))])
    if page in trail.pages or page == trail.milestone:
        return None
    latest = (*trail.pages[1:], page)[-limits.LISTING_TRAIL :]
    idle = trail.idle + 1 if values == trail.values else 0
    length = trail.length + 1
    milestone = page if length.bit_count() == 1 else trail.milestone
    return Trail((*trail.pages[:1], *latest), values, idle, length, milestone)


def _identity(source: Content, rows: list[Row], has_links: bool) -> object:
    """Equal values alone prove nothing: on two real pages, every product may be "In stock"."""
    parts = [row.part for row in rows if row.part is not PAGE]
    if not (parts or has_links):
        return source.data if source.is_json else source.html and text_of(source.html.document)
    if len(parts) > 1 and isinstance(parts[0], Element):
        # Rows that both their values and their links tell apart may change in the rest.
        hrefs = [href_of(part).partition("?")[0].partition(";")[0] for part in parts]
        if len(set(hrefs)) == len(parts) == len({repr(row.values) for row in rows}):
            return hrefs
    return [text_of(part) if isinstance(part, Element) else part for part in parts]


def _checksum(value: object) -> int:
    return crc32(msgspec.json.encode(value))
