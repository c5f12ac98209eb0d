"""Why a record is only provisional. A crawl is not finished while it has an open doubt."""

from typing import NamedTuple

from msgspec import Struct

from tornado_crawl.model.messages import Lease, Task

#: The cause for which the same command asks again for the pages at which a crawl was cut short.
CUT_SHORT = "cut short"


class Doubt(NamedTuple):
    """One question that decides on many records, such as whether some login still held."""

    #: Names the probe that can settle it.
    cause: str
    host: str
    #: Whatever that probe needs, perhaps in a later run or on another node. Doubts that
    #: differ only in a last word `@TOKEN` are twins: in a cluster, they stand only if all do.
    detail: str

    def __str__(self) -> str:
        return "\t".join(self)

    @classmethod
    def parse(cls, name: str) -> "Doubt":
        return cls(*name.split("\t", 2))


class Mark(Struct, gc=False):
    """The record of this lease stands only until the doubt is settled."""

    doubt: Doubt
    lease: Lease
    status: int


class Provisional(NamedTuple):
    """How many records a doubt concerns, and the tasks of some of them."""

    total: int
    sample: list[Task]
