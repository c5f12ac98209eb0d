"""A node's side of the shared frontier.

Releases and deferrals wait in `_news` and ride along with the next call, so a turn of the feeder
costs one round trip however many tasks it moves. Leases belong to a session, and last as long as
that is heard from.
"""

import asyncio
import contextlib
import math
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection
from weakref import WeakValueDictionary

import msgspec
from msgspec.structs import replace

from tornado_crawl.frontier.protocol import Batch, LostWork
from tornado_crawl.frontier.redis import wire
from tornado_crawl.frontier.redis.client import numbers
from tornado_crawl.frontier.redis.commits import Commits, Loan
from tornado_crawl.frontier.redis.keys import Keys
from tornado_crawl.frontier.redis.paces import Paces, RedisTime
from tornado_crawl.frontier.redis.wire import Entry, Reply, Request
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job
from tornado_crawl.model import limits
from tornado_crawl.model.clock import SYSTEM_CLOCK, Clock
from tornado_crawl.model.doubts import Doubt, Provisional
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.messages import Lease, Response
from tornado_crawl.model.trial import Trial
from tornado_crawl.model.waiting import Lines
from tornado_crawl.store.format import encode
from tornado_crawl.urls import host_of

ROLES = ("download", "harvest")
#: How often idle workers look for what other nodes have found or freed.
_POLL = 0.02
_SET_COOKIE = re.compile(r"(?im)^set-cookie2?:.*\n?")


