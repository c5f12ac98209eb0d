"""The fetcher that judges a link which was queued without regard to credentials.

Such links come from an earlier release's state, from a crawl that was begun without credentials,
and from a refresh that revives their links. Their markup is gone, so their page is read again.
"""

from collections.abc import Container

from msgspec.structs import replace

from tornado_crawl.download.fetcher import AT_ONCE, Fetched, Fetcher
from tornado_crawl.download.health import Health
from tornado_crawl.download.referrers import Referrers, Seen, Unreadable
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.model.messages import Lease, Response, Task
from tornado_crawl.readonly import actions
from tornado_crawl.readonly.address import Address
from tornado_crawl.readonly.rules import ReadOnly, is_users_own
from tornado_crawl.store.format import OFFLINE

UNSEEN = actions.MAY_CHANGE + "the page that linked to it no longer shows it"


class Vetting:
    def __init__(
        self,
        inner: Fetcher,
        rules: ReadOnly,
        referrers: Referrers,
        frontier: Frontier,
        health: Health,
        starts: Container[str],
        has_handler: bool,
    ) -> None:
        self._inner = inner
        self._rules = rules
        self._referrers = referrers
        self._frontier = frontier
        self._health = health
        self._starts = starts
        self._has_handler = has_handler

    async def fetch(self, lease: Lease) -> Fetched:
        task = lease.task
        if task.vetted or lease.host == OFFLINE or self._is_exempt(task):
            return await self._inner.fetch(lease)
        self._frontier.release(lease, False)
        try:
            reason, page = await self._refusal(task)
        except Unreadable as unreadable:
            retry = self._health.failed(lease, unreadable.failure)
            return unreadable.failure if retry is AT_ONCE else retry
        if reason and (
            reason == UNSEEN
            or not self._rules.may_ask_as_guest(task, reason, page.signs.get(task.url))
        ):
            return Response(fault="skipped", error=reason)
        control = page.controls.get(task.url, "")
        lease.task = replace(task, vetted=True, as_guest=reason or "", control=control)
        lease.attempts, lease.failure = 0, None
        return AT_ONCE

    def _is_exempt(self, task: Task) -> bool:
        return is_users_own(task) or task.referrer is None or self._rules.allows(task.url)

    async def _refusal(self, task: Task) -> tuple[str | None, Seen]:
        """Return the reason not to request `task`, if there is one, and the page that shows it."""
        url, referrer = task.url, task.referrer or ""
        # Further on, the earlier crawl may have entered an administration area from outside.
        inside = referrer if task.depth <= 1 else None
        if task.chain or task.role in ("asset", "sitemap"):
            return self._rules.refusal(task, None, inside), Seen()
        # The page may itself be an order that did no harm without credentials, so try that way.
        page = await self._referrers.of(task, as_guest=True)
        if not page.shows(task) and (
            referrer in self._starts or not actions.address_sign(referrer)
        ):
            page = await self._referrers.of(task, as_guest=False)
        if reason := self._rules.refusal(task, page.signs.get(url), inside):
            return reason, page
        # An earlier release did not note which requests were a handler's.
        is_known = page.shows(task) or self._has_handler or Address(url).is_document
        return None if is_known else UNSEEN, page
