"""The API that a page's rows came from, and how to page through it."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from tornado_crawl.extract.fields import Content, Unreadable
from tornado_crawl.inspect.hooks import words
from tornado_crawl.inspect.json_lists import Objects, Path, leaves, lists_in, spelled
from tornado_crawl.inspect.proposal import Proposal
from tornado_crawl.model.messages import Item, Load, Task
from tornado_crawl.parsing.html import collapse

_PAGE = re.compile(r"p|pg|page(?:[-_]?(?:n[or]|num(?:ber)?|index))?|page\[number\]", re.I)
_OFFSET = re.compile(r"offset|skip|start|from|page\[offset\]", re.I)
_CURSOR = re.compile(r".*(?:cursor|token)\]?|after|continuation", re.I)
_PAGE_COUNTS = {"pages", "total pages", "page count", "last page", "num pages", "nb pages"}
_ROW_COUNTS = {"total", "count", "total count", "total items", "total results", "nb hits"}


@dataclass
class Api:
    request: Task
    source: Content
    proposal: Proposal
    #: The start URL, which is a range if the answer says only how many pages there are.
    url: str
    #: Whether the options lead to every page that the API is known to have.
    is_whole: bool = True
    #: For a POST, the option that sends its body.
    body: dict[str, str] = field(default_factory=dict)
    #: Why it could not be read without the browser.
    problem: str = ""

    def keep_to_one_page(self) -> None:
        self.url, self.proposal.next, self.is_whole = _literal(self.request.url), None, False


def api_behind(rows: Sequence[Item], loads: Sequence[Load]) -> Api | None:
    """Return the first answer among those whose objects hold the most of these rows."""
    shown = [{_plain(value) for value in row.values() if isinstance(value, str)} for row in rows]
    found: list[tuple[int, Load, Content, Objects]] = []
    for load in loads:
        source = Content(load.task.url, load.response, None)
        if load.is_json and load.response.status == 200 and source.is_json and _is_valid(source):
            for objects in lists_in(source.data)[:20]:
                held = {_plain(v) for row in objects.rows[:500] for _, v in leaves(row)}
                telling = {text for text in held if len(text) > 2}
                count = sum(not telling.isdisjoint(values) for values in shown)
                if count >= min(len(rows), len(objects.rows)) / 2:
                    found.append((min(count, len(objects.rows)), load, source, objects))
    if not found:
        return None
    _, load, source, objects = max(found, key=lambda each: each[0])
    return api_of(load.task, source, objects)


def api_of(request: Task, source: Content, objects: Objects) -> Api:
    api = Api(request, source, objects.proposal(source), _literal(request.url))
    if request.method != "GET":
        api.is_whole, api.body = False, _body_option(request)
        api.problem = "" if api.body else "no option makes a request like this one"
    elif not source.next_by_header():
        _find_pages(api, objects)
    return api


def _body_option(request: Task) -> dict[str, str]:
    """Only JSON and a form's fields are repeated, since they fit on one line of a command."""
    text = request.body.decode(errors="replace")
    if request.method == "POST" and re.fullmatch(r"[\w%+.*~\[\]-]+=[\w%+.*~\[\]=&,-]*", text, re.A):
        return {"data": text}
    with suppress(ValueError, RecursionError):
        if request.method == "POST" and isinstance(value := json.loads(text), dict | list):
            return {"json": json.dumps(value)}
    return {}


def _literal(url: str) -> str:
    """Escape what a crawl would take for a range or a template."""
    return re.sub(r"\[\d+-\d+(?::\d+)?\]|[{}]", lambda found: quote(found[0]), url)


def _find_pages(api: Api, objects: Objects) -> None:
    facts = [(path, v) for path, v in leaves(api.source.data, 5) if not isinstance(v, list)]
    parameters = dict(parse_qsl(urlsplit(api.url).query))
    for expression in _ways_on(api.url, facts, parameters, objects):
        api.proposal.next = f"json:{expression}"
        later = api.proposal.next_url(api.source)
        if later and later != api.request.url and urlsplit(later)[:2] == urlsplit(api.url)[:2]:
            return
    api.proposal.next = None
    size = len(objects.rows)
    pages, total = (_count(facts, names) for names in (_PAGE_COUNTS, _ROW_COUNTS))
    pages = pages or math.ceil(total / size)
    for name, value in parameters.items():
        if value.isdecimal() and (_PAGE.fullmatch(name) or _OFFSET.fullmatch(name)):
            first = min(int(value), 1) if _PAGE.fullmatch(name) else 0
            step = 1 if _PAGE.fullmatch(name) else size
            if pages > 1:
                steps = f"[{first}-{first + (pages - 1) * step}{f':{step}' if step > 1 else ''}]"
                api.url = _up_to_value(api.url, name) + steps
            api.is_whole = bool(pages)
            return
    api.is_whole = pages <= 1


def _ways_on(
    url: str, facts: list[tuple[Path, Any]], parameters: dict[str, str], objects: Objects
) -> Iterator[str]:
    """Yield JMESPath that may make the next page's address of an answer."""

    def named(pattern: re.Pattern[str]) -> str | None:
        return next(filter(pattern.fullmatch, parameters), None)

    def joined(name: str, condition: str, value: str) -> str:
        query = _up_to_value(url, name).partition("?")[2].replace("'", "%27").replace("\\", "%5C")
        return f"{condition} && join('', ['?{query}', to_string({value})])"

    for path, value in facts:
        said, here = words(" ".join(map(str, path))), spelled(path)
        if "next" in said and isinstance(value, str) and re.match(r"https?://|[/?]", value):
            yield here
        elif "next" in said and type(value) is int:
            is_offset = not {"offset", "start", "skip"}.isdisjoint(said)
            default = "offset" if is_offset else "page"
            yield joined(named(_OFFSET if is_offset else _PAGE) or default, here, here)
        elif isinstance(value, str) and ("next" in said or said[-2:] == ("end", "cursor")):
            # Until a second page has been asked for, the parameter's name is a guess.
            guess = "pageToken" if "token" in said else "after" if "end" in said else "cursor"
            yield joined(named(_CURSOR) or guess, here, here)
    page = named(_PAGE)
    if page and not (_count(facts, _PAGE_COUNTS) or _count(facts, _ROW_COUNTS)):
        for path, value in facts:
            if (
                type(value) is int
                and str(value) == parameters[page]
                and "page" in words(str(path[-1]))
            ):
                yield joined(page, spelled(objects.path), f"sum([{spelled(path)}, `1`])")


def _up_to_value(url: str, name: str) -> str:
    """Return the URL with this parameter last, and without its value."""
    base, _, query = url.partition("?")
    others = [p for p in query.split("&") if p and name not in dict(parse_qsl(p, True))]
    return f"{base}?{'&'.join([*others, quote(name)])}="


def _count(facts: list[tuple[Path, Any]], names: set[str]) -> int:
    counts = (v for path, v in facts if type(v) is int and " ".join(words(str(path[-1]))) in names)
    return max(counts, default=0)


def _plain(value: object) -> str:
    return collapse(str(value)).casefold()


def _is_valid(source: Content) -> bool:
    try:
        return source.data is not None
    except Unreadable:
        return False