class RedisFrontier:
    is_remote = True

    def __init__(
        self,
        keys: Keys,
        job: Job,
        needs: Needs,
        lease: float,
        roles: Collection[str] = ROLES,
        stays: bool = False,
        clock: Clock = SYSTEM_CLOCK,
    ) -> None:
        """A node that `stays` waits for more URLs when the crawl is finished."""
        self._keys = keys
        self._clock = clock
        self._commits = Commits(job, needs)
        self._has_depth_limit = job.depth is not None
        self._lease = lease
        self._roles = roles
        self._stays = stays
        self._hides_cookies = needs.session
        self._redis_time = RedisTime()
        self._call: asyncio.Task[tuple[Reply, list[Lease]] | None] | None = None
        #: What Redis last said.
        self.reply = Reply(pending=1)
        self._held_back: tuple[str, str] | None = None
        #: How `status` shows this node; empty for a command that only adds tasks.
        self.about = ""
        self.on_news: Callable[[], None] = lambda: None
        #: Of the permits that wait for a host, only the first in its line asks Redis.
        self._lines: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._has_lost_work = self._others_have_doubts = False
        self._begin_session()

    def _begin_session(self) -> None:
        self.session = self._clock.token()
        self._calls = 0
        #: By the lease's identity: a task that is lent again has the same `Lease.id`.
        self._loans: dict[int, Loan] = {}
        self._paces = Paces(self._redis_time)
        #: By host, the answers to permits that are yet to be taken up.
        self._granted: dict[str, HostState | None] = {}
        self._news = Request()
        self._downloads: list[bytes] = []
        self._is_urgent = False

    async def claim(self, count: int) -> list[Lease]:
        if self._has_lost_work:
            return []  # until a commit has told the engine
        if not count:
            if self._is_urgent:  # the other nodes must hear at once of a host to slow down for
                await self._exchange()
            return []
        answer = await self._exchange(
            wanted=count,
            downloads="download" in self._roles,
            harvests="harvest" in self._roles,
            is_idle=not self._loans,
            has_depth_limit=self._has_depth_limit,
        )
        self._held_back = answer[0].held_back if answer else None
        return answer[1] if answer else []

    def release(self, lease: Lease, sent: bool) -> None:
        if loan := self._loans.get(id(lease)):
            self._free_place(lease.host)
            if not sent:
                self._news.unsent[loan.fingerprint] = lease.host
            if self._paces.is_stricter(lease.host):
                self._is_urgent = True
                self.on_news()

    def _free_place(self, host: str) -> None:
        self._news.released[host] = self._news.released.get(host, 0) + 1

    @contextlib.asynccontextmanager
    async def permit(self, host: str) -> AsyncIterator[HostState | None]:
        host_state, session = None, ""
        try:
            async with self._lines.setdefault(host, asyncio.Lock()):
                try:
                    await self._ask_for_permit(host)
                finally:
                    host_state, session = self._granted.pop(host, None), self.session
            yield host_state
        finally:
            if host_state and session == self.session:  # a session's places end with it
                self._free_place(host)
                await self._exchange()
                self.on_news()

    async def _ask_for_permit(self, host: str) -> None:
        try:
            while await self._exchange(permit_for=host) is None or host not in self._granted:
                await asyncio.sleep(_POLL)
        except asyncio.CancelledError:
            await self._settle()  # the call may have been granted all the same
            raise

    def defer(self, lease: Lease, until: float) -> None:
        if self._loans.pop(id(lease), None):
            entry = Entry.of(lease.task, lease.host)
            if lease.attempts or lease.failure:
                failure = lease.failure and self._for_others(
                    lease.failure, self._redis_time.to_redis
                )
                entry.set_tries(lease.attempts, failure)
            due = self._redis_time.to_redis(until)
            self._news.deferred.append(wire.Deferred(entry, due, bool(lease.task.chain)))

    def _hand_over(self, lease: Lease, response: Response) -> None:
        """End a released lease by leaving its response for a harvest node."""
        if loan := self._loans.pop(id(lease), None):
            download = wire.Download(
                lease.task, lease.depth, self._for_others(response), self.session
            )
            self._news.downloaded.append(loan.fingerprint)
            self._downloads.append(encode(download))

    def holds(self, lease: Lease) -> bool:
        return id(lease) in self._loans

    def _for_others(self, response: Response, moved: Callable[[float], float] = float) -> Response:
        head = _SET_COOKIE.sub("", response.head) if self._hides_cookies else response.head
        return replace(response, head=head, started=moved(response.started))

    async def commit(self, batch: Batch) -> None:
        await self._settle()
        leases = [lease for lease, _ in batch.results]
        is_safe = not self._has_lost_work and all(id(lease) in self._loans for lease in leases)
        if is_safe and batch == Batch():
            is_safe = await self._exchange() is not None
        elif is_safe:
            for lease, result in batch.results:
                if result.response and result.is_unread:
                    self._hand_over(lease, result.response)
            batch = replace(
                batch, results=[pair for pair in batch.results if not pair[1].is_unread]
            )
            ended = [lease for lease, _ in batch.results]
            commit = self._commits.commit_of(batch, self._loans)
            answer = await self._exchange(self._records(batch), ended, commit=commit)
            is_safe = answer is not None
        if not is_safe:
            self._has_lost_work = False
            raise LostWork([lease for lease in leases if id(lease) not in self._loans])

    def _records(self, batch: Batch) -> bytes:
        results = [
            replace(result, response=self._for_others(result.response))
            if result.response
            else result
            for _, result in batch.results
        ]
        return wire.pack_commit(results, batch.refusals) if results or batch.refusals else b""

    async def _exchange(
        self, records: bytes = b"", ended: Collection[Lease] = (), **asked: object
    ) -> tuple[Reply, list[Lease]] | None:
        """Make the session's next call. Return None if the session turns out to be over."""
        await self._settle()
        self._calls += 1
        request = replace(
            self._news,
            crawl=self._keys.id,
            session=self.session,
            number=self._calls,
            lease=self._lease,
            longest_wait=limits.LONGEST_WAIT,
            about=self.about if self._calls == 1 else "",
            paces=self._paces.changes(self._news.released),
            **asked,
        )
        arguments = (encode(request), records, *self._downloads)
        self._news, self._downloads, self._is_urgent = Request(), [], False
        # A call that is cut short by Ctrl-C may have run, so it is always seen to its end.
        self._call = asyncio.create_task(self._send(arguments, ended))
        return await asyncio.shield(self._call)

    async def _settle(self) -> None:
        while self._call and not self._call.done():
            await asyncio.wait([self._call])
        if self._call:
            self._call.result()  # a call that failed has left a gap that nothing can follow

    async def _send(
        self, arguments: tuple[bytes, ...], ended: Collection[Lease]
    ) -> tuple[Reply, list[Lease]] | None:
        sent = self._clock.now()
        verdict, *rest = await self._keys.exchange(*arguments)
        if verdict == b"fenced":
            self._has_lost_work = True
            self._begin_session()
            return None
        self._redis_time.observe(sent, float(rest[0]), self._clock.now())
        reply = self.reply = wire.decode_reply(rest[1])
        for lease in ended:
            del self._loans[id(lease)]
        leases = list(map(self._lend_work, reply.work, rest[2:]))
        depths = map(int, reply.depths) if reply.depths else (e.depth for e in reply.entries)
        leases += map(self._lend, reply.entries, depths)
        if reply.permit:
            host, is_granted = reply.permit
            self._granted[host] = self._paces.lend(host) if is_granted else None
        for host, host_state in reply.paces:
            self._paces.adopt(host, host_state)
        return reply, leases

    def _lend(self, entry: Entry, depth: int) -> Lease:
        host = entry.host
        lease = Lease(entry.task(), hash(entry.fingerprint), host, self._paces.lend(host), depth)
        if entry.packed_tries:
            lease.attempts, failure = entry.tries()
            lease.failure = failure and self._for_others(failure, self._redis_time.to_local)
        self._loans[id(lease)] = Loan(lease, entry.fingerprint, self.session)
        return lease

    def _lend_work(self, entry_id: str, packed: bytes) -> Lease:
        download = wire.decode_download(packed)
        task, fingerprint = download.task, wire.fingerprint_of(download.task.key)
        lease = Lease(task, hash(fingerprint), host_of(task.url), HostState(), download.depth)
        lease.response = download.response
        self._loans[id(lease)] = Loan(lease, fingerprint, download.session, entry_id, len(packed))
        return lease

    async def _counts(self) -> Reply:
        while (answer := await self._exchange(counts=True)) is None:
            pass
        return answer[0]

    async def next_chance(self) -> float | None:
        reply, now = self.reply, self._clock.now()
        if self._has_lost_work or self._news.deferred or self._news.downloaded:
            return now + (_POLL if self._has_lost_work else 0.0)
        if reply.state != "running":
            return math.inf if self._loans else None
        if reply.pending == reply.parked:
            return None
        return min(now + _POLL, self._redis_time.to_local(reply.due or math.inf))

    async def doubts(self) -> list[Doubt]:
        if self.reply.state != "running":
            return []
        answer = await self._exchange(doubts=True, downloads="download" in self._roles)
        self._others_have_doubts = bool(answer and answer[0].other_doubts)
        return list(map(Doubt.parse, answer[0].doubts)) if answer else []

    async def admit_guest_tasks(self) -> bool:
        if self.reply.state != "running":
            return False
        commit = replace(self._commits.commit_of(Batch(), {}), admits_guests=True)
        answer = await self._exchange(commit=commit)
        return answer is None or answer[0].pending > answer[0].parked

    async def trials(self) -> dict[str, Trial]:
        return await self._keys.trials()

    async def swap_trial(self, shape: str, expected: Trial, new: Trial) -> Trial:
        old, packed = (msgspec.json.encode(trial).decode() for trial in (expected, new))
        while True:
            stored = (await self._keys.operate("swap", shape=shape, old=old, new=packed)).decode()
            if (found := wire.decode_trial(stored)) != expected or stored == old:
                return found
            old = stored  # Redis compares the text, and that may spell a default out

    async def provisional(self, doubt: Doubt, most: int) -> Provisional:
        total, entries = await self._keys.operate("provisional", doubt=str(doubt), most=most)
        return Provisional(total, [wire.decode_entry(packed).task() for packed in entries])

    async def is_over(self, has_more_starts: bool) -> bool:
        reply = self.reply
        may_gain_tasks = self._others_have_doubts or (has_more_starts and not reply.parked)
        if reply.state == "running" and (self._stays or may_gain_tasks):
            return False
        # If the last commits were lost after the last node had left, nobody would redo them.
        return await self.is_settled() and await self.next_chance() is None

    def held_back(self) -> tuple[str, str] | None:
        return self._held_back

    async def backlog(self, host: str, most: int) -> int:
        answer = await self._exchange(backlog_of=host)
        return min(most, answer[0].backlog) if answer else 0

    async def lines(self) -> Lines:
        return wire.lines_in(*await self._keys.operate("lines"))

    async def cursors(self) -> dict[str, int]:
        return dict(numbers((await self._counts()).cursors))

    async def tally(self) -> Counter[str]:
        return numbers((await self._counts()).tally)

    async def robots(self, origin: str) -> tuple[str, float] | None:
        packed = await self._keys.client.call("HGET", self._keys["robots"], origin)
        if packed is None:
            return None
        text, expires = msgspec.msgpack.decode(packed, type=tuple[str, float])
        return text, self._redis_time.to_local(expires)

    async def share_robots(self, origin: str, text: str, expires: float) -> None:
        packed = encode((text, self._redis_time.to_redis(expires)))
        await self._keys.operate("robots", packed, origin=origin)

    async def is_settled(self) -> bool:
        """Whether all that this session has seen would outlast a failover. May raise LostWork."""
        await self.commit(Batch())
        return await self._keys.client.is_settled()

    async def leave(self) -> None:
        """Give back at once whatever is still held, rather than when the leases run out."""
        await self._settle()
        await self._keys.operate("leave", session=self.session)
        self._begin_session()
