"""The cookie jar that transfers share, and a word when libcurl keeps one of its cookies back."""

import time
from collections.abc import Callable
from urllib.parse import urlsplit

import pycurl

from tornado_crawl.model.cookies import HTTP_ONLY, SetCookie
from tornado_crawl.model.messages import Response

#: libcurl's limits: on a cookie that a server sets, and on the bytes and cookies of one request.
_LONGEST_COOKIE, _LONGEST_HEADER, _MOST_COOKIES = 4_096, 8_190, 150
_MOST_REMEMBERED = 10_000
#: Looking through a large jar may take one part in this many of the time.
_TIME_SHARE = 50


class Jar:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._share = pycurl.CurlShare()
        self._share.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_COOKIE)
        self._curl = pycurl.Curl()  # it is never busy with a request
        self.lend_to(self._curl)
        #: A request that had to leave a cookie out is longer than this.
        self.long_request = 900
        self._said: set[str] = set()
        self._next_look = 0.0
        #: Goes up whenever the cookies may have changed.
        self.version = 0
        #: What a browser needs and libcurl does not keep: `SameSite`, and a path's last slash.
        self._as_set: dict[tuple[str, str, str, str], SetCookie] = {}

    def lend_to(self, curl: pycurl.Curl) -> None:
        curl.setopt(pycurl.SHARE, self._share)
        curl.setopt(pycurl.COOKIEFILE, "")  # turns cookies on

    def lines(self) -> list[str]:
        lines: list[bytes] = self._curl.getinfo_raw(pycurl.INFO_COOKIELIST)
        return [line.decode(errors="surrogateescape") for line in lines]

    def note(self, url: str, response: Response) -> None:
        """libcurl has taken the cookies of this answer."""
        parts = urlsplit(url)
        host, folder = parts.hostname or "", parts.path.rpartition("/")[0] or "/"
        for cookie in SetCookie.all_in(response):
            domain = cookie.domain or host
            if f".{host}".endswith(f".{domain}"):
                self._remember(cookie._replace(domain=domain, path=cookie.path or folder))

    def _remember(self, cookie: SetCookie) -> None:
        self.version += 1
        self._as_set.pop(key := _key(cookie), None)
        if cookie.same_site or cookie.path[1:].endswith("/"):
            self._as_set[key] = cookie
            if len(self._as_set) > _MOST_REMEMBERED:
                del self._as_set[next(iter(self._as_set))]

    def as_set(self, line: str) -> SetCookie:
        """Return one of the `lines` with its attributes. If they are forgotten, the defaults."""
        cookie = SetCookie.of_line(line)
        return self._as_set.get(_key(cookie), cookie)

    def add(self, line: str, same_site: str = "") -> None:
        domain, *_, name, value = line.removeprefix(HTTP_ONLY).split("\t", 6)
        if (size := len(_bytes(f"Cookie: {name}={value}"))) >= _LONGEST_HEADER:
            # libcurl would leave the request's headers unfinished, and the server would wait.
            return self._say(
                f"The cookie {name[:60]} is not sent to {domain}: it needs {size:,} bytes, "
                f"and a request takes fewer than {_LONGEST_HEADER:,} for its cookies."
            )
        self._remember(SetCookie.of_line(line)._replace(same_site=same_site))
        self._curl.setopt(pycurl.COOKIELIST, _bytes(line))
        if len(_bytes(line)) > _LONGEST_COOKIE:  # so long a one may be left out of a short request
            self.long_request = 0

    def look_for_overflow(self, url: str) -> None:
        """Say so if a request for `url` could not carry all its cookies."""
        began = time.monotonic()
        if began < self._next_look:
            return
        parts = urlsplit(url)
        host = parts.hostname or ""
        if host in self._said or len(self._said) >= _MOST_REMEMBERED:
            return
        cookies = self._cookies_for(host, parts.path, parts.scheme == "https")
        size = len(_bytes(f"Cookie: {'; '.join(cookies)}"))
        if size >= _LONGEST_HEADER or len(cookies) > _MOST_COOKIES:
            self._said.add(host)
            self._say(
                f"Not all cookies are sent to {host}: it has {len(cookies):,} in {size:,} bytes, "
                f"and a request takes {_MOST_COOKIES} in {_LONGEST_HEADER:,} bytes. "
                "If they are from --cookies, remove those that are not needed.",
            )
        self._next_look = began + _TIME_SHARE * (time.monotonic() - began)

    def _cookies_for(self, host: str, path: str, is_secure: bool) -> list[str]:
        cookies = []
        for line in self.lines():
            _, is_wide, folder, needs_tls, _, name, value = line.split("\t", 6)
            domain = SetCookie.of_line(line).domain
            if (
                (host == domain or (is_wide == "TRUE" and host.endswith(f".{domain}")))
                and f"{path}/".startswith(f"{folder.rstrip('/')}/")
                and (is_secure or needs_tls != "TRUE")
            ):
                cookies.append(f"{name}={value}")
        return cookies

    def close(self) -> None:
        self._curl.close()
        self._share.close()


def _key(cookie: SetCookie) -> tuple[str, str, str, str]:
    return cookie.domain, cookie.path.rstrip("/"), cookie.name, cookie.value


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
