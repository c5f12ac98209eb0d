"""The `page` that a handler is given."""

import json as jsonlib
import re
from collections.abc import Mapping
from copy import copy, deepcopy
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from tornado_crawl import urls
from tornado_crawl.extract.fields import Content, values_by_endings
from tornado_crawl.extract.selectors import attribute_value, compile_selector
from tornado_crawl.job.options import Job
from tornado_crawl.model.markdown import content_in
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.parsing import html as parsing
from tornado_crawl.parsing.text import text_of
from tornado_crawl.urls.routes import route_of

if TYPE_CHECKING:
    from bs4 import BeautifulSoup
    from tornado.httputil import HTTPHeaders

_XML_TYPE = re.compile(r"[^;]*[/+]xml\b", re.I)


class Match:
    """An element, or a piece of text, that a selector found."""

    def __init__(self, found: parsing.Node | str, source: Content) -> None:
        self._found = found
        self._source = source

    def get(self) -> str:
        """Return its text, with white space collapsed."""
        return text_of(self._found)

    @property
    def text(self) -> str:
        return text_of(self._found)

    @property
    def html(self) -> str:
        return self._found if isinstance(self._found, str) else self._found.html

    @property
    def attrib(self) -> dict[str, str]:
        """An element's attributes, with URLs made absolute."""
        found = self._found
        if not isinstance(found, parsing.Element):
            return {}
        return {
            n: attribute_value(n, found.attr(n) or "", self._source.absolute) for n in found.attrs
        }

    def link(self) -> str:
        """Return where a link leads. Text is taken for a URL, but an element's text is not."""
        return self._found if isinstance(self._found, str) else self.attrib.get("href", "")

    def css(self, selector: str) -> "Matches":
        if isinstance(self._found, str):
            return Matches()
        if (values := values_by_endings(selector, self._source, self._found)) is not None:
            return Matches(JsonMatch(value, self._source) for value in values)
        found = compile_selector(selector).find(self._found, self._source.absolute)
        return Matches(Match(match, self._source) for match in found)

    def xpath(self, expression: str) -> "Matches":
        return self.css(f"xpath:{expression}")

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Match {self.html[:60]!r}>"


class JsonMatch(Match):
    """A value from a `json:` selector, or from an ending such as `::number`. It keeps its type."""

    def __init__(self, value: Any, source: Content) -> None:
        super().__init__(value if isinstance(value, str) else jsonlib.dumps(value), source)
        self.value = value

    def get(self) -> Any:
        return self.value

    def css(self, selector: str) -> "Matches":
        from tornado_crawl.extract.json_selectors import compile_json

        if not selector.startswith("json:"):
            raise ValueError("in JSON, a selector must begin with json:")
        if (values := values_by_endings(selector, self._source, self.value)) is None:
            values = compile_json(selector).values(self.value)
        return Matches(JsonMatch(value, self._source) for value in values)


class Matches(list[Match]):
    def get(self, default: str | None = None) -> str | None:
        """Return the text of the first match."""
        return self[0].get() if self else default

    def getall(self) -> list[str]:
        return [match.get() for match in self]

    @property
    def attrib(self) -> dict[str, str]:
        return self[0].attrib if self else {}

    def re(self, pattern: str) -> list[Any]:
        """Return what `re.findall` finds in the text of each match."""
        return [found for match in self for found in re.findall(pattern, match.text)]

    def re_first(self, pattern: str, default: str | None = None) -> Any:
        return next(iter(self.re(pattern)), default)

    def css(self, selector: str) -> "Matches":
        return Matches(inner for match in self for inner in match.css(selector))

    def xpath(self, expression: str) -> "Matches":
        return self.css(f"xpath:{expression}")


