"""Lets offered tasks into a state file: once each, and within `--depth` and `--max-pages`."""

from collections import deque
from collections.abc import Callable, Iterable

from tornado_crawl.frontier.protocol import TOO_DEEP, TOO_MANY
from tornado_crawl.model.messages import Task
from tornado_crawl.model.waiting import WAITING, Queue
from tornado_crawl.store.format import decode_notes, decode_task, encode
from tornado_crawl.store.state import Store

_GUEST_TASKS_AT_ONCE = 10_000


class Admission:
    """Its methods run inside the caller's transaction."""

    def __init__(
        self,
        store: Store,
        depth: int | None,
        max_pages: int | None,
        promote: Callable[[int, Task], None] | None,
    ) -> None:
        """In a crawl with assets, `promote` is told of each page that takes an asset's place."""
        self._promote = promote
        self._store = store
        self._db = store.db
        self._depth = depth
        self._max_pages = max_pages
        #: The reason that will be true of a link that is never called.
        self._why_it_waits = WAITING if max_pages is None else TOO_MANY
        self._offers: deque[Task] = deque()

    def admit(self, tasks: list[Task]) -> list[str]:
        """Make the new ones among `tasks` pending. Return the hosts that gained any."""
        db, tally = self._db, self._store.tally
        (last,) = db.execute("SELECT coalesce(max(id), 0) FROM tasks").fetchone()
        if self._depth is None and self._max_pages is None and not self._promote:
            self._store.add_tasks(tasks)
        else:
            self._offers += tasks
            while self._offers:
                self._consider(self._offers.popleft())
        tally["admitted"] += db.execute(
            "INSERT OR FAIL INTO pending SELECT host, id FROM tasks WHERE id > ?", [last]
        ).rowcount
        return [
            host for (host,) in db.execute("SELECT DISTINCT host FROM tasks WHERE id > ?", [last])
        ]

    def line_up(self, waiting: list[tuple[Queue, Task]], calls: list[Queue]) -> list[Task]:
        """Return what is to be offered now: what is called, and what waiting would not help."""
        store, offers, new = self._store, [], []
        known = store.known_among([task.key for _, task in waiting])
        for queue, task in waiting:
            if task.key in known or (self._depth is not None and task.depth > self._depth):
                offers.append(task)
            else:
                new.append((queue, task))
        store.set_aside([task for _, task in new], self._why_it_waits)
        store.waiting.add(new)
        return offers + store.waiting.take(calls)

    def keep_for_guests(self, tasks: list[Task]) -> None:
        self._db.executemany(
            "INSERT INTO guest_tasks VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE "
            "SET depth = excluded.depth, task = excluded.task WHERE excluded.depth < depth",
            [(task.key, task.depth, encode(task)) for task in tasks],
        )

    def admit_guest_tasks(self) -> list[str]:
        """Admit the next of those that are still refused, as far as the limits allow."""
        room = _GUEST_TASKS_AT_ONCE
        if self._max_pages is not None:
            room = max(0, min(room, self._max_pages - self._store.tally["pages"]))
        rows = self._db.execute(
            "SELECT guest_tasks.task FROM guest_tasks JOIN refused USING (key) "
            "WHERE key NOT IN (SELECT key FROM tasks) "
            "AND guest_tasks.depth <= coalesce(?, guest_tasks.depth) "
            "ORDER BY guest_tasks.depth, key LIMIT ?",
            [self._depth, room],
        )
        return self.admit([decode_task(blob) for (blob,) in rows.fetchall()])

    def _consider(self, task: Task) -> None:
        query, tally = "SELECT id, depth, task FROM tasks WHERE key = ?", self._store.tally
        task_id, depth, blob = self._db.execute(query, [task.key]).fetchone() or (0, 0, None)
        if blob and self._promote and task.role == "asset":
            return  # being needed as an asset brings no page nearer
        if blob and not (self._promote and decode_task(blob).role == "asset"):
            if self._depth is not None and task.depth < depth:
                self._set_depth(task_id, task.depth)
                self._offer_links(task_id, task.url, task.depth)
        elif reason := self._refusal(task, tally["pages"]):
            self._store.set_aside([task], reason)
        else:
            tally["pages"] += task.counts_as_page
            if blob and self._promote:
                self._set_depth(self._store.replace_task(task), task.depth)
                self._promote(task_id, task)
            else:
                self._store.add_tasks([task])

    def _set_depth(self, task_id: int, depth: int) -> None:
        self._db.execute("UPDATE tasks SET depth = ? WHERE id = ?", [depth, task_id])

    def _refusal(self, task: Task, pages: int) -> str | None:
        if self._depth is not None and task.depth > self._depth:
            return TOO_DEEP
        if self._max_pages is not None and pages >= self._max_pages and task.counts_as_page:
            return TOO_MANY
        return None

    def note_depth(self, task_id: int, url: str, claimed_at: int) -> None:
        """A task may have been brought nearer while it was out; then so are its links."""
        (depth,) = self._db.execute("SELECT depth FROM tasks WHERE id = ?", [task_id]).fetchone()
        if depth < claimed_at:
            self._offer_links(task_id, url, depth)

    def _offer_links(self, task_id: int, url: str, depth: int) -> None:
        """Offer a finished page's stored links again, now that it is nearer."""
        query = "SELECT links, notes FROM records WHERE id = ?"
        for links, blob in self._db.execute(query, [task_id]).fetchall():
            notes = decode_notes(blob)
            assets = () if self._promote else notes.assets
            self._offer_again([*(task.key for task in notes.tasks), *assets], url, depth)
            self._offer_again(links.split(), url, depth + 1)

    def _offer_again(self, keys: Iterable[str], referrer: str, depth: int) -> None:
        query = (
            "SELECT task, depth FROM tasks WHERE key = ?1 UNION ALL "
            "SELECT task, depth FROM refused WHERE key = ?1 AND task IS NOT NULL"
        )
        for key in keys:
            for blob, known_depth in self._db.execute(query, [key]):  # an asset, and its page
                if depth < known_depth:
                    task = decode_task(blob)
                    task.depth, task.referrer = depth, referrer
                    self._offers.append(task)

    def apply_changed_limits(self) -> None:
        """On a resume: set aside what the limits now forbid, and admit what they now allow."""
        db, tally = self._db, self._store.tally
        if self._depth is not None or self._max_pages is not None:
            done = db.execute("SELECT task FROM tasks JOIN records USING (id)")
            tally["pages"] = sum(decode_task(blob).counts_as_page for (blob,) in done)
            waiting = (
                "SELECT id, host, depth, task FROM tasks WHERE id NOT IN (SELECT id FROM records)"
            )
            for task_id, host, depth, blob in db.execute(waiting):
                task = decode_task(blob)
                task.depth = depth
                if reason := self._refusal(task, tally["pages"]):
                    self._store.set_aside([task], reason)
                    db.execute("DELETE FROM pending WHERE host = ? AND id = ?", [host, task_id])
                    db.execute("DELETE FROM tasks WHERE id = ?", [task_id])
                    tally["admitted"] -= 1
                else:
                    tally["pages"] += task.counts_as_page
        self._store.waiting.give_reason(self._why_it_waits)
        set_aside = db.execute(
            "SELECT task FROM refused WHERE task IS NOT NULL AND depth <= coalesce(?, depth) "
            "AND (? OR key NOT IN (SELECT key FROM tasks)) "
            "AND key NOT IN (SELECT key FROM waiting) ORDER BY depth",
            [self._depth, bool(self._promote)],
        )
        while rows := set_aside.fetchmany(2000):
            self.admit([decode_task(blob) for (blob,) in rows])
