"""Groups the links that were refused by their shape, for the summary."""

from collections.abc import Iterable

from tornado_crawl.model.messages import Refusal
from tornado_crawl.model.summary import RefusedShape
from tornado_crawl.readonly import words
from tornado_crawl.readonly.actions import MAY_CHANGE
from tornado_crawl.readonly.shapes import Pattern, family_of, pieces_of

_MOST_SHAPES = 2000


def by_shape(refusals: Iterable[Refusal]) -> list[RefusedShape]:
    """The commonest comes first."""
    groups: dict[tuple[str, ...], tuple[Pattern, Refusal]] = {}
    counts: dict[tuple[str, ...], int] = {}
    for refusal in refusals:
        key = (refusal.reason, *family_of(refusal.url), *_orders_in(refusal.url))
        if key in groups:
            groups[key][0].widen(refusal.url)
            counts[key] += 1
        elif len(groups) < _MOST_SHAPES:
            groups[key], counts[key] = (Pattern(refusal.url), refusal), 1
    found = [
        RefusedShape(counts[key], first.reason.removeprefix(MAY_CHANGE), first.url, str(pattern))
        for key, (pattern, first) in groups.items()
    ]
    return sorted(found, key=lambda shape: -shape.links)


def _orders_in(url: str) -> list[str]:
    """A pattern in which a verb or a script's route could vary would let other orders through."""
    return [
        value if value[:1] == "/" or words.ANY_VERB.intersection(words.split(value)) else ""
        for value in pieces_of(url).values
    ]
