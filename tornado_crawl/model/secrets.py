"""What must never be stored: some of a response's headers, and the keys in a message's URLs."""

import re
from collections.abc import Collection
from functools import cache

from tornado_crawl.model.patterns import regex

#: It may be a part of the value, as in `Bearer env:TOKEN` or `sid=env:SID; theme=dark`.
VARIABLE_IN_HEADER = regex(r"(?<![\w-])env:([^\s;,\"]+)")
_NAMES = (
    "(?:set-)?cookie2?",
    "(?:proxy-)?(?:authorization|authentication-info)",
    "(?:x-)?(?:auth|access|refresh|api|csrf|xsrf|session|amz-security)-?(?:token|key|id)",
)


@cache
def _pattern(more: tuple[str, ...]) -> re.Pattern[str]:
    names = "|".join([*_NAMES, *map(re.escape, more)])
    return re.compile(rf"\n(?i:{names})[ \t]*:.*(?:\n[ \t].*)*")


def without_secrets(head: str, sent: Collection[str] = ()) -> str:
    """`sent` names the user's own headers, which a server may echo."""
    return _pattern(tuple(sent)).sub("", head)


def without_secret_values(text: str) -> str:
    """Blank the passwords in a text's URLs, and the parameters that may let somebody in.

    >>> without_secret_values("at https://a:b@c.test/feed?page=2&api_key=x1 (HTTP 500)")
    'at https://...@c.test/feed?page=2&api_key=... (HTTP 500)'
    """
    text = re.sub(r"(?<=://)[^/\s]+@", "...@", text)
    named = (
        r"[\w.-]*(?:key|token|secret|sig|pass|pwd|auth|sess|sid|code|cred|nonce)[\w.-]*=[^&;\s]+"
    )
    random = r"[\w.-]+=(?=[\w%.~-]*\d)[\w%.~-]{20,}"
    pattern = rf"(?<=[?&;])(?:{named}|{random})"
    return re.sub(pattern, lambda found: found[0].partition("=")[0] + "=...", text, flags=re.I)
