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
#: How much of a page's yield is for its text, and how much for what its new links promise.
_FOR_TEXT = _FOR_LINKS = 0.5
#: A file may be the content, or only another format of a page.
_FOR_A_FILE = 0.5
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
        #: By the hash of a text or a title, that of the form of URL that had it first.
        self._texts: dict[int, int] = {}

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
            lines[Shape.parse(shape).host].add_yield(shape, total)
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
        ended = self._note_results(batch, leads)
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

    def _hold_back(self, batch: Batch) -> defaultdict[str, float]:
        """Return, for each page, what its links promise."""
        found: defaultdict[tuple[str, str], list[Task]] = defaultdict(list)
        direct = []
        for task in batch.tasks:
            # A static page is no view of another, so it waits only if pages are few.
            if (self._max_pages or not task.url.endswith(".html")) and self._may_wait(task):
                found[host_of(task.url), task.referrer or ""].append(task)
            else:
                direct.append(task)
        batch.tasks = direct
        leads: defaultdict[str, float] = defaultdict(float)
        for (host, page), tasks in found.items():
            leads[page] += self._line_up(host, page, tasks, batch)
        return leads

    def _may_wait(self, task: Task) -> bool:
        """Only a plain link does."""
        is_plain = task.counts_as_page and task.depth and task.referrer and task.method == "GET"
        if not is_plain or task.seed or task.by_handler or task.trail or task.meta or task.inputs:
            return False
        return not (self._was_read and self._was_read(task.key))

    def _line_up(self, host: str, page: str, tasks: list[Task], batch: Batch) -> float:
        """Put a page's links to one host in their queues, and return what they promise."""
        if host not in self._lines and len(self._lines) >= _MOST_HOSTS:
            batch.tasks += tasks
            return 0.0
        line = self._lines.get(host) or self._lines.setdefault(host, Line())
        shapes, promise = self._shaper.shapes_of(host, [task.url for task in tasks], page), 0.0
        for task, shape in zip(tasks, shapes, strict=True):
            if (name := str(shape)) not in line.shapes and len(line.shapes) >= _MOST_SHAPES:
                batch.tasks.append(task)
                continue
            task.shape, line.shapes[name] = name, shape
            promise += shape.promise if promise < 1 else 0.0
            if not (line.sizes or self._max_pages) and line.is_proven(name):
                batch.tasks.append(task)
            else:
                queue = Queue(name, task.depth)
                line.sizes[queue] = line.sizes.get(queue, 0) + 1
                batch.waiting.append((queue, task))
                self._hungry.add(host)
        return promise

    def _note_results(self, batch: Batch, leads: dict[str, float]) -> Counter[str]:
        """Add to the yields. Return how many tasks of each host have ended."""
        ended: Counter[str] = Counter()
        gains: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        for lease, result in batch.results:
            if not (line := self._lines.get(host := lease.host)):
                continue
            if host not in ended:
                self._places[host] = _places_at(lease.host_state)
            ended[host] += 1
            if parked := self._parked.get(host):
                parked.discard(lease.id)
            if (record := result.record) and not line.first_title:
                line.first_title = record.title
            if record and (shape := lease.task.shape):
                links = min(1.0, leads.get(lease.task.url, 0.0))
                gains[host, shape].append(
                    _FOR_TEXT * self._new_text(line, result) + _FOR_LINKS * links
                )
        for (host, shape), each in gains.items():
            batch.yields[shape] = gained = Yield(len(each), sum(each))
            self._lines[host].add_yield(shape, gained)
        return ended

    def _new_text(self, line: Line, result: Result) -> float:
        """A view keeps the text of its page, or the title that another form of URL had first."""
        record, shape, texts = result.record, line.shape(result.task.shape), self._texts
        assert record
        if len(texts) > limits.SEEN_CACHE:
            texts.clear()
        if record.outcome != "ok" or (text := hash((shape.host, result.notes.digest))) in texts:
            return 0.0
        form = texts[text] = hash((shape.path, shape.query))
        if record.title is None:
            return _FOR_A_FILE
        is_own = texts.setdefault(hash((shape.host, record.title)), form) == form
        return float(is_own or record.title == line.first_title)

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
