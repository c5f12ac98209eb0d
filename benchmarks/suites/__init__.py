"""Every suite by name. A suite is a function of a `Bench`; its docstring is its heading."""

import sys

from benchmarks import report
from benchmarks.bench import Bench
from benchmarks.machine import HERE, call
from benchmarks.suites import (
    audit,
    bodies,
    cluster,
    crawl,
    folder,
    growth,
    inspect,
    listing,
    markdown,
    mirror,
    render,
    scale,
    scrape,
    session,
    sitemap,
    tables,
)


def scheduler(bench: Bench) -> None:
    """the teaching scheduler"""
    report.note(call(sys.executable, "-m", "benchmarks.scheduler", cwd=HERE.parent))


_HEADLINE = (
    crawl.pages,
    crawl.floor,
    crawl.jdk,
    crawl.docs,
    crawl.tls,
    crawl.latency,
    crawl.many_workers,
    crawl.mixed_hosts,
    crawl.tls_hosts,
    crawl.many_links,
    crawl.startup,
)
_OTHERS = (
    *(scale.million, scale.many_hosts, scale.stalled_host),
    *(scrape.fields, scrape.handlers, scrape.long_range, listing.listing, inspect.inspect),
    *(audit.check, folder.check_folder, audit.warc, audit.refresh, audit.html_report),
    *(tables.formats, tables.long_tables),
    *(bodies.keeping, bodies.reading_again, sitemap.trusted_sitemap),
    *(cluster.one_node, cluster.four_nodes, cluster.redis_memory),
    markdown.markdown,
    mirror.mirror,
    *(render.react, render.long_render, render.static_render),
    *(render.datatables, render.virtual_list),
    *(session.warm_plain, session.warm_render, session.many_calls),
    *(growth.tenfold, growth.features),
    scheduler,
)
SUITES = {suite.__name__.replace("_", "-"): suite for suite in (*_HEADLINE, *_OTHERS)}
HEADLINE = [name for name, suite in SUITES.items() if suite in _HEADLINE]
