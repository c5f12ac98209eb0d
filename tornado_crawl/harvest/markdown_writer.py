"""The writer that a job's options describe. The folder, records and pages all use it."""

from weakref import WeakKeyDictionary

from tornado_crawl.extract.fields import checked_selector
from tornado_crawl.job.options import Job
from tornado_crawl.markdown.file import Find, Writer
from tornado_crawl.model.errors import UsageError
from tornado_crawl.parsing.robots import product_token

_writers: WeakKeyDictionary[Job, Writer] = WeakKeyDictionary()


def writer_for(job: Job) -> Writer:
    if job not in _writers:
        _writers[job] = Writer(
            None if job.ignore_robots else product_token(job.user_agent),
            [_of_elements("--content", selector) for selector in job.content],
            [_of_elements("--drop", selector) for selector in job.drop],
            keeps_links=not job.no_markdown_links,
        )
    return _writers[job]


def _of_elements(option: str, selector: str) -> Find:
    compiled = checked_selector(option, selector)
    if compiled.gives_values:
        raise UsageError(f"{option}: {selector!r} must select elements, not text or an attribute.")
    return compiled.find
