"""Parameters that make no difference to a page, such as a session id with an unknown name."""

import re
from collections import Counter

from tornado_crawl.model import limits
from tornado_crawl.model.patterns import regex
from tornado_crawl.model.variants import Novelty, Outline
from tornado_crawl.urls.parameters import (
    GENERATED,
    IDENTITY,
    PAGING,
    Pairs,
    differing,
    key_without,
    split,
)

#: Such a name stands for an item, unless its value is a token or the time.
_MAY_NAME_AN_ITEM = regex(r".*[_-]id|name|[nit]", re.I)
#: A page may also change by itself, so this many repeats outweigh one that differed.
_REPEATS_TO_A_DIFFERENCE = 60


def _names_content(name: str, value: str) -> bool:
    is_item = _MAY_NAME_AN_ITEM.fullmatch(name) and not GENERATED.fullmatch(value)
    return bool(is_item or PAGING.fullmatch(name) or IDENTITY.fullmatch(name))


class IdleParameters:
    def __init__(self) -> None:
        #: The first URL of a path that had some content, or some canonical and title.
        self._firsts: dict[int, str] = {}
        #: For URLs that differ only in some names: how many repeated a page, and how many did not.
        self._same: Counter[int] = Counter()
        self._distinct: Counter[int] = Counter()
        #: By a host and a parameter: the pages that were the same though it differed.
        self._idle: Counter[tuple[str, str]] = Counter()

    def __len__(self) -> int:
        return len(self._firsts) + len(self._distinct)

    def learn(self, url: str, outline: Outline, novelty: Novelty) -> None:
        path, pairs = split(url)
        content = hash((path, *outline.lines, *outline.links, *outline.files))
        twin = self._firsts.setdefault(content, url)
        if outline.canonical not in (None, url):
            first = self._firsts.setdefault(hash((path, outline.canonical, outline.lines[0])), url)
            # Many sites give every page of a list one canonical, so that alone proves nothing.
            twin = first if twin == url and novelty >= Novelty.SLIGHT else twin
        if twin == url:
            self._distinct.update(key_without(path, pairs, [name]) for name in dict(pairs))
            return
        names, values = differing(pairs, split(twin)[1]), dict(pairs)
        if not any(_names_content(name, values.get(name, "")) for name in names):
            self._same[key_without(path, pairs, names)] += 1
            self._idle.update((path.split("/")[2], name) for name in names)

    def among(self, path: str, pairs: Pairs) -> list[str]:
        """Return the parameters that have made no difference on this host, nor to this page."""
        host = path.split("/")[2]
        idle = [name for name in dict(pairs) if self._idle[host, name] >= limits.SAME_PAGES]
        for names in ([idle] if len(idle) > 1 else []) + [[name] for name in idle]:
            others = max(self._distinct[key_without(path, pairs, [name])] for name in names) - 1
            repeats = self._same[key_without(path, pairs, names)]
            if repeats > max(0, others) * _REPEATS_TO_A_DIFFERENCE:
                return names
        return []
