"""Which of a host's answers can be believed yet. It does no I/O, and is handed the time.

An answer is believed only if the site was itself when it gave it. Most show that by their looks.
Any other is held until a later request is served with a different page. If many that look alike
pile up instead, or one may be a guest's, a health check has to decide.
"""

from collections import Counter, deque
from collections.abc import Callable

from msgspec import Struct

from tornado_crawl.model import limits
from tornado_crawl.model.messages import Lease, Response, Task
from tornado_crawl.policy import looks
from tornado_crawl.policy.looks import Look

#: This many held answers of one look call for a check. Each false alarm doubles the number.
RUN = 4
_LONGEST_RUN = 128
_MOST_HELD, _MOST_HELD_BYTES = 2000, 32 * limits.MIB
#: Seconds for which an answer is held before something is done about it.
_LONGEST_HOLD = 5.0
#: Suspect answers stop being asked for again once this many have turned out to be true.
_MOST_SECOND_LOOKS = 8
#: How many believed answers are remembered, in case they turn out to be the first of a wall.
_REMEMBERED = 16
#: The same for refusals, which are asked for again at the end unless they are only just made.
_MOST_REFUSALS, _MOST_KINDS_OF_REFUSAL, _AGE_OF_AN_OLD_REFUSAL = 20_000, 8, 1.0
_MOST_FOLDERS = 256
_NO_LOOK = Look.parse("")


class Answer(Struct, gc=False):
    lease: Lease
    response: Response
    look: Look
    ended: float
    #: It is a refusal, or has a wall's words in its title.
    is_suspect: bool
    #: Nothing shows that we were still logged in.
    may_be_guests: bool
    is_challenge: bool


