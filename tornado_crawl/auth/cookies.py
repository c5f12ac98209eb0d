"""Reads a browser's cookies.txt, which libcurl would otherwise skip through in silence."""

import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from tornado_crawl import urls
from tornado_crawl.model.cookies import HTTP_ONLY, SetCookie
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.patterns import regex

# Domain, subdomains too, path, HTTPS only, expiry, name and value. Pasting turns tabs into spaces,
# and a session cookie's expiry may be 0, -1 or empty.
_COOKIE = regex(
    r"(\S+)\s+(true|false)\s+(/\S*)\s+(true|false)(?:\s+(-?\d{1,18}(?:\.\d*)?(?:e\+?\d\d?)?)\s+|\t\t)"
    r"([^\0-\x1f]+(?=\t)|[^\0- ]+)(?:\s+([^\0-\x1f]*))?",
    re.I,
)
_LATEST = 2**53
_LONGEST_LINE = 16_384


def read_cookies(path: Path, on_expired: Callable[[str, str], None] = lambda *_: None) -> list[str]:
    """Return the file's live cookies, each as a line in the form that libcurl takes.

    `on_expired` is given the domain and the name of each other one.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read the cookie file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None

    cookies, expired = [], 0
    for number, line in enumerate(text.split("\n"), 1):
        mark = HTTP_ONLY if line.strip().startswith(HTTP_ONLY) else ""
        line = line.strip().removeprefix(mark)
        if not line or line.startswith("#"):
            continue
        match = _COOKIE.fullmatch(line) if len(line) <= _LONGEST_LINE else None
        if not match:
            raise UsageError(
                f"{path}, line {number}: expected the seven tab-separated columns of a cookie. "
                "Export the cookies in the Netscape cookies.txt format."
            )
        domain, is_wide, folder, is_secure, expiry, name, value = map(str.strip, match.groups(""))
        ends = min(max(0, int(float(expiry or 0))), _LATEST)
        if 0 < ends < time.time():
            expired += 1
            on_expired(domain.lstrip(".").lower(), name)
        else:
            # Exporters get the second column wrong, but a browser's leading dot always means it.
            is_wide = "TRUE" if domain.startswith(".") else is_wide
            columns = (mark + domain, is_wide.upper(), folder, is_secure.upper(), ends)
            cookies.append("\t".join(map(str, (*columns, name, value))))
    if not cookies:
        problem = "have all expired. Export them again" if expired else "are missing: it has none"
        raise UsageError(f"The cookies in {path} {problem}.")
    return cookies


def why_unsent(cookies: list[str], origins: Iterable[str]) -> str | None:
    """Return a notice if no cookie is for any of these origins' hosts."""
    hosts = {urls.hostname_of(origin + "/") for origin in origins}
    domains = set()
    for line in cookies:
        name, is_wide = SetCookie.of_line(line).domain, line.split("\t")[1] == "TRUE"
        if name in hosts or (is_wide and any(h.endswith(f".{name}") for h in hosts)):
            return None
        domains.add(name)
    if not (hosts and domains):
        return None
    return f"has no live cookie for {_some(hosts)}, only for {_some(domains)}"


def _some(names: set[str]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(sorted(names)[:3]) + more
