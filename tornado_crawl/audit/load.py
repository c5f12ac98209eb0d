"""How hard a crawl was pressing while it took its timings, and when it stood still."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from statistics import median

from tornado_crawl.model.messages import Record
from tornado_crawl.urls import host_of

#: A pause is a time with no request in flight that is this long, and this much longer than usual.
_SHORTEST_PAUSE, _TIMES_THE_USUAL_GAP = 0.5, 10


class Load:
    def __init__(self, answers: list[tuple[Record, float]]) -> None:
        """Each record comes with the time at which its request ended."""
        spans = sorted((end - record.elapsed, end, record.url) for record, end in answers)
        #: By URL: how many requests its host had from us halfway through this one, itself included.
        self.in_flight = _in_flight(spans)
        #: The start and the length of each, such as the time before a crawl was resumed.
        self.pauses = _pauses(spans)

    @property
    def caveat(self) -> str:
        most = max(self.in_flight.values(), default=1)
        if most == 1:
            return "Each host had one request at a time."
        return (
            f"The times were taken under load, with up to {most:,} requests at once to a host. "
            "A lone visitor may wait far less: to time that, crawl with --per-host 1."
        )


def _in_flight(spans: list[tuple[float, float, str]]) -> dict[str, int]:
    by_host = defaultdict(list)
    for span in spans:
        by_host[host_of(span[2])].append(span)
    counts = {}
    for own in by_host.values():
        starts, ends = [start for start, _, _ in own], sorted(end for _, end, _ in own)
        for start, end, url in own:
            middle = (start + end) / 2
            counts[url] = max(1, bisect_left(starts, middle) - bisect_right(ends, middle))
    return counts


def _pauses(spans: list[tuple[float, float, str]]) -> list[tuple[float, float]]:
    """The even gaps of `--delay` are a crawl's pace, and no pauses."""
    if len(spans) < 2:
        return []
    gaps, busy_until = [], spans[0][1]
    for start, end, _ in spans[1:]:
        gaps.append((busy_until, max(0.0, start - busy_until)))
        busy_until = max(busy_until, end)
    least = max(_SHORTEST_PAUSE, _TIMES_THE_USUAL_GAP * median(length for _, length in gaps))
    return [gap for gap in gaps if gap[1] > least]
