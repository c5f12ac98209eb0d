"""What a site's robots.txt and robots directives allow (RFC 9309)."""

import math
import re
from collections.abc import Iterator
from urllib.parse import quote

from tornado_crawl.model.patterns import regex
from tornado_crawl.version import NAME

# The RFC allows no digits or dots in a name, but MJ12bot and archive.org_bot go by theirs.
_NAME = regex(r"[\w-]+(?:\.[\w-]+)*")
_CRAWLERS_NAME = regex(r"bot|crawl|spider|slurp")
_BROWSERS = ("mozilla", "opera", "msie", "konqueror")
_CONTACT = regex(r"(?:https?://|www\.|[\w.+-]+@)[^\s;)]*")
_PHONE = regex(r"android [\d.]+;[^;)]*")  # a model's name may end in "bot"
_COMPATIBLE = regex(rf"compatible; *({_NAME.pattern})")

# The RFC invites leniency, so common misspellings and a missing colon are understood.
_LINE = regex(
    r"(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>dis+al+[oa]w|diasllow)"
    r"|(?P<delay>crawl[- ]delay)|(?P<sitemap>site-?maps?))(?:\s*:|\s)",
    re.I,
)
_ESCAPE = regex(r"%([0-9a-fA-F]{2})")
_NEEDS_ESCAPING = regex(r"[^!-~]+")
_DIRECTIVES_WITH_VALUES = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-pre")


def product_token(user_agent: str) -> str:
    """Return the name that robots.txt knows this crawler by.

    It comes first, unless the crawler opens as a browser does and gives its own name later.

    >>> product_token("Mozilla/5.0 (compatible; MJ12bot/2.1)"), product_token("Mozilla/5.0")
    ('mj12bot', 'tornado-crawl')
    """
    text = user_agent.lower().strip()
    first = _NAME.match(text)
    if first and first[0] not in _BROWSERS:
        return first[0]
    text = _PHONE.sub("", _CONTACT.sub("", text))
    names: list[str] = [
        *filter(_CRAWLERS_NAME.search, _NAME.findall(text)),
        *_COMPATIBLE.findall(text),
    ]
    return next((name for name in names if name not in _BROWSERS), NAME)


class Rules:
    """One robots.txt, as it applies to one crawler."""

    def __init__(self, text: str, token: str) -> None:
        lines = list(_lines(text))
        self.sitemaps = [value for kind, value in lines if kind == "sitemap" and value]
        ours = list(_meant_for(token, lines))
        self.crawl_delay = max((_seconds(v) for kind, v in ours if kind == "delay"), default=0.0)
        rules = [_Rule(v, kind == "allow") for kind, v in ours if kind != "delay" and v]
        self._rules = sorted(rules, key=lambda rule: (rule.length, rule.allows), reverse=True)
        # A long file is mostly plain prefixes, and one call shows that none of them matches.
        self._prefixes = tuple(rule.start for rule in rules if rule.is_prefix)
        self._others = [rule for rule in self._rules if not rule.is_prefix]

    def allow(self, url: str) -> bool:
        """The longest rule that matches decides, and Allow wins a tie."""
        if not self._rules:
            return True
        target = _comparable(url[url.index("/", 8) :])
        for rule in self._rules if target.startswith(self._prefixes) else self._others:
            if rule.matches(target):
                return rule.allows or target == "/robots.txt"
        return True


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """Yield the kind and the value of each line that we understand."""
    for line in re.split(r"[\r\n]+", text):
        line = line.partition("#")[0].strip()
        if (key := _LINE.match(line)) and key.lastgroup:
            yield key.lastgroup, line[key.end() :].strip()


def _meant_for(token: str, lines: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield the rules and delays of every group that names us, or else of those for "*"."""
    names = {value: _agent(value) for kind, value in lines if kind == "agent"}
    us = token if token in names.values() else "*"
    rules_apply = delay_applies = has_rules = has_delay = False
    for kind, value in lines:
        if kind == "agent":
            # Only a rule ends a group's list of names. A delay is for the names just above it.
            if has_rules:
                rules_apply = False
            if has_rules or has_delay:
                delay_applies = has_rules = has_delay = False
            if names[value] == us:
                rules_apply = delay_applies = True
        elif kind == "delay":
            has_delay = True
            if delay_applies:
                yield kind, value
        elif kind != "sitemap":
            has_rules = True
            if rules_apply:
                yield kind, value


def _agent(value: str) -> str:
    """Return the name on a User-agent line, without a version or stars around it."""
    name = _NAME.match(value.lower().lstrip("*"))
    return name[0] if name else value[:1]


def _seconds(value: str) -> float:
    try:
        seconds = float(value)
    except ValueError:
        return 0.0
    return seconds if 0 < seconds < math.inf else 0.0


class _Rule:
    """An Allow or Disallow line. In it "*" stands for any text, and a last "$" for the end."""

    def __init__(self, pattern: str, allows: bool) -> None:
        pattern = _NEEDS_ESCAPING.sub(lambda text: quote(text[0]), pattern)
        self.allows = allows
        self.length = len(pattern)
        self._is_anchored = pattern.endswith("$")
        self._has_query = "?" in pattern
        parts = _with_plain_query(pattern.removesuffix("$")).split("*")
        self.start, *self._rest = map(_comparable, parts)
        self.is_prefix = not (self._rest or self._is_anchored or self._has_query)

    def matches(self, target: str) -> bool:
        """A regular expression could take exponential time here, on a pattern of many stars."""
        if self._has_query and "%" in target:
            target = _with_plain_query(target)
        if not target.startswith(self.start):
            return False
        position = len(self.start)
        for part in self._rest:
            position = target.find(part, position)
            if position < 0:
                return False
            position += len(part)
        if self._is_anchored:
            return target.endswith(self._rest[-1]) if self._rest else position == len(target)
        return True


def _comparable(text: str) -> str:
    """Spell each character one way. An escaped "/" or "?" is no separator, so it stays escaped."""
    return _ESCAPE.sub(_one_spelling, text) if "%" in text else text


def _one_spelling(escape: re.Match[str]) -> str:
    character = chr(int(escape[1], 16))
    return character if "!" <= character <= "~" and character not in "/?%" else escape[0].upper()


def _with_plain_query(text: str) -> str:
    """In a query, "/" and "?" separate nothing, so there they equal their escapes."""
    path, mark, query = text.partition("?")
    return path + mark + re.sub("%3[fF]", "?", re.sub("%2[fF]", "/", query))


def says_nofollow(directives: str, token: str) -> bool:
    """Read a robots meta tag or an X-Robots-Tag, whose directives may name another crawler.

    >>> says_nofollow("noindex, nofollow", "us"), says_nofollow("otherbot: none", "us")
    (True, False)
    """
    return _says("nofollow", directives, token)


def says_noindex(directives: str, token: str) -> bool:
    return _says("noindex", directives, token)


def _says(word: str, directives: str, token: str) -> bool:
    applies = True
    for directive in directives.lower().split(","):
        name, colon, rest = (part.strip() for part in directive.partition(":"))
        if colon and (name.startswith(_DIRECTIVES_WITH_VALUES) or " " in name):
            continue
        if colon:
            applies = name in (token, "*")
        if applies and {word, "none"} & set((rest if colon else name).split()):
            return True
    return False
