"""Which of a host's pages are compared with how a guest sees them. It does no I/O."""

import re
from collections import Counter

from tornado_crawl.model.messages import Task

#: The first pages are compared whatever they are, but only so many of one shape of URL.
_FIRST_SAMPLES, _SAMPLES_OF_A_SHAPE = 16, 2
#: After those, only the first pages of a section that has had none, up to this many in all.
_MOST_SAMPLES = 64
#: Of the other pages, these of each template are asked for once as a guest, and then one in 64.
_FIRST_PROBES, _PAGES_TO_A_PROBE = (1, 4, 16), 64
#: However many templates there are, the probes are no more than a few, and one for so many pages.
_A_FEW_PROBES, _FEWEST_PAGES_TO_A_PROBE = 8, 40
_MOST_TEMPLATES = 4096
_MOST_RECENT = 6
_NUMBERS = re.compile(r"\d+")


class Sampler:
    def __init__(self) -> None:
        self._shapes: Counter[str] = Counter()
        self._sections: Counter[str] = Counter()
        self._templates: Counter[str] = Counter()
        self._unsampled = self._probes = 0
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

    def wants_probe(self, task: Task) -> bool:
        """Count a page that is no sample. Return whether it is to be asked for as a guest."""
        if len(self._templates) == _MOST_TEMPLATES:
            self._templates.clear()
        self._unsampled += 1
        self._templates[template := template_of(task)] += 1
        number = self._templates[template]
        is_due = number in _FIRST_PROBES or not number % _PAGES_TO_A_PROBE
        is_wanted = is_due and (
            self._probes < _A_FEW_PROBES + self._unsampled // _FEWEST_PAGES_TO_A_PROBE
        )
        self._probes += is_wanted
        return is_wanted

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


def template_of(task: Task) -> str:
    """Pages in one folder, with the same parameters, are likely to come from one template.

    >>> [template_of(Task(f"http://h/{path}")) for path in ("about/", "item/7", "item/8/?b=1&a=2")]
    ['http://h?', 'http://h/item?', 'http://h/item?a&b']
    """
    path, _, query = task.url.partition("?")
    names = sorted(pair.partition("=")[0] for pair in query.split("&"))
    return _NUMBERS.sub("", f"{path.removesuffix('/').rpartition('/')[0]}?{'&'.join(names)}")


def worth_looking_back_at(tasks: list[Task], total: int) -> list[Task]:
    """`tasks` are spread evenly over `total` pages. Return a few, and some of other templates."""
    count = max(_A_FEW_PROBES, total // (4 * _PAGES_TO_A_PROBE))
    spread = tasks[:: max(1, -(-len(tasks) // count))]
    covered = set(map(template_of, spread))
    others = {template_of(task): task for task in tasks if template_of(task) not in covered}
    return spread + list(others.values())[:_A_FEW_PROBES]


def _section(task: Task) -> str:
    """The first folder of the path, or the one below a language such as /en/."""
    folders = shape_of(task).partition("?")[0].split("/")[3:-1]
    return next((folder for folder in folders if len(folder) > 2), "")
