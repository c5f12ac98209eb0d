"""The headline suites: follow every link, and write each page's URL, status and title."""

from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

from benchmarks import sites
from benchmarks.bench import Bench
from benchmarks.contestants import aiohttp, on_one_core, our_crawls, scrapy, wget2
from benchmarks.results import Result
from benchmarks.servers import Server, nginx
from benchmarks.sites import Site


def pages(bench: Bench) -> None:
    """20,000 small pages"""
    with nginx(sites.generated(bench.size(20_000, 200))) as server:
        ours, by_scrapy, by_aiohttp = _race_all(bench, server)
    bench.target("speed against Scrapy", ours.times_as_fast_as(by_scrapy), at_least=15)
    bench.target("speed against aiohttp", ours.times_as_fast_as(by_aiohttp), at_least=3.3)


def jdk(bench: Bench) -> None:
    """a large documentation site"""
    with nginx(sites.documentation(bench.size(sites.JDK, "git-doc"))) as server:
        ours, _, by_aiohttp = _race_all(bench, server)
    bench.target("speed against aiohttp", ours.times_as_fast_as(by_aiohttp), at_least=2.8)


def floor(bench: Bench) -> None:
    """one core against a bare script on the same libraries"""
    with nginx(sites.generated(bench.size(20_000, 200))) as server:
        ours, bare = results = bench.race(server, *on_one_core(server))
        bench.agree("titles", results, Result.titles)
    bench.target("processor time against the floor", ours.cost.cpu / bare.cost.cpu, at_most=1.5)


def docs(bench: Bench) -> None:
    """four documentation sites"""
    for package in bench.size(list(sites.DOCUMENTATION), ["git-doc"]):
        _race_on_documentation(bench, sites.documentation(package))


def tls(bench: Bench) -> None:
    """documentation over TLS with gzip, and HTTP/2 for ours and wget2"""
    for package in bench.size(list(sites.DOCUMENTATION)[:2], ["git-doc"]):
        ours = _race_on_documentation(bench, sites.over_tls(sites.documentation(package)))
        if ours and {hit.protocol for hit in ours.hits} != {"HTTP/2.0"}:
            bench.fail("ours did not use HTTP/2 throughout")


def latency(bench: Bench) -> None:
    """50 ms latency, 100 workers"""
    site = sites.delayed(sites.generated(bench.size(20_000, 200)), 0.05)
    with nginx(site) as server:
        ours, _, peer = bench.race(server, *our_crawls(server), aiohttp(server))
    share = site.pages / ours.cost.wall / (100 / 0.05)
    bench.target("of the 2,000 pages a second that latency allows", 100 * share, "%", at_least=93)
    bench.target("speed against aiohttp", ours.times_as_fast_as(peer), at_least=1)


def many_workers(bench: Bench) -> None:
    """50 ms latency, 1,000 workers"""
    with nginx(sites.delayed(sites.generated(bench.size(20_000, 200)), 0.05)) as server:
        ours, *_, peer = bench.race(server, *our_crawls(server, 1000), aiohttp(server, 1000))
    bench.target("speed against aiohttp", ours.times_as_fast_as(peer), at_least=2.5)


def mixed_hosts(bench: Bench) -> None:
    """200 hosts with latencies from 1 to 200 ms"""
    latencies = (0.001, 0.001, 0.005, 0.005, 0.01, 0.01, 0.02, 0.02, 0.05, 0.2)
    with nginx(sites.grid(bench.size(2, 1), bench.size(200, 20), latencies)) as server:
        bench.race(server, our_crawls(server)[0], scrapy(*server.urls), aiohttp(server))


def tls_hosts(bench: Bench) -> None:
    """2,000 hosts over TLS, with gzip, latency and large pages"""
    site = sites.delayed(sites.over_tls(sites.wide_web(bench.size(2_000, 20))), 0.05)
    with nginx(site) as server:
        contestants = *our_crawls(server), scrapy(*server.urls), aiohttp(server)
        ours, _, by_scrapy, by_aiohttp = results = bench.race(server, *contestants)
        bench.agree("titles", results, Result.titles)
    bench.target("speed against Scrapy", ours.times_as_fast_as(by_scrapy), at_least=8)
    bench.target("speed against aiohttp", ours.times_as_fast_as(by_aiohttp), at_least=2.5)


def many_links(bench: Bench) -> None:
    """pages with 5,000 links"""
    with nginx(sites.generated(bench.size(5_000, 200), hubs=100)) as server:
        _race_all(bench, server)


def startup(bench: Bench) -> None:
    """one page, from process start to exit"""
    with nginx(sites.generated(1)) as server:
        ours, *_ = _race_all(bench, server)
    bench.target("one page", ours.cost.wall, " s", at_most=0.16)


def _race_all(bench: Bench, server: Server) -> list[Result]:
    """Give the results of our command line, Scrapy and aiohttp."""
    extracting = [*our_crawls(server), scrapy(server.url), aiohttp(server)]
    results = bench.race(server, *extracting, wget2(server))[: len(extracting)]
    fetched = set().union(*(result.distinct_pages() for result in results))
    oracle = "BeautifulSoup", {url: _soup_title(server.site, url) for url in fetched}
    bench.agree("titles", results, Result.titles, oracle)
    return [results[0], *results[-2:]]


def _race_on_documentation(bench: Bench, site: Site) -> Result:
    with nginx(site) as server:
        ours, _, by_aiohttp = _race_all(bench, server)
    goal = 1.5 if "git-doc" in site.name else 2
    bench.target(f"{site.name}: against aiohttp", ours.times_as_fast_as(by_aiohttp), at_least=goal)
    return ours


def _soup_title(site: Site, url: str) -> str:
    file = site.root / unquote(urlsplit(url).path).lstrip("/")
    html = (file / "index.html" if file.is_dir() else file).read_bytes()
    # BeautifulSoup would need minutes for the bodies.
    title = BeautifulSoup(html.partition(b"<body")[0], "html.parser").title
    return " ".join(title.get_text().split()) if title else ""
