"""What a link check needs of a document: its anchors, and each link's fragment and text."""

import re
from collections import defaultdict
from collections.abc import Callable

from tornado_crawl import urls
from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Audit, Record, Response, Result, Task
from tornado_crawl.parsing import references
from tornado_crawl.parsing.html import Element, Html

#: A name that no site has. Asking for it shows how the site answers for a missing page.
DECOY = "tornado-crawl-no-such-page"
NAMES_A_HOST = re.compile(r"\s*(https?:|//)", re.I)
#: Given hrefs, their base and their encoding, returns a URL or "" for each.
ResolveEach = Callable[[list[str], str, str], list[str]]


class Referred:
    """What a page refers to, each with the first element that does so."""

    def __init__(self, own_url: str, html: Html, resolve_each: ResolveEach) -> None:
        self.anchors = anchors_of(html)
        found = html.once(references.all_references)
        parts = [href.partition("#") for href, _, _ in found]
        distinct = list({address: None for address, _, _ in parts})
        resolved = resolve_each(distinct, html.base, html.encoding)
        #: The URL of each href less its fragment, or "" if it leads to nothing on the web.
        self.urls = url_of = dict(zip(distinct, resolved, strict=True))
        #: By URL, and then by fragment. Sound links within the page, often the most, are left out.
        self.elements: defaultdict[str, dict[str, Element]] = defaultdict(dict)
        self.malformed: dict[str, Element] = {}
        self.assets: dict[str, None] = {}
        self.pages: dict[str, None] = {}
        elements, own_anchors = self.elements, set(self.anchors or ())
        for (href, element, is_asset), (address, _, fragment) in zip(found, parts, strict=True):
            if not (url := url_of[address]):
                if NAMES_A_HOST.match(href):
                    shown = urls.hide_credentials(href[: limits.URL_LENGTH])
                    self.malformed.setdefault(shown, element)
            elif is_asset:
                self.assets[url] = None
                elements[url].setdefault("", element)
            elif not (fragment in own_anchors and url == own_url):
                self.pages[url] = None
                first = elements[url].setdefault(fragment, element)
                if first is not element and first.tag == "link" and element.tag == "a":
                    elements[url][fragment] = element  # which has words that a reader can find

    def audit(self) -> Audit:
        label = references.label
        mentions: dict[str, dict[str, str]] = {}
        for url, elements in self.elements.items():
            texts = mentions[url] = {}
            for fragment, element in elements.items():
                texts[fragment] = label(element)
        malformed = {href: label(element) for href, element in self.malformed.items()}
        return Audit(mentions, malformed, anchors=self.anchors)


def anchors_of(html: Html) -> list[str] | None:
    """A page that stands in for a redirect has none to judge by: its script passes them on."""
    anchors = references.anchors(html)
    is_stand_in = not anchors and html.document.select_one("meta[http-equiv=refresh i]")
    return None if is_stand_in else anchors


class Mentions(Reader):
    uses = frozenset({"links", "assets"})
    makes = frozenset({"audit"})
    reads_files = True

    def read(self, document: Document, result: Result, record: Record) -> None:
        notes, html = result.notes, document.html
        if html and document.task.follow:
            notes.audit = self._read_page(html, document.may_follow, result)
        elif html:
            notes.audit = Audit(anchors=anchors_of(html), nofollow=not document.may_follow)
        elif notes.assets:
            notes.audit = Audit({url: {"": "url()"} for url in notes.assets})

    def _read_page(self, html: Html, may_follow: bool, result: Result) -> Audit:
        referred = Referred(result.task.url, html, self.links.resolve_each)
        if may_follow:  # `Links` leaves out what only a <link> names, such as a translation
            unfollowed = set().union(*(result.notes.unfollowed or {}).values())
            related = (url for url in referred.pages if url not in unfollowed)
            result.links = list(dict.fromkeys([*result.links, *related]))[: limits.LINKS_PER_PAGE]
        else:
            for url in referred.pages.keys() - referred.assets.keys() - {result.task.url}:
                del referred.elements[url]
        audit = referred.audit()
        audit.nofollow = not may_follow
        for url in result.links:
            if url not in audit.mentions and url != result.task.url:
                audit.mentions[url] = {"": "Refresh header"}
        return audit

    def conclude(self, result: Result, response: Response) -> None:
        task, record, notes = result.task, result.record, result.notes
        if record is None:
            return
        if _is_decoy(task.url):
            # A redirect that keeps the name, by adding a slash or a language, is not yet an answer.
            if not _is_decoy(record.redirect_to or ""):
                notes.audit, notes.tasks, notes.assets = Audit(decoy=record), [], []
            result.record = None
        elif record.outcome == "redirect" and "#" in (response.header("location") or ""):
            notes.audit = Audit(sets_fragment=True)
        elif task.seed and record.outcome == "ok":
            folder = task.url.partition("#")[0].partition("?")[0].rpartition("/")[0]
            notes.tasks = [*notes.tasks, Task(f"{folder}/{DECOY}", role="asset", follow=False)]


def _is_decoy(url: str) -> bool:
    """A wiki redirects it to the same name with a capital."""
    return DECOY in url.partition("?")[0].lower()
