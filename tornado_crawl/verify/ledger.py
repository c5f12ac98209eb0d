"""What the probes have ruled since the last commit. It goes into the state with the next."""

from typing import Literal

from tornado_crawl.frontier.protocol import Batch
from tornado_crawl.model import limits
from tornado_crawl.model.doubts import Doubt, Mark
from tornado_crawl.model.messages import Lease

_Ruling = Literal["confirmed", "disproved"]


class Ledger:
    def __init__(self) -> None:
        self._entries: list[tuple[Doubt, Mark | _Ruling]] = []
        self._entered = 0

    def mark(self, doubt: Doubt, lease: Lease, status: int = 200) -> None:
        """The caller sees to it that the lease's request may be repeated."""
        if len(lease.task.redone) < limits.REDOS:
            self._entries.append((doubt, Mark(doubt, lease, status)))

    def confirm(self, doubt: Doubt) -> None:
        self._entries.append((doubt, "confirmed"))

    def disprove(self, doubt: Doubt) -> None:
        """Have all its records made again."""
        self._entries.append((doubt, "disproved"))

    def enter(self, batch: Batch) -> None:
        """A frontier confirms first, then marks, and then disproves."""
        marks: dict[Doubt, list[Mark]] = {}
        for doubt, entry in self._entries:
            if isinstance(entry, Mark):
                marks.setdefault(doubt, []).append(entry)
            elif entry == "disproved":
                batch.disproved.append(doubt)
            elif doubt not in batch.disproved:
                batch.confirmed.append(doubt)
                marks.pop(doubt, None)
        batch.marks = [mark for some in marks.values() for mark in some]
        self._entered = len(self._entries)

    def on_commit(self) -> None:
        """Until now they were kept, since a commit may be cut short."""
        del self._entries[: self._entered]
        self._entered = 0
