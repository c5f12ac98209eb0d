"""The URLs that a child need not report as new, since its parent has confirmed them."""

from itertools import filterfalse

from tornado_crawl.model import limits


class KnownLinks:
    """To forget one does no harm: it is reported and confirmed again."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        # The link cache's own strings, which a set finds without having to compare them.
        self._reported: dict[str, str] = {}

    def new_among(self, links: list[str]) -> list[str]:
        new = list(filterfalse(self._known.__contains__, links))
        if new:
            if len(self._reported) > limits.LINK_CACHE // 10:
                self._reported.clear()
            self._reported.update({url: url for url in new if len(url) <= limits.CACHED_URL_LENGTH})
        return new

    def confirm(self, urls: list[str]) -> None:
        if len(self._known) > limits.LINK_CACHE:
            self._known.clear()
        self._known.update(map(self._reported.pop, urls, urls))
