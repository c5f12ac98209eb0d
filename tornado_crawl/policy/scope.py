"""Which URLs belong to the site being crawled.

A start URL gives a *root*: text that the URLs in its scope share. Schemes are left out, so that
the http and https faces of a site are one scope.
"""

from collections.abc import Iterable

from tornado_crawl.policy.urls import host_of, hostname_of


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
            return hostname_of(url).removeprefix("www.")
        return host_of(url)

    def extra_root(self, url: str) -> str:
        """Return the root that a listed URL or a start's redirect adds; nothing if it is known."""
        return "" if self.contains(url) else self.root_of(url)

    def contains(self, url: str, extra_root: str = "") -> bool:
        """
        >>> Scope("domain", ["https://www.example.org/"]).contains("http://blog.example.org/")
        True
        """
        if self._kind == "host":
            host = host_of(url)
            return host in self._roots or host == extra_root
        if self._kind == "prefix":
            roots = self._roots.get(host_of(url), ())
            return url.partition("://")[2].startswith((*roots, extra_root) if extra_root else roots)
        if self._kind == "domain":
            name = hostname_of(url)
            while name and name not in self._roots and name != extra_root:
                name = name.partition(".")[2]
            return bool(name)
        return True
