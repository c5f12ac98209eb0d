"""The frontier of a crawl on one machine, in its state file."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

import msgspec

from tornado_crawl.frontier.admission import Admission
from tornado_crawl.frontier.host_scheduler import Host, HostScheduler
from tornado_crawl.frontier.protocol import Batch
from tornado_crawl.model import limits
from tornado_crawl.model.clock import SYSTEM_CLOCK, Clock
from tornado_crawl.model.doubts import Doubt, Provisional
from tornado_crawl.model.host_state import HostState, Shortage
from tornado_crawl.model.messages import Lease, Result, Stored, Task
from tornado_crawl.model.trial import Trial
from tornado_crawl.model.waiting import Lines
from tornado_crawl.store.format import (
    decode_host_state,
    decode_page,
    decode_task,
    encode,
)
from tornado_crawl.store.retractions import leads_of
from tornado_crawl.store.state import Store
from tornado_crawl.urls import host_of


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
        clock: Clock = SYSTEM_CLOCK,
        on_claim: Callable[[float, Shortage | None], None] | None = None,
    ) -> None:
        """`on_claim` is told when each claim was made, and why it fell short if it did."""
        self._clock = clock
        self._on_claim = on_claim
        self._store = store
        self._db = store.db
        self._has_depth_limit = depth is not None
        self._has_assets = has_assets
        self._admission = Admission(
            store, depth, max_pages, self._supersede if has_assets else None
        )
        self._scheduler = HostScheduler(self._refill, connections)
        self._hosts: dict[str, Host] = {}
        self._touched: set[Host] = set()
        self.on_news: Callable[[], None] = lambda: None
        #: Tasks that gained metadata or became pages, while an older copy may have been lent.
        self._successors: dict[int, Task] = {}
        #: Where the search for hosts that did not fit in memory has got to, if one is on.
        self._search_from: str | None = ""
        self._must_search_again = False
        #: A few of the hosts that were given up, with the reasons.
        self.abandoned: dict[str, str] = {}
        with store.transaction() as db:
            db.execute("DELETE FROM robots")
            db.create_function("renewed", 1, lambda p: encode(decode_host_state(p).for_a_new_run()))
            db.execute("UPDATE hosts SET pace = renewed(pace)")
            self._renew_revisits()
            self._admission.apply_changed_limits()

    def _renew_revisits(self) -> None:
        for task in self._store.tasks_to_redo():
            task.chain = task.renewed_chain
            self._store.replace_task(task)

    async def claim(self, count: int) -> list[Lease]:
        if not count:
            return []
        if self._search_from is not None:
            self._search_for_hosts()
        now, scheduler = self._clock.now(), self._scheduler
        leases = scheduler.claim(count, now, self._is_crowded())
        if self._on_claim:
            is_short = len(leases) < count
            self._on_claim(now, scheduler.shortage(self._hosts.values(), now) if is_short else None)
        return leases

    def holds(self, lease: Lease) -> bool:
        return True

    def _is_crowded(self) -> bool:
        return len(self._hosts) > 1

    def permit(self, host: str) -> AbstractAsyncContextManager[HostState | None]:
        known = self._hosts.get(host) or self._hosts.setdefault(host, self._load(host))
        return self._scheduler.permit(
            known, self._is_crowded, self._clock, lambda: self._touch(known)
        )

    def _touch(self, host: Host) -> None:
        self._touched.add(host)
        self.on_news()

    def release(self, lease: Lease, sent: bool) -> None:
        host = self._hosts[lease.host]
        self._scheduler.release(host, sent)
        self._touched.add(host)

    def defer(self, lease: Lease, until: float) -> None:
        self._scheduler.defer(self._hosts[lease.host], lease, until)

    async def commit(self, batch: Batch) -> None:
        with self._store.transaction():
            self._end_leases(batch.results)
            results = [(lease.id, result) for lease, result in batch.results]
            self._store.add_batch(results, batch.refusals, batch.cursors)
            if batch.tasks or results or batch.waiting or batch.calls:
                self._admit(batch)
            if batch.guest_tasks:
                self._admission.keep_for_guests(batch.guest_tasks)
            if batch.marks or batch.confirmed or batch.disproved:
                self._apply_rulings(batch)
            self._save_hosts()

    def _apply_rulings(self, batch: Batch) -> None:
        doubts, meta = self._store.doubts, self._store.meta
        doubts.confirm(batch.confirmed)
        doubts.mark(batch.marks)
        is_reading_again = meta.draft and not (meta.draft.is_refresh or meta.job.get("from_"))
        for doubt in batch.disproved:
            for task in doubts.disprove(doubt):
                task.redone, task.chain = (*task.redone, doubt.cause), task.renewed_chain
                if is_reading_again:  # the kept body is what was disproved
                    moved = [host_of(task.url), task.key]
                    self._db.execute("UPDATE tasks SET host = ? WHERE key = ?", moved)
                self._revisit(task)

    async def admit_guest_tasks(self) -> bool:
        with self._store.transaction():
            gained = self._admission.admit_guest_tasks()
        for name in gained:
            self._activate(name)
        return bool(gained)

    async def trials(self) -> dict[str, Trial]:
        return self._store.shapes.all()

    async def swap_trial(self, shape: str, expected: Trial, new: Trial) -> Trial:
        with self._store.transaction():
            return self._store.shapes.swap(shape, expected, new)

    async def doubts(self) -> list[Doubt]:
        doubts, tally = self._store.doubts.open(), self._store.tally
        if tally["admitted"] == tally["done"]:
            return doubts
        return [doubt for doubt in doubts if not self._count_pending(doubt.host, 1)]

    async def provisional(self, doubt: Doubt, most: int) -> Provisional:
        return self._store.doubts.provisional(doubt, most)

    def _end_leases(self, leases: list[tuple[Lease, Result]]) -> None:
        for lease, result in leases:
            task = lease.task
            if task.chain or task.redone or task.meta or self._has_assets:
                self._store.make_way(lease.id, result)
            host = self._hosts[lease.host]
            host.held -= 1
            self._touched.add(host)
        self._db.executemany(
            "DELETE FROM pending WHERE host = ? AND id = ?",
            [(lease.host, lease.id) for lease, _ in leases],
        )
        self._scheduler.lent -= len(leases)

    def _admit(self, batch: Batch) -> None:
        self._store.waiting.add_yields(batch.yields)
        called = self._admission.line_up(batch.waiting, batch.calls)
        gained = self._admission.admit(batch.tasks + called)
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
        if self._successors:
            for lease, _ in batch.results:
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
            lease = Lease(task, task_id, name, host.state, depth)
            lease.previous = self._store.previous_page(task.key)
            host.ready.append(lease)
            host.held += 1
        self._activate(name)
        return True

    def _make_pending(self, host: str, task_id: int) -> bool:
        added = self._db.execute("INSERT OR IGNORE INTO pending VALUES (?, ?)", [host, task_id])
        self._store.tally["done"] -= added.rowcount
        return bool(added.rowcount)

    def reopen(self, is_wanted: Callable[[str, Stored], bool]) -> None:
        """Before the crawl starts: take back the records that `is_wanted`, to fetch them again."""
        with self._store.transaction() as db:
            rows = db.execute(
                "SELECT id, key, host, record, notes, links FROM records JOIN tasks USING (id) "
                "WHERE record IS NOT NULL"
            )
            for task_id, key, host, record, notes, links in rows:
                page = decode_page(record, notes, links)
                if is_wanted(key, page) and not page.notes.has_posted:
                    leads = leads_of(page.links, page.notes)  # which its next answer may lack
                    self._store.retractions.note_strays(page.record.url, leads)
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
            if host.state.given_up(self._clock.now()):
                self._note_abandoned(host)
                return
            self._hosts[name] = host
        host.has_more = True
        self._scheduler.wake(host)

    def _load(self, name: str) -> Host:
        row = self._db.execute("SELECT pace FROM hosts WHERE host = ?", [name]).fetchone()
        return Host(name, decode_host_state(row[0]) if row else HostState())

    def _search_for_hosts(self) -> None:
        while self._search_from is not None and len(self._hosts) < limits.ACTIVE_HOSTS:
            query = "SELECT min(host) FROM pending WHERE host > ?"
            (self._search_from,) = self._db.execute(query, [self._search_from]).fetchone()
            if self._search_from is not None:
                self._activate(self._search_from)
            elif self._must_search_again:
                self._search_from, self._must_search_again = "", False

    def _refill(self, host: Host) -> None:
        wanted = min(256, 4 * host.state.limit + 4)
        rows = self._db.execute(
            "SELECT id, depth, task FROM pending JOIN tasks USING (id) "
            "WHERE pending.host = ? AND pending.id > ? ORDER BY pending.id LIMIT ?",
            [host.name, host.cursor, wanted],
        ).fetchall()
        name, host_state = host.name, host.state
        leases = [
            Lease(decode_task(blob), id_, name, host_state, depth) for id_, depth, blob in rows
        ]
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
        now, rows = self._clock.now(), []
        for host in self._touched:
            is_given_up = host.state.given_up(now)
            host_state = msgspec.structs.replace(
                host.state, not_before=max(host.state.not_before, host.next_start)
            )
            rows.append((host.name, encode(host_state)))
            if is_given_up and (host.held or (host.has_more and self._count_pending(host.name, 1))):
                self._note_abandoned(host)
            is_idle = (
                host.held == len(host.ready) if is_given_up else not (host.held or host.has_more)
            )
            if is_idle and not host.permits:
                self._scheduler.forget(host)
                del self._hosts[host.name]
        self._touched.clear()
        self._db.executemany("INSERT OR REPLACE INTO hosts VALUES (?, ?)", rows)

    def _note_abandoned(self, host: Host) -> None:
        if len(self.abandoned) < 20:
            wait = host.state.not_before - self._clock.now()
            self.abandoned[host.name] = (
                host.state.abandoned or f"it asked us to wait {wait:,.0f} s more"
            )

    async def next_chance(self) -> float | None:
        chance = self._scheduler.next_chance(self._clock.now())
        if chance is not None:
            return chance
        with_permits = {name: host for name, host in self._hosts.items() if host.permits}
        if any(host.held or host.has_more for host in with_permits.values()):
            return math.inf
        if self._search_from is not None:
            self._hosts = with_permits  # the rest were given up
            return 0.0
        return None

    async def is_over(self, has_more_starts: bool) -> bool:
        return True

    def held_back(self) -> tuple[str, str] | None:
        host = self._scheduler.held_back
        return (host.name, host.state.reason) if host and host.ready else None

    async def backlog(self, host: str, most: int) -> int:
        return self._count_pending(host, most)

    def _count_pending(self, host: str, most: int) -> int:
        query = "SELECT count(*) FROM (SELECT 1 FROM pending WHERE host = ? LIMIT ?)"
        return int(self._db.execute(query, [host, most]).fetchone()[0])

    async def lines(self) -> Lines:
        return self._store.waiting.lines()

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
