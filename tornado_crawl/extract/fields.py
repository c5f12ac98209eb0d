"""The selectors that options give, and the rows that they find in a page."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from tornado_crawl import urls
from tornado_crawl.extract.selectors import Selector, compile_selector
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.messages import Item, Response
from tornado_crawl.parsing.html import Element, Html, decode
from tornado_crawl.parsing.link_header import next_urls
from tornado_crawl.urls.routes import route_of

if TYPE_CHECKING:
    from tornado_crawl.extract.json_selectors import JsonSelector

JSON_TYPE = re.compile(r"[^;]*[/+]json\b", re.I)
_LOOKS_LIKE_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*[{\[]")
_LINKED = "a[href], area[href], link[href]"


class Unreadable(Exception):
    """A page in which the selectors cannot search. The message is for its record."""


class Content:
    """A page to select in: HTML, JSON or neither."""

    def __init__(
        self, url: str, response: Response, html: Html | None, has_routes: bool = False
    ) -> None:
        self._url = url
        #: Whether `#/guide` names a page, as it does in a browser.
        self.has_routes = has_routes
        self._response = response
        body = response.body
        # Many a script sends its JSON as text/html or text/plain.
        self.is_json = bool(JSON_TYPE.match(response.content_type)) or bool(
            body and _LOOKS_LIKE_JSON.match(body[:1024]) and self._is_valid_json()
        )
        self.html = html

    def next_by_header(self) -> list[str]:
        return next_urls(self._url, self._response)

    def _is_valid_json(self) -> bool:
        try:
            return self.data is not None
        except Unreadable:
            return False

    @cached_property
    def data(self) -> Any:
        try:
            return msgspec.json.decode(decode(self._response).removeprefix("\ufeff"))
        except (msgspec.DecodeError, RecursionError) as error:
            raise Unreadable(f"not valid JSON: {error}") from None

    def absolute(self, href: str) -> str:
        return self.html.absolute(href) if self.html else urls.normalise(href, self._url) or href

    def link(self, href: str) -> str | None:
        """Return the page that `href` leads to. A button that is switched off often has "#"."""
        route = route_of(href) if self.has_routes else ""
        if not route and href.strip()[:1] in ("", "#"):
            return None
        url = self.absolute(href).partition("#")[0]
        return url + route if url.startswith(("http://", "https://")) else None


class Query:
    """An option's selector. It searches a row, or the whole page if that is `PAGE`."""

    def __init__(self, option: str, text: str) -> None:
        self.option = option
        self.is_json = is_json_selector(text)
        if self.is_json:
            self._json = _checked_json(option, text)
        else:
            self._markup = checked_selector(option, text)

    def fits(self, source: Content) -> bool:
        return source.is_json if self.is_json else source.html is not None

    def _root(self, source: Content, row: Any) -> Any:
        if row is not PAGE:
            return row
        return source.data if self.is_json else source.html and source.html.document

    def first(self, source: Content, row: Any) -> object:
        if not self.fits(source):
            return None
        root = self._root(source, row)
        return self._json.value(root) if self.is_json else self._markup.first(root, source.absolute)

    def every(self, source: Content, row: Any) -> list[Any]:
        if not self.fits(source):
            return []
        root = self._root(source, row)
        return (
            self._json.values(root) if self.is_json else self._markup.texts(root, source.absolute)
        )

    def parts(self, source: Content) -> list[Any]:
        """Return the elements, or the JSON values, that it matches in the whole page."""
        if self.is_json or not self.fits(source):
            return self.every(source, PAGE)
        found = self._markup.find(self._root(source, PAGE), source.absolute)
        return [match for match in found if isinstance(match, Element)]

    def links(self, source: Content, row: Any) -> list[str]:
        """Return the web URLs that it matches. An element stands for the link in or around it."""
        if not self.fits(source):
            return []
        root = self._root(source, row)
        if self.is_json:
            hrefs = self._json.hrefs(root)
        else:
            hrefs = [href_of(match) for match in self._markup.find(root, source.absolute)]
        return list(filter(None, map(source.link, hrefs)))

    def check_gives_elements(self) -> None:
        if not self.is_json and self._markup.gives_values:
            raise UsageError(f"{self.option} must select elements, not their text or an attribute.")


PAGE = object()


def href_of(match: object) -> str:
    if not isinstance(match, Element):
        return match if isinstance(match, str) else ""
    link = match if match.attr("href") else match.select_one(_LINKED) or match.closest(_LINKED)
    return (link.attr("href") or "") if link else ""


class Row(NamedTuple):
    #: An element, a JSON value, or `PAGE`.
    part: Any
    values: Item


class Fields:
    """Named values, from a whole page, from each match of `each`, or from each row of a table."""

    def __init__(
        self,
        fields: Mapping[str, str],
        each: str | None = None,
        table: str | None = None,
        option: str = "--field",
    ) -> None:
        self._is_table = bool(table)
        self.rows_query = None
        if text := each or table:
            self.rows_query = Query("--table" if table else "--each", text)
            self.rows_query.check_gives_elements()
            if table and self.rows_query.is_json:
                raise UsageError("--table reads HTML. For the rows of JSON, use --each.")
        self._queries: dict[str, tuple[Query, bool]] = {}
        for given, text in fields.items():
            name, query = given.removesuffix("[]"), Query(f"{option} {given}", text)
            if not name or name in self._queries:
                raise UsageError(f"{query.option}: each field needs a name of its own.")
            self.check_fits_rows(query)
            self._queries[name] = query, name != given
        #: The selectors that search the whole page.
        self.outermost = (
            [self.rows_query] if self.rows_query else [query for query, _ in self._queries.values()]
        )

    def check_fits_rows(self, query: Query) -> None:
        if (rows := self.rows_query) and rows.is_json != query.is_json:
            cure = "must begin with json: too" if rows.is_json else "cannot be a json: selector"
            kind = "JSON" if rows.is_json else "HTML"
            raise UsageError(f"{rows.option} makes rows of {kind}, so {query.option} {cure}.")

    def rows(self, source: Content) -> list[Row]:
        if self.rows_query is None:
            can_read = any(query.fits(source) for query in self.outermost)
            return [Row(PAGE, self._values(source, PAGE))] if can_read else []
        parts = self.rows_query.parts(source)
        if not self._is_table:
            return [Row(part, self._values(source, part)) for part in parts]
        from tornado_crawl.extract.tables import named_rows, tables_in

        tables = dict.fromkeys(table for part in parts for table in tables_in(part))
        return [
            Row(row, cells | self._values(source, row))
            for table in tables
            for row, cells in named_rows(table)
        ]

    def _values(self, source: Content, row: Any) -> Item:
        return {
            name: query.every(source, row) if takes_all else query.first(source, row)
            for name, (query, takes_all) in self._queries.items()
        }


def is_json_selector(text: str) -> bool:
    return text.lstrip().startswith("json:")


def checked_selector(option: str, selector: str) -> Selector:
    try:
        return compile_selector(selector)
    except (ValueError, RecursionError) as error:
        raise _invalid(option, selector, error) from None


def _checked_json(option: str, selector: str) -> "JsonSelector":
    from tornado_crawl.extract.json_selectors import compile_json

    try:
        return compile_json(selector)
    except (ValueError, RecursionError) as error:
        raise _invalid(option, selector, error) from None


def _invalid(option: str, selector: str, error: Exception) -> UsageError:
    return UsageError(f"{option}: {selector!r} is not a valid selector: {error}.")
