"""The ways in which a crawl or a session fails. Each carries a message meant for its user."""

from typing import Any


class CrawlError(Exception):
    """The crawl could not go on: a full disk, a failed login, a store that went away."""

    exit_status = 1
    #: The `Summary` of the run that it has ended, if one had begun.
    summary: Any = None


class UsageError(CrawlError, ValueError):
    """An option, a URL or an input file is wrong. Nothing was changed."""

    exit_status = 2


class FetchError(CrawlError):
    """A session has no page to give. `url` is where it failed, which may be after a redirect."""

    def __init__(self, url: str, cause: str, status: int | None = None, page: Any = None) -> None:
        super().__init__(f"{url}: {cause}.")
        self.url, self.cause, self.status = url, cause, status
        #: For an `HttpError`, the `Page` that came with the status.
        self.page = page

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.url, self.cause, self.status)


class Refused(FetchError):
    """No request was made, because of robots.txt, a private address or another rule."""


class HttpError(FetchError):
    """The site answered with a status that is neither a success nor a redirect."""


class HostDown(FetchError):
    """The host does not answer, shows a wall, or asks for a long wait. It may be back later."""


def suggestion(word: str, known: "list[str]") -> str:
    """Return " Did you mean 'x'?" if one of `known` is close to `word`."""
    from difflib import get_close_matches

    close = get_close_matches(word, known, n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
