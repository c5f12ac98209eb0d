"""What the pages of a listing hand on: to the next page, and to the joining of their rows."""

from msgspec import Struct

#: The name under which a row says why it lacks its detail page's values.
ROW_ERROR = "error"
#: The name under which a row says that some of its values are those of an earlier run.
ROW_STALE = "stale"


class Trail(Struct, array_like=True, frozen=True):
    """Checksums of the pages that led to a page of a listing, by which it sees that it repeats."""

    #: Of the first page, and of the latest.
    pages: tuple[int, ...] = ()
    #: Of the last page's values alone, and how many pages in a row have had just those.
    values: int = 0
    idle: int = 0
    #: How many pages there were, and the last whose place is a power of two. A loop of any length
    #: comes back to such a page, as in Brent's algorithm.
    length: int = 0
    milestone: int = 0


class Scraped(Struct, omit_defaults=True):
    """The values in it are JSON, which holds numbers of any size."""

    #: The links that `--next` found, and the trail that their tasks carry.
    next: list[str] = []
    trail: Trail | None = None
    #: For each of the page's rows, the URL of its detail page, or "".
    detail_urls: list[str] = []
    #: What `--detail` found on this page.
    detail: bytes = b""
    #: The page's record as it was read, before its rows were joined and made unique.
    held: bytes = b""
