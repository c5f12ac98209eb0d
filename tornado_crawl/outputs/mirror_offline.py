"""The files and the tag by which `mirror_offline.js` lets a mirrored site's scripts work."""

import json
import re
from collections.abc import Iterable
from html import escape
from importlib.resources import files

from tornado_crawl.parsing.templates import Template

#: What must stay at the start of a page, or the browser would lay it out by other rules.
_DOCTYPE = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:(?:\s|<!--.*?-->|<\?[^>]*>)*+<!doctype[^>]*>)?", re.I | re.S
)


def with_tag(text: bytes, name: str, template: Template) -> bytes:
    """Return the text of the page `name` with the script before all that it has."""
    source = json.dumps(template.source).replace("<", r"\u003c") if template.source else ""
    way, url = "../" * name.count("/"), escape(template.app_url)
    tag = f'<script src="{way}offline.js" data-url="{url}">{source}</script>'
    start = doctype.end() if (doctype := _DOCTYPE.match(text)) else 0
    return text[:start] + tag.encode() + text[start:]


def files_at_the_top(entries: Iterable[tuple[str, str]]) -> dict[str, bytes]:
    """`entries` has each request's key and the name of its file."""
    by_url = {key: name for key, name in entries if key.startswith("http") and "#" not in key}
    return {
        "offline.js": (files(__package__) / "mirror_offline.js").read_bytes(),
        "offline.json": json.dumps(by_url, indent=0).encode(),
    }
