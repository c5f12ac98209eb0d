"""The two ways in which a crawl refuses or stops. Both carry a message meant for its user."""

from typing import Any


class CrawlError(Exception):
    """The crawl could not go on: a full disk, a failed login, a store that went away."""

    exit_status = 1
    #: The `Summary` of the run that it has ended, if one had begun.
    summary: Any = None


class UsageError(CrawlError, ValueError):
    """An option, a URL or an input file is wrong. Nothing was changed."""

    exit_status = 2


def suggestion(word: str, known: "list[str]") -> str:
    """Return " Did you mean 'x'?" if one of `known` is close to `word`."""
    from difflib import get_close_matches

    close = get_close_matches(word, known, n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
