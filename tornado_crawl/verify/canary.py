"""Tells whether a host shows a wall, by asking again for a *canary*: a page that it has served."""

import asyncio
from collections.abc import Callable, Sequence
from functools import lru_cache

from msgspec.structs import replace

from tornado_crawl.download.gate import Gate
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.model import limits
from tornado_crawl.model.canary import request_for
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.messages import GONE, Response, Task
from tornado_crawl.urls import host_of, origin_of
from tornado_crawl.verify import signatures
from tornado_crawl.verify.signatures import Signature, signature_of


class _LatestCheck:
    def __init__(self) -> None:
        self.turn = asyncio.Lock()
        self.began, self.signatures = 0.0, list[Signature]()


class Canaries:
    def __init__(
        self, gate: Gate, frontier: Frontier, may_repeat: Callable[[Task], bool], clock: Clock
    ) -> None:
        self._gate = gate
        self._frontier = frontier
        self._may_repeat = may_repeat
        self._clock = clock
        self._latest_check = lru_cache(limits.ACTIVE_HOSTS)(lambda key: _LatestCheck())

    async def wall_at(
        self,
        near: Task,
        host_state: HostState,
        suspects: Sequence[Signature],
        views: Sequence[Signature],
    ) -> Signature | None:
        """Return how the host's canary is answered now, if it is good no more.

        `views` are those of the suspects that are the canary's own page, with a query.
        """
        front_page, good = f"{origin_of(near.url)}/", Signature.parse(host_state.canary_signature)
        walls = [Signature.parse(host_state.wall_signature), *suspects]
        can_compare = bool(host_state.canary_signature or host_state.wall_signature)
        signature = None
        # The canary may have been deleted since.
        for canary in dict.fromkeys([host_state.canary, front_page] if host_state.canary else []):
            task = request_for(canary, near.named)
            if not self._may_repeat(task):
                continue
            usual, fresh = await self._fetch_past_caches(task)
            response = fresh if _is_among(signature_of(task, fresh), walls) else usual
            if response.fault in ("disallowed", "skipped"):
                continue
            signature = signature_of(task, response)
            if signature.is_like(good):
                return None
            is_wall = signatures.sounds_like_a_wall(signature) or (
                can_compare and any(map(signature.is_like, walls))
            )
            if signatures.is_served(response) and not is_wall:
                return None
            # A page that has kept its title may only have shrunk, so then the next one decides.
            # So too if it is like one of its views, since a session may keep the last filter.
            may_be_itself = signature.kind == good.kind or _is_among(signature, views)
            if is_wall and response.status not in GONE and not may_be_itself:
                break
            if response.status and 300 <= response.status < 400:
                return None  # it has moved, which no wall of this host says
        return signature

    async def is_healthy(self, near: Task) -> bool:
        """For a caller that has no lease, and suspects no answer in particular."""
        async with self._frontier.permit(host_of(near.url)) as host_state:
            if host_state is None:
                return False
        canary = request_for(host_state.canary, near.named)
        if not (canary.url and self._may_repeat(canary)):
            return True
        signature = await self.signature_now(canary)
        return signature.kind == Signature.parse(host_state.canary_signature).kind or (
            # Its title may change by itself, or it may have gone, but then others are unlike it.
            signature.status in (200, 301, *GONE)
            and not signatures.sounds_like_a_wall(signature)
            and signature_of(near, await self._gate.fetch(near)).kind != signature.kind
        )

    async def signature_now(self, page: Task, *walls: Signature) -> Signature:
        """Those who ask for a page while one request for it is under way share the next."""
        latest, asked = self._latest_check(page.key), self._clock.now()
        async with latest.turn:
            if latest.began <= asked:
                began, responses = self._clock.now(), await self._fetch_past_caches(page)
                latest.began, latest.signatures = began, [signature_of(page, r) for r in responses]
            usual, fresh = latest.signatures
            return fresh if _is_among(fresh, walls) else usual

    async def _fetch_past_caches(self, task: Task) -> tuple[Response, Response]:
        """Return the usual answer, and that of the site behind a cache, which a new URL reaches."""
        response = await self._gate.fetch(task)
        if not signatures.is_from_a_cache(response) or "?" in task.url:  # a query may be signed
            return response, response
        uncached = replace(task, url=f"{task.url}?_={int(self._clock.now() * 1e6)}")
        return response, await self._gate.fetch(uncached)


def _is_among(signature: Signature, walls: Sequence[Signature]) -> bool:
    return signature.status not in GONE and any(map(signature.is_like, walls))
