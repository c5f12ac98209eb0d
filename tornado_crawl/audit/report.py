"""One self-contained HTML page about a kept crawl: what to fix, and every URL with its links."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from hashlib import sha256
from importlib.resources import files
from time import gmtime, strftime
from urllib.parse import quote

import msgspec
from tornado.escape import xhtml_escape
from tornado.template import Template

from tornado_crawl.audit import charts
from tornado_crawl.audit.check import Check
from tornado_crawl.audit.graph import Graph, Node
from tornado_crawl.audit.load import Load
from tornado_crawl.audit.omissions import Omissions
from tornado_crawl.audit.problems import Site, problems
from tornado_crawl.audit.tables import Row, Table
from tornado_crawl.model.summary import cause_of
from tornado_crawl.refresh.changes import changes
from tornado_crawl.store.state import Store
from tornado_crawl.version import VERSION

_SCRIPTS = ("site.js", "cells.js", "table.js", "views.js")
_CHANGES = ("new", "changed", "gone", "unverified")


def report(store: Store) -> tuple[bytes, list[str]]:
    """Return the page, and the warnings at its top."""
    check = Check(store)
    graph, is_folder = Graph(store, check), bool(check.coverage.folder)
    omissions, site = Omissions(store.meta, graph, check), Site(graph, check)
    found = problems(site, omissions)
    changed = _changes(store, graph, check) if store.meta.run > 1 else None
    load = Load(graph.answers)
    tables = [problem.table for problem in found] + [_not_fetched(graph)]
    data = {
        "tables": [*tables, changed] if changed else tables,
        "problems": [
            (p.rule.name, p.rule.severity, _runs(sorted(page.number for page in p.pages)))
            for p in found
        ],
        "links": graph.links,
        "nodes": [_node(node, graph, load) for node in graph.nodes],
        "home": next((page.number for page in graph.pages if page.clicks == 0), None),
        "isFolder": is_folder,
        "load": load.caveat,
    }
    fetched = [node for node in graph.nodes if node.record]
    shown = [
        charts.by_status(Counter(node.status for node in fetched)),
        charts.by_depth(Counter(p.clicks for p in graph.pages if p.clicks is not None)),
    ]
    if not is_folder:
        shown += [
            charts.by_latency(sorted(record.elapsed for record, _ in graph.answers), load.caveat),
            charts.over_time([finished for _, finished in graph.answers], load.pauses),
        ]
    starts = [check.coverage.folder] if is_folder else [home.name for home in graph.homes]
    folder = files(__package__) / "page"
    script = "".join((folder / name).read_text("utf-8") for name in _SCRIPTS)
    page: bytes = Template((folder / "report.html").read_text("utf-8")).generate(
        starts=starts or store.meta.job["urls"],
        when=strftime("%Y-%m-%d %H:%M UTC", gmtime(graph.ended)) if graph.ended else "",
        omissions=omissions,
        problems=[problem for problem in found if problem.table.rows],
        passed=[
            p.rule.title for p in found if not p.table.rows and omissions.has(p.rule.needs_to_pass)
        ],
        changes=changed and Counter(row[0] for row in changed.rows),
        pages=len(graph.pages),
        urls=check.urls,
        size=charts.size(sum(node.record.size or 0 for node in fetched if node.record)),
        broken=check.count("broken"),
        unverified=check.count("unverified"),
        charts=shown,
        # Inside a script element, only "<" could end the data early.
        data=msgspec.json.encode(data).replace(b"<", b"\\u003c"),
        style=(folder / "report.css").read_text("utf-8"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()),
        number=charts.number,
        counted=charts.counted,
        quote=quote,
        with_options=_with_options,
        version=VERSION,
    )
    return page, omissions.warnings


def _with_options(text: str) -> str:
    """Return a sentence as HTML in which no line ends inside an option's name."""
    return re.sub(r"(?<!\S)--[a-z-]+", r"<code>\g<0></code>", xhtml_escape(text))


def _node(node: Node, graph: Graph, load: Load) -> Row:
    """Return a URL's values, in the order in which `site.js` names them."""
    record, profile = node.record, node.profile
    referrer = graph.node(node.referrer).number if node.referrer else None
    known = (node.name, node.status, _type_of(node), referrer, node.inlinks, node.clicks)
    if record is None:
        return (*known, node.refusal)
    failure = record.error if record.outcome != "http_error" else None
    answer = (
        failure or record.title or "",
        _runs(node.links),
        list(node.lines),
        record.size,
        round(record.elapsed * 1000) if record.url in load.in_flight else None,
        load.in_flight.get(record.url),
        node.is_in_sitemap,
    )
    if profile is None:
        return (*known, *answer)
    canonical = graph.node(profile.canonical).number if profile.canonical else None
    hreflang = [(graph.node(url).number, language) for language, url in profile.hreflang.items()]
    said = (profile.description, profile.h1, profile.words, profile.noindex, canonical, hreflang)
    return (*known, *answer, *said)


def _type_of(node: Node) -> str:
    if node.record is None:
        return ""
    if node.is_outside:
        return "outside"
    if node.record.outcome != "ok":
        return "redirect" if node.record.outcome == "redirect" else "error"
    kind = (node.record.content_type or "").lower()
    names = {"image/": "image", "text/css": "style sheet", "javascript": "script"}
    return "page" if node.is_page else next((names[n] for n in names if n in kind), "file")


def _runs(numbers: Iterable[int]) -> list[int]:
    """Shorten a list in which a menu's links, the same on every page, have numbers in a row.

    >>> _runs([7, 8, 9, 10, 3, 4, 1])
    [7, -3, 3, -1, 1]
    """
    packed: list[int] = []
    following = None
    for number in numbers:
        if number != following:
            packed.append(number)
        elif packed[-1] < 0:
            packed[-1] -= 1
        else:
            packed.append(-1)
        following = number + 1
    return packed


def _not_fetched(graph: Graph) -> Table:
    rows = [
        (node.number, cause_of(node.refusal), node.number) for node in graph.nodes if node.refusal
    ]
    about = "The crawl met these URLs and did not ask for them, so they may be broken."
    return Table(
        "not-fetched",
        "Not fetched",
        about,
        {"URL": "url", "Reason": "tag", "Linked from": "inlinks"},
        rows,
    )


def _changes(store: Store, graph: Graph, check: Check) -> Table:
    found = sorted(changes(store), key=lambda change: (_CHANGES.index(change.change), change.url))
    rows: dict[object, Row] = {}  # a folder's file is listed once, though it has several URLs
    for change in found:
        number, detail = graph.node(change.url).number, change.detail
        if "redirects to " in detail:
            detail = " ".join(map(check.name_of, detail.split(" ")))
        rows.setdefault(
            (number, change.row and detail), (change.change, number, change.title or "", detail)
        )
    return Table(
        "changes",
        "Changes",
        "What the last refresh found, compared with the run before it. "
        "A page is unverified if one of the two could not read it.",
        {"Change": "tag", "URL": "url", "Title": "text", "Detail": "text"},
        list(rows.values()),
    )
