"""The frontier of a crawl on one machine, in its state file."""

import contextlib
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable

import msgspec

from tornado_crawl.frontier.admission import Admission
from tornado_crawl.frontier.protocol import Batch
from tornado_crawl.frontier.turns import Host, Turns
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Lease, Notes, Record, Task
from tornado_crawl.model.pace import Pace, Shortage
from tornado_crawl.store.format import decode_notes, decode_pace, decode_record, decode_task, encode
from tornado_crawl.store.state import Store


class SqliteFrontier:
    """Keeps in memory the next few tasks of each host that has any, up to a number of hosts."""

    is_remote = False

    def __init__(
        self,
        store: Store,
        depth: int | None,
        max_pages: int | None,
        has_assets: bool = False,
        connections: int = 0,
    ) -> None:
        self._store = store
        self._db = store.db
        self._has_depth_limit = depth is not None
        self._has_assets = has_assets
        self._admission = Admission(
            store, depth, max_pages, self._supersede if has_assets else None
        )
        self._turns = Turns(self._refill, connections)
        self._hosts: dict[str, Host] = {}
        self._touched: set[Host] = set()
        #: The hosts that permits are out or waiting for, which must stay in memory.
        self._permits: Counter[Host] = Counter()
        self.on_news: Callable[[], None] = lambda: None
        #: Told when each claim was made, and why it fell short if it did, to draw a timeline.
        self.on_claim: Callable[[float, Shortage | None], None] | None = None
        #: Tasks that gained metadata or became pages, while an older copy may have been lent.
        self._successors: dict[int, Task] = {}
        #: Where the search for hosts that did not fit in memory has got to, if one is on.
        self._search_from: str | None = ""
        self._must_search_again = False
        #: A few of the hosts that were given up, with the reasons.
        self.abandoned: dict[str, str] = {}
        with store.transaction() as db:
            db.execute("DELETE FROM robots")
            db.create_function("renewed", 1, lambda p: encode(decode_pace(p).for_a_new_run()))
            db.execute("UPDATE hosts SET pace = renewed(pace)")
            self._renew_revisits()
            self._admission.apply_changed_limits()

    def _renew_revisits(self) -> None:
        """Cookies end with their run, so a redirect that went round for one may go round again."""
        query = "SELECT task FROM pending CROSS JOIN records USING (id) JOIN tasks USING (id)"
        for (blob,) in self._db.execute(query).fetchall():
            task = decode_task(blob)
            others = tuple(key for key in dict.fromkeys(task.chain) if key != task.key)
            task.chain = others or task.chain
            self._store.replace_task(task)

    async def claim(self, count: int) -> list[Lease]:
        if not count:
            return []
        if self._search_from is not None:
            self._search_for_hosts()
        now, turns = time.time(), self._turns
        leases = turns.claim(count, now, self._is_crowded())
        if self.on_claim:
            is_short = len(leases) < count
            self.on_claim(now, turns.shortage(self._hosts.values(), now) if is_short else None)
        return leases

    def holds(self, lease: Lease) -> bool:
        return True

    def _is_crowded(self) -> bool:
        return len(self._hosts) > 1

    @contextlib.asynccontextmanager
    async def permit(self, host: str) -> AsyncIterator[Pace | None]:
        known = self._hosts.get(host) or self._hosts.setdefault(host, self._load(host))
        self._permits[known] += 1
        has_place = False
        try:
            has_place = await self._turns.wait_for_place(known, self._is_crowded)
            self.on_news()  # its tasks have been waiting behind it
            yield known.pace if has_place else None
        finally:
            if has_place:
                self._turns.release(known, sent=True)
            self._permits -= Counter([known])
            self._touched.add(known)
            self.on_news()

    def release(self, lease: Lease, sent: bool) -> None:
        host = self._hosts[lease.host]
        self._turns.release(host, sent)
        self._touched.add(host)

    def defer(self, lease: Lease, until: float) -> None:
        self._turns.defer(self._hosts[lease.host], lease, until)

    async def commit(self, batch: Batch) -> None:
        with self._store.transaction():
            self._end_leases([lease for lease, _ in batch.results])
            results = [(lease.id, result) for lease, result in batch.results]
            self._store.add_batch(results, batch.refusals, batch.cursors)
            if batch.tasks or results:
                self._admit(batch)
            self._save_hosts()

    def _end_leases(self, leases: list[Lease]) -> None:
        for lease in leases:
            if lease.task.chain or lease.task.meta or self._has_assets:
                self._store.remove_result(lease.id)
            host = self._hosts[lease.host]
            host.held -= 1
            self._touched.add(host)
        self._db.executemany(
            "DELETE FROM pending WHERE host = ? AND id = ?",
            [(lease.host, lease.id) for lease in leases],
        )
        self._turns.lent -= len(leases)

    def _admit(self, batch: Batch) -> None:
        gained = self._admission.admit(batch.tasks)
        if self._has_depth_limit:
            for lease, _ in batch.results:
                self._admission.note_depth(lease.id, lease.task.url, lease.depth)
            gained += self._admission.admit([])
        for name in gained:
            self._activate(name)
        for task in batch.tasks:
            if task.chain and task.is_revisit:
                self._revisit(task)
            elif task.meta:
                self._enrich(task)
        for lease, _ in batch.results if self._successors else ():
            new, old = self._successors.pop(lease.id, None), lease.task
            if new and (new.role, bool(new.meta)) != (old.role, bool(old.meta)):
                self._revisit(new)

    def _enrich(self, task: Task) -> None:
        """If a plain link got here before the handler's task, fetch the page with its metadata."""
        row = self._db.execute("SELECT id, task FROM tasks WHERE key = ?", [task.key]).fetchone()
        if row and not decode_task(row[1]).meta:
            self._supersede(row[0], task)

    def _supersede(self, task_id: int, task: Task) -> None:
        if not self._revisit(task):
            self._store.replace_task(task)
            self._successors[task_id] = task

    def _revisit(self, task: Task) -> bool:
        """Make a finished task pending again. Its record stands until the new one replaces it."""
        query = "SELECT id, host, depth, task FROM tasks WHERE key = ?"
        task_id, name, depth, blob = self._db.execute(query, [task.key]).fetchone()
        is_done = self._db.execute("SELECT 1 FROM records WHERE id = ?", [task_id]).fetchone()
        if not (is_done and self._make_pending(name, task_id)):
            return False
        first = decode_task(blob)
        task.depth, task.referrer = first.depth, first.referrer
        self._store.replace_task(task)
        host = self._hosts.get(name)
        if host and task_id <= host.cursor:
            host.ready.append(Lease(task, task_id, name, host.pace, depth))
            host.held += 1
        self._activate(name)
        return True

    def _make_pending(self, host: str, task_id: int) -> bool:
        added = self._db.execute("INSERT OR IGNORE INTO pending VALUES (?, ?)", [host, task_id])
        self._store.tally["done"] -= added.rowcount
        return bool(added.rowcount)

    def reopen(self, is_wanted: Callable[[Record, Notes], bool]) -> None:
        """Before the crawl starts: take back the records that `is_wanted`, to fetch them again."""
        with self._store.transaction() as db:
            rows = db.execute(
                "SELECT id, host, record, notes FROM records JOIN tasks USING (id) "
                "WHERE record IS NOT NULL"
            )
            for task_id, host, record, notes in rows:
                if is_wanted(decode_record(record), decode_notes(notes)):
                    self._store.remove_result(task_id)
                    self._make_pending(host, task_id)

    def _activate(self, name: str) -> None:
        host = self._hosts.get(name)
        if host is None and len(self._hosts) >= limits.ACTIVE_HOSTS:
            self._must_search_again = self._search_from is not None
            self._search_from = self._search_from or ""
            return
        if host is None:
            host = self._load(name)
            if host.pace.given_up(time.time()):
                self._note_abandoned(host)
                return
            self._hosts[name] = host
        host.has_more = True
        self._turns.wake(host)

    def _load(self, name: str) -> Host:
        row = self._db.execute("SELECT pace FROM hosts WHERE host = ?", [name]).fetchone()
        return Host(name, decode_pace(row[0]) if row else Pace())

    def _search_for_hosts(self) -> None:
        while self._search_from is not None and len(self._hosts) < limits.ACTIVE_HOSTS:
            query = "SELECT min(host) FROM pending WHERE host > ?"
            (self._search_from,) = self._db.execute(query, [self._search_from]).fetchone()
            if self._search_from is not None:
                self._activate(self._search_from)
            elif self._must_search_again:
                self._search_from, self._must_search_again = "", False

    def _refill(self, host: Host) -> None:
        wanted = min(256, 4 * host.pace.limit + 4)
        rows = self._db.execute(
            "SELECT id, depth, task FROM pending JOIN tasks USING (id) "
            "WHERE pending.host = ? AND pending.id > ? ORDER BY pending.id LIMIT ?",
            [host.name, host.cursor, wanted],
        ).fetchall()
        name, pace = host.name, host.pace
        leases = [Lease(decode_task(blob), id_, name, pace, depth) for id_, depth, blob in rows]
        if self._store.meta.run > 1:
            for lease in leases:
                lease.previous = self._store.previous_page(lease.task.key)
        host.ready += leases
        host.held += len(rows)
        host.cursor = rows[-1][0] if rows else host.cursor
        host.has_more = len(rows) == wanted
        self._touched.add(host)

    def _save_hosts(self) -> None:
        """Store the paces that changed, and let go of the hosts that have nothing more to do."""
        now, rows = time.time(), []
        for host in self._touched:
            is_given_up = host.pace.given_up(now)
            pace = msgspec.structs.replace(
                host.pace, not_before=max(host.pace.not_before, host.next_start)
            )
            rows.append((host.name, encode(pace)))
            if is_given_up and (host.held or (host.has_more and self._has_pending(host.name, 1))):
                self._note_abandoned(host)
            is_idle = (
                host.held == len(host.ready) if is_given_up else not (host.held or host.has_more)
            )
            if is_idle and host not in self._permits:
                self._turns.forget(host)
                del self._hosts[host.name]
        self._touched.clear()
        self._db.executemany("INSERT OR REPLACE INTO hosts VALUES (?, ?)", rows)

    def _note_abandoned(self, host: Host) -> None:
        if len(self.abandoned) < 20:
            wait = host.pace.not_before - time.time()
            self.abandoned[host.name] = (
                host.pace.abandoned or f"it asked us to wait {wait:,.0f} s more"
            )

    async def next_chance(self) -> float | None:
        chance = self._turns.next_chance(time.time())
        if chance is None and any(host.held or host.has_more for host in self._permits):
            return math.inf
        if chance is None and self._search_from is not None:
            self._hosts = {host.name: host for host in self._permits}  # the rest were given up
            return 0.0
        return chance

    async def is_over(self, has_more_starts: bool) -> bool:
        return True

    def held_back(self) -> tuple[str, str] | None:
        host = self._turns.held_back
        return (host.name, host.pace.reason) if host and host.ready else None

    async def backlog(self, host: str, count: int) -> bool:
        return self._has_pending(host, count)

    def _has_pending(self, host: str, count: int) -> bool:
        query = "SELECT 1 FROM pending WHERE host = ? LIMIT 1 OFFSET ?"
        return bool(self._db.execute(query, [host, count - 1]).fetchone())

    async def cursors(self) -> dict[str, int]:
        return self._store.meta.cursors

    async def tally(self) -> Counter[str]:
        return self._store.tally

    async def robots(self, origin: str) -> tuple[str, float] | None:
        query = "SELECT text, expires FROM robots WHERE origin = ?"
        row: tuple[str, float] | None = self._db.execute(query, [origin]).fetchone()
        return row

    async def share_robots(self, origin: str, text: str, expires: float) -> None:
        with self._store.transaction() as db:
            db.execute("INSERT OR REPLACE INTO robots VALUES (?, ?, ?)", [origin, text, expires])
