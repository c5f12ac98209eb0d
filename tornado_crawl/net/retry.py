"""Which answers are worth another try, and how long to wait first."""

from datetime import UTC

from tornado_crawl.model.messages import Response

#: A gateway saying that the site behind it is away; 52x is Cloudflare's.
HOST_AWAY = frozenset({502, 503, 504, 520, 521, 522, 523, 524})
RETRIED = HOST_AWAY | {408, 429, 500}
#: About the least seconds from a passing failure to its one more try at the end of a crawl.
BEFORE_THE_LAST_TRY = 5.0


def is_worth_another_try(response: Response) -> bool:
    return response.fault == "passing" or response.status in RETRIED


def may_be_outage(response: Response) -> bool:
    """Whether a failure could be the host's rather than the page's."""
    if response.status is None or response.fault == "passing":
        return True
    return response.status in HOST_AWAY or response.status == 429


def asked_wait(response: Response, now: float) -> float | None:
    """Return the seconds that an answer asks us to stay away, if it does."""
    if response.status not in (429, 503):
        return None
    return retry_after(response.header("retry-after"), response.header("date"), now)


def back_off(attempt: int, longest: float = 30.0) -> float:
    """Seconds to wait after the given failed attempt."""
    return min(longest, 0.25 * 2.0 ** min(attempt, 16))


def retry_after(value: str | None, server_date: str | None, now: float) -> float | None:
    """Return the seconds that a Retry-After header asks for; None if it cannot be read.

    A date is taken against the server's own clock, which need not agree with ours.
    """
    if value is None:
        return None
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return min(float(value), 1e9)
    until = timestamp(value)
    return None if until is None else max(0.0, until - (timestamp(server_date or "") or now))


def timestamp(date: str) -> float | None:
    from email.utils import parsedate_to_datetime

    try:
        parsed = parsedate_to_datetime(date)
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
