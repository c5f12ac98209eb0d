"""What is known of a URL that may be one of endless variants; see `traps/variants.py`."""

from enum import IntEnum

from msgspec import Struct


class Novelty(IntEnum):
    """How much of a page the crawl had not seen before."""

    #: Content of its own. A page that was not judged counts as this.
    OWN = 0
    #: Only lines that repeat its URL, such as a month's name or the filters chosen: many, or few.
    ECHO = 1
    SLIGHT = 2
    NONE = 3


class Watch(Struct, array_like=True, frozen=True):
    """A task with one has its page judged. It counts the pages in a row that led to it."""

    #: Those without content of their own, and those without one new line.
    near_duplicates: int = 0
    stale: int = 0
    #: A page with content of its own offered it as one of several choices.
    is_listed: bool = False


class Outline(Struct):
    """What a watched page shows."""

    #: Its text, of which the first line is the title.
    lines: list[str]
    canonical: str | None
    #: The pages that it links to, and the pictures and other files that it shows or offers.
    links: list[str] = []
    files: list[str] = []
