"""The selectors of a job, as the browser and those who steer it need them."""

from tornado_crawl.extract.fields import PAGE, Content, Fields, Query, checked_selector
from tornado_crawl.extract.overlap import TooNested
from tornado_crawl.extract.selectors import for_browser
from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.parsing.html import Html

#: Not every id counts, since widgets make up their own on pages that are whole without them.
_ANCHORS = ":is(h1, h2, h3, h4, h5, h6, section, dt, a)[id], a[name]"


class Selectors:
    def __init__(self, job: Job) -> None:
        self._clicked = [checked_selector("--click", text) for text in job.click]
        if any(selector.gives_values for selector in self._clicked):
            raise UsageError("--click must select elements, not their text or an attribute.")
        self._scrolls = job.scroll
        self._fields = Fields(job.field, job.each, job.table)
        self.wait_for = checked_selector("--wait-for", job.wait_for) if job.wait_for else None
        mark = checked_selector("--logged-in", job.logged_in) if job.logged_in else None
        #: A page in which one of these matches nothing may need rendering.
        self.expected = list(filter(None, (self.wait_for, mark)))
        #: What a link check may be asked for. Scripts often give headings their ids.
        self.anchors = _ANCHORS if job.check and not job.no_anchors else None

        # The rest are as `page/` takes them.
        self.clicks = [for_browser(text) for text in job.click]
        self.rows = None
        if (rows := job.each or job.table) and Query("--each", rows).gives_elements:
            self.rows = {"selector": for_browser(rows), "is_table": bool(job.table)}
        self._next = Query("--next", job.next) if job.next else None
        self.next_control = ""
        if job.next and self._next and self._next.gives_elements:
            self.next_control = for_browser(job.next)

    def has_next_control(self, task: Task, url: str, response: Response) -> bool:
        """Whether `--next` finds something on a listing's page that can only be clicked."""
        if not (self._next and self.next_control and (task.seed or task.trail)):
            return False
        page = Content(url, response, Html(url, response), has_routes=True)
        return bool(self._next.parts(page)) and not self._next.links(page, PAGE)

    def has_gained_nothing(self, url: str, before: Response, after: Response) -> bool:
        """Whether the job's fields find nothing in a page, or just what they found before."""
        if not self._fields.outermost:
            return False
        pages = (Content(url, each, Html(url, each)) for each in (before, after))
        try:
            old, new = ([row.values for row in self._fields.rows(page)] for page in pages)
        except TooNested:  # the harvest will say so
            return False
        return new == old or all(value in (None, "", []) for row in new for value in row.values())

    def has_something_to_drive(self, task: Task, response: Response) -> bool:
        """Only a browser can tell what a frame holds."""
        turns = self._next if self.next_control and task.seed else None
        if self._clicked or self._scrolls or turns:
            html = Html(task.url, response)
            if any(each.find(html.document, html.absolute) for each in self._clicked):
                return True
            leads_on = turns and turns.parts(Content(task.url, response, html))
            if html.document.select("iframe, frame") and not leads_on:
                return True
        return self.has_next_control(task, task.url, response)
