"""The fetcher of a crawl that has a session: keeps its requests from disturbing the login."""

from tornado_crawl.download.downloader import is_the_pages_own
from tornado_crawl.download.fetcher import AT_ONCE, Fetched, Fetcher
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.model.messages import OUTSIDE, Lease, Response, Task
from tornado_crawl.store.format import OFFLINE
from tornado_crawl.verify import signatures
from tornado_crawl.verify.login.keeper import Login
from tornado_crawl.verify.login.membership import Membership


class LoggedIn:
    def __init__(self, inner: Fetcher, login: Login, frontier: Frontier) -> None:
        self._inner = inner
        self._login = login
        self._frontier = frontier

    async def fetch(self, lease: Lease) -> Fetched:
        task, login = lease.task, self._login
        if lease.host == OFFLINE or task.role == OUTSIDE or not login.counts_for(task):
            return await self._inner.fetch(lease)
        if not login.is_ready(lease.host):
            self._frontier.release(lease, False)
            await login.get_ready(lease.host)
            return AT_ONCE
        membership = login.membership(lease.host)
        _share_members_page(lease, membership)
        is_sample = membership.wants_sample(task)
        if is_sample:
            # The others wait, or they could use the login up before we know how it looks.
            login.traffic.hold()
        login.note_page_sent()
        fetched = await self._inner.fetch(lease)
        login.traffic.note_answered()
        response = fetched if isinstance(fetched, Response) else None
        if response and not is_the_pages_own(lease, response):
            response = None
        if (
            response
            and task.seed
            and (url := login.with_session(task, response)) not in ("", task.as_found)
        ):
            task.as_found, response, fetched = url, None, AT_ONCE
        if is_sample:
            if response:
                membership.sampler.count_sample(task)
                membership.sample = task, response
            login.traffic.release()
        elif response and task.role == "page" and signatures.is_served(response):
            membership.sampler.note_served(task)
            if membership.wants_probe(task, response):
                await membership.probe_as_guest(task, response)
                await login.get_ready(lease.host)
        return fetched


def _share_members_page(lease: Lease, membership: Membership) -> None:
    """Through the host's state, a later run or another node learns which page shows the login."""
    host_state = lease.host_state
    if membership.marker:
        host_state.members_page = membership.marker.task.url
    elif membership.was_mistaken:
        host_state.members_page = ""
    elif host_state.members_page and not membership.had_members:
        membership.note_difference()
        membership.earlier = Task(host_state.members_page, named=lease.task.named)