class Doubts:
    """One host's held answers."""

    def __init__(self) -> None:
        self.held: deque[Answer] = deque()
        self.in_flight = 0
        self.is_being_checked = False
        self._kinds: Counter[tuple[int, bytes]] = Counter()
        self._size = self._guests = 0
        self._run = RUN
        self._has_run = False
        self._last = _NO_LOOK
        #: The latest wall that passed for a page. Its last answers may come after it has lifted.
        self._wall = _NO_LOOK
        #: When a further request would have been answered, if there were any more to make.
        self._quiet_at = self._next_request_at = 0.0
        self._interval = 0.0
        #: The look of the host's good page, parsed, and the page that may be the next good one.
        self._good = ("", _NO_LOOK)
        self._candidate = ("", _NO_LOOK, 0.0)
        self._believed: deque[tuple[Task, Look]] = deque(maxlen=_REMEMBERED)
        #: How often each status was suspect, and the leases that are being asked for again.
        self._suspects: Counter[int] = Counter()
        self._asked_again: set[int] = set()
        self._true_suspects = 0
        #: The first page that each top folder served.
        self._neighbours: dict[str, tuple[str, Look]] = {}
        #: For each kind of suspect that was believed: its look, when it began, and its tasks.
        self._refusals: dict[tuple[int, bytes], tuple[Look, float, list[Task]]] = {}

    @property
    def is_full(self) -> bool:
        return len(self.held) >= _MOST_HELD or self._size >= _MOST_HELD_BYTES

    @property
    def needs_check(self) -> bool:
        return self._has_run or self._guests >= self._run or self.is_full

    def hear(
        self,
        lease: Lease,
        response: Response,
        now: float,
        may_be_guests: bool,
        believe: Callable[[Answer], None],
    ) -> None:
        """Take an answer, and `believe` it, or those that it clears of doubt, or none."""
        task, pace, held = lease.task, lease.pace, self.held
        look = looks.look_of(task, response)
        if pace.good_look != self._good[0]:
            self._good = (pace.good_look, Look.parse(pace.good_look))
        is_repeat = look.is_like(self._last) or bool(held and look.is_like(held[-1].look))
        self._last = look
        # A host that has never served a page has no way to show that it is not itself.
        is_familiar = not pace.good_page or look.is_like(self._good[1])
        is_bare = looks.is_bare(task, response)
        is_challenge = is_bare and looks.is_challenge(response, look)
        is_suspect = is_challenge or (
            not is_familiar and (looks.sounds_like_a_wall(look) or look.is_like(self._wall))
        )
        answer = Answer(lease, response, look, now, is_suspect, may_be_guests, is_challenge)
        if is_suspect:
            self._suspects[look.status] += 1
        elif lease.id in self._asked_again:
            self._asked_again.remove(lease.id)
            self._true_suspects = 0  # it was a wall
        if looks.is_served(response) and not is_suspect and (is_familiar or not is_repeat):
            if held and not (self._has_run or self.is_being_checked or pace.wall_look):
                self._clear_by(answer, believe)
            self._note_good_page(answer)
        is_doubtful = is_suspect or is_repeat or pace.wall_look or is_bare
        if may_be_guests or (is_doubtful and not is_familiar):
            self._hold(answer)
        else:
            self._believed.append((task, look))
            believe(answer)
        if held:
            self._interval = pace.interval
            self._next_request_at = now + min(1.5 * pace.interval, 2 * _LONGEST_HOLD)
            self._quiet_at = self._next_request_at + 3 * response.elapsed + 0.1

    def _clear_by(self, proof: Answer, believe: Callable[[Answer], None]) -> None:
        held = self.held
        while held and held[0].ended <= proof.response.started:
            if held[0].look.is_like(proof.look) or (held[0].may_be_guests and proof.may_be_guests):
                break
            believe(self._pop())

    def _note_good_page(self, answer: Answer) -> None:
        """A wall's first answer may pass for a page, so only one that another follows will do."""
        task, pace, look = answer.lease.task, answer.lease.pace, answer.look
        if task.method != "GET" or (pace.good_page and (task.role != "page" or look.status == 304)):
            return
        if len(self._neighbours) < _MOST_FOLDERS and (folder := _top_folder(task.url)):
            self._neighbours.setdefault(folder, (task.url, look))
        if pace.good_page and (answer.may_be_guests or pace.wall_look):
            return  # after a new login it would look different; and a wall may spare it
        url, earlier, ended = self._candidate
        if not pace.good_page:
            url, earlier = task.url, look
        elif url and (answer.response.started < ended or look.is_like(earlier)):
            return
        if url:
            pace.good_page, pace.good_look = url, str(earlier)
            self._good = (pace.good_look, earlier)
        self._candidate = (task.url, look, answer.ended)

    def _hold(self, answer: Answer) -> None:
        self.held.append(answer)
        self._size += answer.response.size or 0 if answer.response.body else 0
        self._guests += answer.may_be_guests
        kind = answer.look.status, answer.look.label
        self._kinds[kind] += 1
        self._has_run |= self._kinds[kind] >= self._run

    def _pop(self) -> Answer:
        answer = self.held.popleft()
        self._size -= answer.response.size or 0 if answer.response.body else 0
        self._guests -= answer.may_be_guests
        kind = answer.look.status, answer.look.label
        self._kinds[kind] -= 1
        if not self._kinds[kind]:
            del self._kinds[kind]
        return answer

    def deserves_second_look(self, suspect: Answer) -> bool:
        """A wall may have lifted before there was a run. A host's only refusal is believed."""
        lease_id, look = suspect.lease.id, suspect.look
        if lease_id in self._asked_again:
            self._asked_again.remove(lease_id)
            self._true_suspects += 1
            return False
        is_lone_refusal = look.status != 200 and self._suspects[look.status] < 2
        if is_lone_refusal or self._true_suspects + len(self._asked_again) >= _MOST_SECOND_LOOKS:
            return False
        self._asked_again.add(lease_id)
        return True

    def note_refusal(self, suspect: Answer) -> None:
        """Remember a suspect answer that is believed."""
        kind = suspect.look.status, suspect.look.label
        if kind in self._refusals or len(self._refusals) < _MOST_KINDS_OF_REFUSAL:
            _, _, tasks = self._refusals.setdefault(kind, (suspect.look, suspect.ended, []))
            if len(tasks) < _MOST_REFUSALS:
                tasks.append(suspect.lease.task)

    def take_old_refusals(self, now: float) -> list[tuple[Look, list[Task]]]:
        """Return each run of them that has had the time to pass, if it was a wall after all."""
        runs, self._refusals = self._refusals.values(), {}
        return [
            (look, tasks)
            for look, began, tasks in runs
            if len(tasks) >= RUN and now >= began + _AGE_OF_AN_OLD_REFUSAL
        ]

    def neighbour_of_run(self) -> tuple[str, Look] | None:
        """Return a page that was good in the folder of a run, unless it began that very run."""
        sample = self.sample_of_run()
        neighbour = self._neighbours.get(_top_folder(sample.lease.task.url)) if sample else None
        is_other = sample and neighbour and neighbour[1].label != sample.look.label
        return neighbour if is_other else None

    def retract(self, wall: Look) -> list[Task]:
        """Return the tasks whose answers passed for pages before the wall was known."""
        fooled = [task for task, look in self._believed if look.is_like(wall)]
        self._believed.clear()
        self._wall = wall
        return fooled

    def is_due(self, now: float, has_nothing_to_send: bool) -> bool:
        """Whether it is no use waiting for later answers to clear the held ones."""
        if has_nothing_to_send and now >= (
            self._quiet_at if self.in_flight else self._next_request_at
        ):
            return True
        return now >= self.held[0].ended + _LONGEST_HOLD + 10 * self._interval

    def sample_of_run(self) -> Answer | None:
        """Return the latest held answer of the commonest look, if there are enough for a run."""
        for kind, count in self._kinds.most_common(1):
            alike = (a for a in reversed(self.held) if (a.look.status, a.look.label) == kind)
            return next(alike) if count >= RUN else None
        return None

    def release(self, until: float, was_checked: bool = False) -> list[Answer]:
        """Let go of the answers that had come by a time."""
        released = []
        while self.held and self.held[0].ended <= until:
            released.append(self._pop())
        if was_checked:
            self._run = min(2 * self._run, _LONGEST_RUN)
        self._has_run = max(self._kinds.values(), default=0) >= self._run
        return released

    def distrust(self) -> list[Answer]:
        """The site was not itself. Let go of all, and be quick to doubt it again."""
        self._run, self._candidate = RUN, ("", _NO_LOOK, 0.0)
        return self.release(float("inf"))


def _top_folder(url: str) -> str:
    """Return the first part of the path, or nothing if it is the only part and has no query."""
    parts = url.split("/", 4)
    if len(parts) > 4:
        return parts[3]
    return parts[3].partition("?")[0] if "?" in parts[3] else ""
