"""Which URLs belong to the site being crawled.

A start URL gives a *root*: text that the URLs in its scope share. Schemes are left out, so that
the http and https faces of a site are one scope.
"""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from tornado_crawl.model import limits
from tornado_crawl.urls import host_of, hostname_of

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList


def site_of(url: str) -> str:
    """Return the registrable domain: the name whose owner also owns this URL's host.

    An IP address, or a name that is itself a public suffix, is a site of its own.

    >>> site_of("https://docs.example.co.uk:8443/"), site_of("https://ada.github.io/")
    ('example.co.uk', 'ada.github.io')
    """
    return _site_of_name(hostname_of(url))


@lru_cache(limits.ACTIVE_HOSTS)
def _site_of_name(name: str) -> str:
    name = name.removesuffix(".")
    _, dot, last_label = name.rpartition(".")
    if not dot or last_label.isdecimal():
        return name
    return _public_suffixes().privatesuffix(name) or name


@cache
def _public_suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList  # slow to load, and most crawls never ask

    return PublicSuffixList()


class Scope:
    def __init__(self, kind: str, start_urls: Iterable[str]) -> None:
        self._kind = kind
        self._roots: dict[str, tuple[str, ...]] = {}
        for url in start_urls:
            root = self.root_of(url)
            site = root.partition("/")[0]
            if root not in self._roots.get(site, ()):
                self._roots[site] = (*self._roots.get(site, ()), root)

    def root_of(self, url: str) -> str:
        if self._kind == "prefix":
            folder, _, name = url.partition("?")[0].partition("://")[2].rpartition("/")
            # Whoever asks for the prefix of /docs means /docs/, not the whole site.
            is_top_folder = name and "." not in name and "/" not in folder
            return f"{folder}/{name}/" if is_top_folder else f"{folder}/"
        if self._kind == "domain":
            return site_of(url)
        return host_of(url)

    def extra_root(self, url: str) -> str:
        """Return the root that a listed URL or a start's redirect adds; nothing if it is known."""
        return "" if self.contains(url) else self.root_of(url)

    def contains(self, url: str, extra_root: str = "") -> bool:
        """
        >>> Scope("domain", ["https://docs.example.org/"]).contains("http://blog.example.org/")
        True
        """
        if self._kind == "host":
            host = host_of(url)
            return host in self._roots or host == extra_root
        if self._kind == "prefix":
            roots = self._roots.get(host_of(url), ())
            return url.partition("://")[2].startswith((*roots, extra_root) if extra_root else roots)
        if self._kind == "domain":
            site = site_of(url)
            if site in self._roots:
                return True
            # A stored task's root may be a host name, less any "www.", and not yet a site.
            return bool(extra_root) and site in (_site_of_name(extra_root), f"www.{extra_root}")
        return True
