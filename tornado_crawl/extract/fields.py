"""The selectors that options give, and the rows that they find in a page."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import msgspec

from tornado_crawl import urls
from tornado_crawl.extract.endings import Conversion, compile_endings, flattened, split_endings
from tornado_crawl.extract.overlap import check_overlap
from tornado_crawl.extract.selectors import Selector, compile_selector
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.messages import Item, Response
from tornado_crawl.parsing.html import Element, Html, Node, collapse, decode
from tornado_crawl.parsing.link_header import next_urls
from tornado_crawl.parsing.text import text_of
from tornado_crawl.urls.routes import route_of

JSON_TYPE = re.compile(r"[^;]*[/+]json\b", re.I)
_LOOKS_LIKE_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*[{\[]")
_LINKED = "a[href], area[href], link[href]"
_NAMING = "meta[http-equiv=content-language i], meta[property='og:locale']"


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
        self.response = response
        body = response.body
        # Many a script sends its JSON as text/html or text/plain.
        self.is_json = _is_json_type(response.content_type) or bool(
            body and _LOOKS_LIKE_JSON.match(body[:1024]) and self._is_valid_json()
        )
        self.html = html
        #: A browser has clicked through its pages, since their control has no link.
        self.is_paged = bool(response.rendering and response.rendering.is_paged)
        #: As in `Notes`.
        self.unreadable: dict[str, tuple[int, str]] = {}

    def note(self, option: str, reason: str, text: str) -> None:
        """Count a value that could not be read."""
        count, example = self.unreadable.get(key := f"{option}\n{reason}", (0, text[:80]))
        self.unreadable[key] = count + 1, example

    def headers(self, name: str) -> list[str]:
        values = (value for given, value in self.response.headers() if given.lower() == name)
        return list(map(_as_sent, values))

    @cached_property
    def language(self) -> str:
        """A tag such as `de-CH`, or "" if the page names no language, or several."""
        for tag in self._languages_named():
            if tag and tag.strip() and "," not in tag:
                return tag.strip()
        return ""

    def _languages_named(self) -> Iterator[str | None]:
        if self.html and (root := self.html.document.select_one(":root")):
            yield root.attr("lang") or root.attr("xml:lang")
            yield from (meta.attr("content") for meta in root.select(_NAMING))
        yield self.response.header("content-language")

    def language_at(self, row: object, match: object) -> str:
        """A part of a page may be in a language of its own."""
        place = match if isinstance(match, Element) else row
        marked = place.closest("[lang]") if isinstance(place, Element) else None
        return (marked and marked.attr("lang")) or self.language

    def next_by_header(self) -> list[str]:
        return next_urls(self._url, self.response)

    def _is_valid_json(self) -> bool:
        try:
            return self.data is not None
        except Unreadable:
            return False

    @cached_property
    def data(self) -> Any:
        try:
            return msgspec.json.decode(decode(self.response).removeprefix("\ufeff"))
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


@lru_cache(maxsize=64)
def _is_json_type(content_type: str) -> bool:
    return bool(JSON_TYPE.match(content_type))


def _as_sent(value: str) -> str:
    """A header comes as a character for each byte, and most that are not ASCII are UTF-8."""
    try:
        return value.encode("latin-1").decode()
    except UnicodeError:
        return value


class Query:
    """An option's selector. It searches a row, or the whole page if that is `PAGE`."""

    def __init__(self, option: str, text: str, is_field: bool = False) -> None:
        self.option = option
        try:
            selector, self._endings = compile_endings(option, text)
            self._compile(selector.strip(), is_field)
        except (ValueError, RecursionError) as error:
            raise _invalid(option, text, error) from None
        #: The endings up to the last that searches, and those after it, which take one value.
        self._searches = list(self._endings)
        self._conversions: list[Conversion] = []
        while self._searches and isinstance(last := self._searches[-1], Conversion):
            self._conversions.insert(0, last)
            self._searches.pop()
        self.gives_json = self._endings[-1].gives_json if self._endings else self.is_json
        self.gives_elements = bool(self.markup and not (self._endings or self.markup.gives_values))

    def _compile(self, selector: str, is_field: bool) -> None:
        self.is_json = is_json_selector(selector)
        #: The name after `header:`, or after `input:`.
        self.header = _name_after("header:", selector).lower()
        self.column = _name_after("input:", selector) if is_field else ""
        self.markup: Selector | None = None
        #: Who selects a property of microdata wants its value, not the way in which it is shown.
        self._wants_content = "itemprop" in selector
        if self.is_json:
            from tornado_crawl.extract.json_selectors import compile_json

            self._json = compile_json(selector)
        elif self.header and not re.fullmatch(r"[\w.-]+", self.header, re.ASCII):
            raise ValueError("a header's name holds only letters, digits and hyphens")
        elif not (self.header or self.column):
            self.markup = compile_selector(selector or ("*" if self._endings else ""))

    def fits(self, source: Content) -> bool:
        if self.markup:
            return source.html is not None
        return source.is_json if self.is_json else bool(self.header)

    def _root(self, source: Content, row: Any) -> Any:
        """Return what a selector of HTML or JSON searches, which is None in a page of the other."""
        if row is not PAGE:
            return row
        if self.markup:
            return source.html and source.html.document
        return source.data if source.is_json else None

    def _matches(self, source: Content, row: Any) -> list[Any]:
        if self.column:
            return [row.get(self.column)]
        if self.header:
            return source.headers(self.header)
        if (root := self._root(source, row)) is None:
            return []
        if self.markup is None:
            return self._json.values(root)
        if self.markup.is_scalar:
            return [self.markup.first(root, source.absolute)]
        return self.markup.find(root, source.absolute)

    def _found(self, source: Content, row: Any) -> Iterable[Any]:
        """Yield all that the endings find, short of the last conversions."""
        matches = self._matches(source, row)
        if self.markup and len(matches) > 1:
            check_overlap(matches, self._root(source, row))
        found: Iterable[Any] = matches
        for ending in self._searches:
            found = ending.apply(found, source, row)
        return found

    def _value_of(self, match: object, source: Content, row: Any) -> object:
        for conversion in self._conversions:
            match = conversion.converted(match, source, row)
        if not isinstance(match, Node):
            return match
        content = self._wants_content and isinstance(match, Element) and match.attr("content")
        return collapse(content) if content else text_of(match)

    def first(self, source: Content, row: Any) -> object:
        """The row of an `input:` is that of the input."""
        if self._searches or self.column or self.header:
            match = next(iter(self._found(source, row)), None)
        elif (root := self._root(source, row)) is None:
            return None
        elif self.markup:
            match = self.markup.first(root, source.absolute)
        else:
            match = self._json.value(root)
        return self._value_of(match, source, row)

    def every(self, source: Content, row: Any) -> list[Any]:
        found = self._found(source, row)
        matches = flattened(found) if self._searches else found
        return [self._value_of(match, source, row) for match in matches]

    def parts(self, source: Content) -> list[Any]:
        """Return the elements, or the JSON values, that it matches in the whole page."""
        if self.gives_json:
            return self.every(source, PAGE)
        return [m for m in self._matches(source, PAGE) if isinstance(m, Element)]

    def links(self, source: Content, row: Any) -> list[str]:
        """Return the web URLs that it matches. An element stands for the link in or around it."""
        return list(self._links(source, row))

    def first_link(self, source: Content, row: Any) -> str:
        return next(self._links(source, row), "")

    def _links(self, source: Content, row: Any) -> Iterator[str]:
        hrefs: Iterable[str]
        if self.markup and not self._endings:
            hrefs = map(href_of, self._matches(source, row))
        else:
            hrefs = [str(value) for value in self.every(source, row) if type(value) in (str, int)]
        return filter(None, map(source.link, hrefs))

    def check_gives_rows(self) -> None:
        if not (self.gives_json or self.gives_elements):
            raise UsageError(f"{self.option} must select elements, not their text or an attribute.")


