"""Holds found links back by their shape, and calls them in as each host's backlog runs low.

A frontier stays first in, first out. What waits, and what each shape has yielded, is committed to
it, and the copy here is read from it anew whenever the two may have come apart.
"""

from collections import Counter, defaultdict
from collections.abc import Callable

from tornado_crawl.frontier.protocol import Batch, Frontier
from tornado_crawl.model import limits
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.messages import Lease, Result, Task
from tornado_crawl.model.waiting import Queue, Yield
from tornado_crawl.order.line import Line
from tornado_crawl.order.shapes import Shape, Shaper
from tornado_crawl.urls import host_of

#: Links of further hosts and shapes do not wait.
_MOST_HOSTS, _MOST_SHAPES = 256, 1024
#: How much of a page's yield is for its text. The rest is for the kinds of link that it has.
_FOR_TEXT = 0.5
#: Doubtful links fill only so many places at first, and one more for every few pages read.
_FIRST_PLACES, _PAGES_A_PLACE = 8, 6
#: In a cluster: how often to learn what the others have found, and how many to keep supplied.
_SECONDS_OUT_OF_DATE, _NODES = 0.25, 4


class Usher:
    def __init__(
        self,
        frontier: Frontier,
        max_pages: int | None,
        was_read: Callable[[str], object] | None,
        clock: Clock,
    ) -> None:
        """When kept pages are read again, those of which `was_read` says so go first."""
        self._frontier = frontier
        self._max_pages = max_pages
        self._was_read = was_read
        self._now = clock.now
        self._shaper = Shaper()
        self._lines: dict[str, Line] = {}
        self._read_at: float | None = None
        #: How many requests each host takes at once, and the hosts that may need more links.
        self._places: dict[str, int] = {}
        self._hungry: set[str] = set()
        self._parked: dict[str, set[int]] = {}
        self.has_a_free_place = False
        self._texts: set[int] = set()

    def forget(self) -> None:
        self._read_at = None

    def note_parked(self, lease: Lease) -> None:
        """Its answer is held, or it waits for a retry. So it is pending, but fills no place."""
        if (line := self._lines.get(lease.host)) and line.sizes:
            self._parked.setdefault(lease.host, set()).add(lease.id)
            self._hungry.add(lease.host)
            self.has_a_free_place = True

    async def has_more(self) -> bool:
        """The frontier has run dry. Say whether the next commit will call any link."""
        await self._read()
        self._was_read = None  # all those have been
        if not (self._hungry and await self._room()):
            return False
        return any([not await self._frontier.backlog(host, 1) for host in self._hungry])

    async def _read(self) -> None:
        stored, self._read_at = await self._frontier.lines(), self._now()
        lines: defaultdict[str, Line] = defaultdict(Line)
        for queue, size in stored.sizes.items():
            lines[Shape.parse(queue.shape).host].sizes[queue] = size
        for shape, total in stored.yields.items():
            lines[Shape.parse(shape).host].yields[shape] = total
        self._lines, self._parked = dict(lines), {}
        self._hungry = {host for host, line in lines.items() if line.sizes}

    async def _room(self) -> int:
        if self._max_pages is None:
            return limits.RANGE_SIZE
        return max(0, self._max_pages - (await self._frontier.tally())["pages"])

    async def arrange(self, batch: Batch) -> None:
        """Take the links that are to wait out of a batch, and add the calls for those to go in."""
        is_old = (
            self._frontier.is_remote and self._now() > (self._read_at or 0) + _SECONDS_OUT_OF_DATE
        )
        if self._read_at is None or is_old:
            await self._read()
        leads, self.has_a_free_place = self._hold_back(batch), False
        if self._was_read or not self._lines:
            return
        ended: Counter[str] = Counter()
        for lease, result in batch.results:
            if line := self._lines.get(lease.host):
                ended[lease.host] += 1
                self._parked.get(lease.host, set()).discard(lease.id)
                self._places[lease.host] = _places_at(lease.host_state)
                if result.record and not line.first_title:
                    line.first_title = result.record.title
                if lease.task.shape and result.record:
                    self._note_yield(line, result, leads[lease.task.url], batch)
        hungry = [host for host in self._hungry | ended.keys() if self._lines[host].sizes]
        self._hungry = set()
        room = (
            await self._room() - sum(task.counts_as_page for task in batch.tasks) if hungry else 0
        )
        for host in sorted(hungry):
            called = await self._call(host, ended[host], room) if room > 0 else []
            batch.calls += called
            room -= len(called)
            if called:  # they may turn out to be known already
                self._hungry.add(host)

    def _hold_back(self, batch: Batch) -> defaultdict[str | None, float]:
        """Return, for each page, what its links promise of new things."""
        leads: defaultdict[str | None, float] = defaultdict(float)
        direct = []
        for task in batch.tasks:
            line = self._line_for(task)
            shape = line and self._shaper.shape_of(host_of(task.url), task.url)
            name = str(shape)
            if not (line and shape and (name in line.yields or len(line.yields) < _MOST_SHAPES)):
                direct.append(task)
                continue
            task.shape = name
            line.yields.setdefault(name, Yield())
            leads[task.referrer] += shape.promise * shape.names_something_new
            if not (line.sizes or self._max_pages) and line.is_proven(name):
                direct.append(task)
            else:
                queue = Queue(name, task.depth)
                line.sizes[queue] = line.sizes.get(queue, 0) + 1
                batch.waiting.append((queue, task))
                self._hungry.add(shape.host)
        batch.tasks = direct
        return leads

    def _line_for(self, task: Task) -> Line | None:
        """Only a plain link waits. A static page is no view of another, unless pages are few."""
        if task.url.endswith(".html") and not self._max_pages:
            return None
        is_plain = task.counts_as_page and task.depth and task.referrer and task.method == "GET"
        if not is_plain or task.seed or task.by_handler or task.trail or task.meta or task.inputs:
            return None
        if self._was_read and self._was_read(task.key):
            return None
        host = host_of(task.url)
        if host not in self._lines and len(self._lines) < _MOST_HOSTS:
            self._lines[host] = Line()
        return self._lines.get(host)

    def _note_yield(self, line: Line, result: Result, leads: float, batch: Batch) -> None:
        """A view of a page keeps that page's title, or else its whole text."""
        record, shape = result.record, result.task.shape
        assert record
        host = host_of(record.url)
        title = record.url if record.title in (None, line.first_title) else record.title
        texts = {hash((host, title)), hash((host, result.notes.digest))}
        is_new = record.outcome == "ok" and self._texts.isdisjoint(texts)
        if len(self._texts) > limits.SEEN_CACHE:
            self._texts.clear()
        self._texts |= texts
        gained = Yield(1, _FOR_TEXT * is_new + (1 - _FOR_TEXT) * min(1.0, leads))
        for totals in (line.yields, batch.yields):
            totals[shape] = totals.get(shape, Yield()).plus(gained)

    async def _call(self, host: str, ended: int, room: int) -> list[Queue]:
        """Keep enough pending to fill the host's places until the next commit, and no more."""
        line, places = self._lines[host], self._places.get(host, 1)
        places *= _NODES if self._frontier.is_remote else 1
        wide = places + 2 * max(0, ended - 1)
        narrow = min(places, _FIRST_PLACES + line.pages // _PAGES_A_PLACE) + ended // 2
        absent = ended + len(self._parked.get(host, ()))
        pending = await self._frontier.backlog(host, wide + absent) - absent
        if pending >= wide:
            return []
        most = min(room, wide - pending)
        # Rich shapes may keep the backlog full, and the others must still have their turns.
        return line.call(min(most, max(narrow - pending, (ended + 1) // 2)), most)


def _places_at(host: HostState) -> int:
    """Where its pace holds a host back, one more task stands ready, to show that it does."""
    return (1 if host.interval else host.limit) + bool(host.reason)
