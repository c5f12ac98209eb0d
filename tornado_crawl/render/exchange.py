"""Between the browser's words for a request and its answer, and the crawl's."""

import re
from base64 import b64decode
from collections.abc import Callable, Hashable
from http.client import responses
from typing import NamedTuple

from tornado_crawl import urls
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.render.devtools import Params
from tornado_crawl.render.provenance import ORIGIN_ONLY, Provenance

#: The kinds of request that a script makes for data.
DATA = frozenset({"XHR", "Fetch"})
#: The gate and libcurl add their own.
_NOT_SENT = frozenset({"accept-encoding", "content-length", "cookie", "host", "user-agent"})
#: Bodies arrive whole, and nothing is reported or erased.
_NOT_SHOWN = frozenset(
    {"transfer-encoding", "alt-svc", "clear-site-data", "nel", "report-to", "reporting-endpoints"}
)
_CACHING = frozenset({"age", "cache-control", "date", "expires", "pragma"})
_FOR_THE_RUN = b"Cache-Control: max-age=86400"
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.A)
_PHRASE = re.compile(r"\S+ \d+ ([!-~][ -~]*)")

#: Stands for every image where none is needed. Refusing them would have pages show other ones.
BLANK_IMAGE = Response(
    200,
    "HTTP/1.1 200\r\nContent-Type: image/gif\r\nAccess-Control-Allow-Origin: *\r\n\r\n",
    b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"),
)


class Request(NamedTuple):
    task: Task
    provenance: Provenance
    #: Gives its Cookie header, at the moment that it leaves.
    cookies: Callable[[], str]
    #: The page asks its own site, so the answer is worth another try, and is missed if it fails.
    is_internal: bool

    def header(self, name: str) -> str:
        if name == "cookie":
            return self.provenance.cookies
        return next((text for each, text in self.task.headers.items() if each.lower() == name), "")

    @property
    def cache_key(self) -> Hashable:
        """An answer is shared only among requests that a server would trust equally."""
        has_cookies = self.provenance.is_same_site or bool(self.provenance.cookies)
        trust = self.provenance._replace(cookies=""), has_cookies
        return self.task.url, self.header("origin"), trust


def task_of(request: Params, page: Task) -> Task | None:
    """Return None for what is not on the web, such as a file."""
    url = urls.normalise(request["url"])
    if url is None or len(url) > 8 * limits.URL_LENGTH:
        return None
    return Task(
        url,
        role="load",
        method=request["method"],
        body=b"".join(b64decode(e.get("bytes", "")) for e in request.get("postDataEntries", ())),
        headers={
            name: ORIGIN_ONLY.sub("", text)
            for name, text in request["headers"].items()
            if name.lower() not in _NOT_SENT
        },
        named=page.named and urls.hostname_of(url) == urls.hostname_of(page.url),
    )


def is_event_stream(task: Task) -> bool:
    return task.headers.get("Accept") == "text/event-stream"


def is_preflight(task: Task) -> bool:
    return task.method == "OPTIONS" and "Access-Control-Request-Method" in task.headers


def granted(preflight: Task) -> Response:
    """Return the answer that allows whatever a preflight asks for."""
    asked = preflight.headers
    allowed = {
        "Origin": asked.get("Origin", "*"),
        "Methods": asked["Access-Control-Request-Method"],
        "Headers": asked.get("Access-Control-Request-Headers", ""),
        "Credentials": "true",
    }
    lines = "".join(f"Access-Control-Allow-{name}: {text}\r\n" for name, text in allowed.items())
    return Response(204, f"HTTP/1.1 204\r\n{lines}\r\n")


def phrase_of(response: Response) -> str:
    """Pages show it. The browser refuses a response without one."""
    given = _PHRASE.match(response.head)
    return given[1] if given else responses.get(response.status or 0, "Unknown")


def response_lines(
    response: Response,
    kind: str,
    is_kept: bool,
    offer_cookie: Callable[[str], bytes | None],
    seconds_left: int | None = None,
) -> list[bytes]:
    """The tab holds on to a file that `is_kept`, and so to the code that it has compiled."""
    hidden = _NOT_SHOWN | _CACHING if is_kept else _NOT_SHOWN
    if kind == "Document":
        hidden |= {"content-disposition"}  # nothing is downloaded
    lines = [_FOR_THE_RUN] if is_kept else []
    if is_kept and seconds_left is not None:
        hidden |= {"etag", "last-modified"}  # it is the loader that asks whether a file has changed
        lines = [b"Cache-Control: max-age=%d" % seconds_left]
    for name, value in response.headers():
        if name.lower() == "set-cookie":
            if cookie := offer_cookie(value):
                lines.append(b"Set-Cookie: " + cookie)
        elif name.lower() not in hidden and _NAME.fullmatch(name):
            lines.append(f"{name}: {value}".encode("latin-1", "replace"))
    return [line for line in lines if b"\0" not in line and b"\r" not in line]
