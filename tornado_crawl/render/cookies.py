"""Keeps the crawl's jar and the browser's cookies in step.

The browser alone decides which cookies a page's request carries, and which its answer may set. But
pages themselves are fetched with libcurl's jar, and each tab may have a store of its own. So a tab
is lent the crawl's cookies before a visit, and what the visit has changed is taken back.
"""

from collections.abc import Callable

from tornado_crawl.auth.credentials import Credentials
from tornado_crawl.model.cookies import SetCookie, as_text
from tornado_crawl.net.jar import Jar
from tornado_crawl.render.cookie_store import (
    FROM_BROWSER,
    TO_BROWSER,
    Cookie,
    CookieStore,
    Key,
    cookie_of,
    line_of,
)
from tornado_crawl.render.provenance import WITNESS, Provenance, witnesses_for
from tornado_crawl.urls.scope import site_of


class Cookies:
    def __init__(self, jar: Jar | None, credentials: Credentials, has_session: bool) -> None:
        """An archive has no jar, as it answers alike whatever the cookies are."""
        self._jar = jar
        self._credentials = credentials
        self._has_session = has_session
        self._all: dict[Key, Cookie] = {}
        #: The jar as it was last read.
        self._lines: dict[str, Key] = {}
        self._version = -1

    async def lend(self, store: CookieStore, url: str, to_any_site: bool = False) -> None:
        """Give a store the cookies that a page at `url` could have a use for."""
        site = site_of(url)
        async with store.turn:
            self._read_jar()
            wanted = {
                key: cookie
                for key, cookie in self._all.items()
                if to_any_site or cookie.same_site == "None" or cookie.site == site
            }
            changes = [store.lent[key].expired() for key in store.lent.keys() - wanted.keys()]
            changes += [cookie for key, cookie in wanted.items() if store.lent.get(key) != cookie]
            store.lent = wanted
            witnesses = witnesses_for(url) if site not in store.witnessed else []
            if not (changes or witnesses):
                return
            for cookie in (*changes, *witnesses):
                store.put(cookie)
            store.witnessed.add(site)
            # Any other difference is a page's doing, and is still to be taken back.
            names = {WITNESS, *(cookie.name for cookie in changes)}
            now = await store.read()
            store.seen = {key: cookie for key, cookie in store.seen.items() if key[0] not in names}
            store.seen |= {key: cookie for key, cookie in now.items() if key[0] in names}

    async def take_back(self, store: CookieStore) -> None:
        """Have the crawl's cookies follow what scripts and answers have done to a store's."""
        async with store.turn:
            now = await store.read()
            if now == store.seen:
                return
            self._read_jar()
            for key in store.seen.keys() - now.keys():
                if key[0] == WITNESS:  # crowded out
                    store.witnessed.clear()
                elif (lent := store.lent.pop(key, None)) and lent == self._all.get(key):
                    self._write_to_jar(self._all.pop(key).expired())
            for key, cookie in now.items():
                if store.seen.get(key) != cookie and cookie.name != WITNESS:
                    self._all[key] = store.lent[key] = cookie
                    self._write_to_jar(cookie)
            store.seen = now

    def to_send(self, store: CookieStore, url: str, provenance: Provenance) -> Callable[[], str]:
        """Return what gives the Cookie header of a request.

        The request may wait for the pace while other answers renew the session, so its values are
        those of the moment that it leaves.
        """
        chosen = provenance.cookies
        if not (self._has_session and provenance.is_own and chosen):
            return lambda: chosen.translate(FROM_BROWSER)
        site = site_of(url)
        keys = {f"{c.name}={c.value}": key for key, c in store.lent.items() if c.site == site}

        def renewed(pair: str) -> str:
            latest = self._all.get(keys[pair]) if pair in keys else None
            return f"{latest.name}={latest.value}" if latest else pair

        def header() -> str:
            self._read_jar()
            return "; ".join(map(renewed, chosen.split("; "))).translate(FROM_BROWSER)

        return header

    def to_offer(
        self, store: CookieStore, url: str, provenance: Provenance | None, header: str
    ) -> bytes | None:
        """Return a Set-Cookie header as the browser is to have it, unless it is not to.

        The page itself has no `provenance`, since the crawler has fetched it.
        """
        text = as_text(header).translate(TO_BROWSER)
        cookie = SetCookie.parse(text)
        is_same_site = provenance is None or provenance.is_same_site
        if provenance is None and self._has_session:
            # The jar took it when the page was fetched, and may have a newer login's by now.
            site = site_of(url)
            if any(each.name == cookie.name and each.site == site for each in self._all.values()):
                return None
        if not is_same_site and self._credentials.is_users_cookie(cookie.name, url):
            return None  # for want of its SameSite we held it back, so a guest's would replace it
        if provenance and not store.admits(url, provenance, cookie):
            return None
        if cookie.is_partitioned and is_same_site and not cookie.same_site:
            text += "; SameSite="  # DevTools ignores the partition; see `SetCookie.parse`
        return text.encode()

    def _read_jar(self) -> None:
        if self._jar is None or self._jar.version == self._version:
            return
        lines, self._version = set(self._jar.lines()), self._jar.version
        for line in self._lines.keys() - lines:
            self._all.pop(self._lines.pop(line), None)
        for line in lines - self._lines.keys():
            cookie = cookie_of(line, self._jar.as_set(line))
            self._all[cookie.key], self._lines[line] = cookie, cookie.key

    def _write_to_jar(self, cookie: Cookie) -> None:
        # A line has no room for a cookie without a name, or with a tab. The browser still has it.
        if self._jar and cookie.name and "\t" not in cookie.name + cookie.value + cookie.path:
            self._jar.add(line_of(cookie), cookie.same_site)