def _name_after(prefix: str, selector: str) -> str:
    """`input` and `header` are tags too, so `input:not([name])` is CSS, and `header:link` not."""
    if not selector.startswith(prefix):
        return ""
    name = selector.removeprefix(prefix).strip()
    if not name.isalpha():
        with suppress(ValueError):
            compile_selector(selector)
            return ""
    return name


PAGE = object()


def href_of(match: object) -> str:
    if not isinstance(match, Element):
        return match if isinstance(match, str) else ""
    if href := match.attr("href"):
        return href
    link = match.select_one(_LINKED) or match.closest(_LINKED)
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
            self.rows_query.check_gives_rows()
            if table and self.rows_query.gives_json:
                raise UsageError("--table reads HTML. For the rows of JSON, use --each.")
        self._queries: dict[str, tuple[Query, bool]] = {}
        for given, text in fields.items():
            name, query = given.removesuffix("[]"), Query(f"{option} {given}", text, is_field=True)
            if not name or name in self._queries:
                raise UsageError(f"{query.option}: each field needs a name of its own.")
            self.check_fits_rows(query)
            self._queries[name] = query, name != given
        of_page = [query for query, _ in self._queries.values() if not query.column]
        #: The selectors that search the whole page.
        self.outermost = [self.rows_query] if self.rows_query else of_page
        #: The fields that are taken from the input.
        self.carried = [name for name, (query, _) in self._queries.items() if query.column]
        gives_json = self.rows_query is not None and self.rows_query.gives_json
        self._takes_objects = gives_json and all(query.header for query in of_page)

    def check_fits_rows(self, query: Query) -> None:
        if (rows := self.rows_query) and (query.markup if rows.gives_json else query.is_json):
            cure = "must begin with json: too" if rows.gives_json else "cannot be a json: selector"
            kind = "JSON" if rows.gives_json else "HTML"
            raise UsageError(f"{rows.option} makes rows of {kind}, so {query.option} {cure}.")

    def rows(self, source: Content) -> list[Row]:
        if self.rows_query is None:
            only_carries = self.carried and not self.outermost
            can_read = only_carries or any(query.fits(source) for query in self.outermost)
            return [Row(PAGE, self._values(source, PAGE))] if can_read else []
        parts = self.rows_query.parts(source)
        if self._takes_objects:
            return [
                Row(part, self._with_object(part, self._values(source, part))) for part in parts
            ]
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
            name: None if query.column else (query.every if takes_all else query.first)(source, row)
            for name, (query, takes_all) in self._queries.items()
        }

    def _with_object(self, part: object, values: Item) -> Item:
        whole = part if isinstance(part, dict) else {"value": part}
        return values | {name: value for name, value in whole.items() if name not in values}

    def from_input(self, source: Content, row: Item) -> Item:
        """Return the `input:` fields for a row of the input."""
        return {
            name: (query.every if takes_all else query.first)(source, row)
            for name, (query, takes_all) in self._queries.items()
            if query.column
        }

    def empty_row(self) -> Item:
        return {name: [] if takes_all else None for name, (_, takes_all) in self._queries.items()}


def is_json_selector(text: str) -> bool:
    return text.lstrip().startswith("json:")


def checked_selector(option: str, selector: str) -> Selector:
    try:
        return compile_selector(selector)
    except (ValueError, RecursionError) as error:
        raise _invalid(option, selector, error) from None


def values_by_endings(selector: str, source: Content, row: Any) -> list[Any] | None:
    """Return the values of a handler's selector, or None if it has no ending that makes any."""
    query = _query_with_endings(selector)
    return query.every(source, row) if query else None


@lru_cache(maxsize=512)
def _query_with_endings(selector: str) -> Query | None:
    return Query(f"css({selector!r})", selector) if split_endings(selector)[1] else None


def markup_selector(text: str) -> Selector | None:
    """Return the part of a field's selector that searches HTML, if it has one."""
    return Query("--field", text, is_field=True).markup


def _invalid(option: str, selector: str, error: Exception) -> UsageError:
    return UsageError(f"{option}: {selector!r} is not a valid selector: {error}.")
