"""For how long a private cache may use a response, and how it has that renewed: RFC 9111."""

from msgspec.structs import replace

from tornado_crawl.model.messages import Response
from tornado_crawl.net.retry import timestamp

#: A file that names no lifetime has this share of the time since it last changed (section 4.2.2).
_HEURISTIC_SHARE, _LONGEST_HEURISTIC = 0.1, 24 * 3600.0
_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_RENEWED = frozenset({"age", "cache-control", "date", "expires", *_VALIDATORS})


def fresh_until(response: Response) -> float:
    """Return the moment, by our clock, at which it becomes stale."""
    received = response.started + response.elapsed
    date = timestamp(response.header("date") or "") or received
    age = max(received - date, _seconds(response.header("age") or "") + response.elapsed)
    return received + _lifetime(response, date) - age


def _lifetime(response: Response, date: float) -> float:
    said = ",".join(text for name, text in response.headers() if name.lower() == "cache-control")
    parts = (part.strip().partition("=") for part in reversed(said.lower().split(",")))
    directives = {name: value for name, _, value in parts}
    if "no-cache" in directives:
        return 0.0
    if "max-age" in directives:
        return _seconds(directives["max-age"].strip('"'))
    if (expires := response.header("expires")) is not None:
        return (timestamp(expires) or date) - date
    changed = timestamp(response.header("last-modified") or "") or date
    return min(_HEURISTIC_SHARE * (date - changed), _LONGEST_HEURISTIC)


def _seconds(text: str) -> float:
    return min(float(text), 2.0**31) if text.isascii() and text.isdigit() else 0.0


def conditions(stale: Response) -> dict[str, str]:
    """Return the headers that ask for a file only if it has changed."""
    values = {header: stale.header(name) for name, header in _VALIDATORS.items()}
    return {header: value for header, value in values.items() if value and stale.status == 200}


def renewed(stale: Response, not_modified: Response) -> Response:
    """Return a stored response as a 304 has updated it (section 4.3.4)."""
    news = [pair for pair in not_modified.headers() if pair[0].lower() in _RENEWED | {"set-cookie"}]
    outdated = {"age", "date", "set-cookie", *(name.lower() for name, _ in news)}
    headers = [pair for pair in stale.headers() if pair[0].lower() not in outdated] + news
    lines = [stale.head.partition("\r\n")[0], *(f"{name}: {text}" for name, text in headers)]
    return replace(
        not_modified,
        status=200,
        head="\r\n".join([*lines, "", ""]),
        body=stale.body,
        size=stale.size,
        content_type=stale.content_type,
        fault="",
        error=None,
    )
