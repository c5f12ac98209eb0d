"""A crawl's findings: each link in trouble, with every page that makes it."""

from msgspec import Struct

from tornado_crawl.audit.names import Names
from tornado_crawl.audit.shortfalls import Reach, shortfalls_of
from tornado_crawl.audit.verdicts import LinkStatus, Trouble, Verdicts
from tornado_crawl.model.coverage import Coverage
from tornado_crawl.model.messages import Audit, Stored
from tornado_crawl.store.state import Store
from tornado_crawl.urls import origin_of

_MALFORMED = Trouble("broken", "not a valid URL")
_NO_ANCHOR = Trouble("broken", "missing anchor")


class Mention(Struct, order=True, frozen=True, omit_defaults=True):
    url: str
    text: str
    #: Known only for the files of a folder.
    line: int = 0


class Finding(Struct):
    url: str
    verdict: LinkStatus
    reason: str
    linked_from: list[Mention]


class Check:
    """Any state will do, but only one made by `check` knows of anchors and of links' texts."""

    def __init__(self, store: Store) -> None:
        self.coverage = Coverage.of(store.meta.job)
        #: Says how a URL is shown. URLs with one name are one finding.
        self.name_of = Names(store)
        self.verdicts = Verdicts(store)
        self.urls = 0
        #: Pages whose links were not followed, because they ask so.
        self.nofollow_pages = 0
        self.has_strays = False
        self._reach = Reach()
        self._findings: dict[str, Finding] = {}
        for url in self.verdicts.starts:
            if trouble := self.verdicts.troubles.get(url):
                self._finding(url, trouble)
        for page in store.pages():
            self.urls += 1
            if page.record.outcome == "ok" and page.record.url not in self.verdicts.troubles:
                self._read(page)
        self.findings = sorted(self._findings.values(), key=lambda f: (f.verdict, f.url))
        for finding in self.findings:
            finding.linked_from = sorted(set(finding.linked_from))
        #: Why the check is incomplete, as clauses. Without any, it saw all that it was asked to.
        self.shortfalls = list(shortfalls_of(store, self.verdicts, self._reach))

    def count(self, verdict: LinkStatus) -> int:
        return sum(finding.verdict == verdict for finding in self.findings)

    def _read(self, page: Stored) -> None:
        troubles, notes = self.verdicts.troubles, page.notes
        audit = notes.audit or Audit()
        self.nofollow_pages += audit.nofollow
        self._reach.add(page)
        linked = [*(audit.mentions or page.links + notes.assets), *(t.url for t in notes.tasks)]
        for url in (troubles.keys() & linked).difference(audit.strays):
            self._finding(url, troubles[url]).linked_from.append(self._source(page, url))
        for href in audit.malformed:
            self._finding(href, _MALFORMED).linked_from.append(self._source(page, href))
        for url in audit.strays:
            self.has_strays, origin = True, origin_of(url)
            trouble = Trouble("broken", f"leads out of {self.coverage.base_url[len(origin) :]}")
            self._finding(url[len(origin) :], trouble).linked_from.append(self._source(page, url))
        if self.coverage.anchors:
            for url, texts in audit.mentions.items():
                if any(texts) and url not in troubles:
                    for name in self.verdicts.missing_anchors(url, texts):
                        finding = self._finding(f"{url}#{name}", _NO_ANCHOR)
                        finding.linked_from.append(self._source(page, url, list(texts).index(name)))

    def _source(self, page: Stored, url: str, number: int = 0) -> Mention:
        """`number` says which of the fragments that the page uses with `url` is meant."""
        audit = page.notes.audit or Audit()
        texts = list(audit.mentions.get(url, {}).values()) or [audit.malformed.get(url, "")]
        line = audit.lines[url][number] if url in audit.lines else 0
        return Mention(self.name_of(page.record.url), texts[number], line)

    def _finding(self, url: str, trouble: Trouble) -> Finding:
        name = self.name_of(url)
        if name not in self._findings:
            reason = " ".join(map(self.name_of, trouble.reason.split(" ")))
            if reason.startswith("HTTP 404") and self.name_of.is_file(url):
                reason = "no index.html" if url in self.verdicts.redirects else "no such file"
            self._findings[name] = Finding(name, trouble.verdict, reason, [])
        return self._findings[name]
