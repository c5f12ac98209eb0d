"""The fetcher that asks as a guest for a link with a weak sign, and keeps only an ordinary page."""

from collections import Counter

from tornado_crawl.auth.login_page import LoginPage, leads_to
from tornado_crawl.download.downloader import is_the_pages_own
from tornado_crawl.download.fetcher import AT_ONCE, Fetched, Fetcher
from tornado_crawl.download.referrers import Referrers, Unreadable
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Lease, Response, Task
from tornado_crawl.readonly import actions, shapes
from tornado_crawl.store.format import OFFLINE

#: After guests were turned away from this many links of a family, the others are spared.
_ENOUGH_REFUSALS = 3


class Guests:
    """The gate sends no credential with such a task, whoever asks for it."""

    def __init__(self, inner: Fetcher, referrers: Referrers, frontier: Frontier) -> None:
        self._inner = inner
        self._referrers = referrers
        self._frontier = frontier
        self._login_page = LoginPage(set())
        self._turned_away: Counter[tuple[str, ...]] = Counter()
        self._served: set[tuple[str, ...]] = set()
        #: Links with a likely token that guests are shown too.
        self._public: set[str] = set()

    async def fetch(self, lease: Lease) -> Fetched:
        task = lease.task
        if not task.as_guest or lease.host == OFFLINE:
            return await self._inner.fetch(lease)
        refusal = Response(fault="skipped", error=task.as_guest)
        family = (task.as_guest, *shapes.family_of(task.url))
        if self._turned_away[family] >= _ENOUGH_REFUSALS and family not in self._served:
            self._frontier.release(lease, False)
            return refusal
        if task.as_guest.endswith(actions.LIKELY_TOKEN) and task.url not in self._public:
            self._frontier.release(lease, False)
            return AT_ONCE if await self._is_shown_to_guests(task) else refusal
        fetched = await self._inner.fetch(lease)
        if not (isinstance(fetched, Response) and is_the_pages_own(lease, fetched)):
            return fetched
        self._public.discard(task.url)
        if len(self._turned_away) + len(self._served) > limits.LINK_CACHE:
            self._turned_away.clear()
            self._served.clear()
        if self._is_turned_away(task, fetched):
            # The words of a title are no trait of its siblings, which guests may well be shown.
            self._turned_away[family] += not task.as_guest.endswith("in its text")
            return refusal
        if fetched.status == 200:
            self._served.add(family)
        return fetched

    async def _is_shown_to_guests(self, task: Task) -> bool:
        """A token that only a member was given may itself be all the credential that it takes."""
        try:
            is_shown = (await self._referrers.of(task, as_guest=True)).shows(task)
        except Unreadable:
            return False
        if is_shown:
            self._public.add(task.url)
        return is_shown

    def _is_turned_away(self, task: Task, response: Response) -> bool:
        """Any other redirect or refusal may be a wall's, so it has to pass the quarantine first."""
        is_for_a_script = "json" in response.content_type and ".json" not in task.url
        is_no_page = is_for_a_script or response.status in (204, 205)
        is_no_page |= response.status == 200 and bool(leads_to(task, response))
        return is_no_page or self._login_page.asks(task, response)
