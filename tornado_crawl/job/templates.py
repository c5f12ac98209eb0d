"""`{COLUMN}` in a URL, a body or a browser's step, and how a cell is escaped for each place."""

import json
import re
from collections.abc import Mapping
from urllib.parse import quote, quote_plus

from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.messages import Task
from tornado_crawl.model.patterns import regex

#: Neither JSON's `{"a": 1}`, nor the range `{en,fr}`, nor GraphQL's `{ name }` is one.
_COLUMN = r"""\{(?![\s\\'])((?:(?!: )[^{}",\n])+)(?<!\s)\}"""
_PLACE = regex(_COLUMN)
_IN_JSON = regex(rf'{_COLUMN}|"(?:[^"\\]|\\.)*"')
_JSON_LITERAL = regex(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false|null")
_BEFORE_THE_PATH = regex(r"(?:\w+://)?[^/?#]*")

Cells = Mapping[str, str]


def columns_in(*templates: str | None) -> list[str]:
    return [name for text in templates if text and "{" in text for name in _PLACE.findall(text)]


def filled(template: str, row: Cells) -> str:
    """Put the row's cells in as they are. Braces that name none of them stay."""
    return _PLACE.sub(lambda place: row.get(place[1], place[0]), template)


def filled_url(template: str, row: Cells) -> str:
    """A cell stays within its part of the URL. Only one at the very start is a URL itself.

    >>> filled_url("https://{site}/{a}?q={a}", {"site": "b.test:8", "a": "R&D/1 ä"})
    'https://b.test:8/R%26D%2F1%20%C3%A4?q=R%26D%2F1%20%C3%A4'
    """

    def escaped(place: re.Match[str]) -> str:
        cell, before = row[place[1]], template[: place.start()]
        if not before:
            return cell.rstrip("/") if template[place.end() :].startswith("/") else cell
        if _BEFORE_THE_PATH.fullmatch(before):
            return quote(cell, safe="" if "@" in template[place.end() :].split("/")[0] else ":[]")
        if cell in (".", "..") and "?" not in before:
            raise ValueError(f"{cell!r} cannot be a part of a URL's path")
        return quote(cell, safe="")

    return _PLACE.sub(escaped, template)


def _filled_json(template: str, row: Cells) -> str:
    def escaped(place: re.Match[str]) -> str:
        if not place[1]:
            return _PLACE.sub(lambda inner: json.dumps(row[inner[1]])[1:-1], place[0])
        if not _JSON_LITERAL.fullmatch(row[place[1]]):
            raise ValueError(
                f'{row[place[1]][:40]!r} is no JSON number. For text, write "{place[0]}" in --json'
            )
        return row[place[1]]

    return _IN_JSON.sub(escaped, template)


def start_request(job: Job, url: str, row: Cells) -> Task:
    """Return the request for a start URL: a POST if the job has a body."""
    if job.json:
        body, kind = _filled_json(job.json, row), "application/json"
    elif job.data:
        body = _PLACE.sub(lambda place: quote_plus(row[place[1]]), job.data)
        kind = "application/x-www-form-urlencoded"
    else:
        return Task(url)
    headers = {} if "content-type" in map(str.lower, job.header) else {"Content-Type": kind}
    return Task(url, method="POST", body=body.encode(), headers=headers, is_search=True)


def check_body(job: Job) -> None:
    if job.data and job.json:
        raise UsageError("--data and --json cannot be used together: each is the whole body.")
    if job.json:
        try:
            json.loads(_filled_json(job.json, dict.fromkeys(columns_in(job.json), "0")))
        except (ValueError, RecursionError) as error:
            raise UsageError(f"--json: this is not valid JSON: {error}.") from None
