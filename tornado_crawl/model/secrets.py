"""Which of a response's headers must never be stored."""

import re
from collections.abc import Collection
from functools import cache

_NAMES = (
    "(?:set-)?cookie2?",
    "(?:proxy-)?(?:authorization|authentication-info)",
    "(?:x-)?(?:auth|access|refresh|api|csrf|xsrf|session|amz-security)-?(?:token|key|id)",
)


@cache
def _pattern(more: tuple[str, ...]) -> re.Pattern[str]:
    names = "|".join([*_NAMES, *map(re.escape, more)])
    return re.compile(rf"\n(?:{names})[ \t]*:.*(?:\n[ \t].*)*", re.I)


def without_secrets(head: str, sent: Collection[str] = ()) -> str:
    """`sent` names the user's own headers, which a server may echo."""
    return _pattern(tuple(sent)).sub("", head)
