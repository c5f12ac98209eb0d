"""Suites on rendering: a React shop, a long crawl, a site that needs none, and two grids."""

import json
import shutil
import zlib
from collections.abc import Sequence
from pathlib import Path

from benchmarks import report, sites
from benchmarks.bench import Bench
from benchmarks.contestants import JSONL, PROGRAMS, Contestant, ours
from benchmarks.machine import HERE, built_once, call, program, python_of_peers, scratch
from benchmarks.results import Result
from benchmarks.servers import Server, nginx
from tests.render import widgets

APPS = HERE.parent / "tests/render/apps"
FIELDS = ("--field=name=h1", "--field=price=.price", "--field=review=.review")
#: Each peer's name, its function in the program, and how many times as fast we are to be.
PEERS = (
    ("Playwright, by hand", "playwright", 1.3),
    ("Crawl4AI", "crawl4ai", 2.5),
    ("Crawlee", "crawlee", 4),
    ("scrapy-playwright", "scrapy", 4),
)
SHOP = r"""
location ~ ^/item/\d+$ {
    default_type text/html;
    return 200 '<!doctype html><div id=root></div><script type=module src=/shop.js></script>';
}
location ~ ^/api/item/(\d+)$ {
    default_type application/json;
    echo_sleep 0.05;
    echo '{"name": "Item $1", "price": "$1.50", "related": [0, 1], "reviews": "/api/reviews/$1"}';
}
location ~ ^/api/reviews/(\d+)$ { default_type application/json; return 200 '["Good $1", "Fine"]'; }
location ~ \.js$ { expires 1d; }
"""


def react(bench: Bench) -> None:
    """100 pages of a React shop, against browsers that are told what to wait for"""
    count = bench.size(100, 8)
    with nginx(shop()) as server:
        pattern = server.url.replace("/item/0", "/item/{}")
        peers = [_peer(bench, name, function, pattern, str(count)) for name, function, _ in PEERS]
        we, *others = results = bench.race(server, _ours(server, count), *peers, whole_site=False)
        bench.agree("fields", results, _fields, ("the site", _truth(server, count)))
    report.note("The CPU column may lack the last tenth of a second of a browser's processes.")
    for other, (_, _, factor) in zip(others, PEERS, strict=True):
        bench.target(f"speed against {other.name}", we.times_as_fast_as(other), at_least=factor)
        bench.target(f"memory against {other.name}", we.cost.memory / other.cost.memory, at_most=1)


def long_render(bench: Bench) -> None:
    """memory over 5,000 rendered pages"""
    count = bench.size(5_000, 40)
    with nginx(shop()) as server:
        entrants = [_ours(server, n, f"ours, {n:,} pages") for n in (count // 10, count)]
        short, long = bench.race(server, *entrants, whole_site=False)
        bench.agree("fields", [long], _fields, ("the site", _truth(server, count)))
    bench.target("memory for 10x the pages", long.cost.memory / short.cost.memory, at_most=1.2)


def static_render(bench: Bench) -> None:
    """`--render` on a manual whose scripts add nothing"""
    with nginx(sites.documentation(bench.size(sites.JDK, "git-doc"))) as server:
        plain, rendering = results = bench.race(
            server,
            ours(server.url, *JSONL),
            ours(server.url, *JSONL, "--render", name="ours, --render"),
        )
        bench.agree("titles", results, Result.titles)
    bench.target("time with --render", plain.times_as_fast_as(rendering), at_most=2)


def datatables(bench: Bench) -> None:
    """every row of a DataTables with 50 pages"""
    flags = ("--next=.dt-paging-button.next", "--table=#people")
    _race_for_rows(bench, "datatables", widgets.datatable(), bench.size(500, 40), flags)


def virtual_list(bench: Bench) -> None:
    """every row of an AG Grid with 5,000, of which it shows about 30 at a time"""
    fields = (f"--field={name}=[col-id={name}]" for name in ("name", "town"))
    flags = ("--scroll", "--each=.ag-row", *fields)
    _race_for_rows(bench, "ag-grid", widgets.ag_grid(), bench.size(5_000, 200), flags)


def _race_for_rows(bench: Bench, widget: str, page: str, count: int, flags: Sequence[str]) -> None:
    people, modules = widgets.people(count), _built_apps() / "node_modules"
    with scratch() as folder:
        for name, path in widgets.SCRIPTS.items():
            Path(folder, name).symlink_to(modules / path)
        Path(folder, "index.html").write_text(page)
        Path(folder, "people.json").write_text(json.dumps(people))
        with nginx(sites.Site(f"{count:,} rows in {widget}", "/", root=Path(folder))) as server:
            job = (server.url, "--render", f"--browser={_browser()}", *flags, *JSONL)
            peers = [
                _peer(bench, name, function, server.url, widget, script="grid_peers.py")
                for name, function, _ in PEERS[:2]
            ]
            we, *others = results = bench.race(server, ours(*job), *peers, whole_site=False)
            bench.agree("rows", results, _rows, ("the site", _numbered(people)))
    for other, factor in zip(others, (1.5, 2.5), strict=True):
        bench.target(f"speed against {other.name}", we.times_as_fast_as(other), at_least=factor)


def _rows(result: Result) -> dict[str, object]:
    return _numbered([row for record in result.records() for row in record["items"]])


def _numbered(rows: Sequence[object]) -> dict[str, object]:
    return {f"row {number}": row for number, row in enumerate(rows)}


def shop() -> sites.Site:
    root = _built_apps() / "build"
    return sites.Site("a React shop with a 50 ms API", "/item/0", root=root, server=SHOP)


def _built_apps() -> Path:
    sources = sorted(path for path in APPS.iterdir() if path.is_file())

    def fill(folder: Path) -> None:
        for source in sources:
            shutil.copy(source, folder)
        call(program("npm"), "install", cwd=folder)

    version = zlib.crc32(b"".join(map(Path.read_bytes, sources)))
    return built_once(f"react-{version:08x}", fill)


def _ours(server: Server, count: int, name: str = "ours") -> Contestant:
    pages = server.url.replace("/item/0", f"/item/[0-{count - 1}]")
    return ours(pages, "--render", f"--browser={_browser()}", *FIELDS, *JSONL, name=name)


def _browser() -> str:
    return program("chromium-headless-shell")


def _peer(
    bench: Bench, name: str, function: str, *arguments: str, script: str = "browser_peers.py"
) -> Contestant:
    python = python_of_peers("browser-peers", name.lower().startswith(bench.only))
    return Contestant(name, [python, str(PROGRAMS / script), function, _browser(), *arguments])


def _fields(result: Result) -> dict[str, object]:
    return {record["url"]: record["fields"] for record in result.records()}


def _truth(server: Server, count: int) -> dict[str, object]:
    return {
        f"{server.url[:-1]}{n}": {"name": f"Item {n}", "price": f"{n}.50", "review": f"Good {n}"}
        for n in range(count)
    }
