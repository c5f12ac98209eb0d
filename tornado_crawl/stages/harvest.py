"""Stage 4: reads a response into a record, its items and its links.

It does no I/O, so it runs alike in the crawler's process, in a pool, or on another machine.
"""

import time
from zlib import crc32

from msgspec.structs import replace

from tornado_crawl import limits
from tornado_crawl.job import Job
from tornado_crawl.messages import Notes, Record, Response, Result, Task
from tornado_crawl.parsing.html import Html, is_html, refresh_target
from tornado_crawl.policy import redirects, traps, urls
from tornado_crawl.policy.robots import Rules, product_token, says_nofollow
from tornado_crawl.stages import steps
from tornado_crawl.stages.requests import may_be_sitemap


class Harvester:
    def __init__(self, job: Job, code: steps.UserCode) -> None:
        self._job = job
        self._code = code
        self._token = product_token(job.user_agent)
        self._links = urls.LinkResolver()
        self._avoids_logout = job.has_session
        self._references = None
        if job.archives or job.check:
            from tornado_crawl.audit.references import References

            self._references = References(is_checking=bool(job.check))
        self._has_many_items = bool(job.each or code.handler)
        self._fields = None
        if job.field:
            from tornado_crawl.parsing.fields import Fields

            self._fields = Fields(job.field, job.each)

    async def harvest(self, task: Task, response: Response) -> Result:
        """Whatever goes wrong with one page costs that page's record, and nothing else."""
        result = self.unread(task, response)
        record = result.record
        assert record is not None
        try:
            if record.outcome == "ok":
                await self._read(result, record, response)
            elif record.outcome == "redirect":
                _follow_redirect(result, record, response)
            elif response.body and is_html(response):
                record.title = Html(task.url, response).title
            if task.role == "sitemap" and task.url.endswith("/robots.txt"):
                self._read_robots(result, response)
            if self._references:
                self._references.conclude(result, response)
        except Exception as error:
            _fail(result, record, "reading the page", error)
        if self._code.harvest and result.record:
            await self._through_steps(result, record)
        return result

    def unread(self, task: Task, response: Response) -> Result:
        """Return the result as far as the status and the headers tell it."""
        status, error = response.status, response.error
        record = Record(
            task.url,
            status,
            "ok",
            None,
            task.depth,
            task.referrer,
            response.content_type or None,
            response.size,
            round(response.elapsed, 4),
            None,
            error,
            {},
            [] if self._has_many_items else None,
            [] if self._job.links else None,
            task.method,
        )
        if response.fault in ("disallowed", "skipped"):
            record.outcome = "disallowed" if response.fault == "disallowed" else "skipped"
        elif response.fault or status is None:
            record.outcome = "failed"
        elif status in redirects.STATUSES:
            record.outcome = "redirect"
        elif status >= 300:
            record.outcome, record.error = "http_error", f"HTTP {status}"
        return Result(task, record, [], Notes(time.time(), unreached=response.unreached))

    async def _read(self, result: Result, record: Record, response: Response) -> None:
        task, notes = result.task, result.notes
        notes.etag = response.header("etag")
        notes.last_modified = response.header("last-modified")
        html = None
        if response.body is not None and task.role != "probe":
            if (task.seed or task.role == "sitemap") and self._read_sitemap(result, response):
                return
            if is_html(response):
                html = Html(task.url, response, self._token)
                record.title = html.title
                if self._job.check:
                    html.document.remove("template")  # its links are patterns for a script
                may_follow = self._may_follow(html, response)
                if task.follow or self._job.links:
                    self._read_links(result, record, html, response, may_follow)
                if self._references:
                    self._references.read_page(result, html, may_follow)
            elif self._references:
                self._references.read_file(result, response)
            if (self._fields or self._code.handler) and _is_page(task, html):
                await self._read_items(result, record, html, response)
        if notes.digest is None:
            notes.digest = html.digest() if html else _digest_of_file(response, notes)
        if self._job.markdown and html and _is_page(task, html):
            from tornado_crawl.parsing.markdown import markdown_of

            notes.markdown = markdown_of(html, task.url, notes.finished)

    def _read_links(
        self, result: Result, record: Record, html: Html, response: Response, may_follow: bool
    ) -> None:
        hrefs = html.hrefs()
        if refresh := response.header("refresh"):
            hrefs += refresh_target(refresh)
        if self._avoids_logout:
            logouts = set(html.hrefs_labelled(traps.LOGOUT_TEXT))
            hrefs = [href for href in hrefs if href not in logouts]
        links = self._links.resolve(hrefs, html.base, html.encoding)
        if len(links) > limits.LINKS_PER_PAGE:
            del links[limits.LINKS_PER_PAGE :]
            result.warning = f"only its first {limits.LINKS_PER_PAGE:,} links are followed"
        if self._job.links:
            record.links = links
        if may_follow:
            result.links = links

    def _may_follow(self, html: Html, response: Response) -> bool:
        return self._job.ignore_robots or not (
            html.nofollow or self._header_says_nofollow(response)
        )

    def _header_says_nofollow(self, response: Response) -> bool:
        return response.header("x-robots-tag") is not None and any(
            name.lower() == "x-robots-tag" and says_nofollow(value, self._token)
            for name, value in response.headers()
        )

    async def _read_items(
        self, result: Result, record: Record, html: Html | None, response: Response
    ) -> None:
        items = self._fields.items(html) if self._fields and html else []
        if self._code.handler:
            from tornado_crawl.page import Page

            page = Page(result.task, response, html)
            try:
                given = await steps.call(self._code.handler, page)
                tasks = [steps.checked_task(t, page.url) for t in given if isinstance(t, Task)]
                items += [_item(value) for value in given if not isinstance(value, Task)]
            except (Exception, SystemExit) as error:
                _fail(result, record, "the handler", error)
                return
            result.notes.tasks = tasks
        self._set_items(record, items)
        if items:
            result.notes.digest = crc32(repr((record.title, items)).encode())

    def _set_items(self, record: Record, items: list[dict[str, object]]) -> None:
        record.fields = items[0] if items else {}
        record.items = items if self._has_many_items or len(items) > 1 else None

    def _read_sitemap(self, result: Result, response: Response) -> bool:
        """Add a sitemap's entries to `result`. Return whether the response was taken for one."""
        task, record = result.task, result.record
        if record is None or not may_be_sitemap(task, response):
            return False
        from tornado_crawl.parsing.sitemaps import Sitemap

        sitemap = Sitemap(response.body or b"")
        if not sitemap.is_sitemap and task.role != "sitemap":
            return False
        # A sitemap given as a start URL is a list: its pages are fetched as given.
        follow = task.role == "sitemap" or bool(self._job.depth)
        for url in filter(None, (urls.normalise(loc, task.url) for loc in sitemap.locations)):
            entry = Task(url, role="sitemap" if sitemap.is_index else "page", follow=follow)
            result.notes.tasks.append(entry)
        result.notes.digest = crc32("\n".join(sitemap.locations).encode(errors="replace"))
        if sitemap.problem or not sitemap.is_sitemap:
            record.outcome, record.error = "failed", sitemap.problem or "not a sitemap"
        return True

    def _read_robots(self, result: Result, response: Response) -> None:
        """`--sitemap` starts from robots.txt, which gets no record."""
        if response.status in redirects.STATUSES:
            if not any(task.url.endswith("/robots.txt") for task in result.notes.tasks):
                result.notes.tasks = [_usual_sitemap(result.task)]
        elif response.status is not None:
            text = (response.body or b"") if response.status == 200 else b""
            listed = Rules(text.decode("utf-8-sig", "replace"), self._token).sitemaps
            found = filter(None, (urls.normalise(url, result.task.url) for url in listed))
            tasks = [Task(url, role="sitemap") for url in found]
            result.notes.tasks = tasks or [_usual_sitemap(result.task)]
        result.record = None

    async def _through_steps(self, result: Result, record: Record) -> None:
        """A step may change a record's title and items. Dropping the record drops its items."""
        try:
            before = replace(record, fields=dict(record.fields))
            before.items = record.items and [before.fields, *record.items[1:]]
            passed = await steps.run_chain(self._code.harvest, before)
            items = [_item(item) for kept in passed for item in _items_of(kept, record)]
            record.title = steps.plain(passed[0].title and str(passed[0].title)) if passed else None
            self._set_items(record, items)
        except (Exception, SystemExit) as error:
            _fail(result, record, "a harvest step", error)


