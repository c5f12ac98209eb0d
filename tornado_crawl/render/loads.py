"""The probe for what a browser loads: a wall may stand in for a page's script, or for its data.

Such a page is recorded as it came out, and marked. At the end some of the marked are built again,
and if one comes out otherwise, they all are.
"""

import asyncio
from collections import Counter
from collections.abc import Callable

from tornado_crawl.model.clock import Clock
from tornado_crawl.model.doubts import Doubt
from tornado_crawl.model.messages import Lease, Response, Task
from tornado_crawl.net import retry
from tornado_crawl.verify.ledger import Ledger
from tornado_crawl.verify.probe import Probe, Review

LOAD = "load"
_SAMPLES = 4
#: Some sites do load whole pages as data. Beyond this many at a host, only a wall's title counts.
_MOST_DOCUMENTS = 16


class LoadProbe(Probe):
    causes = (LOAD,)

    def __init__(
        self, ledger: Ledger, may_repeat: Callable[[Task], bool], retries: int, clock: Clock
    ) -> None:
        self._now = clock.now
        self._wait_for_last_try = retry.BEFORE_THE_LAST_TRY if retries else 0.0
        self._alarmed_at: dict[Doubt, float] = {}
        self._ledger = ledger
        self._may_repeat = may_repeat
        self._documents: set[Doubt] = set()
        self._documents_at: Counter[str] = Counter()

    def on_rendered(self, lease: Lease, response: Response) -> None:
        for detail, is_alarming in _suspects_in(response).items():
            doubt = Doubt(LOAD, lease.host, detail)
            if is_alarming:
                self._alarmed_at.setdefault(doubt, self._now())
            elif doubt not in self._documents:
                if self._documents_at[lease.host] >= _MOST_DOCUMENTS:
                    continue
                self._documents.add(doubt)
                self._documents_at[lease.host] += 1
            if self._may_repeat(lease.task):
                self._ledger.mark(doubt, lease)

    async def settle(self, doubt: Doubt, review: Review) -> bool:
        _, sample = await review.records(_SAMPLES)
        if not await self._is_still_so(doubt, sample, review):
            return False
        # As for a page that fails, a short crawl waits a little for its last try.
        wait = self._alarmed_at.pop(doubt, 0.0) + self._wait_for_last_try - self._now()
        if wait > 0:
            await asyncio.sleep(wait)
            if not await self._is_still_so(doubt, sample[:1], review):
                return False
        return not sample or await review.is_healthy(sample[0])

    async def _is_still_so(self, doubt: Doubt, sample: list[Task], review: Review) -> bool:
        for task in sample:
            if doubt.detail not in _suspects_in(await review.render(task)):
                return False
        return True


def _suspects_in(response: Response) -> dict[str, bool]:
    return response.rendering.suspects if response.rendering else {}
