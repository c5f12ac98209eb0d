"""What a visit comes to: the response that readers get in place of the server's. It does no I/O."""

from msgspec.structs import replace

from tornado_crawl import urls
from tornado_crawl.extract.fields import Content
from tornado_crawl.model.messages import Rendering, Response, Task, WaitEnding
from tornado_crawl.parsing.html import Html, is_html
from tornado_crawl.parsing.references import all_references
from tornado_crawl.render.loader import recorded
from tornado_crawl.render.misses import ORDINARY, Miss
from tornado_crawl.render.traffic import Traffic
from tornado_crawl.render.visit import View, Visit
from tornado_crawl.urls.routes import route_of
from tornado_crawl.urls.scope import site_of

#: A page that leaves later than this many milliseconds was a page until then, and no redirect.
_SOON = 3_000


def is_buildable(task: Task, response: Response) -> bool:
    """JSON that is sent as HTML is no page: a browser would wrap it in markup."""
    if task.as_guest:  # its scripts would have the browser's cookies
        return False
    if task.role != "page" or response.status != 200 or response.fault or response.rendering:
        return False
    return (
        bool(response.body) and is_html(response) and not Content(task.url, response, None).is_json
    )


def rendered(
    task: Task, source: Response, view: View, visit: Visit, traffic: Traffic, size_limit: int
) -> Response:
    rendering = Rendering(visit.ending, [recorded(task, source), *traffic.loads])
    rendering.suspects = traffic.misses.suspects
    response = replace(source, rendering=rendering)
    if is_redirect(view, traffic):
        head = f"HTTP/1.1 302 Found\r\nLocation: {traffic.wanted_to_leave_for}\r\n\r\n"
        return replace(response, status=302, head=head, body=b"")
    if view.says_not_found and any(miss.status == 404 for miss in traffic.misses):
        return replace(response, status=404, body=view.body)  # the shell is there, but no page
    misses = sorted(traffic.misses, key=lambda miss: (miss.status in ORDINARY, not miss.is_own))
    misses += [Miss(url, "a WebSocket cannot pass the gate", False) for url in view.sockets]
    if view.is_blank and misses:
        what, rendering.ending = "a script or its data", "incomplete"
        return failure(response, f"{what} is missing ({misses[0].cause}): {misses[0].url[:200]}")
    rendering.ending, rendering.warning = _shortcoming(visit, misses)
    response.body = view.body
    if len(response.body) > size_limit:
        return failure(response, f"rendered page larger than the limit of {size_limit:,} bytes")
    if not response.content_type.lower().startswith("text/html"):
        response.content_type = "text/html"  # it is no longer written as XML
    if view.own_html is not None:
        own = _links_within_site(task.url, replace(view, html=view.own_html))
        rendering.third_party_links = sorted(_links_within_site(task.url, view) - own)
    return response


def is_redirect(view: View, traffic: Traffic) -> bool:
    return bool(traffic.wanted_to_leave_for) and (view.left_after <= _SOON or view.is_blank)


def rows_of_short_grid(url: str, response: Response) -> tuple[int, int] | None:
    """If a grid has fewer rows than it says, return both numbers. They include its headers."""
    if b"aria-rowcount" not in bytes(response.body or b""):
        return None
    for grid in Html(url, response).document.select("[aria-rowcount]"):
        said, rows = (grid.attr("aria-rowcount") or "").strip(), grid.select("tr, [role=row]")
        # Pinned columns make several elements of one row.
        count = len({(row.attr("aria-rowindex") or -place) for place, row in enumerate(rows)})
        if said.isdecimal() and len(said) < 16 and count < int(said):
            return count, int(said)
    return None


def _links_within_site(url: str, view: View) -> set[str]:
    html, site, links = Html(url, view.response), site_of(url), set()
    for href in {*html.hrefs(), *(href for href, _, _ in all_references(html))}:
        if (link := urls.normalise(href, html.base, html.encoding)) and site_of(link) == site:
            links |= {link, link + route_of(href)}
    return links


def failure(response: Response, error: str) -> Response:
    return replace(response, body=None, fault="lasting", error=error)


def _shortcoming(visit: Visit, misses: list[Miss]) -> tuple[WaitEnding, str | None]:
    """Return why the wait ended, and what to tell the user if the page may not be whole."""
    if visit.ending == "deadline":
        return "deadline", "it was not done within --timeout, and is kept as it stood"
    if visit.ending == "limit":
        return "limit", None  # the listing says which
    if misses and misses[0].status not in ORDINARY:
        url, cause, is_own, *_ = misses[0]
        warning = f"it is rendered without {url[:200]} ({cause})"
        return "incomplete" if is_own else "settled", warning
    if visit.overdue:
        return "unanswered", f"it is rendered without an answer from {visit.overdue[0][:200]}"
    return "settled", None
