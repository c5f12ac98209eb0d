"""What rendering adds to a result: how the wait ended, and the links that are hash routes."""

from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model import limits
from tornado_crawl.model.messages import FAILED_STEP, Audit, Record, Response, Result
from tornado_crawl.parsing.html import Html
from tornado_crawl.urls.routes import DOCSIFY, route_of, split_route


class Rendered(Reader):
    uses = frozenset({"links", "audit"})

    def read(self, document: Document, result: Result, record: Record) -> None:
        html, body = document.html, document.response.body
        if html is None or not (result.links or record.links) or not body:
            return
        if b"#/" not in (body := bytes(body)) and b"#!" not in body:
            return
        is_docsify = html.document.select_one(DOCSIFY) is not None
        routes = self._routes(html, is_docsify)
        if result.links:
            result.links = list(dict.fromkeys(result.links + routes))[: limits.LINKS_PER_PAGE]
        if record.links:
            record.links = list(dict.fromkeys(record.links + routes))[: limits.LINKS_PER_PAGE]
        if result.notes.audit:
            _give_routes_their_mentions(result.notes.audit, is_docsify)

    def _routes(self, html: Html, is_docsify: bool) -> list[str]:
        found = []
        for href in html.hrefs():
            page, mark, fragment = href.partition("#")
            if route := split_route(fragment, is_docsify)[0]:
                for url in self.links.resolve([page + mark], html.base, html.encoding):
                    found.append(url + route)
        return found

    def conclude(self, result: Result, response: Response) -> None:
        record, notes, rendering = result.record, result.notes, response.rendering
        if record is None:
            return
        if record.outcome == "redirect" and notes.tasks:
            # As in a browser, a redirect keeps the route unless it names one or is a script's.
            location = response.header("location") or ""
            has_its_own = "#" in location or rendering
            notes.tasks[0].url += route_of(location if has_its_own else record.url)
            record.redirect_to = notes.tasks[0].url
        is_to_be_driven = self.job.do and result.task.seed and result.task.role == "page"
        if is_to_be_driven and record.outcome == "ok" and not rendering:
            record.outcome, record.error = "failed", f"{FAILED_STEP} 1: it is no page for a browser"
        if rendering:
            record.rendered = rendering.ending
            if record.outcome == "redirect":
                record.status = rendering.loads[0].response.status
            if rendering.lacks_rows or not result.warning:
                result.warning = rendering.warning
            notes.has_posted = rendering.has_posted
            record.breaks_listing = rendering.lacks_rows and (
                self.needs.items or self.needs.listing
            )
            # That the shell has not changed would say nothing of what its scripts put in it.
            notes.etag = notes.last_modified = None


def _give_routes_their_mentions(audit: Audit, is_docsify: bool) -> None:
    for url, texts in list(audit.mentions.items()):
        for fragment in list(texts):
            route, anchor = split_route(fragment, is_docsify)
            if anchor != fragment:
                text = texts.pop(fragment)
                audit.mentions.setdefault(url + route, {}).setdefault(anchor, text)
        if not texts:
            del audit.mentions[url]
