"""Finds a secret that was typed into a page in what the page then sends and shows."""

import contextlib
import json
import re
from base64 import b64decode
from collections.abc import Collection, Iterator
from html import escape
from urllib.parse import quote, quote_plus

from msgspec.structs import replace

from tornado_crawl.model.messages import Load, Task
from tornado_crawl.render.visit import View

_BASIC = re.compile(r"\bBasic ([\w+/=]+)", re.I)
_CHARSETS = ("utf-8", "latin-1")
#: A shorter secret would be found in a page's text by chance, so it goes only as a whole value.
_SHORTEST_UNIQUE = 8


def is_in_request(secrets: Collection[str], task: Task) -> bool:
    sent = f"{task.url} {task.headers} {task.body.decode(errors='replace')}"
    for encoded in _BASIC.findall(sent):
        with contextlib.suppress(ValueError):
            sent += " ".join(b64decode(encoded).decode(each, "replace") for each in _CHARSETS)
    return any(spelling in sent for spelling in _spellings(secrets))


def loads_without(secrets: Collection[str], loads: list[Load]) -> list[Load]:
    """The first is the page as it was sent, before anything was typed."""
    if not secrets:
        return loads
    return loads[:1] + [load for load in loads[1:] if not is_in_request(secrets, load.task)]


def view_without(secrets: Collection[str], view: View) -> View:
    """React copies what is typed to a box's markup, and a form may put it in the address."""
    html = view.html
    for spelling in _spellings(secrets):
        text = re.escape(escape(spelling, quote=False).replace('"', "&quot;"))
        is_unique = len(spelling) >= _SHORTEST_UNIQUE
        html = re.sub(text if is_unique else rf'(?:(?<==)|(?<=value=")){text}(?=["&])', "", html)
    return view if html == view.html else replace(view, html=html)


def _spellings(secrets: Collection[str]) -> Iterator[str]:
    for word in filter(None, secrets):
        yield word
        yield quote(word, safe="!'()*")
        yield quote_plus(word, safe="*").replace("~", "%7E")
        yield json.dumps(word, ensure_ascii=False)[1:-1]
