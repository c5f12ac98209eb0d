"""The template from which a mirror writes a page or a style sheet."""

import re
from copy import copy

from tornado_crawl.extract.scripts import text_size
from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model.messages import Record, Rendering, Result
from tornado_crawl.parsing import templates
from tornado_crawl.parsing.html import Html
from tornado_crawl.parsing.references import is_css

_INTEGRITY = re.compile(r"""(<link\b[^<>]*?)\sintegrity=(?:"[^"]*"|'[^']*'|[^\s>]*)""", re.I)


class Template(Reader):
    reads_files = True

    def read(self, document: Document, result: Result, record: Record) -> None:
        html, response = document.html, document.response
        if html and response.rendering:
            template = self._of_rendered(document, html, response.rendering)
        elif html:
            template = templates.of_page(html, response, document.own, self.links)
        elif is_css(response) and response.body and len(response.body) <= self.job.parsed_size:
            template = templates.of_style_sheet(record.url, response, self.links)
        else:
            return
        result.notes.template = template.packed(response.body)

    def _of_rendered(
        self, document: Document, built: Html, rendering: Rendering
    ) -> templates.Template:
        """Scripts expect the page as it was served, and would do their work twice on a built one.

        But from disk they cannot fetch, so a page whose content they bring is kept as built.
        """
        url, source = document.task.url, rendering.loads[0].response
        served = Html(url, source)
        before, after = (
            text_size(body := bytes(each.body or b""), len(body))
            for each in (source, document.response)
        )
        has_data = any(load.is_json for load in rendering.own_data)
        if "#" in url or rendering.is_driven or after > (1 if has_data else 2) * before:
            template = templates.of_built_page(built, document.own(built.document), self.links)
            if "#" not in url:  # the mirror's style sheets have other links, and so other digests
                template.source = _INTEGRITY.sub(r"\1", served.markup(source))
            can_be_replayed = all(load.task.method == "GET" for load in rendering.own_data)
            template.app_url = url if can_be_replayed and not rendering.is_driven else ""
        else:
            template = templates.of_page(served, source, copy, self.links)
            template.app_url = url
        return template
