"""Settles the doubts that are still open when a crawl has nothing else to do.

They may be an earlier run's, or another node's. So no correction depends on what is in memory.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from tornado_crawl.frontier.protocol import Batch, Frontier
from tornado_crawl.model.doubts import Doubt
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.model.spawning import for_each
from tornado_crawl.verify.ledger import Ledger
from tornado_crawl.verify.probe import Probe, Review

_AT_ONCE = 64
_MOST_DISPROOFS = 32


class Settlement:
    def __init__(
        self,
        probes: Sequence[Probe],
        ledger: Ledger,
        frontier: Frontier,
        render: Callable[[Task], Awaitable[Response]],
        is_healthy: Callable[[Task], Awaitable[bool]],
        own_probes: Sequence[Probe] = (),
    ) -> None:
        """`own_probes` serve this crawl alone, while a session's crawls share the others."""
        self._probes = probes = [*probes, *own_probes]
        self._probe_of = {cause: probe for probe in probes for cause in probe.causes}
        self._ledger = ledger
        self._disproofs: Counter[Doubt] = Counter()
        self._frontier = frontier
        self._render, self._is_healthy = render, is_healthy

    def add_rulings(self, batch: Batch) -> None:
        for probe in self._probes:
            probe.before_commit()
        self._ledger.enter(batch)

    def on_commit(self) -> None:
        self._ledger.on_commit()

    async def settle(self) -> bool:
        """Return whether there was any doubt. The rulings are then still to be committed."""
        # One whose records cannot be made again would come back for ever. It stays open instead.
        doubts = [d for d in await self._frontier.doubts() if self._disproofs[d] < _MOST_DISPROOFS]
        await for_each(doubts, self._settle, _AT_ONCE)
        return bool(doubts)

    async def stands(self, doubt: Doubt) -> bool:
        """Find out whether a doubt's records are right."""
        review = Review(partial(self._frontier.provisional, doubt), self._render, self._is_healthy)
        # A run may lack the probe, if it has other cookies than the run before it.
        probe = self._probe_of.get(doubt.cause)
        return bool(probe and await probe.settle(doubt, review))

    async def _settle(self, doubt: Doubt) -> None:
        if await self.stands(doubt):
            self._ledger.confirm(doubt)
        else:
            self._disproofs[doubt] += 1
            self._ledger.disprove(doubt)

    def conclude(self) -> None:
        for probe in self._probes:
            probe.conclude()
