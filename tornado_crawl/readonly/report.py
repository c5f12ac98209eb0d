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
    """If a verb, a script's route or a collection could vary, other orders would get through."""
    values = pieces_of(url).values
    collections = [value for value in values[:2] if value.endswith("s")]
    return collections + [each if each[:1] == "/" or _is_a_verb(each) else "" for each in values]


def _is_a_verb(value: str) -> bool:
    return not words.ANY_VERB.isdisjoint(words.split(value))
