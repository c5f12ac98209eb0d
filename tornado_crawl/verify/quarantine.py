"""The one place for answers that are not final.

An answer is believed only if the site was itself when it gave it. There are two ways to wait for
that, and a stop loses nothing in either:

- An answer is *held*: its task stays pending, and nothing is made of it. A later answer clears it,
  or a check of its host decides. No worker waits meanwhile.
- A record is *marked*: it is committed, and its links are followed, under a doubt that is in the
  state. If the doubt is disproved, the record is made again. See `settlement.py`.

What to suspect, and how to check it, is up to the probes.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence

from tornado_crawl.download.downloader import is_the_pages_own
from tornado_crawl.download.fetcher import AT_ONCE, HELD, Fetched, Fetcher, Retry
from tornado_crawl.download.gate import Gate
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.messages import OUTSIDE, Lease, Response
from tornado_crawl.model.spawning import Spawn
from tornado_crawl.store.format import OFFLINE
from tornado_crawl.verify.probe import HEALTHY, Answer, Condition, Finding, Probe
from tornado_crawl.verify.signatures import signature_of
from tornado_crawl.verify.ward import Ward

_MOST_LAST_TRIES = 1000


class Quarantine:
    def __init__(
        self,
        inner: Fetcher,
        probes: Sequence[Probe],
        gate: Gate,
        frontier: Frontier,
        clock: Clock,
        spawn: Spawn,
        say: Callable[[str], None],
    ) -> None:
        """The probes make their checks in this order."""
        self._inner = inner
        self._probes = probes
        self._has_a_say_on_all = any(probe.releases_every_answer for probe in probes)
        self._gate = gate
        self._frontier = frontier
        self._now = clock.now
        self._spawn = spawn
        self._say = say
        #: The hosts that have held answers, or a check under way.
        self._wards: dict[str, Ward] = {}
        self._in_flight: dict[str, int] = {}
        #: Tasks that have one try left, each with the earliest time for it.
        self._last_tries: deque[tuple[Lease, float]] = deque()
        #: Leases whose answers were held and are believed now. Each is to be fetched once more.
        self.released: deque[Lease] = deque()

    @property
    def is_busy(self) -> bool:
        return bool(self.released or self._wards)

    @property
    def needs_review(self) -> bool:
        return any(not ward.is_being_checked for ward in self._wards.values())

    async def fetch(self, lease: Lease) -> Fetched:
        if response := lease.response:
            lease.response = None
            return response
        host, in_flight = lease.host, self._in_flight
        if lease.host_state.wall_signature:
            self._begin_check(lease)
            return self._gate.put_off(lease)
        if host in self._wards and self._wards[host].is_full:
            return self._gate.put_off(lease)
        in_flight[host] = in_flight.get(host, 0) + 1
        fetched = await self._inner.fetch(lease)
        if others := in_flight.pop(host) - 1:
            in_flight[host] = others
        if isinstance(fetched, Response):
            if host != OFFLINE and lease.task.role != OUTSIDE and is_the_pages_own(lease, fetched):
                return self._admit(lease, fetched)
        elif isinstance(fetched, Retry) and fetched.at_the_end:
            self._last_tries.append((lease, self._now() + fetched.delay))
            if len(self._last_tries) > _MOST_LAST_TRIES:
                self._frontier.defer(*self._last_tries.popleft())
            return HELD
        return fetched

    def _admit(self, lease: Lease, response: Response) -> Fetched:
        signature = signature_of(lease.task, response)
        answer = Answer(lease, response, signature, response.started + response.elapsed)
        for probe in self._probes:
            if probe.suspects(answer):
                answer.suspected_by += (probe,)
        if answer.suspected_by or lease.host in self._wards:
            self._tend_ward(answer)
        if answer.suspected_by:
            return HELD
        return self._as_recorded(answer) or AT_ONCE if self._has_a_say_on_all else response

    def _tend_ward(self, answer: Answer) -> None:
        lease, started = answer.lease, answer.response.started
        ward = self._wards.get(lease.host) or self._wards.setdefault(lease.host, Ward())
        is_calm = not (ward.is_being_checked or lease.host_state.wall_signature)
        while is_calm and ward.held and (first := ward.held[0]).ended <= started:
            if not all(probe.is_cleared_by(first, answer) for probe in first.suspected_by):
                break
            self._release(ward.pop())
        if answer.suspected_by:
            ward.hold(answer)
        ward.note_traffic(answer, self._now())
        if is_calm and (ward.is_full or self._wants_check(ward, is_overdue=False)):
            self._begin_check(lease)
        self._close_if_empty(lease.host)

    def _wants_check(self, ward: Ward, is_overdue: bool) -> bool:
        held, suspects = ward.held, ward.suspects.items()
        return any(probe.wants_check(held, count, is_overdue) for probe, count in suspects if count)

    def _close_if_empty(self, host: str) -> None:
        if not (self._wards[host].held or self._wards[host].is_being_checked):
            del self._wards[host]

    def review(self, just_claimed: list[Lease] | None) -> None:
        """Decide on what has waited long enough. `just_claimed` is None if more may come."""
        now, sending = self._now(), {lease.host for lease in just_claimed or ()}
        for host, ward in list(self._wards.items()):
            is_dry = just_claimed is not None and host not in sending
            if ward.is_being_checked or not ward.is_overdue(now, is_dry, host in self._in_flight):
                continue
            lease = ward.held[-1].lease
            if lease.host_state.wall_signature or self._wants_check(ward, is_overdue=True):
                self._begin_check(lease)
            else:
                for answer in ward.pop_until(math.inf):
                    self._release(answer)
                del self._wards[host]

    def make_last_tries(self) -> None:
        """There is nothing else to do just now."""
        if self._last_tries and self._last_tries[-1][1] > self._now() + 1:
            self._say("Waiting a few seconds to try what failed once more (--retries 0 does not).")
        while self._last_tries:
            self._frontier.defer(*self._last_tries.popleft())

    def _begin_check(self, lease: Lease) -> None:
        ward = self._wards.setdefault(lease.host, Ward())
        if not ward.is_being_checked:
            ward.is_being_checked = True
            self._spawn(self._check(ward, lease))

    async def _check(self, ward: Ward, lease: Lease) -> None:
        began, finding = self._now(), HEALTHY
        for probe in self._probes:
            finding = await probe.check(lease, ward.held)
            if finding.condition is Condition.LOGGED_OUT:
                self._keep_only(ward, finding.spared, probe)
            elif finding.wall:
                await self._note_wall(lease, finding)
                break
        for probe in self._probes:
            probe.on_finding(lease.host, finding)
        for answer in ward.pop_until(math.inf if finding.wall else began):
            if finding.wall and any(each.distrusts(answer, finding.wall) for each in self._probes):
                self._frontier.defer(answer.lease, 0.0)
            else:
                self._release(answer)
        ward.is_being_checked = False
        self._close_if_empty(lease.host)
        self._frontier.on_news()

    def _keep_only(self, ward: Ward, spared: Sequence[Answer], probe: Probe) -> None:
        kept = set(map(id, spared))
        for answer in ward.pop_until(math.inf):
            if id(answer) in kept:
                answer.suspected_by = tuple(p for p in answer.suspected_by if p is not probe)
                self._release(answer)
            else:
                self._frontier.defer(answer.lease, 0.0)

    async def _note_wall(self, lease: Lease, finding: Finding) -> None:
        """A host's state may be changed only by whoever has a place at it."""
        host, health, wall = lease.host, self._gate.health, finding.wall
        if not (finding.condition is Condition.BLOCKED or lease.host_state.wall_signature):
            return
        async with self._frontier.permit(host) as host_state:
            if host_state and wall and finding.condition is Condition.BLOCKED:
                health.is_walled(host, host_state, str(wall), wall.in_words(), self._now())
            elif host_state:
                health.is_up(host, host_state, self._now())

    def _as_recorded(self, answer: Answer) -> Response | None:
        for probe in self._probes:
            response = probe.on_release(answer)
            if response is None:
                return None
            answer.response = response
        return answer.response

    def _release(self, answer: Answer) -> None:
        answer.lease.response = self._as_recorded(answer)
        if answer.lease.response:
            self.released.append(answer.lease)
        else:
            self._frontier.defer(answer.lease, 0.0)
