"""One host's waiting links, and which of them are to be called next. It does no I/O."""

import sys
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter

from tornado_crawl.model.waiting import Queue, Yield
from tornado_crawl.order.shapes import Shape

#: An untried family is taken to yield this much, and an untried shape what its family has.
#: Each of those beliefs weighs as much as so many pages.
_HOPE, _PAGES_OF_HOPE = 0.7, 2
#: No shape is given up. Its worth is a power of its yield, which so outweighs its looks.
_LEAST, _GREED = 0.05, 3
#: One link in so many is called breadth first, since a dull index may be the only way to content.
_BREADTH = 10
#: A shape that has had many turns makes way for the others, however good it is.
_PAGES_TO_HALVE = 60
#: A shape is good if its pages have new text, or nearly so.
_GOOD, _PAGES_OF_A_TRY, _PAGES_OF_PROOF = 0.48, 3, 16
_NOTHING = Yield()


class Line:
    def __init__(self) -> None:
        #: How many links each queue has, in the order in which the queues began.
        self.sizes: dict[Queue, int] = {}
        #: The shapes of all the links that have come here, by name.
        self.shapes: dict[str, Shape] = {}
        self.pages = 0
        #: Some sites give all their pages this one, which then says nothing of a page.
        self.first_title: str | None = None
        self._yields: dict[str, Yield] = {}
        self._families: dict[str, Yield] = {}
        self._called = 0

    def shape(self, name: str) -> Shape:
        return self.shapes.get(name) or self.shapes.setdefault(name, Shape.parse(name))

    def add_yield(self, shape: str, gained: Yield) -> None:
        family = self.shape(shape).family
        self._yields[shape] = self._yields.get(shape, _NOTHING).plus(gained)
        self._families[family] = self._families.get(family, _NOTHING).plus(gained)
        self.pages += gained.pages

    def _pages_of(self, shape: str) -> int:
        return self._yields.get(shape, _NOTHING).pages

    def _rate(self, shape: str) -> float:
        pages, gain = self._yields.get(shape, _NOTHING)
        all_pages, all_gain = self._families.get(self.shape(shape).family, _NOTHING)
        hope = (_HOPE * _PAGES_OF_HOPE + all_gain - gain) / (_PAGES_OF_HOPE + all_pages - pages)
        return (hope * _PAGES_OF_HOPE + gain) / (_PAGES_OF_HOPE + pages)

    def is_proven(self, shape: str) -> bool:
        return self._pages_of(shape) >= _PAGES_OF_PROOF and self._rate(shape) >= _GOOD

    def _worth(self, queue: Queue) -> float:
        promise, pages = self.shape(queue.shape).promise, self._pages_of(queue.shape)
        worth = promise * (_LEAST + self._rate(queue.shape)) ** _GREED
        return float(worth / (1 + pages / _PAGES_TO_HALVE))

    def _is_rich(self, queue: Queue) -> bool:
        shape = self.shape(queue.shape)
        is_known = self._pages_of(queue.shape) >= _PAGES_OF_A_TRY or shape.promise == 1
        return is_known and shape.names_something_new and self._rate(queue.shape) >= _GOOD

    def call(self, count: int, rich_ones: int) -> list[Queue]:
        """Take `count` links, and then more of the rich shapes, up to `rich_ones` in all."""
        by_worth = sorted(self.sizes, key=self._worth, reverse=True)
        by_breadth = sorted(self.sizes, key=attrgetter("depth"))
        lanes = [self._links_of(by_worth), self._links_of(by_breadth)]
        called: list[Queue] = []
        while len(called) < count and self.sizes:
            self._called += 1
            called.append(self._take(next(lanes[self._called % _BREADTH == 0])))
        rich = self._links_of(list(filter(self._is_rich, by_worth)))
        while len(called) < rich_ones and (queue := next(rich, None)):
            called.append(self._take(queue))
        return called

    def _links_of(self, queues: list[Queue]) -> Iterator[Queue]:
        """At first a shape gives no more links than it has shown pages, so that it is tried."""
        first = ((queue, 2 + self._pages_of(queue.shape)) for queue in queues)
        for queue, most in chain(first, ((queue, sys.maxsize) for queue in queues)):
            while most and queue in self.sizes:
                most -= 1
                yield queue

    def _take(self, queue: Queue) -> Queue:
        self.sizes[queue] -= 1
        if not self.sizes[queue]:
            del self.sizes[queue]
        return queue
