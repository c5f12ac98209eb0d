"""A site with members, whose log tells what was asked for with a credential."""

from collections import Counter

from tests.support import page, redirect

COOKIE = {"header": {"Cookie": "id=1"}}
_FORM = page(title="Log in", body="<form method=post><input type=password name=p></form>")


def is_member(request):
    headers = request.headers
    return "id=1" in headers.get("Cookie", "") or "Authorization" in headers or "X-Key" in headers


def as_member(site):
    return Counter(hit.path for hit in site.log if is_member(hit) and hit.path != "/robots.txt")


def as_guest(site):
    return Counter(hit.path for hit in site.log if not is_member(hit))


def titled(request):
    request.answer(page(title=f"All about {request.path.encode().hex('.', 4)}"))


def private(route=titled):
    return lambda request: request.follow(route if is_member(request) else redirect("/login"))


def club(serve, front, routes=None, otherwise=titled):
    """Only members see `front`, the markup of the front page, and the pages without a route."""
    home = page(title="Club", body=front)
    usual = {"/": private(home), "/login": _FORM}
    return serve(usual | (routes or {}), otherwise=private(otherwise))


def rows(*links):
    """Each link is a path and a text."""
    cells = (f'<tr><td><a href="{path}">{text}</a></td></tr>' for path, text in links)
    return f"<table>{''.join(cells)}</table>"
