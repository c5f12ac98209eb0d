"""The `page` that a handler is given."""

import json as jsonlib
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from tornado.httputil import HTTPHeaders

from tornado_crawl.messages import Response, Task
from tornado_crawl.parsing import html as parsing
from tornado_crawl.parsing.selectors import compile_selector, text_of
from tornado_crawl.policy import urls

if TYPE_CHECKING:
    from bs4 import BeautifulSoup


class Match:
    """An element, or a piece of text, that a selector found."""

    def __init__(self, html: parsing.Html, found: parsing.Node | str) -> None:
        self._html = html
        self._found = found

    def get(self) -> str:
        """Return its text, with white space collapsed."""
        return self._found if isinstance(self._found, str) else text_of(self._found)

    text = property(get)

    @property
    def html(self) -> str:
        return self._found if isinstance(self._found, str) else self._found.html

    def attr(self, name: str) -> str | None:
        return self.css(f"::attr({name})").get()

    def css(self, selector: str) -> "Matches":
        if isinstance(self._found, str):
            return Matches()
        found = compile_selector(selector).find(self._html, self._found)
        return Matches(Match(self._html, match) for match in found)

    def xpath(self, expression: str) -> "Matches":
        return self.css(f"xpath:{expression}")

    def __str__(self) -> str:
        return self.get()

    def __repr__(self) -> str:
        return f"<Match {self.html[:60]!r}>"


class Matches(list[Match]):
    def get(self, default: str | None = None) -> str | None:
        """Return the text of the first match."""
        return self[0].get() if self else default

    def getall(self) -> list[str]:
        return [match.get() for match in self]

    def css(self, selector: str) -> "Matches":
        return Matches(inner for match in self for inner in match.css(selector))

    def xpath(self, expression: str) -> "Matches":
        return self.css(f"xpath:{expression}")


class Page:
    """A successful response. Whatever costs time is worked out on first use."""

    def __init__(self, task: Task, response: Response, html: parsing.Html | None) -> None:
        self.url = task.url
        self.depth = task.depth
        #: What the handler that asked for this page passed along.
        self.meta = dict(task.meta)
        self.status = response.status
        self.body = response.body or b""
        self._response = response
        self._html = html

    @cached_property
    def headers(self) -> HTTPHeaders:
        headers = HTTPHeaders()
        for name, value in self._response.headers():
            headers[name] = f"{headers[name]},{value}" if name in headers else value
        return headers

    @property
    def title(self) -> str | None:
        return self._html.title if self._html else None

    @cached_property
    def text(self) -> str:
        """The whole body, decoded."""
        if self._html is None:
            return parsing.decode(self._response)
        return self._html.source(self.body)

    def json(self) -> Any:
        return jsonlib.loads(self.body)

    @cached_property
    def soup(self) -> "BeautifulSoup":
        from bs4 import BeautifulSoup

        return BeautifulSoup(self.text, "html.parser")

    @cached_property
    def _root(self) -> Match:
        html = self._html or parsing.Html(self.url, self._response)
        return Match(html, html.document)

    def css(self, selector: str) -> Matches:
        return self._root.css(selector)

    def xpath(self, expression: str) -> Matches:
        return self._root.xpath(expression)

    def follow(
        self,
        url: str | Match,
        *,
        method: str | None = None,
        data: Mapping[str, Any] | bytes | None = None,
        json: Any = None,
        headers: Mapping[str, str] | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> Task:
        """Return a task for the handler to yield. With `data` or `json` it is a POST."""
        href = (url.attr("href") or url.get()) if isinstance(url, Match) else url
        if not isinstance(href, str):
            raise TypeError(f"follow() needs a URL, not {href!r}")
        target = self._html.absolute(href) if self._html else urls.normalise(href, self.url)
        task = Task(target or href, meta=dict(meta or {}))
        if json is not None:
            task.body = jsonlib.dumps(json).encode()
            task.headers["Content-Type"] = "application/json"
        elif data is not None:
            task.body = data if isinstance(data, bytes) else urlencode(data, doseq=True).encode()
        task.method = method or ("GET" if json is None and data is None else "POST")
        task.headers.update(headers or {})
        return task

    def __repr__(self) -> str:
        return f"<Page {self.url}>"