def _is_page(task: Task, html: Html | None) -> bool:
    """A page of the site stays one, though it was first met as an image or a script."""
    return task.role == "page" or (task.role == "asset" and task.follow and html is not None)


def _items_of(changed: Record, original: Record) -> list[dict[str, object]]:
    """A step may have edited `fields` or `items`; with one item, they are the same thing."""
    items = changed.items or []
    if changed.items is None or (changed.fields != original.fields and items == original.items):
        return [changed.fields, *items[1:]] if changed.fields else items[1:]
    return items


def _item(value: object) -> dict[str, object]:
    item = steps.plain(value)
    if not isinstance(item, dict):
        raise TypeError(f"an item is a dict or a dataclass, not {type(value).__name__}")
    return item


def _usual_sitemap(task: Task) -> Task:
    return Task(f"{urls.origin_of(task.url)}/sitemap.xml", role="sitemap")


def _follow_redirect(result: Result, record: Record, response: Response) -> None:
    target = redirects.target_of(result.task, response)
    if target is None:
        record.outcome, record.error = "failed", "redirect to nothing that can be fetched"
        return
    record.redirect_to = target.url
    if reason := redirects.dead_end(target):
        record.outcome, record.error = "failed", reason
    else:
        result.notes.tasks = [target]


def _digest_of_file(response: Response, notes: Notes) -> int:
    """A body that was not downloaded is judged by what its headers say of it."""
    if response.body is not None:
        return crc32(response.body)
    return crc32(f"{notes.etag or notes.last_modified} {response.size}".encode())


def _fail(result: Result, record: Record, who: str, error: BaseException) -> None:
    record.outcome = "failed"
    record.error, result.traceback = steps.describe(who, error)
