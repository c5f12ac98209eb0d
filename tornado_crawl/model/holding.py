"""Something that an output holds, by which two runs are compared."""

from typing import NamedTuple

PAGES, ROWS, WORDS = "pages", "rows", "words"
VALUES_OF = "values of "


class Holding(NamedTuple):
    #: A plural, to follow a number.
    what: str
    url: str
    amount: int = 1
    #: If set, all that have the same count as one.
    identity: int | None = None
    #: The page without which it is rightly gone, as a picture is with its article.
    part_of: str | None = None
