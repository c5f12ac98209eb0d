"""The normal form of a URL: as a browser parses it, without fragment or credentials."""

import re
from collections import defaultdict
from itertools import compress, count, repeat
from operator import is_, itemgetter
from typing import cast
from urllib.parse import quote, unquote

import can_ada

from tornado_crawl.model import limits
from tornado_crawl.model.patterns import regex
from tornado_crawl.urls.routes import route_of

_WEB = ("http://", "https://")
_BARE_HOST = regex(
    r"(?:[^\s/:@]+:[^\s/@]+@)?"
    r"(?:(?P<local>localhost|\[[0-9a-f:.]+\]|(?:\d{1,3}\.){3}\d{1,3})"
    r"|(?:[\w-]+\.)+[^\W\d][\w-]+\.?|[\w-]+(?=:\d))"
    r"(?P<port>:\d+)?(?:[/?#]|$)",
    re.I,
)
# An href that means the same anywhere on a site, and one that needs the page's own file name.
_SITE_WIDE = ("/", "http://", "https://")
_PAGE_BOUND = regex(r"[\0-\x20]*+(?:[?#]|$)|[^/:]*+:")
_LAST_CHARACTER = itemgetter(-1)
_PYTHON_CODECS = {
    "big5": "big5hkscs",
    "euc-kr": "cp949",
    "iso-8859-8-i": "iso8859-8",
    "shift_jis": "cp932",
    "windows-874": "cp874",
    "x-mac-cyrillic": "mac-cyrillic",
    **dict.fromkeys(("utf-16le", "utf-16be", "replacement", "x-user-defined"), "utf-8"),
}


def normalise(href: str, base: str | None = None, encoding: str = "utf-8") -> str | None:
    """Return the URL that `href` leads to, or None if it is not a valid http or https URL.

    >>> normalise("../p#one", "HTTP://user:secret@Example.org:80/x/y")
    'http://example.org/p'
    """
    try:
        parsed = can_ada.parse(href if base is None else base)
    except (ValueError, TypeError):
        return None
    return (_plain(parsed.href) if base is None else _join(parsed, href, encoding)) or None


def _join(base: can_ada.URL, href: str, encoding: str) -> str:
    try:
        return _plain((base + (href if href.isascii() else _encode_query(href, encoding))).href)
    except (ValueError, TypeError):
        return ""


def _plain(url: str) -> str:
    if not url.startswith(_WEB):
        return ""
    if "@" in url:
        url = split_credentials(url)[0]
    return url.partition("#")[0] if "#" in url else url


def _encode_query(href: str, encoding: str) -> str:
    """Browsers send a query in its page's encoding, but a path always in UTF-8."""
    path, mark, query = href.partition("#")[0].partition("?")
    codec = codec_of(encoding)

    def escaped(character: re.Match[str]) -> str:
        try:
            return quote(character[0].encode(codec))
        except UnicodeEncodeError:
            return quote(f"&#{ord(character[0])};")

    return path + mark + re.sub(r"[^\0-\x7f]", escaped, query)


def codec_of(encoding: str) -> str:
    """Return Python's name for the encoding in which a page's queries and forms are sent."""
    return _PYTHON_CODECS.get(encoding.lower(), encoding)


def from_header(value: str, base: str) -> str | None:
    """Resolve a `Location`, keeping raw bytes as they came, whatever their encoding."""
    return normalise(re.sub(r"[\x80-\xff]", lambda byte: f"%{ord(byte[0]):02X}", value), base)


def typed_url(text: str) -> str | None:
    """Like `normalise`, for what a person typed: the scheme may be missing.

    Credentials stay, and so does a hash route.
    """
    text = text.strip()
    if not text[:8].lower().startswith(_WEB):
        bare = _BARE_HOST.match(text.removeprefix("//"))
        if not bare:
            return None
        is_plain_http = bare["local"] or (bare["port"] and not bare["port"].endswith("443"))
        text = ("http://" if is_plain_http else "https://") + bare.string
    try:
        return can_ada.parse(text).href.partition("#")[0] + route_of(text)
    except (ValueError, TypeError):
        return None


def split_credentials(url: str) -> tuple[str, str | None]:
    """Return a parsed URL without its "user:password", and those."""
    credentials, at, _ = host_of(url).rpartition("@")
    if not at:
        return url, None
    return url.replace(credentials + at, "", 1), unquote(credentials)


def hide_credentials(text: str) -> str:
    """Remove "user:password@" from text that may not be a valid URL."""
    return re.sub(r"^([\w+]+://)?[^/?#]*@", r"\1", text)


def host_of(url: str) -> str:
    """Return a normal URL's host, with its port unless that is the default."""
    return url.split("/", 3)[2]


def hostname_of(url: str) -> str:
    host = host_of(url)
    return host if host.endswith("]") else host.rsplit(":", 1)[0]


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def _ends_in_space(hrefs: list[str]) -> bool:
    """Before a fragment, white space is part of the URL, which it would not be at the end."""
    return min(map(_LAST_CHARACTER, filter(None, hrefs)), default="!") <= " "


class LinkResolver:
    """Resolves the hrefs of many pages, remembering those that pages have in common."""

    def __init__(self) -> None:
        # An origin maps to its site-wide hrefs, and a folder to its relative ones.
        self._caches: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._size = 0

    def resolve(self, hrefs: list[str], base: str, encoding: str) -> list[str]:
        """Return the distinct web URLs that `hrefs` lead to, in order."""
        if "#" in "".join(hrefs):
            pages = list({href.partition("#")[0] if "#" in href else href: 0 for href in hrefs})
            hrefs = hrefs if _ends_in_space(pages) else pages
        return list(filter(None, dict.fromkeys(self.resolve_each(hrefs, base, encoding))))

    def resolve_each(self, hrefs: list[str], base: str, encoding: str) -> list[str]:
        """Return a URL for each href, or "" for one that leads to nothing on the web."""
        if self._size + len(self._caches) > limits.LINK_CACHE:
            self._caches.clear()
            self._size = 0
        path = base.partition("?")[0]
        site, folder = self._caches[origin_of(base)], self._caches[path[: path.rindex("/") + 1]]
        # Both look-ups run in C, so that a known link costs no Python call.
        found = list(map(site.get, hrefs, map(folder.get, hrefs)))
        if None in found:
            parsed = can_ada.parse(base)
            for place in compress(count(), map(is_, found, repeat(None))):
                href = hrefs[place]
                link = found[place] = _join(parsed, href, encoding)
                if href.isascii() and len(href) + len(link) <= 2 * limits.CACHED_URL_LENGTH:
                    if href.startswith(_SITE_WIDE):
                        site[href] = link
                    elif not _PAGE_BOUND.match(href):
                        folder[href] = link
                    self._size += 1
        return cast("list[str]", found)
