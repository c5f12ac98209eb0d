"""Pages to crawl: `fetch` over real sockets, and `SimulatedSite.fetch` on virtual time.

Both give a Page, so one crawler runs on either.
"""

import io
from collections.abc import Mapping, Sequence
from html.parser import HTMLParser
from http.client import HTTPResponse
from string import punctuation
from types import SimpleNamespace
from typing import Any, NamedTuple
from urllib.parse import quote, urldefrag, urljoin, urlsplit

from .core import Steps, Wait, current_task, operation
from .sockets import connect, recv, sendall


class Page(NamedTuple):
    url: str
    status: int
    title: str
    links: list[str]


class SimulatedSite:
    """A site that exists only in memory, and remembers what was asked of it.

    `pages` maps each URL to its links. A number makes a tree of that many: "/", "/1", "/2", ...
    An answer takes `latency` seconds, or what `slow` says for its URL. A `broken` URL hangs up.
    """

    def __init__(
        self,
        pages: int | Mapping[str, Sequence[str]] = 10,
        latency: float = 1,
        slow: Mapping[str, float] | None = None,
        broken: Sequence[str] = (),
    ) -> None:
        self.pages = _tree(pages) if isinstance(pages, int) else pages
        self.latency, self.slow, self.broken = latency, slow or {}, broken
        self.requests: list[str] = []
        self.active = 0  # Requests that it is answering now,
        self.peak = 0  # and the most that there have been at once.

    def __repr__(self) -> str:
        return f"<SimulatedSite: {len(self.pages)} pages, asked for {self.requests}>"

    @operation
    def fetch(self, url: str) -> Steps[Page]:
        clock = current_task().scheduler.clock
        latency = self.slow.get(url, self.latency)
        deadline = clock.after(latency)
        answer = Wait(url, lambda task: clock.call_at(deadline, task.wake), on_network=True)
        self.requests.append(url)
        self.active += 1
        self.peak = max(self.peak, self.active)
        try:
            yield answer if latency else None
        finally:
            self.active -= 1
        if url in self.broken:
            raise ConnectionError(f"the server hung up on {url}")
        if url not in self.pages:
            return Page(url, 404, "Not found", [])
        return Page(url, 200, f"Page {url}", list(self.pages[url]))


def _tree(size: int) -> dict[str, list[str]]:
    """Each page links to three new ones, and back to the home page."""
    urls = ["/", *(f"/{number}" for number in range(1, size))]
    return {url: [*urls[3 * n + 1 : 3 * n + 4], "/"] for n, url in enumerate(urls)}


@operation
def fetch(url: str) -> Steps[Page]:
    """Get one page by plain HTTP/1.0. A redirect is a page whose one link is its target."""
    parts = urlsplit(url)
    if parts.scheme != "http" or not parts.hostname:
        raise ValueError(f"fetch() takes only http:// URLs, not {url!r}")
    target = quote((parts.path or "/") + (parts.query and f"?{parts.query}"), safe=punctuation)
    request = f"GET {target} HTTP/1.0\r\nHost: {parts.netloc}\r\n\r\n"
    with (yield connect(parts.hostname, parts.port or 80)) as sock:
        yield sendall(sock, request.encode())
        answer = bytearray()
        while chunk := (yield recv(sock)):
            answer += chunk
    return _parse(url, bytes(answer))


def _parse(url: str, answer: bytes) -> Page:
    # The standard library's parser wants a socket, but all that it does is ask it for a file.
    recording: Any = SimpleNamespace(makefile=lambda mode: io.BytesIO(answer))
    response = HTTPResponse(recording)
    response.begin()
    html = _TitleAndLinks()
    html.feed(response.read().decode(response.headers.get_content_charset("utf-8"), "replace"))
    links = response.headers.get_all("Location") or html.links
    absolute = [urldefrag(urljoin(url, link)).url for link in links]
    return Page(url, response.status, html.title.strip(), absolute)


class _TitleAndLinks(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.title = ""
        self.links: list[str] = []
        self._in_title = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._in_title = tag == "title"
        if tag == "a" and (href := dict(attrs).get("href")):
            self.links.append(href)

    def handle_endtag(self, tag: str) -> None:
        self._in_title = False

    def handle_data(self, data: str) -> None:
        if self._in_title:
            self.title += data
