"""A page's Markdown file."""

from tornado_crawl.harvest.markdown_writer import writer_for
from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.harvest.steps import UserCode
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job
from tornado_crawl.model.messages import Record, Response, Result, Task
from tornado_crawl.urls import LinkResolver


class Markdown(Reader):
    reads_files = True
    can_do_without = True

    def __init__(self, job: Job, needs: Needs, code: UserCode, links: LinkResolver) -> None:
        super().__init__(job, needs, code, links)
        self._writer = writer_for(job)

    def size_limit(self, task: Task, response: Response) -> int:
        is_read = task.role == "page" and self._writer.reads(task.url, response)
        return self.job.parsed_size if is_read else 0

    def read(self, document: Document, result: Result, record: Record) -> None:
        if not document.is_page:
            return
        html, response, notes = document.html, document.response, result.notes
        if html:
            tree = document.own(html.document)
            file, facts = self._writer.page(record.url, response, notes.finished, html, tree)
        else:
            file, facts = self._writer.other(
                record.url, response, notes.finished, self.job.parsed_size
            )
        facts.is_start = document.task.seed
        notes.markdown, notes.markdown_facts = file, facts
