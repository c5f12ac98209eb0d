"""Learns which links only lead to more of the same: by a parameter, a calendar, facets or a series.

A link that may be such a variant gets a *watch*, and its page is judged. Every rule needs
*near-duplicates*, which show nothing of their own, so a series goes on while it has something new.
What is learnt is kept in memory, and a resumed crawl learns it again.
"""

from collections import Counter

from msgspec.structs import replace

from tornado_crawl.model import limits
from tornado_crawl.model.messages import Result, Task
from tornado_crawl.model.patterns import regex
from tornado_crawl.model.variants import Novelty, Outline, Watch
from tornado_crawl.traps.calendars import Calendars, is_dated
from tornado_crawl.traps.facets import PathFacets, QueryFacets, narrows
from tornado_crawl.traps.idle import IdleParameters
from tornado_crawl.traps.novelty import PageType, Seen
from tornado_crawl.traps.series import PAGED_PATH, Series
from tornado_crawl.traps.shapes import TRAP
from tornado_crawl.urls.parameters import PAGING, Parameters, differing, split, without_numbers

CALENDAR = f"{TRAP}a calendar that shows nothing new"
FACETS = f"{TRAP}facets (filters and orders) that show nothing new"
REPEATS = f"{TRAP}a series of pages that only repeat"
SAME_PAGE = f"{TRAP}the same page again, whatever the parameter "

_VALUE = regex(r"=[^&]*")
#: After this many pages in a row with content of their own, a form of URL is only sampled.
_TRUSTED_AFTER, _SAMPLE = 50, 16


def is_learnt(reason: str) -> bool:
    """Such a refusal holds for one link only: another page may still lead to its URL."""
    return reason.startswith((CALENDAR, FACETS, REPEATS, SAME_PAGE))


def _form_of(url: str) -> str:
    return _VALUE.sub("", url) if "?" in url else "/" * url.count("/")


def _may_be_in_series(page: Task) -> bool:
    return page.depth >= limits.WATCHED_DEPTH or bool(PAGED_PATH.search(page.url))


class Variants:
    def __init__(self, parameters: Parameters, is_on: bool) -> None:
        self._is_on = is_on
        self._is_kept = parameters.is_kept
        self._seen = Seen()
        self._idle = IdleParameters()
        self._calendars = Calendars()
        self._facets = QueryFacets()
        self._path_facets = PathFacets()
        self._series = Series()
        #: By the form of their URLs, how many pages in a row had content of their own.
        self._fruitful: Counter[str] = Counter()
        self._unwatched = 0

    def watches(self, page: Result, links: list[str]) -> dict[str, Watch]:
        """Return a watch for each of a page's new links that may be a variant."""
        if not self._is_on:
            return {}
        task = page.task
        watched = [url for url in links if (self._is_due(url) if "?" in url else is_dated(url))]
        if _may_be_in_series(task) or self._is_path_view(task):
            watched += [url for url in links if self._goes_on(url, task) and self._is_due(url)]
        if not watched:
            return {}
        novelty, before = page.notes.novelty, task.watch
        if novelty and before:
            stale = before.stale + 1 if novelty is Novelty.NONE else 0
            return dict.fromkeys(watched, Watch(before.near_duplicates + 1, stale))
        choices = Counter(url.partition("?")[0] for url in page.links)
        return {url: Watch(is_listed=choices[url.partition("?")[0]] > 2) for url in watched}

    def _is_due(self, url: str) -> bool:
        if self._fruitful[_form_of(url)] < _TRUSTED_AFTER:
            return True
        self._unwatched += 1
        return self._unwatched % _SAMPLE == 0

    def _is_path_view(self, task: Task) -> bool:
        url, referrer = task.url, task.referrer or task.url
        return "?" not in url and (
            narrows(url, referrer) or self._path_facets.combines(url, referrer)
        )

    def _goes_on(self, url: str, page: Task) -> bool:
        """Whether a link with no query narrows its page further, or only has other numbers."""
        if "?" in url:
            return False
        if narrows(url, page.url) or self._path_facets.combines(url, page.url):
            return True
        return _may_be_in_series(page) and without_numbers(url) == without_numbers(page.url)

    def learn(self, page: Result) -> None:
        """Take note of a watched page, and of how new it is. A refresh may know that already."""
        task, notes = page.task, page.notes
        self._forget_if_full()
        is_date = False
        if page.outline:
            (notes.novelty, is_date), page.outline = self._judge(task, page.outline), None
        elif not notes.unchanged:
            return
        url, is_near_duplicate = task.url, bool(notes.novelty)
        if is_date or self._calendars.has(url):
            self._calendars.learn(url, is_near_duplicate)
        if not is_dated(url):
            (self._facets if "?" in url else self._path_facets).learn(url, is_near_duplicate)
            form = _form_of(url)
            self._fruitful[form] = 0 if is_near_duplicate else self._fruitful[form] + 1

    def _judge(self, task: Task, outline: Outline) -> tuple[Novelty, bool]:
        """Return how new a page is, and whether that is by nothing but a date."""
        url, referrer = task.url, task.referrer or ""
        path, pairs = split(url)
        said = url.partition("?")[2] or url[url.index("/", 8) :]
        if is_dated(url):
            kind, said = PageType.DATED, url[url.index("/", 8) :]
        elif self._is_path_view(task):
            links = self._path_facets.targets(url, referrer, outline.links)
            kind, outline = PageType.VIEW, replace(outline, links=links)
        elif self._facets.is_view(path, pairs):
            kind = PageType.VIEW
        else:
            kind = PageType.PLAIN if outline.canonical in (None, url) else PageType.COPY
        verdict = self._seen.judge(said, outline, kind)
        novelty = verdict.novelty
        if kind is not PageType.DATED and self._series.has_run_out(url, referrer, verdict):
            novelty = Novelty.NONE
        if pairs:
            self._idle.learn(url, outline, novelty)
        return novelty, verdict.is_date

    def _forget_if_full(self) -> None:
        for name in ("_idle", "_calendars", "_facets", "_path_facets", "_series", "_fruitful"):
            if len(known := getattr(self, name)) > limits.VARIANTS_KNOWN:
                setattr(self, name, type(known)())

    def late_refusal(self, task: Task) -> str | None:
        """Like `refusal`, for a task that is queued. A calendar queues too few to matter."""
        reason = None if task.chain else self.refusal(task)
        return None if reason == CALENDAR else reason

    def refusal(self, task: Task) -> str | None:
        """Name the trap that a task is part of, as far as is known by now."""
        if (watch := task.watch) is None:
            return None
        url, referrer = task.url, task.referrer or ""
        path, pairs = split(url)
        idle = [] if watch.is_listed else self._idle.among(path, pairs)
        if idle and not any(map(self._is_kept, idle)):
            return SAME_PAGE + " or ".join(idle)
        if not watch.near_duplicates:
            return None
        parent_path, parent_pairs = split(referrer)
        changed = differing(pairs, parent_pairs)
        if any(map(self._is_kept, changed or "*")):
            return None
        is_paging = any(PAGING.fullmatch(n) and v.isdecimal() for n, v in pairs if n in changed)
        if self._calendars.has(url) and not (is_paging and is_dated(url)):
            return (
                CALENDAR if self._calendars.ends_at(url, referrer, watch.near_duplicates) else None
            )
        is_next = without_numbers(path) == without_numbers(parent_path)
        if is_next and self._series.ends_at(url, watch.stale):
            return REPEATS
        facets = self._facets if pairs else self._path_facets
        return FACETS if facets.is_spent(url, referrer) else None
