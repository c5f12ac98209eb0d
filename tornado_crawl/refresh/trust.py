"""`--trust-sitemap`: a page whose `lastmod` has not moved is kept without a request.

Such a page is given a 304 in the server's stead, and its record is marked with a doubt. A sample of
them is fetched all the same. The doubt is confirmed if some of the sample are as they were, and
none has changed. What the sample has shown is in the state's `Draft`, so a stop forgets nothing.
"""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, time, timedelta

from tornado_crawl.download.fetcher import Fetched, Fetcher
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.job.starts import Starts
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.doubts import Doubt
from tornado_crawl.model.messages import GONE, Lease, Record, Response, Result, Stored, Task
from tornado_crawl.refresh import earlier
from tornado_crawl.refresh.kept import TRUSTED, KeptAnswers
from tornado_crawl.refresh.sitemaps import SitemapsAhead
from tornado_crawl.store.format import Draft
from tornado_crawl.store.lastmods import Lastmods
from tornado_crawl.urls import host_of
from tornado_crawl.verify.ledger import Ledger
from tornado_crawl.verify.probe import Probe, Review

#: A date may be of any time zone, and the last of those ends its day at noon of the next in UTC.
_LONGEST_DAY = timedelta(hours=36)
#: Stands for the `lastmod` of a page that has changed without it, and equals none.
_BELIED = "belied"


def sample_size(pages: int) -> int:
    """Of a host's pages that could be kept, so many are fetched.

    >>> [sample_size(pages) for pages in (10, 100, 2000, 100_000)]
    [3, 10, 30, 1000]
    """
    return max(3, min(pages // 10, 30), pages // 100)


def is_older(lastmod: str, fetched_at: str) -> bool:
    """Whether a page was fetched after the last moment that its `lastmod` may stand for.

    >>> is_older("2027-01-14T23:10:00+01:00", "2027-01-15T08:00:00Z")
    True
    >>> is_older("2027-01-15", "2027-01-15T08:00:00Z")  # it may have changed again that day
    False
    """
    try:
        moment = datetime.fromisoformat(lastmod)
        if moment.time() == time.min:
            moment += _LONGEST_DAY
        return moment.replace(tzinfo=moment.tzinfo or UTC) <= datetime.fromisoformat(fetched_at)
    except (ValueError, OverflowError):
        return False


def _is_unmoved(page: Stored, before: str, now: str) -> bool:
    record, notes = page.record, page.notes
    is_whole = record.rendered in (None, "settled") and not record.breaks_listing
    return (
        now == (notes.lastmod or before)
        and is_older(now, record.fetched_at or "")
        and is_whole
        and earlier.may_stand(page)
        and not (notes.lastmods is not None or notes.has_posted or notes.is_notice)
    )


class SitemapTrust(Probe):
    """A fetcher just inside the `Cache`, a step after the harvest, and the probe for its doubt."""

    causes = (TRUSTED,)

    def __init__(
        self,
        inner: Fetcher,
        harvest: Callable[[Lease, Response], Awaitable[Result]],
        kept: KeptAnswers,
        starts: Starts,
        fetch: Callable[[Task], Awaitable[Response]],
        frontier: Frontier,
        ledger: Ledger,
        clock: Clock,
        say: Callable[[str], None],
    ) -> None:
        self._inner, self._harvest = inner, harvest
        self._kept, self._store = kept, kept.store
        self._frontier = frontier
        self._ledger = ledger
        self._now = clock.now
        self._say = say
        #: A first crawl has none. It only notes each page's date.
        self._draft = kept.store.meta.draft or Draft(False, b"")
        self._lastmods = Lastmods(kept.store)
        self._sitemaps = SitemapsAhead(kept, starts, self._lastmods, fetch)
        self._sample: set[str] = set()
        #: The leases that were given a 304 here, and are on their way to the harvest.
        self._unasked: set[int] = set()

    async def begin(self) -> None:
        if not await self._sitemaps.read():
            self._say("--trust-sitemap found no sitemap that gives a lastmod.")
        elif self._kept.is_refresh:
            self._lastmods.find_unmoved(_is_unmoved)
            self._choose_sample()
            if not self._sample:
                self._say("--trust-sitemap keeps no page: every lastmod is new or too recent.")
        if self._draft.sitemap_lie:
            self._tell_of_lie()

    def _choose_sample(self) -> None:
        """Each run takes the next stretch of a ring, so that every page has its turn."""
        for key, place, pages in self._lastmods.unmoved():
            size = sample_size(pages)
            if (place - self._store.meta.run * size) % pages < size:
                self._sample.add(key)

    async def fetch(self, lease: Lease) -> Fetched:
        response = self._sitemaps.saved.pop(lease.task.key, None)
        if response is None and self._may_be_kept(lease):
            self._unasked.add(lease.id)
            self._ledger.mark(Doubt(TRUSTED, lease.host, ""), lease)
            response = Response(304, started=self._now())
        if response is None:
            return await self._inner.fetch(lease)
        self._frontier.release(lease, False)
        return response

    def _may_be_kept(self, lease: Lease) -> bool:
        task, previous = lease.task, lease.previous
        # A lease that has a response was held in the quarantine, and has given up its place.
        if self._draft.sitemap_lie or lease.response or task.redone or task.key in self._sample:
            return False
        return bool(
            previous
            and earlier.will_do(task, previous, self._kept.needs.credentials)
            and previous.record.as_guest == bool(task.as_guest and self._kept.needs.credentials)
            and self._lastmods.of(task.key)[1]
        )

    async def harvest(self, lease: Lease, response: Response) -> Result:
        result = await self._harvest(lease, response)
        record, notes, previous = result.record, result.notes, lease.previous
        was_unasked = lease.id in self._unasked
        self._unasked.discard(lease.id)
        if record is None or record.merely_fails:
            return result
        notes.lastmod, is_unmoved = self._lastmods.of(lease.task.key)
        if previous and was_unasked:
            record.kept_by_sitemap = True
            record.fetched_at, record.elapsed = previous.record.fetched_at, previous.record.elapsed
        elif is_unmoved:
            self._weigh(record, result)
        return result

    def _weigh(self, record: Record, result: Result) -> None:
        """The sitemap says that this page is as it was."""
        draft, verdict, host = self._draft, result.notes.verdict, host_of(record.url)
        if verdict == "changed" or record.outcome == "redirect" or record.status in GONE:
            result.notes.lastmod = _BELIED  # it may be a stand-in, so the next run looks again
            if not draft.sitemap_lie:
                draft.sitemap_lie = record.url
                self._tell_of_lie()
        elif verdict == "same":
            draft.sitemap_proofs.add(host)

    def _tell_of_lie(self) -> None:
        self._say(
            f"The sitemap cannot be trusted: {self._draft.sitemap_lie} has changed, and its "
            "lastmod has not. This run falls back to a full refresh."
        )

    async def settle(self, doubt: Doubt, review: Review) -> bool:
        if self._draft.sitemap_lie:
            return False
        if doubt.host not in self._draft.sitemap_proofs:
            self._say(
                f"No page of the sample could confirm the sitemap of {doubt.host}, "
                "so that host gets a full refresh."
            )
            return False
        return True
