"""A kept crawl as a graph: a node for each URL that it met, and the links between them."""

from array import array
from collections import deque
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct, field

from tornado_crawl.audit.check import Check
from tornado_crawl.extract.profile import profile_from
from tornado_crawl.model.messages import OUTSIDE, Record, Stored, Task
from tornado_crawl.model.profile import Profile
from tornado_crawl.parsing.html import HTML_TYPES
from tornado_crawl.store.state import Store
from tornado_crawl.urls import hosting

NOT_REACHED = "not reached before the crawl stopped"
_ANSWERED = ("ok", "redirect", "http_error")
#: With these options, a page's checksum is that of its items.
_READ_INTO_ITEMS = ("field", "table", "detail", "handler")


class Via(IntEnum):
    """How one URL leads to another."""

    LINK, ASSET, REDIRECT, SITEMAP, RELATION, HANDLER, FEED = range(7)


class Link(NamedTuple):
    target: int
    via: Via
    text: str


class Node(Struct, eq=False, gc=False):
    number: int
    url: str
    #: The URL, or for a folder's file its path.
    name: str
    #: None if the URL was not fetched, and then `refusal` says why.
    record: Record | None = None
    refusal: str = ""
    referrer: str | None = None
    is_outside: bool = False
    #: It is the site's own, is HTML and was read.
    is_page: bool = False
    #: Its links were to be followed, unlike those of a page from a list.
    is_followed: bool = False
    is_in_sitemap: bool = False
    profile: Profile | None = None
    #: Equal for two pages with the same content.
    content: object = None
    #: Numbers of `Graph.links`.
    links: "array[int]" = field(default_factory=lambda: array("I"))
    #: For a folder's file, the line of each.
    lines: Sequence[int] = ()
    #: How many other URLs link or redirect to it, or embed it.
    inlinks: int = 0
    #: The fewest clicks from a start URL. None if no links lead here from one.
    clicks: int | None = None

    @property
    def is_read(self) -> bool:
        return self.record is not None and not self.is_outside

    @property
    def is_noindex(self) -> bool:
        return bool(self.profile and self.profile.noindex)

    @property
    def forwards(self) -> bool:
        """Whether it is a page that only sends its visitors on."""
        return bool(self.profile and self.profile.forwards_to not in ("", self.url))

    @property
    def status(self) -> str:
        record = self.record
        if record is None:
            return "not fetched"
        return str(record.status) if record.outcome in _ANSWERED else record.outcome


