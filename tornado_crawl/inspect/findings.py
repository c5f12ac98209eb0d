"""All that is found out about a page, from its answer and from those of a few that it links to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice

from tornado_crawl.extract.fields import Content, Query, Unreadable
from tornado_crawl.inspect.api import Api, api_behind, api_of
from tornado_crawl.inspect.examples import NotOnPage, from_examples
from tornado_crawl.inspect.json_lists import json_fields, lists_in
from tornado_crawl.inspect.listings import find_lists, is_about_one_thing
from tornado_crawl.inspect.offers import looks_script_built
from tornado_crawl.inspect.particulars import particulars
from tornado_crawl.inspect.proposal import Proposal
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Item, Response, Task
from tornado_crawl.parsing.html import Element, Html, is_html

_RUNNERS_UP, _DETAIL_PAGES = 3, 2


@dataclass
class Link:
    """A link of the page, which is followed to see whether its selector is of any use."""

    selector: str
    url: str
    page: Content | None = None
    #: Why there is no page.
    problem: str = ""
    #: For a detail page, the row that leads to it.
    row: Item = field(default_factory=dict)


class Findings:
    def __init__(self, url: str, response: Response, examples: Mapping[str, str]) -> None:
        self.url = url
        self.source = source = _parsed(url, response)
        self.proposal, *self.others = _proposals(url, source, examples)
        self.rows = self.proposal.rows(source)
        #: Whether the rows take a browser. None unless one was used.
        self.needs_browser: bool | None = None
        self.api: Api | None = None
        if rendering := response.rendering:
            sent = _parsed(url, rendering.loads[0].response)
            rows = self.proposal.rows(sent)
            self.needs_browser = not rows or _without_pictures(rows) != _without_pictures(self.rows)
            if self.needs_browser:
                self.api = api_behind(self.rows, rendering.loads[1:])
            else:
                self.source, self.rows = sent, rows
        if source.is_json:
            self.api = self._as_api()
        later = self.proposal.next_url(self.source)
        self.next = Link(self.proposal.next or "", later) if later else None
        self.details = self._first_details()

    @property
    def links(self) -> list[Link]:
        return [self.next, *self.details] if self.next else self.details

    @property
    def is_virtual(self) -> bool:
        """Whether the rows are in a grid that has elements only for those in view."""
        html, each = self.source.html, self.proposal.each
        rows = Query("--each", each).parts(self.source) if html and each else []
        return any(isinstance(row, Element) and row.closest("[aria-rowcount]") for row in rows[:1])

    def _as_api(self) -> Api | None:
        for objects in lists_in(self.source.data):
            if objects.selector() == self.proposal.each:
                api = api_of(Task(self.url), self.source, objects)
                api.proposal.fields = self.proposal.fields
                return api
        return None

    def _first_details(self) -> list[Link]:
        known = {"", self.url, self.next and self.next.url}
        links: list[Link] = []
        for url, row in zip(self.proposal.detail_urls(self.source), self.rows, strict=False):
            if url not in known and len(links) < _DETAIL_PAGES:
                known.add(url)
                links.append(Link(self.proposal.follow or "", url, row=row))
        return links

    def take(self, link: Link, url: str, response: Response) -> None:
        """Give a link its page, as the proposed command will see it."""
        if response.rendering and not self.needs_browser:
            response = response.rendering.loads[0].response
        link.page = _parsed(url, response)

    def conclude(self) -> None:
        """Propose to follow only those links that have been seen to be of use."""
        if self.next and not (self.next.page and self.proposal.rows(self.next.page)):
            self.proposal.next = None
        pages = [link.page for link in self.details if link.page and link.page.html]
        is_one_answer = len(pages) > 1 and pages[0].response.body == pages[1].response.body
        if pages and not is_one_answer:
            rows = [link.row for link in self.details if link.page in pages]
            self.proposal.details = particulars(pages, rows)


def _parsed(url: str, response: Response) -> Content:
    """The crawler's own tree will not do: it is cut up once the handler has seen it."""
    html = Html(url, response) if is_html(response) else None
    return Content(url, response, html, has_routes=response.rendering is not None)


def _proposals(url: str, source: Content, examples: Mapping[str, str]) -> list[Proposal]:
    if source.html is None and not source.is_json:
        kind = source.response.content_type.partition(";")[0] or "of no known type"
        raise CrawlError(f"Cannot inspect {url}: it is {kind}, and not HTML or JSON.")
    try:
        if examples:
            return [from_examples(source, examples)]
        lists = list(islice(find_lists(source), 1 + _RUNNERS_UP))
    except Unreadable as error:
        raise CrawlError(f"Cannot inspect {url}: it is {error}.") from None
    except NotOnPage as error:
        if source.response.rendering is None and looks_script_built(source):
            raise NotOnPage(f"{error}\nThe page looks script-built, so add --render.") from None
        raise
    if lists and not is_about_one_thing(source):
        return lists
    fields = json_fields([(source, source.data)]) if source.is_json else particulars([source])
    return [Proposal(fields), *lists[:_RUNNERS_UP]]


def _without_pictures(rows: list[Item]) -> list[Item]:
    """A script that only loads the pictures late is no reason for a browser."""
    return [{name: value for name, value in row.items() if name != "image"} for row in rows]
