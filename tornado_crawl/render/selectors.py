"""The selectors of a job that say what a whole page has."""

from typing import NamedTuple

from tornado_crawl.extract.fields import checked_selector, markup_selector
from tornado_crawl.extract.selectors import Selector
from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import UsageError

#: Not every id counts, since widgets make up their own on pages that are whole without them.
_ANCHORS = ":is(h1, h2, h3, h4, h5, h6, section, dt, a)[id], a[name]"


class Selectors(NamedTuple):
    wait_for: Selector | None
    #: A page in which one of these matches nothing may need rendering.
    expected: list[Selector]
    #: What a link check may be asked for. Scripts often give headings their ids.
    anchors: str | None

    @classmethod
    def of(cls, job: Job) -> "Selectors":
        if job.click and checked_selector("--click", job.click).gives_values:
            raise UsageError("--click must select elements, not their text or an attribute.")
        wait_for = checked_selector("--wait-for", job.wait_for) if job.wait_for else None
        others = filter(None, [job.each, job.logged_in, *job.field.values()])
        expected = list(filter(None, map(markup_selector, others)))
        anchors = _ANCHORS if job.check and not job.no_anchors else None
        return cls(wait_for, [wait_for, *expected] if wait_for else expected, anchors)
