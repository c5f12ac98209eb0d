"""Links that wait to be admitted until their shape's turn comes."""

from typing import NamedTuple

from msgspec import Struct

#: Why a link has not been admitted yet, in a crawl that has no limit on its pages.
WAITING = "waiting for its turn"


class Queue(NamedTuple):
    """The links of one shape of URL that were found at one depth, oldest first."""

    shape: str
    depth: int

    def __str__(self) -> str:
        return f"{self.depth} {self.shape}"

    @classmethod
    def parse(cls, name: str) -> "Queue":
        depth, _, shape = name.partition(" ")
        return cls(shape, int(depth))


class Yield(NamedTuple):
    """How many pages of a shape were read, and what they brought: at most 1 each."""

    pages: int = 0
    gain: float = 0.0

    def plus(self, other: "Yield") -> "Yield":
        return Yield(self.pages + other.pages, self.gain + other.gain)


class Lines(Struct):
    """All that a frontier knows of the links that wait."""

    sizes: dict[Queue, int] = {}
    yields: dict[str, Yield] = {}
