"""The template from which a mirror writes a page or a style sheet."""

from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model.messages import Record, Result
from tornado_crawl.parsing import templates
from tornado_crawl.parsing.references import is_css


class Template(Reader):
    reads_files = True

    def read(self, document: Document, result: Result, record: Record) -> None:
        html, response = document.html, document.response
        if html:
            template = templates.of_page(html, response, document.own, self.links)
        elif is_css(response) and response.body and len(response.body) <= self.job.parsed_size:
            template = templates.of_style_sheet(record.url, response, self.links)
        else:
            return
        result.notes.template = template.packed()
