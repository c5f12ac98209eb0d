"""The suite on finding a page's rows."""

from pathlib import Path

from benchmarks import sites
from benchmarks.bench import Bench
from benchmarks.contestants import ours
from benchmarks.machine import built_once
from benchmarks.servers import nginx

_ROWS, _MENU_LINKS = 60, 1000
_ROW = (
    '<li class="col-3 product"><a href="/{n}.html"><img src="/{n}.png" alt=""></a>'
    '<div class="body"><h3><a href="/{n}.html">Lantern of size {n}</a></h3>'
    '<p class="price"><del>${n}9.00</del> <ins>${n}5.50</ins></p><p class="added">4 March 19{n}</p>'
    '<p class="reviews">{n} reviews</p><button>Add to the basket</button></div></li>'
)


def _fill(root: Path) -> None:
    links = (
        f'<li><a href="/topic/{n}"><span>Topic {n}</span></a></li>' for n in range(_MENU_LINKS)
    )
    frame = (
        f'<!doctype html><html lang="en"><title>Shop</title><nav><ul>{"".join(links)}</ul></nav>'
    )
    for name, first in (("index", 10), ("more", 30)):
        rows = "".join(_ROW.format(n=n) for n in range(first, first + _ROWS))
        later = '<a rel="next" href="/more.html">Next</a>'
        (root / f"{name}.html").write_text(f"{frame}<main><ul>{rows}</ul>{later}</main>")
    for n in (10, 11):
        facts = f"<h1>Lantern of size {n}</h1><table><tr><th>Code</th><td>C-{n}</td></tr></table>"
        (root / f"{n}.html").write_text(f"{frame}<main>{facts}</main>")


def inspect(bench: Bench) -> None:
    """inspect on a listing of 60 rows under a menu of 1,000 links"""
    site = sites.Site(
        "a listing and three of its links", "/index.html", 4, built_once("inspected", _fill)
    )
    with nginx(site) as server:
        (result,) = bench.race(server, ours("inspect", server.url, "-o", "job.toml"))
        job = (result.folder / "job.toml").read_text() if result else ""
        wanted = ('each = ".product"', "::number", "::date", "next =", "code =")
        if result and (missing := [text for text in wanted if text not in job]):
            bench.fail(f"the job lacks {missing}")
    if result:
        bench.target("time for the whole command", result.cost.wall, " s", at_most=1)
