"""Where a page's links and images lead, as absolute addresses that are safe to show."""

from collections.abc import Callable

from tornado_crawl.model import limits
from tornado_crawl.parsing.html import Html
from tornado_crawl.urls import normalise

#: Besides web links, only these stay. `javascript:` would run in a Markdown viewer.
HARMLESS = ("mailto:", "tel:", "ftp://")


class _Folder(dict[str, str]):
    """The targets of the hrefs that mean the same on all of a folder's pages."""

    base = encoding = ""

    def __missing__(self, href: str) -> str:
        page, mark, fragment = href.partition("#")
        if mark:
            target = self[page]
            return target and target + mark + fragment
        if not href:
            return self.base
        target = normalise(href, self.base, self.encoding) or ""
        if href.lower().startswith(HARMLESS):
            target = href
        # With a query or a scheme, the rest of the page's address may play a part.
        is_short = len(href) + len(target) <= 2 * limits.CACHED_URL_LENGTH
        if is_short and href[0] > " " and "?" not in href and (":" not in href or "://" in href):
            self[href] = target
        return target


class Targets:
    """A known href costs no step in Python, and a page may have thousands."""

    def __init__(self) -> None:
        self._folders: dict[str, _Folder] = {}
        self._last = _Folder()
        self._size = 0

    def of(self, html: Html) -> Callable[[str], str]:
        """Return what makes this page's hrefs absolute, and "" of one that must not stay."""
        self._size += len(self._last) + 1
        if self._size > limits.LINK_CACHE:
            self._folders, self._size = {}, 0
        name = html.base.partition("?")[0].rpartition("/")[0]
        folder = self._last = self._folders.setdefault(name, _Folder())
        self._size -= len(folder)
        folder.base, folder.encoding = html.base, html.encoding
        return folder.__getitem__
