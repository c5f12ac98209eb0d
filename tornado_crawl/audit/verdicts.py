"""Judges each URL of a crawl: sound, broken, or impossible to verify."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from msgspec import Struct

from tornado_crawl.model.messages import GONE, NO_SUCH_HOST, Record
from tornado_crawl.readonly.actions import MAY_CHANGE
from tornado_crawl.store.state import Store
from tornado_crawl.traps.shapes import TRAP
from tornado_crawl.urls import redirects

LinkStatus = Literal["broken", "unverified"]
_PAGES_WITH_ANCHORS_IN_MEMORY = 20_000
_UNESCAPED_IN_A_FRAGMENT = "!#$%&'()*+,/:;=?@[\\]^{|}"
_LOOKS_MISSING = "answers as this site does for a missing page"


class Trouble(NamedTuple):
    verdict: LinkStatus
    reason: str


class Chain(NamedTuple):
    #: From the URL asked for to the last one, which in a loop is there twice.
    hops: list[str]
    is_loop: bool


class _AnchorsOnly(Struct):
    anchors: list[str] | None = None
    sets_fragment: bool = False


class _AuditOnly(Struct):
    audit: _AnchorsOnly | None = None


class Verdicts:
    """Holds the URLs that redirect or are in trouble, and looks the sound ones up as needed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._anchors_at = lru_cache(_PAGES_WITH_ANCHORS_IN_MEMORY)(self._read_anchors)
        self.redirects: dict[str, str] = {}
        self.starts: list[str] = []
        #: By URL. One that redirects has the trouble of the place where it ends.
        self.troubles: dict[str, Trouble] = {}
        #: How the site answered for a page that does not exist, if not with an error.
        self.soft_404s: list[Record] = []
        for record in store.records():
            self._judge(record)
        self._judge_unfetched()
        self._judge_soft_404s()
        self.troubles |= {
            url: trouble for url in self.redirects if (trouble := self._judge_redirect(url))
        }

    def _judge(self, record: Record) -> None:
        if record.method != "GET":
            return
        if record.referrer is None:
            self.starts.append(record.url)
        if record.redirect_to:
            self.redirects[record.url] = record.redirect_to
        if record.outcome in ("ok", "redirect"):
            return
        if record.status in GONE:
            trouble = Trouble("broken", f"HTTP {record.status}")
        elif record.redirect_to or record.error == NO_SUCH_HOST:  # a chain that never ends
            trouble = Trouble("broken", record.error or "")
        else:
            trouble = Trouble("unverified", record.error or record.outcome)
        self.troubles[record.url] = trouble

    def _judge_unfetched(self) -> None:
        """What the user's options left out is no trouble. What the crawler left out is."""
        for url in self._store.unfinished():
            self.troubles[url] = Trouble("unverified", "not reached before the crawl stopped")
        for refusal in self._store.refusals():
            if refusal.reason.startswith((TRAP, MAY_CHANGE)):
                self.troubles[refusal.url] = Trouble("unverified", f"not fetched: {refusal.reason}")

    def _judge_soft_404s(self) -> None:
        digests = set()
        for notes in self._store.notes_without_records():
            decoy = notes.audit.decoy if notes.audit else None
            if decoy is None or decoy.outcome not in ("ok", "redirect"):
                continue
            # A redirect to a page that admits to being missing is honest enough.
            if self.chain(decoy.redirect_to or decoy.url).hops[-1] not in self.troubles:
                self.soft_404s.append(decoy)
                digests.add(notes.digest)
        if self.soft_404s:
            for url in self._lookalikes(digests - {None}):
                self.troubles[url] = Trouble("unverified", _LOOKS_MISSING)

    def _lookalikes(self, digests: set[int | None]) -> Iterable[str]:
        """Yield the URLs that answered as a decoy did. The home page often stands in for all."""
        homes = {hop for start in self.starts for hop in self.chain(start).hops}
        homes |= {f"{home}index.html" for home in homes}
        titles = {decoy.title for decoy in self.soft_404s if decoy.title}
        titles -= {record.title for record in self._store.records() if record.url in homes}
        targets = {decoy.redirect_to for decoy in self.soft_404s} - {None}
        for page in self._store.pages():
            record = page.record
            is_alike = page.notes.digest in digests or record.title in titles
            if record.url not in homes and (
                record.redirect_to in targets or (is_alike and record.outcome == "ok")
            ):
                yield record.url

    def chain(self, url: str) -> Chain:
        """Walk the redirects. No one task need have seen a loop whose members are all linked."""
        hops = {url: None}
        while (url := self.redirects.get(url, "")) and url not in hops:
            hops[url] = None
        return Chain([*hops, url] if url else [*hops], bool(url))

    def _judge_redirect(self, url: str) -> Trouble | None:
        hops, is_loop = self.chain(url)
        if is_loop:
            return Trouble("broken", redirects.LOOP)
        for hop in hops:
            if trouble := self.troubles.get(hop):
                where = "" if hop == url else f", after a redirect to {hop}"
                return Trouble(trouble.verdict, trouble.reason + where)
        return None

    def missing_anchors(self, url: str, fragments: Collection[str]) -> list[str]:
        """Return those of `fragments` that lead nowhere on the page at `url`."""
        anchors = self._anchors_at(url)
        if anchors is None or anchors.issuperset(fragments):
            return []
        return [name for name in fragments if name not in anchors and not _leads_to(name, anchors)]

    def _read_anchors(self, url: str) -> frozenset[str] | None:
        audit = None
        for hop in self.chain(url).hops:
            notes = self._store.notes(hop, _AuditOnly)
            audit = notes.audit if notes else None
            if audit and audit.sets_fragment:
                return None
        return frozenset(["", *audit.anchors]) if audit and audit.anchors is not None else None


def _leads_to(fragment: str, anchors: frozenset[str]) -> bool:
    """Look as a browser does. Text fragments and a script's routes are not anchors at all."""
    name = fragment.partition(":~:")[0].strip().translate({9: None, 10: None, 13: None})
    decoded = unquote(name)
    return (
        name in anchors
        or decoded in anchors
        or decoded.lower() == "top"
        or name.startswith(("/", "!"))
        or quote(name, safe=_UNESCAPED_IN_A_FRAGMENT) in anchors
    )
