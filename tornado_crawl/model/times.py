"""How records and summaries write a moment."""

import time
from functools import lru_cache


@lru_cache(maxsize=64)
def iso_time(seconds: int) -> str:
    """
    >>> iso_time(1_800_000_000)
    '2027-01-15T08:00:00Z'
    """
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
