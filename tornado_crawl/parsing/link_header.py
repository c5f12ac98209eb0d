"""The `Link` header of RFC 8288, by which a response names its next page or its canonical."""

from collections.abc import Iterator

from tornado_crawl.model.messages import Response
from tornado_crawl.model.patterns import regex
from tornado_crawl.urls import from_header

_QUOTED = r'"(?:[^"\\]|\\.)*+"?'
_LINK = regex(rf'<([^<>]*+)>((?:[^,"]|{_QUOTED})*+)')
_PARAMETER = regex(rf";\s*+([^\s=;]++)\s*+(?:=\s*+({_QUOTED}|[^\s;]*+))?")


def links_of(response: Response) -> Iterator[tuple[str, list[str], dict[str, str]]]:
    """Yield each target as written, with its relations and its parameters in lower case."""
    for header in (value for name, value in response.headers() if name.lower() == "link"):
        for target, rest in _LINK.findall(header):
            parameters = dict(reversed(_PARAMETER.findall(rest.lower())))  # the first one counts
            if "anchor" not in parameters:  # with one, the link is some other document's
                yield target, parameters.get("rel", "").strip('"').split(), parameters


def next_urls(url: str, response: Response) -> list[str]:
    hrefs = (target for target, relations, _ in links_of(response) if "next" in relations)
    return list(filter(None, (from_header(href, url) for href in hrefs)))
