"""URLs that a crawl must not follow: those that go on without end."""

from collections import Counter

from tornado_crawl.model import limits

#: How the reason begins for a URL that is part of an endless series.
TRAP = "trap: "


def query_growth(url: str, referrer: str, growth: int) -> int:
    """Count one more hop if `url` is its referrer's path with a longer query; else start again."""
    path, mark, _ = url.partition("?")
    return growth + 1 if len(url) > len(referrer) and referrer.startswith(path + mark) else 0


def trap(url: str, growth: int) -> str | None:
    """Name the trap that `url` is part of, if any.

    >>> trap("http://example.org/img/img/a.png", 0) is None
    True
    """
    if len(url) > limits.URL_LENGTH:
        return f"URL longer than {limits.URL_LENGTH:,} characters"
    if growth > limits.TRAP_QUERY_GROWTH:
        return f"{TRAP}the query grows at each link"
    if url.count("/") < 3 + limits.TRAP_SAME_SEGMENT:
        return None
    segments = url.partition("?")[0].split("/")[3:]
    if len(segments) > limits.TRAP_PATH_SEGMENTS:
        return f"{TRAP}the path has more than {limits.TRAP_PATH_SEGMENTS} parts"
    # Map tiles and sharded stores repeat numbers in good faith.
    names = Counter(name for name in segments if not name.isdigit())
    if (
        max(names.values(), default=0) > limits.TRAP_SAME_SEGMENT
        or names.total() - len(names) > limits.TRAP_REPEATED_SEGMENTS
    ):
        return f"{TRAP}the path repeats itself"
    return None
