"""Which of a host's pages are compared with how a guest sees them. It does no I/O."""

import re
from collections import Counter

from tornado_crawl.model.messages import Task

#: The first pages are compared whatever they are, but only so many of one shape of URL.
_FIRST_SAMPLES, _SAMPLES_OF_A_SHAPE = 16, 2
#: After those, only the first pages of a section that has had none, up to this many in all.
_MOST_SAMPLES = 64
#: This many other pages are asked for once as a guest, and then one in ten.
_FIRST_PROBES, _PAGES_TO_A_PROBE = 256, 10
_MOST_RECENT = 6
_NUMBERS = re.compile(r"\d+")


class Sampler:
    def __init__(self) -> None:
        self._shapes: Counter[str] = Counter()
        self._sections: Counter[str] = Counter()
        self._unsampled = 0
        #: The latest pages that were served, one of each shape of URL.
        self._recent: dict[str, Task] = {}

    @property
    def has_had_first_samples(self) -> bool:
        return self._shapes.total() >= _FIRST_SAMPLES

    def wants_sample(self, task: Task) -> bool:
        if task.role != "page" or self._shapes.total() >= _MOST_SAMPLES:
            return False
        if self.has_had_first_samples:
            return self._sections[_section(task)] < _SAMPLES_OF_A_SHAPE
        return self._shapes[shape_of(task)] < _SAMPLES_OF_A_SHAPE

    def count_sample(self, task: Task) -> None:
        self._shapes[shape_of(task)] += 1
        self._sections[_section(task)] += 1

    def is_in_a_new_section(self, sample: Task) -> bool:
        return self._sections[_section(sample)] <= _SAMPLES_OF_A_SHAPE

    def count_other_page(self) -> bool:
        """Return whether this one, which is no sample, is to be asked for as a guest."""
        self._unsampled += 1
        return self._unsampled <= _FIRST_PROBES or not self._unsampled % _PAGES_TO_A_PROBE

    def start_again(self) -> None:
        self._shapes.clear()
        self._sections.clear()

    def note_served(self, task: Task) -> None:
        shape = shape_of(task)
        self._recent.pop(shape, None)
        self._recent[shape] = task
        if len(self._recent) > _MOST_RECENT:
            del self._recent[next(iter(self._recent))]

    def recent_pages(self, forget: bool = False) -> list[Task]:
        """The latest comes first."""
        pages = list(reversed(self._recent.values()))
        if forget:
            self._recent.clear()
        return pages


def shape_of(task: Task) -> str:
    return _NUMBERS.sub("", task.url)


def _section(task: Task) -> str:
    """The first folder of the path, or the one below a language such as /en/."""
    folders = shape_of(task).partition("?")[0].split("/")[3:-1]
    return next((folder for folder in folders if len(folder) > 2), "")
