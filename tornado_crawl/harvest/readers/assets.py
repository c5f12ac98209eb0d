"""The images, scripts and style sheets that a page, a style sheet or a script needs."""

from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Notes, Record, Response, Result, Task
from tornado_crawl.parsing import references, scripts
from tornado_crawl.parsing.html import Html, is_html
from tornado_crawl.urls import origin_of
from tornado_crawl.urls.filetypes import FileTypes, is_surely_a_file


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


class LaterAssets(Reader):
    """What a mirror or an archive will be asked for when it is used, and not only looked at."""

    uses = frozenset({"assets"})
    reads_files = can_do_without = True

    def size_limit(self, task: Task, response: Response) -> int:
        return self.job.parsed_size if scripts.is_script(response) else 0

    def read(self, document: Document, result: Result, record: Record) -> None:
        task, response, notes = document.task, document.response, result.notes
        if document.html and document.is_page:
            guesses = self._of_page(document, document.html, result)
        elif response.body and len(response.body) <= self.size_limit(task, response):
            code, home = bytes(response.body), f"{origin_of(task.url)}/"
            named = self.links.resolve(scripts.files_named(task.url, code), task.url, "utf-8")
            guesses = [url for url in named if url.startswith(home)]
            notes.needs_browser = scripts.loads_more(code)
        else:
            return
        if guesses:
            known = set(notes.assets)
            wanted = [url for url in guesses if url not in known][: limits.LINKS_PER_PAGE]
            notes.tasks += [Task(url, role="asset", guessed=True) for url in wanted]

    def _of_page(self, document: Document, html: Html, result: Result) -> list[str]:
        notes, rendering = result.notes, document.response.rendering
        guesses = self.links.resolve(references.search_hrefs(html), html.base, html.encoding)
        if rendering is None:
            notes.needs_browser = any(
                scripts.loads_more(script.text.encode(errors="replace"))
                for script in html.once(references.loaders)["script"]
            )
            return guesses
        notes.needs_browser = bool(rendering.own_data)
        served = Html(document.task.url, rendering.loads[0].response)
        hrefs = references.asset_hrefs(served)  # its scripts may have removed some
        return guesses + self.links.resolve(hrefs, served.base, served.encoding) + rendering.wanted

    def conclude(self, result: Result, response: Response) -> None:
        """A wrong guess is no failure. Many an application answers one with its own page."""
        if result.task.guessed and (record := result.record):
            is_missing = 400 <= (record.status or 0) < 500 or record.outcome == "disallowed"
            is_stand_in = is_html(response) and is_surely_a_file(record.url)
            if (is_missing and record.status != 429) or (is_stand_in and record.outcome == "ok"):
                result.record, result.notes = None, Notes(result.notes.finished)
