"""Whether a request is a site's own, and so may have the crawl's secrets. The browser says.

Each site that a tab shows is given a *witness*: a `SameSite=Strict` cookie that scripts cannot see
and servers are never sent. The browser attaches it only if the request takes credentials, and its
initiator and all the frames above that are of the site. What is left to us is the redirects, which
the browser does not count.
"""

import re
import secrets
from typing import NamedTuple

from tornado_crawl import urls
from tornado_crawl.render.devtools import Params
from tornado_crawl.urls.scope import site_of

WITNESS = f"witness-{secrets.token_hex(8)}"
_PAIR = f"{WITNESS}=1"
#: `page/credentials.js` ends a request's Accept header so. The digit says whether it begins at its
#: asker's origin.
ORIGIN_ONLY = re.compile(r", x-same-origin-credentials/([01])$")


def witnesses_for(url: str) -> list[Params]:
    """The browser refuses the second where the site has no subdomains, as with an IP address."""
    cookie = {"name": WITNESS, "value": "1", "path": "/", "httpOnly": True, "sameSite": "Strict"}
    cookie["priority"] = "High"  # the last to go when a site has too many
    return [cookie | {"domain": name} for name in (urls.hostname_of(url), f".{site_of(url)}")]


class Provenance(NamedTuple):
    #: The Cookie header that the browser has chosen.
    cookies: str = ""
    #: The browser would send it a `SameSite=Strict` cookie.
    is_same_site: bool = False
    #: Nor has another site had any part in it.
    is_own: bool = False
    #: Nothing shows that its site began it, or another site has redirected it.
    is_cross_site: bool = False
    #: Its site is not that of the frames above it.
    is_third_party: bool = False
    #: It is without credentials, though DevTools would let its answer set cookies.
    omits_credentials: bool = False


class Chains:
    """Follows one visit's requests through their redirects."""

    def __init__(self) -> None:
        #: By the ids of each request, the origins that it has been to.
        self._origins: dict[str, frozenset[str]] = {}

    def provenance_of(self, paused: Params, url: str, is_first_party: bool) -> Provenance:
        """A document `is_first_party` by its place in the tab, whoever has asked for it."""
        # The first id changes with each hop. The second lasts where CORS begins a request anew.
        ids = paused["requestId"], paused.get("networkId") or paused["requestId"]
        earlier = paused.get("redirectedRequestId", ""), ids[1]
        origins = frozenset({urls.origin_of(url)}).union(
            *(self._origins.get(i, ()) for i in earlier)
        )
        self._origins |= dict.fromkeys(ids, origins)
        site = site_of(url)
        has_stayed = all(site_of(f"{origin}/") == site for origin in origins)

        headers = {name.lower(): value for name, value in paused["request"]["headers"].items()}
        mark = ORIGIN_ONLY.search(headers.get("accept", ""))
        if mark and (mark[1] == "0" or len(origins) > 1):
            return Provenance(omits_credentials=True)
        pairs = headers.get("cookie", "").split("; ")
        cookies = "; ".join(pair for pair in pairs if WITNESS not in pair)
        # A style sheet or a module of another site asks in the page's name, but is the referrer.
        referrer = urls.normalise(headers.get("referer", ""))
        referring_site = site_of(referrer) if referrer else None
        is_same_site = _PAIR in pairs
        is_own = is_same_site and has_stayed and referring_site in (site, None)
        is_cross_site = not (has_stayed and (is_same_site or referring_site == site))
        is_third_party = not (is_same_site or is_first_party)
        return Provenance(cookies, is_same_site, is_own, is_cross_site, is_third_party)
