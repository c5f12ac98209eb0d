"""Suites on rendering: a React shop, memory over a long crawl, and a site that needs none."""

import shutil
import zlib
from pathlib import Path

from benchmarks import report, sites
from benchmarks.bench import Bench
from benchmarks.contestants import JSONL, PROGRAMS, Contestant, ours
from benchmarks.machine import HERE, built_once, call, program, python_of_peers
from benchmarks.results import Result
from benchmarks.servers import Server, nginx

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
        peers = [_peer(bench, name, function, pattern, count) for name, function, _ in PEERS]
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


def shop() -> sites.Site:
    sources = sorted(path for path in APPS.iterdir() if path.is_file())

    def fill(folder: Path) -> None:
        for source in sources:
            shutil.copy(source, folder)
        call(program("npm"), "install", cwd=folder)

    version = zlib.crc32(b"".join(map(Path.read_bytes, sources)))
    root = built_once(f"react-{version:08x}", fill) / "build"
    return sites.Site("a React shop with a 50 ms API", "/item/0", root=root, server=SHOP)


def _ours(server: Server, count: int, name: str = "ours") -> Contestant:
    pages = server.url.replace("/item/0", f"/item/[0-{count - 1}]")
    return ours(pages, "--render", f"--browser={_browser()}", *FIELDS, *JSONL, name=name)


def _browser() -> str:
    return program("chromium-headless-shell")


def _peer(bench: Bench, name: str, function: str, pattern: str, count: int) -> Contestant:
    python = python_of_peers("browser-peers", name.lower().startswith(bench.only))
    script = str(PROGRAMS / "browser_peers.py")
    return Contestant(name, [python, script, function, _browser(), pattern, str(count)])


def _fields(result: Result) -> dict[str, object]:
    return {record["url"]: record["fields"] for record in result.records()}


def _truth(server: Server, count: int) -> dict[str, object]:
    return {
        f"{server.url[:-1]}{n}": {"name": f"Item {n}", "price": f"{n}.50", "review": f"Good {n}"}
        for n in range(count)
    }
