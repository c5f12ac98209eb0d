"""The parts of a URL that do not say which page it is: session ids and tracking parameters."""

import re
from collections.abc import Collection, Iterable
from fnmatch import translate
from functools import cache
from urllib.parse import unquote

from tornado_crawl.model.patterns import regex

_SESSION_IDS = ("phpsessid", "jsessionid", "aspsessionid*", "cftoken", "oscsid", "zenid")
_TRACKING = (
    *("utm_*", "mtm_*", "pk_campaign", "pk_kwd", "pk_source", "pk_medium", "_ga", "_gl"),
    *("gclid", "gclsrc", "dclid", "gbraid", "wbraid", "gad_source", "srsltid", "msclkid"),
    *("fbclid", "igshid", "twclid", "ttclid", "yclid", "li_fat_id", "mc_cid", "mc_eid"),
    *("mkt_tok", "_hsenc", "_hsmi", "__hstc", "__hssc", "__hsfp"),
)
#: These may as well name a story or a conference's talk, so the value must look like a token.
_MAYBE_SESSION_IDS = ("sid", "sessid", "session", "sessionid", "session_id")
_TOKEN = regex(r"(?=.*\d)[a-z\d]{20,}", re.I)
#: Parameters that say which part of a list is wanted, and which page.
PAGING = regex(
    r"(?:.*[_-])?(?:p|pg|paged?|pageno|offset|start|from|skip|next|after|before|cursor)", re.I
)
IDENTITY = regex(r"id|title|slug|file|path|oldid|pageid|page_id", re.I)
#: A value that no person chose, and one that is a whole search or a statement in SQL.
GENERATED = regex(r"(?=.*\d)[\w.%-]{8,}")
SENTENCE = regex(r"(?:[^+]+\+){8}")
_DIGITS = regex(r"\d+")
_NAME = regex(r"[?&;]([^=&;?#\n]*)")
#: Java puts its session id after a semicolon, and ASP.NET makes a folder of it.
_IN_PATH = regex(r";(?P<name>[\w.-]+)=[^/;]*|/\(S\([a-z\d]{24}\)\)(?=/)")

Pairs = list[tuple[str, str]]


def split(url: str) -> tuple[str, Pairs]:
    """Return what comes before the query, and its names and values as they are written."""
    path, _, query = url.partition("?")
    parts = (part.partition("=") for part in query.split("&") if part)
    return path, [(name, value) for name, _, value in parts]


def differing(one: Pairs, other: Pairs) -> frozenset[str]:
    return frozenset(name for name, _ in set(one) ^ set(other))


def key_without(path: str, pairs: Pairs, names: Collection[str]) -> int:
    """Return a key for the URLs that differ only in `names`."""
    return hash((path, frozenset(names), frozenset(p for p in pairs if p[0] not in names)))


def without_numbers(url: str) -> str:
    return _DIGITS.sub("0", url)


def without_echo(link: str, page: Pairs) -> tuple[str, Pairs]:
    """Split a link, less what it hands on from its page's query, as it is or as a way back."""
    path, pairs = split(link)
    echoes = [f"{name}{equals}" for name, _ in page for equals in ("=", "%3D")]
    return path, [p for p in pairs if p not in page and not any(e in p[1] for e in echoes)]


@cache
def _any_of(*patterns: str) -> re.Pattern[str]:
    return regex("|".join(map(translate, patterns)) or "(?!)", re.I)


class Parameters:
    """`ignored` and `kept` are names, in which `*` stands for any text. `kept` wins."""

    def __init__(self, ignored: Iterable[str] = (), kept: Iterable[str] = ()) -> None:
        self._ignored = _any_of(*_SESSION_IDS, *_TRACKING, *ignored)
        self._kept = _any_of(*kept)

    def is_kept(self, name: str) -> bool:
        return bool(self._kept.match(unquote(name)))

    def _is_ignored(self, name: str) -> bool:
        return bool(self._ignored.match(unquote(name))) and not self.is_kept(name)

    def _is_suspect(self, name: str) -> bool:
        return name.lower() in _MAYBE_SESSION_IDS or self._is_ignored(name)

    def cleaned(self, url: str, guesses: bool = True) -> str:
        """Return `url` without what is ignored. The rest stays exactly as it is.

        >>> Parameters().cleaned("http://example.org/a;jsessionid=1?b=2&utm_source=x")
        'http://example.org/a?b=2'
        """
        address, hash_mark, route = url.partition("#")
        path, mark, query = address.partition("?")
        if ";" in path or "(" in path:
            path = _IN_PATH.sub(
                lambda m: "" if self._is_ignored(m["name"] or "jsessionid") else m[0], path
            )
        parts = query.split("&")
        rest = [part for part in parts if not self._is_noise(part, query, guesses)]
        if len(rest) < len(parts):
            query = "&".join(filter(None, rest))
            mark = "?" * bool(query)
        return path + mark + query + hash_mark + route

    def _is_noise(self, part: str, query: str, guesses: bool) -> bool:
        name, _, value = part.partition("=")
        is_likely = (
            guesses and name.lower() in _MAYBE_SESSION_IDS and _TOKEN.fullmatch(value)
        ) or (name.lower() == "cfid" and "cftoken=" in query.lower())
        return not self.is_kept(name) if is_likely else self._is_ignored(name)

    def changes(self, links: list[str]) -> dict[str, str]:
        """Map those of a page's links that have something to ignore to their clean forms."""
        text = "\n".join(links)
        names = set(_NAME.findall(text)) if "?" in text or ";" in text else ()
        if not ((names and any(map(self._is_suspect, names))) or ("(" in text and "(S(" in text)):
            return {}
        odd = (url for url in links if "?" in url or ";" in url or "(S(" in url)
        found = {url: clean for url in odd if (clean := self.cleaned(url)) != url}
        certain = {url: self.cleaned(url, guesses=False) for url in found}
        guessed = {certain[url]: clean for url, clean in found.items() if clean != certain[url]}
        if guessed and not _is_session_id(guessed, links):
            found = certain
        return {url: clean for url, clean in found.items() if clean != url}


def _is_session_id(guessed: dict[str, str], links: list[str]) -> bool:
    """A session id is on most of a site's links, and never all that tells two of them apart."""
    origin = "/".join(next(iter(guessed)).split("/")[:3])
    pages = len(set(guessed.values()))
    return 1 < pages == len(guessed) > sum(link.startswith(origin) for link in links) / 2
