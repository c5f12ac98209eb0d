"""A request that somebody is waiting for."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from tornado_crawl.model.messages import Lease, Response, Task
from tornado_crawl.verify.ledger import Ledger


class Borrower(NamedTuple):
    """What the shared engine needs to know of a crawl that it fetches for."""

    #: Takes the marks on its records, and every ruling. The crawl settles its own doubts.
    ledger: Ledger
    size_limit: Callable[[Task, Response], int]


class Abandoned(Exception):
    """The caller has gone, so the work for it was cut short."""


class Call(Lease, kw_only=True, eq=False):
    """Probes remember a host's latest leases, so one that has ended holds on to nothing large."""

    borrower: Borrower | None = None
    #: None once the caller has its response, or has gone.
    answer: asyncio.Future[Response] | None = None
    is_lent: bool = False
    #: Its request may have left, though no response says so.
    was_cut_short: bool = False
    _cancel_scope: asyncio.Timeout | None = None

    async def unless_abandoned(self, work: Callable[[], Awaitable[Response]]) -> Response:
        """Only this work is cancelled with the call, and not the worker that does it."""
        if self.answer is None:
            raise Abandoned
        try:
            async with asyncio.timeout(None) as self._cancel_scope:
                return await work()
        except TimeoutError:
            if not self.was_cut_short:
                raise
            raise Abandoned from None
        finally:
            self._cancel_scope = None

    def abandon(self) -> None:
        self.answer = None
        if self._cancel_scope:
            self.was_cut_short = True
            self._cancel_scope.reschedule(0)
