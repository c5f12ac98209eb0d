"""The ways in which a site is broken for a whole run, so that a refresh must replace nothing."""

from copy import deepcopy

from tests.simulation.site import NOT_FOUND, Answer


def bad_nights_of(site, options):
    """Return the ways of breaking the site that would cost this job much of an output."""
    fields = options.get("field", {}) | options.get("detail", {})
    is_recursive = options["urls"] == [f"{site.origin}/"]
    ways = [_closed] if site.items >= 6 else []
    if "price" in fields and site.items >= 6 and not options.keys() & {"render", "unique"}:
        ways.append(_prices_renamed)
    if "next" in options and site.listing_length >= 3 and not options.keys() & {"unique", "input"}:
        ways.append(_next_link_lost)
    if "markdown" in options and is_recursive:
        ways.append(_noindex_everywhere)
    pictures = sum(len(page.images) for page in site.pages.values())
    if is_recursive and pictures > 3 and options.keys() & {"save", "mirror"}:
        ways += [_pictures_gone, _pictures_replaced]
    return ways


def broken(site, way):
    """Return a twin of the site, whose answers pass through `way`."""
    twin = deepcopy(site)
    twin.answer = lambda path, is_member: way(path, site.answer(path, is_member))
    return twin


def _closed(path, answer):
    is_open = path in ("/", "/robots.txt", "/list/1") or path.startswith("/login")
    return answer if is_open else Answer(200, "<title>Down for maintenance</title>Back at six.")


def _prices_renamed(path, answer):
    return answer._replace(body=answer.body.replace("class=price", "class=cost"))


def _next_link_lost(path, answer):
    return answer._replace(body=answer.body.replace("class=next", "class=more"))


def _noindex_everywhere(path, answer):
    noindex = "</title><meta name=robots content=noindex>"
    return answer if path == "/" else answer._replace(body=answer.body.replace("</title>", noindex))


def _pictures_gone(path, answer):
    return NOT_FOUND if path.startswith("/pictures/") else answer


def _pictures_replaced(path, answer):
    return Answer(200, "<title>Sorry</title>") if path.startswith("/pictures/") else answer
