"""The cookies of one browser context, and how they are spelt there and in libcurl's jar."""

import asyncio
from dataclasses import dataclass, field

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tornado_crawl.model.cookies import HTTP_ONLY, SetCookie
from tornado_crawl.render.devtools import Connection
from tornado_crawl.render.provenance import Provenance
from tornado_crawl.urls.scope import site_of

#: DevTools would drop a byte that is not UTF-8, so a private character stands in for each.
TO_BROWSER = {0xDC00 + byte: 0xF700 + byte for byte in range(0x80, 0x100)}
FROM_BROWSER = {private: surrogate for surrogate, private in TO_BROWSER.items()}
_LONG_AGO = 1

#: A cookie's name, domain and path.
Key = tuple[str, str, str]


class Cookie(Struct, frozen=True, rename="camel", omit_defaults=True):
    """In the words of DevTools. A domain that begins with a dot includes its subdomains."""

    name: str
    value: str
    domain: str
    path: str
    secure: bool = False
    http_only: bool = False
    same_site: str = ""
    expires: int = -1

    @property
    def key(self) -> Key:
        return self.name, self.domain, self.path

    @property
    def site(self) -> str:
        return site_of(f"http://{self.domain.lstrip('.')}/")

    def expired(self) -> "Cookie":
        return replace(self, expires=_LONG_AGO)


@dataclass(eq=False)
class CookieStore:
    connection: Connection
    context: str
    #: A whole browser's private windows do. DevTools takes no notice, so that is left to us.
    blocks_third_parties: bool
    #: The sites and names of the partitioned cookies of third parties, which are not blocked.
    partitioned: set[tuple[str, str]] = field(default_factory=set)
    #: The crawl's cookies as it was given them, and what it had when last asked. The two differ,
    #: since the browser refuses some cookies and shortens the life of others.
    lent: dict[Key, Cookie] = field(default_factory=dict)
    seen: dict[Key, Cookie] = field(default_factory=dict)
    witnessed: set[str] = field(default_factory=set)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    def allowed(self, url: str, provenance: Provenance) -> Provenance:
        """Take from a request the cookies that this store blocks."""
        if not (provenance.is_third_party and self.blocks_third_parties):
            return provenance
        site, pairs = site_of(url), provenance.cookies.split("; ")
        kept = (pair for pair in pairs if (site, pair.partition("=")[0]) in self.partitioned)
        return provenance._replace(cookies="; ".join(kept))

    def admits(self, url: str, provenance: Provenance, cookie: SetCookie) -> bool:
        """Whether an answer may try to set a cookie. If so, the browser has the last word."""
        if provenance.is_third_party and self.blocks_third_parties:
            if cookie.is_partitioned:
                self.partitioned.add((site_of(url), cookie.name))
            return cookie.is_partitioned
        return not provenance.omits_credentials

    def put(self, cookie: object) -> None:
        """One at a time, since a cookie that is refused would take the others along."""
        context = self.context
        self.connection.send("", "Storage.setCookies", cookies=[cookie], browserContextId=context)

    async def read(self) -> dict[Key, Cookie]:
        reply = await self.connection.call("", "Storage.getCookies", browserContextId=self.context)
        cookies = (
            msgspec.convert({**each, "expires": int(each["expires"] or -1)}, Cookie)
            for each in reply["cookies"]
            if not (each.get("partitionKey") or each.get("partitionKeyOpaque"))
        )
        return {cookie.key: cookie for cookie in cookies}


def cookie_of(line: str, as_set: SetCookie) -> Cookie:
    domain, is_wide, _, is_secure, expiry, _ = line.split("\t", 5)
    host = f"[{as_set.domain}]" if ":" in as_set.domain else as_set.domain
    return Cookie(
        as_set.name.translate(TO_BROWSER),
        as_set.value.translate(TO_BROWSER),
        (f".{host}" if is_wide == "TRUE" else host).translate(TO_BROWSER),
        as_set.path.translate(TO_BROWSER),
        secure=is_secure == "TRUE",
        http_only=domain.startswith(HTTP_ONLY),
        same_site=as_set.same_site,
        expires=int(expiry) or -1,
    )


def line_of(cookie: Cookie) -> str:
    domain = cookie.domain.strip("[]")
    columns = (
        HTTP_ONLY + domain if cookie.http_only else domain,
        str(domain.startswith(".")).upper(),
        cookie.path,
        str(cookie.secure).upper(),
        str(max(0, cookie.expires)),
        cookie.name,
        cookie.value,
    )
    return "\t".join(columns).translate(FROM_BROWSER)
