"""One host's held answers, and how long it is worth waiting for later ones to clear them."""

from collections import Counter, deque

from tornado_crawl.model import limits
from tornado_crawl.verify.probe import Answer, Probe

_MOST_HELD, _MOST_HELD_BYTES = 2000, 32 * limits.MIB
#: Seconds for which an answer is held before something is done about it.
_LONGEST_HOLD = 5.0


class Ward:
    def __init__(self) -> None:
        self.held: deque[Answer] = deque()
        self.suspects: Counter[Probe] = Counter()
        self.is_being_checked = False
        self._size = 0
        #: When a further request would leave, and be answered, if there were any more to make.
        self._next_request_at = self._quiet_at = 0.0
        self._interval = 0.0

    @property
    def is_full(self) -> bool:
        return len(self.held) >= _MOST_HELD or self._size >= _MOST_HELD_BYTES

    def hold(self, answer: Answer) -> None:
        self.held.append(answer)
        self.suspects.update(answer.suspected_by)
        self._size += len(answer.response.body or b"")

    def note_traffic(self, answer: Answer, now: float) -> None:
        self._interval = answer.lease.host_state.interval
        self._next_request_at = now + min(1.5 * self._interval, 2 * _LONGEST_HOLD)
        self._quiet_at = self._next_request_at + 3 * answer.response.elapsed + 0.1

    def is_overdue(self, now: float, has_nothing_to_send: bool, has_some_in_flight: bool) -> bool:
        last_chance = self._quiet_at if has_some_in_flight else self._next_request_at
        if has_nothing_to_send and now >= last_chance:
            return True
        return now >= self.held[0].ended + _LONGEST_HOLD + 10 * self._interval

    def pop(self) -> Answer:
        answer = self.held.popleft()
        for probe in answer.suspected_by:
            self.suspects[probe] -= 1
            probe.on_leave(answer)
        self._size -= len(answer.response.body or b"")
        return answer

    def pop_until(self, moment: float) -> list[Answer]:
        """Let go of the answers that had come by then."""
        answers = []
        while self.held and self.held[0].ended <= moment:
            answers.append(self.pop())
        return answers