class Graph:
    def __init__(self, store: Store, check: Check) -> None:
        """URLs with one name, such as a folder and its index, are one node."""
        self._base_url = check.coverage.base_url
        self._name_of = check.name_of if self._base_url else str
        self._by_url: dict[str, Node] = {}
        self.by_name: dict[str, Node] = {}
        self.nodes: list[Node] = []
        #: A link that many pages make, as in a menu, is here once.
        self.links: list[Link] = []
        #: The number of each, by the URL that it gives.
        self.link_numbers: dict[tuple[str, Via, str], int] = {}
        self._starts: list[Node] = []
        #: Each request that was answered, with the time at which it ended.
        self.answers: list[tuple[Record, float]] = []
        self.ended = 0.0
        self._digests_text = not any(map(store.meta.job.get, _READ_INTO_ITEMS))
        for task, page in store.tasks_and_pages():
            self._add(task, page)
        for refusal in store.refusals():
            node = self.node(refusal.url)
            if node.record is None:
                node.refusal, node.referrer = refusal.reason, refusal.referrer
        for key in store.unfinished():
            if waiting := store.task_of(key):
                node = self.node(waiting.url)
                if node.record is None:
                    node.refusal, node.referrer = NOT_REACHED, waiting.referrer
        self._count_inlinks()
        self.pages = [node for node in self.nodes if node.is_page]
        #: Where visitors come in. Every page of a folder is a start URL, but only one is that.
        self.homes = self._index_of_folder() if self._base_url else self._starts
        self._count_clicks()
        #: The pages that a visitor is meant to stay on, unlike those that stand for an error.
        not_found = self._base_url and f"{self._base_url}404.html"
        self.destinations = [
            page
            for page in self.pages
            if not (page.forwards or page.url == not_found or page.url in check.verdicts.troubles)
        ]
        #: Those that are meant to be found, and so compete with each other in searches.
        self.indexable = [page for page in self.destinations if not self._has_stand_in(page)]
        # A staging site is noindex throughout, and is still to be judged as it will be published.
        self.indexable = [page for page in self.indexable if not page.is_noindex] or self.indexable

    def _index_of_folder(self) -> list[Node]:
        index = self.by_name.get(self._name_of(self._base_url))
        return [index] if index and index.is_page else []

    def _has_stand_in(self, page: Node) -> bool:
        canonical = self.canonical_of(page)
        return canonical is not page and canonical.is_page

    def canonical_of(self, page: Node) -> Node:
        url = page.profile and page.profile.canonical
        return self.node(url) if url else page

    def node(self, url: str) -> Node:
        node = self._by_url.get(url)
        if node is None:
            name = self._name_of(url)
            node = self.by_name.get(name)
            if node is None:
                node = self.by_name[name] = Node(len(self.nodes), url, name)
                self.nodes.append(node)
            self._by_url[url] = node
        return node

    def _add(self, task: Task, page: Stored) -> None:
        record, notes = page.record, page.notes
        is_on_disk = bool(self._base_url) and hosting.is_under(self._base_url, record.url)
        if record.status and not is_on_disk:
            self.answers.append((record, notes.finished))
        self.ended = max(self.ended, notes.finished)
        node = self.node(record.url)
        if record.referrer is None:
            self._starts.append(node)
        # Of the answers under one name, a good one counts, and above all one whose links were read.
        if node.record and (record.outcome == "ok", task.follow) <= (
            node.record.outcome == "ok",
            node.is_followed,
        ):
            return
        record.fields, record.items, record.links = {}, None, None  # they only take room here
        node.url, node.record, node.referrer = record.url, record, record.referrer
        node.is_followed = task.follow
        is_only_asked_for = task.role == OUTSIDE or (task.role == "asset" and not task.follow)
        node.is_outside = is_only_asked_for and not is_on_disk
        is_html = (record.content_type or "").lower().startswith(HTML_TYPES) or bool(record.title)
        node.is_page = is_html and record.outcome == "ok" and not node.is_outside
        if node.is_page:  # a page that fails keeps the notes of the last run that read it
            node.profile = notes.profile or (profile_from(record.meta) if record.meta else None)
        record.meta = None
        if notes.profile:
            node.content = notes.profile.content_hash if notes.profile.words else None
        elif self._digests_text and notes.digest is not None and not record.script_built:
            # The checksum is short, so on its own it would now and then match by chance.
            node.content = notes.digest, record.title
        links = _links_in(task, page)
        node.links = array("I", map(self._number, links))
        if notes.audit and (lines := notes.audit.lines):
            node.lines = array("I", (lines[url][0] if url in lines else 0 for url, _, _ in links))

    def _number(self, found: tuple[str, Via, str]) -> int:
        number = self.link_numbers.get(found)
        if number is None:
            url, via, text = found
            target = self.node(url)
            target.is_in_sitemap |= via == Via.SITEMAP
            number = self.link_numbers[found] = len(self.links)
            self.links.append(Link(target.number, via, text))
        return number

    def _count_inlinks(self) -> None:
        counted = (Via.LINK, Via.ASSET, Via.REDIRECT)
        targets = [self.nodes[link.target] if link.via in counted else None for link in self.links]
        for node in self.nodes:
            for target in set(map(targets.__getitem__, node.links)):
                if target and target is not node:
                    target.inlinks += 1

    def _count_clicks(self) -> None:
        """A record's depth will not do: it is that of the first way found, not the shortest."""
        queue = deque((home, 0, home) for home in self.homes)
        followed: set[int] = set()
        while queue:
            node, clicks, source = queue.popleft()
            if node.clicks is not None:
                continue
            node.clicks = clicks
            if self._base_url and source is not node:  # no link was needed to find a file
                node.referrer = source.url
            fresh = [number for number in node.links if number not in followed]
            followed.update(fresh)
            for target, via, _ in map(self.links.__getitem__, fresh):
                if via == Via.LINK:
                    queue.append((self.nodes[target], clicks + 1, node))
                elif via == Via.REDIRECT:
                    queue.appendleft((self.nodes[target], clicks, node))


def _links_in(task: Task, page: Stored) -> list[tuple[str, Via, str]]:
    """Return what a page leads to: each URL once, with the first text that it has there."""
    notes = page.notes
    mentions = notes.audit.mentions if notes.audit else {}
    ways = dict.fromkeys([*mentions, *page.links], Via.LINK)
    for urls in (notes.unfollowed or {}).values():
        ways |= dict.fromkeys(urls, Via.LINK)
    if notes.profile:
        ways |= {url: Via.RELATION for url in notes.profile.unclickable if url in ways}
        if notes.profile.forwards_to in ways:
            ways[notes.profile.forwards_to] = Via.REDIRECT
    ways |= dict.fromkeys(notes.assets, Via.ASSET)
    for found in notes.tasks:
        if found.chain:
            ways.setdefault(found.url, Via.REDIRECT)
        elif found.role != "asset":  # not the request that tests for soft 404s
            ways.setdefault(found.url, Via.HANDLER if found.by_handler else _listing(task))
    if page.record.redirect_to:
        ways[page.record.redirect_to] = Via.REDIRECT
    return [
        (url, via, next(iter(mentions[url].values()), "") if url in mentions else "")
        for url, via in ways.items()
    ]


def _listing(task: Task) -> Via:
    """A crawl also reads the feeds that it meets, but those ask nothing of a search engine."""
    is_sitemap = task.role == "sitemap" or task.seed or "sitemap" in task.url.lower()
    return Via.SITEMAP if is_sitemap else Via.FEED