class Page:
    """A successful response. Whatever costs time is worked out on first use."""

    def __init__(
        self,
        task: Task,
        response: Response,
        html: parsing.Html | None,
        job: Job | None = None,
        source: Content | None = None,
    ) -> None:
        """`job` has the options that choose the content of `markdown`.

        `source` is the page as the job's fields read it, and counts what endings cannot read.
        """
        if source:
            self._source = source
        self.url = task.url
        self.depth = task.depth
        #: What the handler that asked for this page passed along.
        self.meta = deepcopy(task.meta) if task.meta else {}
        self.status = response.status
        #: Why the wait ended, if the page was rendered.
        self.rendered = response.rendering.ending if response.rendering else None
        self.body = bytes(response.body or b"")
        self._response = response
        self._html = html
        self._job = job

    @cached_property
    def headers(self) -> "HTTPHeaders":
        from tornado.httputil import HTTPHeaders, HTTPInputError

        headers = HTTPHeaders()
        for name, value in self._response.headers():
            try:
                headers.add(name, value)
            except HTTPInputError:  # a malformed header must not hide the others
                headers[name] = value
        return headers

    @property
    def title(self) -> str | None:
        return self._html.title if self._html else None

    @cached_property
    def text(self) -> str:
        """The whole body, decoded."""
        if self._html:
            return self._html.source(self.body)
        if _XML_TYPE.match(self._response.content_type):
            from tornado_crawl.parsing.charsets import decode_xml

            return decode_xml(self.body, parsing.charset_of(self._response))
        return parsing.decode(self._response)

    @cached_property
    def markdown(self) -> str | None:
        """The content, as `--markdown` would save it. None for a file that has no text."""
        from tornado_crawl.harvest.markdown_writer import writer_for

        writer, response, html = writer_for(self._job or Job()), self._response, self._html
        if html:
            file, _ = writer.page(self.url, response, 0, html, copy(html.document))
        else:
            file, _ = writer.other(self.url, response, 0, len(self.body))
        return content_in(file)

    @cached_property
    def links(self) -> list[str]:
        """The distinct web addresses that the page links to, in order."""
        if not (html := self._html):
            return []
        hrefs = html.hrefs()
        links = urls.LinkResolver().resolve_each(hrefs, html.base, html.encoding)
        if self.rendered:
            links = [url and url + route_of(href) for url, href in zip(links, hrefs, strict=True)]
        return list(filter(None, dict.fromkeys(links)))

    def json(self) -> Any:
        return jsonlib.loads(self.text if parsing.charset_of(self._response) else self.body)

    @cached_property
    def soup(self) -> "BeautifulSoup":
        from bs4 import BeautifulSoup

        return BeautifulSoup(self.text, "html.parser")

    def css(self, selector: str) -> Matches:
        if selector.startswith("json:"):
            return JsonMatch(self.json(), self._source).css(selector)
        return self._root.css(selector)

    def xpath(self, expression: str) -> Matches:
        return self._root.xpath(expression)

    @cached_property
    def _source(self) -> Content:
        return Content(self.url, self._response, self._html, self.rendered is not None)

    @cached_property
    def _root(self) -> Match:
        kind = self._response.content_type
        if self._html:
            return Match(self._html.document, self._source)
        if _XML_TYPE.match(kind):
            from tornado_crawl.parsing.xml import parse_xml

            return Match(parse_xml(self.body, parsing.charset_of(self._response)), self._source)
        if kind.lower().startswith("text/"):
            return Match(parsing.Html(self.url, self._response).document, self._source)
        return Match("", self._source)

    @cached_property
    def fetched(self) -> list["Page"]:
        """The JSON that a rendered page's scripts fetched, in the order in which it came."""
        loads = self._response.rendering.loads if self._response.rendering else []
        return [Page(load.task, load.response, None) for load in loads if load.is_json]

    def urljoin(self, href: str) -> str:
        """Resolve a link as a browser on this page would."""
        return self._html.absolute(href) if self._html else urls.normalise(href, self.url) or href

    def follow(
        self,
        url: str | Match,
        *,
        method: str | None = None,
        data: Mapping[str, Any] | str | bytes | None = None,
        json: Any = None,
        headers: Mapping[str, str] | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> Task | None:
        """Return a task for the handler to yield. With `data` or `json` it is a POST.

        A link that is not to the web, such as `mailto:`, gives None, which is safe to yield.
        """
        href = url.link() if isinstance(url, Match) else url
        if not isinstance(href, str):
            raise TypeError(f"follow() needs a URL or one match, not {href!r}")
        target = urls.normalise(self.urljoin(href)) if href else None
        if target is None:
            return None
        task = Task(target + route_of(href), meta=dict(meta or {}))
        if json is not None:
            task.body = jsonlib.dumps(json).encode()
            if not any(name.lower() == "content-type" for name in headers or ()):
                task.headers["Content-Type"] = "application/json"
        elif data is not None:
            form = data if isinstance(data, str | bytes) else urlencode(data, doseq=True)
            task.body = form.encode() if isinstance(form, str) else form
        task.method = method or ("GET" if json is None and data is None else "POST")
        task.headers.update(headers or {})
        return task

    def __repr__(self) -> str:
        return f"<Page {self.url}>"


def content_of(page: Page) -> Content:
    """Return a page as `--field` and `inspect` select in it."""
    return page._source


def response_of(page: Page) -> Response:
    return page._response
