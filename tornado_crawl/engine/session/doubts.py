"""What becomes of the probes' marks and rulings in a session.

A page that was handed over cannot be taken back, so a call waits until its doubts are settled.
A crawl can replace a record, so it gets the marks and rulings, and treats them as any crawl does.
"""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, cast

from tornado_crawl.engine.session.call import Call
from tornado_crawl.frontier.protocol import Batch
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.doubts import Doubt, Provisional
from tornado_crawl.verify.ledger import Ledger

#: Seconds for which a doubt that was settled in a page's favour is not raised again. Otherwise
#: each page of a site whose scripts always meet one refusal would be rendered three times.
_TRUSTED_FOR = 600.0
_MOST_TRUSTED = 256

Stands = Callable[[Doubt], Coroutine[Any, Any, bool]]


class Doubts:
    def __init__(self, clock: Clock) -> None:
        self._now = clock.now
        #: Those of the crawls that are under way.
        self.ledgers: set[Ledger] = set()
        #: The doubts on each call whose page is not handed over yet. False for a disproved one.
        self.on: dict[Call, dict[Doubt, bool]] = {}
        self._settling: dict[Doubt, asyncio.Task[None]] = {}
        self._trusted_until: dict[Doubt, float] = {}

    def apply(self, batch: Batch) -> None:
        for doubt in batch.confirmed:
            self._rule(doubt, True)
        for mark in batch.marks:
            call = cast(Call, mark.lease)
            if call.borrower and call.borrower.ledger in self.ledgers:
                call.borrower.ledger.mark(mark.doubt, call, mark.status)
            elif call in self.on and not self._is_trusted(mark.doubt):
                self.on[call].setdefault(mark.doubt, True)
        for doubt in batch.disproved:
            self._rule(doubt, False)

    def _rule(self, doubt: Doubt, stands: bool) -> None:
        for ledger in self.ledgers:
            (ledger.confirm if stands else ledger.disprove)(doubt)
        self._close(doubt, stands)

    def _close(self, doubt: Doubt, stands: bool) -> None:
        if not stands:
            self._trusted_until.pop(doubt, None)
        for doubts in self.on.values():
            if doubts.get(doubt):
                if stands:
                    del doubts[doubt]
                else:
                    doubts[doubt] = False

    def _is_trusted(self, doubt: Doubt) -> bool:
        if (until := self._trusted_until.pop(doubt, 0.0)) > self._now():
            self._trusted_until[doubt] = until  # the latest used comes last
        return doubt in self._trusted_until

    def provisional(self, doubt: Doubt, most: int) -> Provisional:
        tasks = [call.task for call, doubts in reversed(self.on.items()) if doubt in doubts]
        return Provisional(len(tasks), tasks[:most])

    async def disproof_of(self, call: Call, stands: Stands) -> Doubt | None:
        """Wait until the call's doubts are settled. Return one that was disproved, if any was."""
        while doubts := self.on[call]:
            doubt = min(doubts, key=doubts.__getitem__)
            if not doubts[doubt]:
                return doubt
            if doubt not in self._settling:
                self._settling[doubt] = asyncio.create_task(self._settle(doubt, stands))
            await asyncio.shield(self._settling[doubt])  # other calls may wait for it too
        return None

    async def _settle(self, doubt: Doubt, stands: Stands) -> None:
        """The crawls are not told, since none of their records was among the samples."""
        try:
            verdict = await stands(doubt)
        finally:
            del self._settling[doubt]
        if verdict:
            self._trusted_until[doubt] = self._now() + _TRUSTED_FOR
            if len(self._trusted_until) > _MOST_TRUSTED:
                del self._trusted_until[next(iter(self._trusted_until))]
        self._close(doubt, verdict)

    async def stop_settling(self) -> None:
        for task in (tasks := list(self._settling.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
