"""The probe for walls: a challenge, a maintenance page or a refusal in place of a site's pages.

Most answers show by their signature that they are no wall. Any other is held until a later request
is served with a different page. If many of one kind pile up instead, a canary has to decide.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from tornado_crawl.download.gate import Gate
from tornado_crawl.download.health import MOST_OUTAGES_A_PAGE
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.model import limits
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.doubts import Doubt
from tornado_crawl.model.messages import GONE, Lease, Response, Task
from tornado_crawl.urls import host_of
from tornado_crawl.verify import signatures
from tornado_crawl.verify.canary import Canaries
from tornado_crawl.verify.host_record import LONGEST_RUN, RUN, HostRecord
from tornado_crawl.verify.ledger import Ledger
from tornado_crawl.verify.probe import HEALTHY, Answer, Condition, Finding, Probe, Review
from tornado_crawl.verify.signatures import Signature, signature_of

CHALLENGE = "the site shows a challenge for robots in place of the page (--accept-changes keeps it)"
#: A host's latest page may be the first answer of a wall. Believed answers that are alike
#: may be those of a wall that no check has exposed.
_LATEST, _ALIKE = "latest", "alike"
#: Seconds after which a run of refusals has had the time to pass.
_AGE_OF_AN_OLD_REFUSAL = 1.0


class WallProbe(Probe):
    causes = (_LATEST, _ALIKE)

    def __init__(
        self,
        gate: Gate,
        frontier: Frontier,
        ledger: Ledger,
        may_repeat: Callable[[Task], bool],
        clock: Clock,
        keeps_challenges: bool,
    ) -> None:
        self.canaries = Canaries(gate, frontier, may_repeat, clock)
        self._gate = gate
        self._frontier = frontier
        self._ledger = ledger
        self._may_repeat = may_repeat
        self._clock = clock
        #: Names the time since the last wall or stop. A page cannot vouch for one before those.
        self._run = self._spell = clock.token()
        self._keeps_challenges = keeps_challenges
        self._hosts: dict[str, HostRecord] = {}
        #: The hosts that have answered since the last commit.
        self._active: dict[str, HostRecord] = {}
        #: When this run first saw each kind of answers that are alike, and how many it has seen.
        self._alike_since: dict[Doubt, float] = {}
        self._alike_seen: Counter[Doubt] = Counter()
        #: For each task whose answer was the first of a wall, how often that has happened.
        self._walls_met: Counter[int] = Counter()
        self._is_first_of_wall = False

    def _record_of(self, host: str) -> HostRecord:
        if host not in self._hosts:
            if len(self._hosts) > limits.ACTIVE_HOSTS:
                self._forget_quiet_hosts()
            self._hosts[host] = HostRecord()
        return self._hosts[host]

    def _forget_quiet_hosts(self) -> None:
        for host, record in list(self._hosts.items()):
            if not (record.kinds or host in self._active):
                del self._hosts[host]
                if record.latest_doubt:
                    self._ledger.confirm(record.latest_doubt)
        self._alike_since = {
            d: t for d, t in self._alike_since.items() if self._alike_seen[d] >= RUN
        }
        self._alike_seen = Counter({doubt: self._alike_seen[doubt] for doubt in self._alike_since})

    def suspects(self, answer: Answer) -> bool:
        host = answer.lease.host
        record = self._active.get(host) or self._active.setdefault(host, self._record_of(host))
        if answer.lease.host_state.down_at > record.latest_start:
            self._on_trouble(host, record)  # perhaps a wall that another node has found
        if not record.suspects(answer):
            is_back = record.disproved and answer.signature.digest() == record.disproved
            if is_back or (record.repeated and answer.signature.is_like(record.repeated)):
                self._mark_alike(answer.lease, answer.signature)  # it stands or falls with its like
            return False
        if answer.is_repeat:
            record.repeated = answer.signature
            doubt = self._alike(host, answer.signature.digest())
            self._alike_seen[doubt] = max(1, self._alike_seen[doubt]) + 1
            for lease in record.take_those_like(answer.signature):
                self._mark_alike(lease, answer.signature)
        return True

    def may_be_a_wall(self, task: Task, response: Response) -> bool:
        """For a fetcher that has to act on an answer before the quarantine has seen it."""
        return self._record_of(host_of(task.url)).may_be_a_wall(signature_of(task, response))

    def _on_trouble(self, host: str, record: HostRecord) -> None:
        """What comes after it cannot vouch for the page before it, so that doubt stays open."""
        record.has_had_trouble = True
        if record.latest:
            self._mark_latest(host, record)
            record.latest = record.latest_doubt = None
            self._spell = self._clock.token()

    def _alike(self, host: str, digest: str) -> Doubt:
        """Each run has its own, since what a calm run has seen says nothing of an earlier one."""
        return Doubt(_ALIKE, host, f"{digest} @{self._run}")

    def _mark_alike(self, lease: Lease, signature: Signature) -> None:
        if self._may_repeat(lease.task):
            doubt = self._alike(lease.host, signature.digest())
            self._alike_since.setdefault(doubt, self._clock.now())
            self._ledger.mark(doubt, lease, signature.status)

    def before_commit(self) -> None:
        """Each host's latest page is in doubt until the next. A stop may come between the two."""
        for host, record in self._active.items():
            self._mark_latest(host, record)
        self._active.clear()

    def _mark_latest(self, host: str, record: HostRecord) -> None:
        if record.latest_doubt:
            self._ledger.confirm(record.latest_doubt)
            record.latest_doubt = None
        if record.latest and self._may_repeat(record.latest.task):
            detail = f"{record.latest_signature.digest()} {self._spell}"
            record.latest_doubt = Doubt(_LATEST, host, detail)
            self._ledger.mark(record.latest_doubt, record.latest, record.latest_signature.status)

    def is_cleared_by(self, suspect: Answer, later: Answer) -> bool:
        is_other = later.is_proof and not suspect.signature.is_like(later.signature)
        return is_other and not self._record_of(suspect.lease.host).has_run

    def wants_check(self, held: Sequence[Answer], suspects: int, is_overdue: bool) -> bool:
        record = self._record_of(held[0].lease.host)
        return record.has_run or (is_overdue and self._is_serious(record, held))

    def _is_serious(self, record: HostRecord, held: Sequence[Answer]) -> bool:
        """Whether the suspects need a check to be believed, even if no more are to come."""
        most_of_a_kind = max(record.kinds.values(), default=0)
        if record.alarming or record.run_in_folder or most_of_a_kind >= RUN:
            return True
        if not record.repeats or record.has_had_trouble or record.unchecked >= record.run_length:
            return bool(record.repeats)
        # Or each page of a calendar would cost a check. These are marked, and settled at the end.
        return not all(
            answer.signature.is_like(record.repeated_in_health)
            and self._alike_seen[self._alike(answer.lease.host, answer.signature.digest())] >= RUN
            and self._may_repeat(answer.lease.task)
            for answer in held
            if answer.is_repeat
        )

    async def check(self, lease: Lease, held: Sequence[Answer]) -> Finding:
        record, known_wall = self._record_of(lease.host), lease.host_state.wall_signature
        if not (known_wall or self._is_serious(record, held)):
            return HEALTHY
        suspects = [answer for answer in held if self in answer.suspected_by]
        canary = lease.host_state.canary
        walls = list(dict.fromkeys(answer.signature for answer in suspects))
        views = [
            answer.signature
            for answer in suspects
            if signatures.may_be_a_view(answer.lease.task.url, answer.signature, of=canary)
        ]
        if wall := await self.canaries.wall_at(lease.task, lease.host_state, walls, views):
            return Finding(Condition.BLOCKED, wall)
        if known_wall:
            return Finding(Condition.RECOVERED, Signature.parse(known_wall))
        suspects = [answer for answer in held if self in answer.suspected_by]  # more may have come
        if sample := _sample_of_run(suspects) or record.run_in_folder:
            finding = await self._check_folder(record, sample.lease.task, sample.signature)
            if finding and finding.wall:
                return finding
            # A wall may be gone by the time that it is looked for.
            now = await self._ask_again(sample.lease.task)
            if (
                now
                and now.kind != sample.signature.kind
                and not record.is_another_view(sample, now)
            ):
                return Finding(Condition.RECOVERED, sample.signature)
        record.run_length = min(2 * record.run_length, LONGEST_RUN)
        record.repeated_in_health, record.unchecked = (
            record.repeated or record.repeated_in_health,
            0,
        )
        return HEALTHY

    async def _check_folder(
        self, record: HostRecord, task: Task, suspect: Signature
    ) -> Finding | None:
        """Ask for a page that was good in the folder of a run. None if that shows nothing."""
        if not (neighbour := record.neighbour_of(task.url, suspect)):
            return None
        url, before = neighbour
        page = Task(url, named=task.named)
        if not self._may_repeat(page):
            return None
        now = await self.canaries.signature_now(page, suspect)
        if now.status in GONE or not now.is_like(suspect):
            return HEALTHY if now.kind == before.kind else None
        async with self._frontier.permit(host_of(url)) as host_state:
            if host_state:  # only this page will show when the wall is gone
                host_state.canary, host_state.canary_signature = url, str(before)
        return Finding(Condition.BLOCKED, now)

    async def _ask_again(self, task: Task) -> Signature | None:
        """If it gives no answer now, that differs too: the earlier one cannot be confirmed."""
        if task.control or not self._may_repeat(task):
            return None
        return signature_of(task, await self._gate.fetch(task))

    def on_finding(self, host: str, finding: Finding) -> None:
        record, wall = self._record_of(host), finding.wall
        self._is_first_of_wall = True
        if wall is None:
            return
        record.on_wall(wall)
        if wall.status == 200:
            record.wall = wall
        if record.latest_signature.kind == wall.kind:
            record.latest = None
            self._mark_latest(host, record)
        self._on_trouble(host, record)
        for lease in record.take_those_like(wall):
            self._mark_alike(lease, wall)
        self._ledger.disprove(self._alike(host, wall.digest()))

    def distrusts(self, answer: Answer, wall: Signature) -> bool:
        if answer.is_proof and answer.signature.kind != wall.kind:
            return False
        if not self._is_first_of_wall:
            return True
        # A page that brings the wall up each time must not hold the others back for ever.
        self._is_first_of_wall = False
        self._walls_met[answer.lease.id] += 1
        return self._walls_met[answer.lease.id] <= MOST_OUTAGES_A_PAGE

    def on_leave(self, suspect: Answer) -> None:
        self._record_of(suspect.lease.host).let_go(suspect)

    def on_release(self, answer: Answer) -> Response | None:
        if self not in answer.suspected_by:
            return answer.response
        lease, response, signature = answer.lease, answer.response, answer.signature
        record = self._record_of(lease.host)
        record.unchecked += answer.is_repeat
        if (
            answer.sounds_like_a_wall
            and self._may_repeat(lease.task)
            and not lease.task.as_guest  # who may well be refused
            and record.deserves_second_try(answer)
        ):
            return None
        has_its_like = self._alike(lease.host, signature.digest()) in self._alike_seen
        if answer.sounds_like_a_wall or has_its_like:
            self._mark_alike(lease, signature)
        else:
            record.passed.append((lease, signature))
        is_challenge = signatures.is_challenge(response, signature)
        if is_challenge and signatures.is_bare(lease.task, response) and not self._keeps_challenges:
            # As for a host that was not reached, a resume tries it again.
            return replace(response, fault="lasting", error=CHALLENGE, unreached=True)
        return response

    async def settle(self, doubt: Doubt, review: Review) -> bool:
        if await self._holds(doubt, review):
            return True
        # This run may have believed an answer like those that an earlier run had doubted.
        digest, record = doubt.detail.partition(" ")[0], self._record_of(doubt.host)
        record.disproved = digest
        if wall := next((each for _, each in record.passed if each.digest() == digest), None):
            for lease in record.take_those_like(wall):
                self._mark_alike(lease, wall)
            self._ledger.disprove(self._alike(doubt.host, digest))
        return False

    async def _holds(self, doubt: Doubt, review: Review) -> bool:
        record = self._hosts.get(doubt.host)
        if record and doubt == record.latest_doubt:
            record.latest = record.latest_doubt = None
            return True  # something has to come last
        total, sample = await review.records(RUN)
        digest = doubt.detail.partition(" ")[0]
        since = self._alike_since.pop(doubt, None)
        is_calm = not ((record and record.has_had_trouble) or any(task.redone for task in sample))
        # A control that only a wall has answered may be an order, which takes a trial to find out.
        pages = [task for task in sample if not task.control]
        is_refusal = digest.startswith("4")
        if since and is_calm:
            if max(total, self._alike_seen.pop(doubt, 0)) < RUN:
                return True
            if is_refusal and self._clock.now() < since + _AGE_OF_AN_OLD_REFUSAL:
                refusal = Signature(int(digest[:3]), b"", 0)  # too young to have passed
                finding = await self._check_folders(record, pages, refusal)
                return not (finding and finding.wall)
        if sample and not pages:
            return any(task.redone for task in sample)
        # All refusals look alike, so a page that is really forbidden must not speak for a wall's.
        is_mixed = is_refusal and not (since and is_calm)
        now = None
        for task in reversed(pages if is_mixed else pages[:1]):
            if (now := await self._ask_again(task)) and now.digest() != digest:
                return False
        is_run, witnesses = doubt.cause == _ALIKE, pages if is_refusal else pages[:1]
        if is_run and now and (finding := await self._check_folders(record, witnesses, now)):
            return not finding.wall
        # The wall may be up still, unless it had one page and this run has had others.
        is_past = not is_run and record and record.has_proof_besides(digest)
        return bool(is_past or not pages) or await review.is_healthy(pages[0])

    async def _check_folders(
        self, record: HostRecord | None, pages: list[Task], answer: Signature
    ) -> Finding | None:
        """Check each folder of the pages that gave `answer`, until one has a wall."""
        if record is None:
            return None
        finding = None
        for task in {record.neighbour_of(task.url, answer): task for task in pages}.values():
            finding = await self._check_folder(record, task, answer) or finding
            if finding and finding.wall:
                record.on_wall(answer)
                break
        return finding


def _sample_of_run(suspects: list[Answer]) -> Answer | None:
    """Return the latest answer of the commonest kind, if there are enough for a run."""
    for kind, count in Counter(answer.signature.kind for answer in suspects).most_common(1):
        if count >= RUN:
            return next(answer for answer in reversed(suspects) if answer.signature.kind == kind)
    return None
