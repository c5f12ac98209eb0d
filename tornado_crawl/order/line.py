"""One host's waiting links, and which of them are to be called next. It does no I/O."""

import sys
from collections.abc import Iterator
from itertools import chain

from tornado_crawl.model.waiting import Queue, Yield
from tornado_crawl.order.shapes import Shape

#: An untried shape is taken to yield this much, and that belief weighs as much as so many pages.
_HOPE, _PAGES_OF_HOPE = 0.7, 3
#: No shape is given up. Each of the first steps from the start makes a link worth less.
_LEAST, _FOR_A_STEP, _MOST_STEPS = 0.05, 0.4, 3
#: Every third link is called breadth first, since a dull index may be the only way to the content.
_BREADTH = 3
#: A shape that has had many turns makes way for the others, however good it is.
_PAGES_TO_HALVE, _PAGES_A_STEP = 30, 8
#: A shape is good if its pages have new text, or nearly so.
_GOOD, _PAGES_OF_PROOF = 0.48, 16


class Line:
    def __init__(self) -> None:
        #: How many links each queue has, in the order in which the queues began.
        self.sizes: dict[Queue, int] = {}
        self.yields: dict[str, Yield] = {}
        #: Some sites give all their pages this one, which then says nothing of a page.
        self.first_title: str | None = None
        self._shapes: dict[str, Shape] = {}
        self._called = 0

    @property
    def pages(self) -> int:
        return sum(each.pages for each in self.yields.values())

    def rate(self, shape: str) -> float:
        pages, gain = self.yields.get(shape, Yield())
        return (_HOPE * _PAGES_OF_HOPE + gain) / (_PAGES_OF_HOPE + pages)

    def is_proven(self, shape: str) -> bool:
        pages = self.yields.get(shape, Yield()).pages
        return pages >= _PAGES_OF_PROOF and self.rate(shape) >= _GOOD

    def _shape(self, name: str) -> Shape:
        return self._shapes.get(name) or self._shapes.setdefault(name, Shape.parse(name))

    def _is_tried(self, shape: str) -> bool:
        return self.yields.get(shape, Yield()).pages >= _PAGES_OF_HOPE

    def _worth(self, queue: Queue) -> float:
        promise = self._shape(queue.shape).promise
        if self._is_tried(queue.shape):
            promise **= 0.25  # what it has yielded now counts for more than how it looks
        worth = (
            promise
            * (_LEAST + self.rate(queue.shape))
            * _FOR_A_STEP ** min(queue.depth, _MOST_STEPS)
        )
        return float(worth / (1 + self._pages_of(queue) / _PAGES_TO_HALVE))

    def _pages_of(self, queue: Queue) -> int:
        return self.yields.get(queue.shape, Yield()).pages

    def _is_dull(self, queue: Queue) -> bool:
        return not self._shape(queue.shape).names_something_new or self.rate(queue.shape) < _GOOD

    def _is_rich(self, queue: Queue) -> bool:
        shape = self._shape(queue.shape)
        is_known = self._is_tried(queue.shape) or shape.promise == 1
        return is_known and shape.names_something_new and self.rate(queue.shape) >= _GOOD

    def call(self, count: int, rich_ones: int) -> list[Queue]:
        """Take `count` links, and then more of the rich shapes, up to `rich_ones` in all."""
        by_worth = sorted(self.sizes, key=self._worth, reverse=True)
        by_breadth = sorted(
            self.sizes,
            key=lambda queue: (
                self._is_dull(queue),
                queue.depth + self._pages_of(queue) // _PAGES_A_STEP,
            ),
        )
        lanes = [self._links_of(by_worth), self._links_of(by_breadth)]
        called: list[Queue] = []
        while len(called) < count and self.sizes:
            self._called += 1
            called.append(self._take(next(lanes[self._called % _BREADTH == 0])))
        rich = self._links_of([queue for queue in by_worth if self._is_rich(queue)])
        while len(called) < rich_ones and (queue := next(rich, None)):
            called.append(self._take(queue))
        return called

    def _links_of(self, queues: list[Queue]) -> Iterator[Queue]:
        """At first a shape gives no more links than it has shown pages, so that it is tried."""
        first = ((queue, 2 + self._pages_of(queue)) for queue in queues)
        for queue, most in chain(first, ((queue, sys.maxsize) for queue in queues)):
            while most and queue in self.sizes:
                most -= 1
                yield queue

    def _take(self, queue: Queue) -> Queue:
        self.sizes[queue] -= 1
        if not self.sizes[queue]:
            del self.sizes[queue]
        return queue
