"""Keeps what a crawl has to say short: nothing twice, and only a few lines of each kind."""

import re
from collections import Counter
from collections.abc import Callable

from tornado_crawl.model.messages import Result

_MOST_OF_A_KIND = 5
_MOST_KINDS = 200


class Notices:
    def __init__(self, tell: Callable[[str], None], verbose: bool = False) -> None:
        self._tell = tell
        self._verbose = verbose
        self.said: dict[str, None] = {}
        self._kinds: Counter[str] = Counter()

    def __call__(self, line: str) -> None:
        if line in self.said or len(self._kinds) >= _MOST_KINDS:
            return
        kind = re.sub(r"\S*[\d.:/]\S*", "", line)  # the line without its hosts and numbers
        if self._kinds[kind] < _MOST_OF_A_KIND:
            self._kinds[kind] += 1
            self.said[line] = None
            self._tell(line)

    def about(self, result: Result) -> None:
        """Say a result's warning, and with --verbose its failure."""
        url, error = result.task.url, result.record and result.record.error
        if result.warning:
            self(f"{url}: {result.warning}.")
        if error and self._verbose:
            self._tell(f"{url}: {error}\n{result.traceback or ''}".rstrip())
