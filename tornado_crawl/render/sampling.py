"""Which pages `--render` tries in the browser, to see whether their kind needs it.

Pages with the same scripts are a *family*, and those of a family that lie under the same top folder
are a *kind*. A sample costs as much as hundreds of downloads, so each must have a reason.
"""

from collections import Counter
from collections.abc import Callable, Collection

#: After its first samples, a family or a suspect group is sampled at these sizes.
_MILESTONES = frozenset({8, 128, 2048, 32768})
_SAMPLES_OF_A_SUSPECT = 3
#: Any page will do for a family's milestone, so it waits for one of at most this many bytes.
_LIGHT, _LONGEST_WAIT = 30_000, 50
#: Gaps are looked for in this many first pages of a kind, and then whenever it has doubled.
_PAGES_SEARCHED = 8
#: How many samples may be spent in vain on gaps with one tag. Some sites use them as anchors.
_SAMPLES_OF_A_TAG = 3

#: An element that waits to be filled: its tag, and its id or class.
Gap = tuple[bytes, bytes]
#: Whether a page has little text, and whether it lacks each of the user's selectors.
Signs = tuple[bool, ...]


class Kind:
    def __init__(self, name: str) -> None:
        """The name is the same in every run, and on every node."""
        self.name = name
        #: How many of its pages this run has left unrendered.
        self.passed = 0
        self.has_spoilt_sample = False
        self.needs_browser = False
        self.pages: Counter[Signs] = Counter()
        self.samples: Counter[Signs] = Counter()


class Family:
    def __init__(self, name: bytes) -> None:
        self.name = name
        #: Samples that said nothing, since their scripts or data may have met a wall.
        self.spoilt_samples = 0
        self.kinds: dict[str, Kind] = {}
        #: Its scripts have been seen to change a page, so each of its kinds is in doubt.
        self.is_active = False
        #: Its scripts added links, and only another sample can show whether those are a menu.
        self.has_open_question = False
        self._pages = self._samples = 0
        self._milestone: int | None = None
        self._idle_gaps: set[Gap] = set()
        self._idle_tags: Counter[bytes] = Counter()

    def count(self, kind: Kind, signs: Signs, size: int) -> bool:
        """Take note of a page. Return whether it is to stand for a milestone."""
        self._pages += 1
        kind.pages[signs] += 1
        if self._pages in _MILESTONES:
            self._milestone = self._pages
        if self._milestone and (size <= _LIGHT or self._pages >= self._milestone + _LONGEST_WAIT):
            self._milestone = None
            return True
        return (any(signs) or self.is_active) and kind.pages[signs] in _MILESTONES

    def gaps_in(self, kind: Kind, search: Callable[[], Collection[Gap]]) -> Collection[Gap]:
        """Search the kind's latest page, if it is one of the few that are searched."""
        pages = kind.pages.total()
        is_due = pages <= _PAGES_SEARCHED or pages.bit_count() == 1 or not self._samples
        return search() if is_due else ()

    def wants_sample(self, kind: Kind, signs: Signs, gaps: Collection[Gap]) -> bool:
        if not self._samples or self.has_open_question:
            return True
        if kind.samples[signs] < (_SAMPLES_OF_A_SUSPECT if any(signs) else self.is_active):
            return True
        return bool(self._new_tags(gaps))

    def note_sample(self, kind: Kind, signs: Signs, gaps: Collection[Gap]) -> None:
        self._samples += 1
        kind.samples[signs] += 1
        self.is_active |= kind.needs_browser
        if not kind.needs_browser:
            self._idle_tags.update(tags := self._new_tags(gaps))
            self._idle_gaps.update(gap for gap in gaps if gap[0] in tags)

    def _new_tags(self, gaps: Collection[Gap]) -> set[bytes]:
        tags = {tag for tag, name in gaps if (tag, name) not in self._idle_gaps}
        return {tag for tag in tags if self._idle_tags[tag] < _SAMPLES_OF_A_TAG}
