"""Facets: the filters and orders of a list, which can be combined in countless *views* of it."""

import re
from collections import Counter, defaultdict

from tornado_crawl.model import limits
from tornado_crawl.model.patterns import regex
from tornado_crawl.urls.parameters import IDENTITY, PAGING, SENTENCE, Pairs, differing, split

_ORDER = regex(r"sort|^_?(?:o|order(?:_?by|ing)?)$", re.I)
_ARRANGING = regex(rf"{_ORDER.pattern}|facet|limit|per_?page|^_?(?:dir|view|layout)$", re.I)
#: Views are told from the pages of a grid by their varying names, or by a path part's places.
_VARIETY = 3


def list_of(path: str, pairs: Pairs) -> str:
    """Name what a URL is a view of. A wiki has all its pages at one path."""
    return " ".join([path, *(value for name, value in pairs if IDENTITY.fullmatch(name))])


class QueryFacets:
    """Those in the query, as in `/shop?colour=red&sort=price`."""

    def __init__(self) -> None:
        #: Each list's parameters, with the values that were fetched.
        self._tried: set[int] = set()
        #: By list: a few of the sets of names that its views had, and its near-duplicates.
        self._forms: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
        self._near_duplicates: Counter[str] = Counter()
        #: By list: how many new orders in a row were near-duplicates.
        self._near_duplicate_orders: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._tried) + len(self._near_duplicates)

    def is_view(self, path: str, pairs: Pairs) -> bool:
        return len(pairs) > 1 and len(self._forms.get(list_of(path, pairs), ())) >= _VARIETY

    def learn(self, url: str, is_near_duplicate: bool) -> None:
        path, pairs = split(url)
        listed = list_of(path, pairs)
        if any(map(_is_order, self._untried(listed, pairs))):
            self._near_duplicate_orders[listed] = (
                self._near_duplicate_orders[listed] + 1 if is_near_duplicate else 0
            )
        self._tried.update(hash((listed, pair)) for pair in pairs)
        self._near_duplicates[listed] += is_near_duplicate
        if len(self._forms[listed]) < _VARIETY:
            self._forms[listed].add(frozenset(dict(pairs)))

    def _untried(self, listed: str, pairs: Pairs) -> Pairs:
        return [pair for pair in pairs if hash((listed, pair)) not in self._tried]

    def is_spent(self, url: str, referrer: str) -> bool:
        """Whether a near-duplicate page's link only leads to another view of what is known."""
        (path, pairs), (parent_path, before) = split(url), split(referrer)
        near_duplicates = self._near_duplicates[list_of(parent_path, before)]
        if near_duplicates < limits.FACET_PAGES:
            return False
        if path != parent_path:
            # /list.csv?colour=red holds no more than /list?colour=red, and nor does its SQL.
            is_export = path.startswith(f"{parent_path}.") and set(pairs) >= set(before)
            is_above = parent_path.startswith(f"{path}/")
            return is_export or (is_above and any(SENTENCE.match(value) for _, value in pairs))
        listed = list_of(path, pairs)
        # A value that no page has had yet may name something new, so each is tried once.
        # But orders can be combined within one value, as in ?o=3.-1.2.
        if untried := self._untried(listed, pairs):
            return (
                all(map(_is_order, untried))
                and self._near_duplicate_orders[listed] >= limits.SAME_PAGES
            )
        if set(pairs).isdisjoint(before):
            return False
        if len(pairs) <= 2 and not any(_ARRANGING.search(name) for name, _ in pairs):
            return near_duplicates >= limits.FILTER_PAIR_PAGES and not _turns_the_page(
                pairs, before
            )
        return not _turns_the_page(pairs, before)


def _is_order(pair: tuple[str, str]) -> bool:
    """?order=17 may be a customer's."""
    return bool(_ORDER.search(pair[0])) and not pair[1].isdecimal()


def _turns_the_page(pairs: Pairs, before: Pairs) -> bool:
    """Whether a link only asks for another part of the same list, which may hold something new."""
    changed = differing(pairs, before)
    if all(map(PAGING.fullmatch, changed)):
        return True
    if len(changed) != 1:
        return False
    was, now = (dict(values).get(min(changed), "") for values in (before, pairs))
    return was.isdecimal() and len(was) < 20 and now == str(int(was) + 1) != "1"


def _parts(url: str) -> set[str]:
    return set(url.rstrip("/").split("/"))


def narrows(url: str, referrer: str) -> bool:
    """Whether `url` has all the parts of its referrer's path, and more."""
    return url.count("/") > referrer.count("/") and _parts(url) > _parts(referrer)


class PathFacets:
    """Those in the path, as in `/shop/red/large/`.

    A folder's children look the same. But a filter is offered again and again as the path grows.
    """

    def __init__(self) -> None:
        #: For each part, the lengths of the paths to which it was added.
        self._places: defaultdict[str, set[int]] = defaultdict(set)
        self._filters: set[str] = set()
        self._near_duplicates: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._places)

    def combines(self, url: str, referrer: str) -> bool:
        """Whether a link differs from its page by nothing but known filters."""
        changed = _parts(url) ^ _parts(referrer) if self._filters else None
        return bool(changed and changed <= self._filters)

    def targets(self, url: str, referrer: str, links: list[str]) -> list[str]:
        """Take note of a page's links, and return them without its own path and the filters."""
        own = _parts(url)
        for child, parent in [(url, referrer), *((link, url) for link in links)]:
            if narrows(child, parent):
                for part in _parts(child) - _parts(parent):
                    self._places[part].add(parent.count("/"))
                    # Beside a known filter, less proof is needed.
                    is_often = len(self._places[part]) >= _VARIETY - bool(own & self._filters)
                    if is_often and not part.isdecimal():
                        self._filters.add(part)
        return ["/".join(sorted(_parts(link) - own - self._filters)) for link in links]

    def learn(self, url: str, is_near_duplicate: bool) -> None:
        self._near_duplicates[url.split("/")[2]] += is_near_duplicate

    def is_spent(self, url: str, referrer: str) -> bool:
        has_facets = self._near_duplicates[url.split("/")[2]] >= limits.FACET_PAGES
        return has_facets and self.combines(url, referrer)
