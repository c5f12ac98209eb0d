"""What a crawl did not look at, so that its report never takes silence for health."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from tornado_crawl.audit.charts import counted
from tornado_crawl.audit.check import Check
from tornado_crawl.audit.graph import Graph, Via
from tornado_crawl.model.summary import cause_of
from tornado_crawl.store.format import Meta
from tornado_crawl.urls.hosting import NO_ORIGIN

#: What a rule may need a crawl to have gathered.
Evidence = Literal[
    "assets", "https", "profiles", "text", "sitemap", "folder", "links", "all links", "clicks"
]
_USE_CHECK = "Make the report from tornado-crawl check URL --state FILE."


class Omission(NamedTuple):
    what: str
    why: str
    #: The reason under which its URLs are listed as not fetched.
    reason: str = ""


class Omissions:
    def __init__(self, meta: Meta, graph: Graph, check: Check) -> None:
        self._job, self._graph, self._check = meta.job, graph, check
        self._refusals = Counter(cause_of(node.refusal) for node in graph.nodes if node.refusal)
        self._missing: set[Evidence] = set() if check.coverage.folder else {"folder"}
        #: What was not found may lie in the part that was not read.
        self.is_incomplete = bool(check.shortfalls or not graph.pages)
        #: Why the whole report may mislead.
        self.warnings = list(self._warnings(meta))
        self.entries = [
            *self._of_links(),
            *self._of_pages(),
            *self._of_the_whole(),
            *self._of_urls(),
        ]

    def has(self, needed: Iterable[Evidence]) -> bool:
        return self._missing.isdisjoint(needed)

    def _warnings(self, meta: Meta) -> Iterable[str]:
        if shortfalls := self._check.shortfalls:
            self._missing.add("all links")
            run = "check" if self._job.get("check") else "crawl"
            causes = "; ".join(shortfalls)
            yield f"This {run} is incomplete: {causes}. The site may have problems not shown here."
        elif not self._graph.pages:
            yield "No page could be read as HTML, so this says nothing of the site's health."
        if self._check.verdicts.soft_404s:
            yield "This site does not answer 404 for missing pages, so dead links may pass."
        if meta.objection:
            yield f"This leaves out the latest refresh, which was not believed: {meta.objection}."

    def _of_links(self) -> Iterable[Omission]:
        job, check, graph = self._job, self._check, self._graph
        unfollowed = sum(not page.is_followed for page in graph.pages)
        if job.get("next") or job.get("follow"):
            unfollowed = len(graph.pages)
        if unfollowed:
            self._missing.add("all links")
            if unfollowed == len(graph.pages):
                self._missing |= {"links", "assets"}
            why = "These pages were only to be fetched, as those of a list are."
            yield Omission(f"The links of {counted(unfollowed, 'page')}", why)
        if not job.get("check"):
            if not any(link.via == Via.ASSET for link in graph.links):
                self._missing.add("assets")
                yield Omission(
                    "Images, scripts, style sheets, their weight and mixed content", _USE_CHECK
                )
            yield Omission("Anchors, links to other sites and the links' texts", _USE_CHECK)
        elif not check.coverage.anchors:
            yield Omission("Anchors", "The check ran with --no-anchors.")
        if job.get("check") == "internal":
            yield Omission("Links to other sites", "The check ran with --no-external.")
        if check.coverage.base_url.startswith(NO_ORIGIN):
            self._missing.add("https")
            why = "Say with --base-url where the folder will be published."
            yield Omission("Mixed content", why)
        elif not any(page.url.startswith("https://") for page in graph.pages):
            self._missing.add("https")
            if self.has(["assets"]):
                yield Omission("Mixed content", "No page was fetched over HTTPS.")
        if count := check.nofollow_pages:
            why = "They ask crawlers not to follow them. Add --ignore-robots."
            yield Omission(f"The links of {counted(count, 'nofollow page')}", why)

    def _of_pages(self) -> Iterable[Omission]:
        pages = self._graph.pages
        said = "Descriptions, h1 headings, canonicals, hreflangs and noindex"
        if unread := sum(page.profile is None for page in pages):
            why = "Repeat the check with --refresh." if self._job.get("check") else _USE_CHECK
            if unread == len(pages):
                self._missing.add("profiles")
            yield Omission(
                said if unread == len(pages) else f"{said} of {counted(unread, 'page')}", why
            )
        if count := len(pages) - len(self._graph.indexable):
            what = f"Duplicates, descriptions, h1 headings and depth of {counted(count, 'page')}"
            why = "They are noindex, name another page as canonical, redirect or stand for a 404."
            yield Omission(what, why)
        profiles = [page.profile for page in pages if page.profile]
        named = {url for p in profiles for url in (p.canonical, *p.hreflang.values())}
        if count := sum(url[:4] == "http" and not self._graph.node(url).is_read for url in named):
            what = f"{counted(count, 'URL')} that canonicals and hreflangs name"
            yield Omission(what, "They were not read, so it is not known whether they point back.")
        if not pages:
            self._missing |= {"profiles", "text"}
        elif not any(page.content for page in pages):
            self._missing.add("text")
            yield Omission("Duplicate content", "The state has no checksum of the pages' text.")
        elif not any(page.profile and page.profile.content_hash for page in pages):
            yield Omission("Duplicate content under different titles", _USE_CHECK)
        if count := sum(bool(page.record and page.record.script_built) for page in pages):
            yield Omission(
                f"What scripts add to {counted(count, 'nearly empty page')}", "Add --render."
            )

    def _of_the_whole(self) -> Iterable[Omission]:
        graph = self._graph
        if not any(node.is_in_sitemap for node in graph.nodes):
            self._missing.add("sitemap")
            why = "None was found." if self._job.get("sitemap") else "Add --sitemap to read it."
            if self._check.coverage.folder:
                why = "It is read if the folder has a sitemap.xml and you add --sitemap."
            yield Omission("The sitemap, and so its noindex and unlinked pages", why)
        if not self.has(["all links"]) and (self.has(["sitemap"]) or self.has(["folder"])):
            why = "A page whose links were not read may link to them."
            yield Omission("Pages that nothing links to", why)
        if not (self.has(["links"]) and any(page.clicks is not None for page in graph.pages)):
            self._missing.add("clicks")
            yield Omission("Deep pages", "No links were followed from a front page.")

    def _of_urls(self) -> Iterable[Omission]:
        for reason, count in self._refusals.most_common():
            yield Omission(counted(count, "URL"), f"Not fetched: {reason}.", reason)
