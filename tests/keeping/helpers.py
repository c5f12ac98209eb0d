"""A small shop whose pages can be changed, and what its crawl leaves on the disk."""

from pathlib import Path

from tests.audit.helpers import tagged
from tests.support import page, read_csv

PATHS = [f"/{n}" for n in range(9)]


def product(path, price=5, more=""):
    body = f"<main><h1>Item {path}</h1><p>Price <b>{price}</b></p>{more}</main>"
    return page(*["/"] * 5, title=f"Item {path}", body=body)


def shop(wrap=tagged):
    return {"/": wrap(page(*PATHS, title="Shop"))} | {p: wrap(product(p)) for p in PATHS}


def column(name, path="a.csv"):
    return {row[name] for row in read_csv(path)} - {""}


def outputs():
    """Return every file but the state and the handler."""
    files = (p for p in Path().rglob("*") if p.is_file() and p.suffix not in (".py", ".pyc"))
    return {str(path): path.read_bytes() for path in files if ".crawl" not in path.name}


def handler(*lines):
    Path("h.py").write_text("\n    ".join(["def handle(page):", *lines]))


def stock(count):
    """Return each product's price by its number."""
    return {n: 100 + n for n in range(count)}


def listing(prices, size=10):
    """Return the routes of a listing, whose first page is the front page."""
    rows = [
        f"<li><a href=/item/{n}>Thing {n}</a> <i class=price>{price}</i>"
        for n, price in prices.items()
    ]
    routes = {}
    for number, start in enumerate(range(0, len(rows), size), 1):
        more = f"<a class=next href=/?page={number + 1}>Next</a>" if rows[start + size :] else ""
        body = f"<ul>{''.join(rows[start : start + size])}</ul>{more}"
        routes["/" if number == 1 else f"/?page={number}"] = page(title="Stock", body=body)
    return routes
