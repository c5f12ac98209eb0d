"""Refuses matches that lie so deep inside each other that reading each would take very long.

In a page of 20,000 unclosed `<div>`s, the text of every `div` is the page several hundred times.
"""

from collections.abc import Callable, Sequence
from typing import cast

from turbohtml import Element, Node, XPath

from tornado_crawl.model import limits

#: A node costs about as much time as a hundred characters of text cost memory.
_weight = cast(Callable[[Node], float], XPath("count(.//node()) + string-length(.) div 100"))
_ALWAYS_ALLOWED = 500_000


class TooNested(ValueError):
    pass


def check_overlap(matches: Sequence[object], within: Node) -> None:
    if len(matches) <= limits.OVERLAP:
        return
    total, allowed = 0.0, 0.0
    for match in matches:
        if isinstance(match, Element) and (total := total + _weight(match)) > _ALWAYS_ALLOWED:
            allowed = allowed or limits.OVERLAP * _weight(within)
            if total > allowed:
                raise TooNested(
                    "the matches of a selector are nested so deeply that they hold the page "
                    f"more than {limits.OVERLAP} times over"
                )
