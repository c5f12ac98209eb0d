"""Suites on `Session`: warm calls beside Crawl4AI and Scrapling, and memory over many calls."""

import html
import math
import re
import statistics
import sys
from collections.abc import Callable

from benchmarks import report, sites
from benchmarks.bench import Bench
from benchmarks.contestants import PROGRAMS, Contestant
from benchmarks.machine import program, python_of_peers
from benchmarks.results import Result
from benchmarks.servers import Server, nginx
from benchmarks.suites.render import shop

PEERS = ("Crawl4AI", "Scrapling")
#: The share of the words in a page's paragraphs that its Markdown must have.
_FEWEST_WORDS = 0.95
_SMALL_SCRIPT = r"""
location ~ ^/item/\d+$ {
    default_type text/html;
    return 200 '<!doctype html><main></main><script src=/app.js></script>';
}
location = /app.js {
    expires 1d;
    return 200 'fetch("/api" + location.pathname).then(answer => answer.json()).then(item =>
        document.querySelector("main").innerHTML = "<h1>" + item.name + "</h1><p>" + item.price
            + item.reviews.map(text => "<p class=review>" + text).join(""))';
}
location ~ ^/api/item/(\d+)$ {
    default_type application/json;
    return 200 '{"name": "Item $1", "price": "$1.50", "reviews": ["Good $1", "Fine"]}';
}
"""


def warm_plain(bench: Bench) -> None:
    """a warm session's pages as Markdown, one at a time"""
    site = sites.documentation("python3.11-doc")
    files = sorted((site.root / "library").glob("*.html"))[:: bench.size(2, 30)]
    with nginx(site) as server:
        pages = {server.url.replace("index.html", f"library/{f.name}"): f for f in files}

        def is_whole(url: str, markdown: str) -> bool:
            main = pages[url].read_text("utf-8").partition('role="main"')[2]
            prose = " ".join(re.findall(r"<p>(.*?)</p>", main, re.S))
            words = _words(html.unescape(re.sub(r"<[^>]*>", "", prose)))
            return len(words & _words(markdown)) >= _FEWEST_WORDS * len(words)

        _race(bench, server, list(pages), "-", 1, is_whole, goal=4)


def warm_render(bench: Bench) -> None:
    """a warm session's rendered pages, against peers that are told what to wait for"""

    def is_whole(url: str, markdown: str) -> bool:
        n = url.rpartition("/")[2]
        return all(text in markdown for text in (f"Item {n}", f"{n}.50", f"Good {n}", "Fine"))

    browser = program("chromium-headless-shell")
    # The shop waits for a timer of React's, which only ours skips. The small script has none.
    for site in (sites.Site("a small script", "/item/0", server=_SMALL_SCRIPT), shop()):
        with nginx(site) as server:
            for at_once, count, goal in ((1, bench.size(65, 25), 1), (8, bench.size(216, 64), 2)):
                urls = [f"{server.url[:-1]}{n}" for n in range(count)]
                _race(bench, server, urls, browser, at_once, is_whole, goal)


def many_calls(bench: Bench) -> None:
    """memory over 100,000 calls to one session"""
    count, site = bench.size(100_000, 2_000), sites.generated(bench.size(2_000, 100))
    with nginx(site) as server:
        script = [sys.executable, str(PROGRAMS / "many_calls.py")]
        script += [server.url.replace("0.html", "{}.html"), str(site.pages)]
        entrants = [
            Contestant(f"ours, {n:,} calls", [*script, str(n)]) for n in (count // 10, count)
        ]
        short, long = bench.race(server, *entrants, whole_site=False)
    bench.target("memory for 10x the calls", long.cost.memory / short.cost.memory, at_most=1.1)


def _race(
    bench: Bench,
    server: Server,
    urls: list[str],
    browser: str,
    at_once: int,
    is_whole: Callable[[str, str], bool],
    goal: float,
) -> None:
    def contestant(name: str) -> Contestant:
        is_wanted = name.lower().startswith(bench.only)
        python = sys.executable if name == "ours" else python_of_peers("session-peers", is_wanted)
        command = [python, str(PROGRAMS / "warm_calls.py"), name.lower(), browser, str(at_once)]
        return Contestant(name, command, files={"urls.txt": "\n".join(urls)})

    results = bench.race(server, *map(contestant, ("ours", *PEERS)), whole_site=False)
    rows = []
    for result in filter(None, results):
        calls = result.records()
        if wrong := [call["url"] for call in calls if not is_whole(call["url"], call["markdown"])]:
            bench.fail(f"{result.name} lacks content on {len(wrong):,} pages, such as {wrong[0]}")
        median = 1000 * statistics.median(call["seconds"] for call in calls)
        times = (report.figure(ms, " ms") for ms in (_milliseconds_a_page(result), median))
        rows.append([result.name, f"{len(calls) - len(wrong):,}", *times])
    report.note(f"That includes starting. The warm calls alone, {at_once} at once:")
    report.table(["Contestant", "Pages verified", "Time a page", "Median call"], rows)
    we, *others = map(_milliseconds_a_page, results)
    for name, time in zip(PEERS, others, strict=True):
        what = f"{server.site.name}, {at_once} at once: against {name}"
        bench.target(what, time / we, at_least=goal)


def _milliseconds_a_page(result: Result) -> float:
    if not result:
        return math.nan
    return 1000 * float((result.folder / "seconds.txt").read_text()) / len(result.records())


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{4,}", text.lower()))
