"""The suite on copies that work from disk."""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

import turbohtml

from benchmarks import sites
from benchmarks.bench import Bench
from benchmarks.contestants import Contestant, our_api, ours
from benchmarks.results import Result
from benchmarks.servers import Server, nginx
from benchmarks.suites.audit import OUTSIDE

#: Of the pages that all have, one in so many is opened, to see where its links lead.
SAMPLE = 20


def mirror(bench: Bench) -> None:
    """--mirror against wget2 and HTTrack"""
    site = sites.generated(100) if bench.small else sites.documentation(sites.JDK)
    with nginx(site) as server:
        results = bench.race(
            server,
            _httrack(server),
            _wget2(server),
            our_api(server.url, {"mirror": "copy", "exclude": OUTSIDE}),
            ours(server.url, "--mirror=copy", "--exclude", OUTSIDE),
        )
        copies = {result.name: _pages_in(result) for result in results if result}
        for result in filter(None, results):
            if len(copies[result.name]) < len(result.distinct_pages()):
                bench.fail(f"{result.name} did not save every page that it fetched")
        common = set.intersection(*map(set, copies.values())) if copies else set()
        sample = sorted(common)[::SAMPLE]
        bench.agree(
            "titles and working links",
            results,
            lambda result: {name: _reading(copies[result.name][name]) for name in sample},
        )
    httrack, wget2, _, result = results
    bench.target("speed against wget2", result.times_as_fast_as(wget2), at_least=0.7)
    bench.target("speed against HTTrack", result.times_as_fast_as(httrack), at_least=1)


def _wget2(server: Server) -> Contestant:
    options = ["--recursive", "--level=0", "--page-requisites", "--convert-links"]
    options += ["--adjust-extension", "--directory-prefix=copy", "--quiet", "--no-hsts"]
    options += ["--no-hpkp", "--no-ocsp"]
    return Contestant("wget2", ["wget2", *options, server.url], exits=(0, 8), may_miss_pages=True)


def _httrack(server: Server) -> Contestant:
    """With its limits on speed and connections lifted, and without its cache and error pages."""
    options = ["-O", "copy", "-q", "-Q", "-%!", "-c16", "-%c0", "-A0", "-C0", "-I0", "-o0", "-B"]
    options += ["-#L10000000", "-*", f"+{urlsplit(server.url).netloc}/*"]
    return Contestant("HTTrack", ["httrack", server.url, *options], may_miss_pages=True)


def _pages_in(result: Result) -> dict[str, Path]:
    """By their paths within the site's folder, which each names in its own way."""
    copy = result.folder / "copy"
    return {"/".join(p.relative_to(copy).parts[1:]): p for p in copy.glob("*/**/*.html")}


def _reading(path: Path) -> tuple[str, int]:
    """Return a page's title, and how many other files its anchors and style sheets lead to."""
    page = turbohtml.parse(path.read_bytes(), detect_encoding=True)
    hrefs = (urlsplit(element.attr("href") or "") for element in page.select("a, link"))
    files = {os.path.normpath(path.parent / unquote(h.path)) for h in hrefs if not h.netloc}
    title = page.find("title")
    return title.text if title else "", sum(map(os.path.isfile, files - {str(path)}))
