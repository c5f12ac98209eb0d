"""The fetcher that answers from kept bodies, or asks for a page only if it has changed."""

from collections.abc import Awaitable

from tornado_crawl.download.downloader import OFFLINE_AT_ONCE
from tornado_crawl.download.fetcher import Fetched, Fetcher
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.model.messages import Lease
from tornado_crawl.refresh import earlier
from tornado_crawl.refresh.kept import KeptAnswers
from tornado_crawl.store.format import OFFLINE


class Cache:
    """The outermost fetcher, since what is kept of a page is already as the browser built it."""

    def __init__(self, inner: Fetcher, kept: KeptAnswers, frontier: Frontier) -> None:
        self._inner = inner
        self._kept = kept
        self._frontier = frontier

    def fetch(self, lease: Lease) -> Awaitable[Fetched]:
        task, kept = lease.task, self._kept
        if lease.host != OFFLINE:
            if kept.is_reading_again:
                lease.previous = kept.store.drafts.published_page(task.key)
            elif task.body and not lease.previous:
                lease.previous = kept.same_form_before(task)
            if lease.previous:
                lease.previous.must_be_fetched = not kept.can_use_a_304(task)
                lease.conditions = earlier.conditions(task, lease.previous, kept.needs.credentials)
        elif not kept.job.is_offline(task.url):
            return self._from_the_state(lease)
        return self._inner.fetch(lease)

    async def _from_the_state(self, lease: Lease) -> Fetched:
        response = self._kept.store.bodies.response(lease.task.key)
        if response is None:
            return await self._inner.fetch(lease)
        lease.host_state.limit = lease.host_state.crowded_limit = OFFLINE_AT_ONCE
        self._frontier.release(lease, False)
        return response
