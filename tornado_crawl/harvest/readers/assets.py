"""The images, scripts and style sheets that a page or a style sheet needs."""

from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Record, Response, Result, Task
from tornado_crawl.parsing import references
from tornado_crawl.urls.filetypes import FileTypes


class Assets(Reader):
    makes = frozenset({"assets"})
    reads_files = True

    def size_limit(self, task: Task, response: Response) -> int:
        return self.job.parsed_size if references.is_css(response) else 0

    def read(self, document: Document, result: Result, record: Record) -> None:
        task, html, response = document.task, document.html, document.response
        # An image on another site that turns out to be a page has no claim to assets of its own.
        if html and (task.follow or (task.role == "page" and self.needs.responses)):
            assets = self.links.resolve(references.asset_hrefs(html), html.base, html.encoding)
        elif response.body and len(response.body) <= self.size_limit(task, response):
            assets = self.links.resolve(references.css_hrefs(response), task.url, "utf-8")
        else:
            return
        if self.job.save_type and not (self.needs.archive or self.needs.mirror):
            assets = list(filter(FileTypes(self.job.save_type).may_lead_to_one, assets))
        if len(assets) > limits.LINKS_PER_PAGE:
            result.warning = f"only its first {limits.LINKS_PER_PAGE:,} assets are fetched"
        result.notes.assets = assets[: limits.LINKS_PER_PAGE]
