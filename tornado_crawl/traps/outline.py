"""What a page shows, line by line, less what differs merely because its URL or the time does."""

import re

from tornado_crawl.extract.metadata import canonical_of
from tornado_crawl.model.variants import Outline
from tornado_crawl.parsing.html import Html, strings
from tornado_crawl.urls.parameters import (
    GENERATED,
    PAGING,
    SENTENCE,
    Pairs,
    Parameters,
    split,
    without_echo,
    without_numbers,
)

#: A link's query that shows in its text, a clock, and the time that the page took.
_PASSING = re.compile(r"[?;][\w%.-]+=\S*|:\d\d:\d\d\S*|\b\d+\.\d+ ?(?:m?s|sec\w*)\b")
_FILE = re.compile(r"\.(?:pdf|jpe?g|png|gif|webp|svg|tiff?|mp[34]|ogg|zip|gz|docx?|xlsx?)$", re.I)
_embedded = strings(
    "//*[not(self::script)]/@src | //@srcset | //@data-src | //@data-srcset | //object/@data"
    " | //@style[contains(., 'url(')]"
)


def outline_of(url: str, html: Html, links: list[str], parameters: Parameters) -> Outline:
    text = _PASSING.sub("", html.document.to_text())
    lines = [html.title or "", *(" ".join(line.split()) for line in text.split("\n") if line)]
    path, pairs = split(url)
    names = dict(pairs)
    pages: dict[str, None] = {}
    files: dict[str, None] = {}
    for link in links:
        if _FILE.search(link):
            files[link] = None
        else:
            pages[_target(parameters.cleaned(link) if "=" in link else link, path, pairs)] = None
    for source in _embedded(html.document):
        address, values = split(parameters.cleaned(source))
        kept = [(n, v) for n, v in values if (n, v) in pairs or not _is_ticket(n, v, names)]
        files[_line(address, kept)] = None
    return Outline(list(dict.fromkeys(lines)), canonical_of(html), list(pages), list(files))


def _target(link: str, own_path: str, own: Pairs) -> str:
    """The page's own parameters and numbers are what is in question, so others do not count."""
    if "?" not in link:
        is_in_series = not own and without_numbers(link) == without_numbers(own_path)
        return without_numbers(link) if is_in_series else link
    (path, pairs), names = without_echo(link, own), dict(own)
    if path.startswith(own_path):
        return _line(path, [(n, v) for n, v in pairs if not (n in names or PAGING.fullmatch(n))])
    if any(SENTENCE.match(value) for _, value in pairs):
        return path
    return _line(path, [(n, v) for n, v in pairs if not _is_ticket(n, v, names)])


def _is_ticket(name: str, value: str, own: dict[str, str]) -> bool:
    """Whether a parameter may be a session id that the page was itself asked for with."""
    return name in own and bool(GENERATED.fullmatch(value))


def _line(path: str, pairs: Pairs) -> str:
    return " ".join([path, *map("=".join, pairs)])
