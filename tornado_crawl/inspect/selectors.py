"""Writes the selector that a person would, for some elements of a page."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, product

from tornado_crawl.inspect.boxes import Box
from tornado_crawl.inspect.hooks import NAME, POSITION, STATE, Hook, tag_of
from tornado_crawl.inspect.lists import sample
from tornado_crawl.parsing.html import Html

_MOST_TRIED = 120
_LEVELS = 8


def selector_for(
    boxes: Sequence[Box], html: Html, *having: str, limit: float = math.inf
) -> str | None:
    """Return the cheapest selector that matches these boxes and no other, up to a `limit`.

    `having` selects things in each of them, which other elements of their kind may lack.
    """
    wanted = [box.element for box in boxes]
    plain = sorted(set(_choices(sample(boxes, 50))))[:_MOST_TRIED]
    if path := _path(boxes):
        plain.append((STATE, path))
    narrowed = [(cost + 3, f"{css}:has({inner})") for inner in having for cost, css in plain]
    choices = (css for cost, css in sorted(plain + narrowed) if cost <= limit)
    return next((css for css in choices if html.document.select(css) == wanted), None)


def shared_hooks(boxes: Sequence[Box]) -> list[Hook]:
    """Return the hooks that all the boxes have, the best first."""
    common = set.intersection(*({hook.css for hook in box.hooks} for box in boxes))
    return [hook for hook in boxes[0].hooks if hook.css in common and hook.cost < STATE]


def _choices(boxes: list[Box]) -> Iterator[tuple[float, str]]:
    own, tag = shared_hooks(boxes)[:4], tag_of(boxes[0].element)
    # A bare tag may happen to be enough on this page, and will not be on the next.
    yield from ((h.cost + (0 if h.words or h.css == "h1" else 2), h.css) for h in own)
    with_tag = -0.1 if tag in ("img", "table") else 0.5
    yield from ((h.cost + with_tag, tag + h.css) for h in own if h.css[0] in ".[")
    steps = ""
    for level, around in enumerate(
        islice(zip(*(b.ancestors() for b in boxes), strict=False), _LEVELS)
    ):
        outer = shared_hooks(around)[:3]
        for scope, hook in product(outer, own):
            cost = scope.cost + hook.cost + level / 5
            if hook.css not in ("div", "span"):
                yield cost + (0 if level or hook.words else 0.1), f"{scope.css} {hook.css}"
            yield cost + level * NAME, f"{scope.css} > {steps}{hook.css}"
        if not outer:
            return
        best = outer[0].css if outer[0].is_name else tag_of(around[0].element)
        steps = f"{best} > {steps}"


def _path(boxes: Sequence[Box]) -> str | None:
    """The last resort leads down from the nearest element that has an id, by positions."""
    steps: list[str] = []
    for level in zip(*(box.up_to() for box in sample(boxes, 50)), strict=False):
        first, hooks = level[0], shared_hooks(level)
        if not hooks:
            return None
        is_one = all(box is first for box in level)
        if is_one and (named := [hook for hook in hooks if hook.css[0] == "#"]):
            return " > ".join([named[0].css, *steps])
        step = hooks[0].css if hooks[0].cost < POSITION else tag_of(first.element)
        twins = first.parent and sum(box.tag == first.tag for box in first.parent.children) > 1
        if twins and len({box.nth for box in level}) == 1:
            step = f"{tag_of(first.element)}:nth-of-type({first.nth})"
        steps.insert(0, step)
    return " > ".join(steps)
