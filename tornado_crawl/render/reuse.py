"""The fetcher that gives a mirror, as assets, the scripts and data which a page has just loaded."""

from tornado_crawl.download.fetcher import Fetched, Fetcher
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Lease, Rendering, Response
from tornado_crawl.render.loader import COST_OF_A_FILE, may_be_a_wall


class Reuse:
    """Only for a crawl without credentials, since a page need not send them where we would."""

    def __init__(self, inner: Fetcher, frontier: Frontier) -> None:
        self._inner = inner
        self._frontier = frontier
        self._loaded: dict[str, Response] = {}
        self._weight = 0

    async def fetch(self, lease: Lease) -> Fetched:
        task = lease.task
        may_reuse = task.role == "asset" and task.url in self._loaded and not task.redone
        # A lease that has a response was held in the quarantine, and has given up its place.
        if may_reuse and not lease.response and self._frontier.holds(lease):
            self._frontier.release(lease, False)
            return self._take(task.url)
        fetched = await self._inner.fetch(lease)
        if isinstance(fetched, Response) and fetched.rendering:
            self._keep(fetched.rendering)
        return fetched

    def _keep(self, rendering: Rendering) -> None:
        wanted = set(rendering.wanted)
        for load in rendering.loads[1:]:
            task, response = load.task, load.response
            is_new = (load.is_shared or task.url in wanted) and task.url not in self._loaded
            is_good = task.method == "GET" and response.status == 200 and not response.fault
            if is_new and is_good and not may_be_a_wall(task, response):
                self._loaded[task.url] = response
                self._weight += _weight_of(response)
        while self._weight > limits.BROWSER_CACHE:
            self._take(next(iter(self._loaded)))

    def _take(self, url: str) -> Response:
        response = self._loaded.pop(url)
        self._weight -= _weight_of(response)
        return response


def _weight_of(response: Response) -> int:
    return COST_OF_A_FILE + (response.size or 0)
