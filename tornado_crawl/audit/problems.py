"""What an audit looks for. Each rule gives its rows, and says why they matter."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple, get_args

from tornado_crawl.audit.check import Check, Finding
from tornado_crawl.audit.graph import Graph, Node, Via
from tornado_crawl.audit.omissions import Evidence, Omissions
from tornado_crawl.audit.tables import CellType, Row, Table
from tornado_crawl.model.profile import Profile

Severity = Literal["error", "warning", "notice"]
MOST_CLICKS = 3
MOST_HTML_BYTES, MOST_PAGE_BYTES = 500_000, 2_000_000
#: Each row, with the pages that have the problem.
Found = Iterator[tuple[Row, Iterable[Node]]]


class Site:
    """What the rules look at."""

    def __init__(self, graph: Graph, check: Check) -> None:
        self.graph, self.check = graph, check
        self.assets = {link.target for link in graph.links if link.via == Via.ASSET}
        self.profiles = [(page, page.profile) for page in graph.pages if page.profile]

    def why_not_indexable(self, page: Node) -> str:
        if page.is_noindex:
            return "is marked noindex"
        is_copy = self.graph.canonical_of(page) is not page
        return "names another page as canonical" if is_copy else ""

    def end_of(self, node: Node) -> Node:
        """Return where a URL's redirects lead."""
        return self.graph.node(self.check.verdicts.chain(node.url).hops[-1])

    def error_at(self, target: Node) -> str:
        """Return what is wrong with a URL. One that merely could not be verified has no error."""
        trouble = self.check.verdicts.troubles.get(target.url)
        if trouble and (trouble.verdict == "broken" or self.fails(target)):
            return trouble.reason
        return "" if target.url.startswith(("http://", "https://")) else "not a web address"

    def fails(self, node: Node) -> bool:
        """Whether the site's own server gave an error of the 500s, perhaps after a redirect."""
        end = self.end_of(node)
        return bool(end.record and (end.record.status or 0) >= 500 and not end.is_outside)

    def why_not_a_target(self, target: Node) -> str:
        """Return why a URL that works is still the wrong one to name to a search engine."""
        if self.error_at(target):
            return ""
        is_redirect = target.forwards or (target.record and target.record.outcome == "redirect")
        return "redirects" if is_redirect else self.why_not_indexable(target)


class Rule(NamedTuple):
    name: str
    severity: Severity
    title: str
    why: str
    columns: dict[str, CellType]
    find: Callable[[Site], Found]
    needs: tuple[Evidence, ...] = ()
    #: Without these it can find some cases, but cannot say that there are none.
    needs_to_pass: tuple[Evidence, ...] = ()


class Problem(NamedTuple):
    rule: Rule
    table: Table
    pages: set[Node]


def problems(site: Site, omissions: Omissions) -> list[Problem]:
    """Apply each rule that the crawl has the evidence for. The most pressing problem is first."""
    found = []
    for rule in RULES:
        if omissions.has(rule.needs):
            problem = Problem(rule, Table(rule.name, rule.title, rule.why, rule.columns, []), set())
            for row, pages in rule.find(site):
                problem.table.rows.append(row)
                problem.pages.update(pages)
            found.append(problem)
    return sorted(found, key=lambda p: (get_args(Severity).index(p.rule.severity), -len(p.pages)))


# Links:


def _findings(wanted: str) -> Callable[[Site], Found]:
    """Share the check's findings out among the rules, so that each is listed once."""

    def find(site: Site) -> Found:
        by_name = site.graph.by_name
        for finding in sorted(site.check.findings, key=lambda f: -len(f.linked_from)):
            if _kind_of(finding, site) == wanted:
                pages = [by_name[source.url] for source in finding.linked_from]
                sources = [(by_name[s.url].number, s.text, s.line) for s in finding.linked_from]
                yield (_cell_of(finding.url, site.graph), finding.reason, sources), pages

    return find


def _kind_of(finding: Finding, site: Site) -> str:
    node = site.graph.by_name.get(finding.url)
    if finding.verdict == "broken":
        return "file" if node and node.number in site.assets else "link"
    return "failing" if node and site.fails(node) else "unverified"


def _cell_of(name: str, graph: Graph) -> object:
    if node := graph.by_name.get(name):
        return node.number
    page, mark, fragment = name.partition("#")
    return (node.number, mark + fragment) if (node := graph.by_name.get(page)) else name


def _links_to_redirects(site: Site) -> Found:
    graph, verdicts = site.graph, site.check.verdicts
    working = (graph.node(url) for url in verdicts.redirects if url not in verdicts.troubles)
    moved = {node: site.end_of(node) for node in working}
    wanted = {
        number
        for number, (target, via, _) in enumerate(graph.links)
        if via in (Via.LINK, Via.ASSET) and graph.nodes[target] in moved
    }
    sources = defaultdict(list)
    if wanted:
        for node in graph.nodes:
            for number in wanted.intersection(node.links):
                sources[graph.nodes[graph.links[number].target]].append(node)
    for node, pages in sorted(sources.items(), key=lambda pair: -len(pair[1])):
        if moved[node] is not node:  # a page that sets a cookie may send its visitor back
            yield (node.number, node.status, moved[node].number, node.number), pages


def _chains(site: Site) -> Found:
    """A loop is listed once."""
    verdicts, listed = site.check.verdicts, set[str]()
    targets = set(verdicts.redirects.values())
    for url in sorted(verdicts.redirects, key=targets.__contains__):  # first those that start one
        if url not in listed:
            hops, is_loop = verdicts.chain(url)
            listed.update(hops)
            first, *rest = map(site.graph.node, hops)
            if is_loop or len(rest) > 1:
                ending = "loop" if is_loop else rest[-1].status
                yield (first.number, len(rest), ending, [hop.number for hop in rest]), [first]


def _mixed_content(site: Site) -> Found:
    graph, users = site.graph, defaultdict(list)
    # A link's own URL counts, since a folder's file has one node under both schemes.
    plain = {
        number: url
        for (url, via, _), number in graph.link_numbers.items()
        if via in (Via.LINK, Via.ASSET)
        and any(hop.startswith("http://") for hop in site.check.verdicts.chain(url).hops)
    }
    if plain:
        for node in graph.nodes:
            if node.url.startswith("https://"):
                frames = node.profile.frames if node.profile else ()
                for number in plain.keys() & node.links:
                    target, via, text = graph.links[number]
                    if via == Via.ASSET or plain[number] in frames:
                        line = node.lines[node.links.index(number)] if node.lines else 0
                        users[target].append((node, text, line))
    for target, pages in sorted(users.items(), key=lambda pair: -len(pair[1])):
        sources = [(page.number, text, line) for page, text, line in pages]
        yield (target, sources), (page for page, _, _ in pages)


# What pages say of themselves:

Reading = Callable[[Node], object]


def _title(page: Node) -> str:
    return (page.record and page.record.title) or ""


def _said(read: Callable[[Profile], str]) -> Reading:
    """None stands for a page whose profile was not read, which is not the same as an empty text."""
    return lambda page: read(page.profile) if page.profile else None


def _missing(read: Reading) -> Callable[[Site], Found]:
    def find(site: Site) -> Found:
        for page in site.graph.destinations if read is _title else site.graph.indexable:
            if read(page) == "":
                yield (page.number, _title(page), page.inlinks), [page]

    return find


def _duplicate(read: Reading, show: Reading | None = None) -> Callable[[Site], Found]:
    def find(site: Site) -> Found:
        groups = defaultdict(list)
        for page in site.graph.indexable:
            if value := read(page):
                groups[value].append(page)
        for pages in sorted(groups.values(), key=len, reverse=True):
            if len({_family_of(page, site.graph) for page in pages}) > 1:
                yield ((show or read)(pages[0]), len(pages), [p.number for p in pages]), pages

    return find


def _family_of(page: Node, graph: Graph) -> object:
    """Pages may be alike if they name one canonical, or each other as versions for regions."""
    versions = frozenset(map(graph.node, page.profile.hreflang.values() if page.profile else ()))
    return versions if page in versions else graph.canonical_of(page)


def _canonicals(fault_of: Callable[[Site, Node], str]) -> Callable[[Site], Found]:
    def find(site: Site) -> Found:
        for page, _ in site.profiles:
            target = site.graph.canonical_of(page)
            if target is not page and (fault := fault_of(site, target)):
                yield (page.number, target.number, fault), [page]

    return find


def _hreflangs(fault_of: Callable[[Site, Node, Node], str]) -> Callable[[Site], Found]:
    def find(site: Site) -> Found:
        for page, profile in site.profiles:
            for language, url in profile.hreflang.items():
                target = site.graph.node(url)
                if target is not page and (fault := fault_of(site, page, target)):
                    yield (page.number, language, target.number, fault), [page]

    return find


def _one_way(site: Site, page: Node, target: Node) -> str:
    if site.why_not_indexable(page):  # its translations rightly name the canonical page instead
        return ""
    fault = site.why_not_a_target(target)
    if fault or target.profile is None:
        return fault
    is_named = page in map(site.graph.node, target.profile.hreflang.values())
    return "" if is_named else "does not point back"


# Sitemaps, depth and weight:


def _in_sitemap(site: Site) -> Iterator[Node]:
    return (node for node in site.graph.nodes if node.is_in_sitemap)


def _noindex_in_sitemap(site: Site) -> Found:
    for page in _in_sitemap(site):
        if page.is_noindex:
            yield (page.number, _title(page), page.inlinks), [page]


def _stale_in_sitemap(site: Site) -> Found:
    for node in _in_sitemap(site):
        if not node.is_noindex and (fault := site.why_not_a_target(node)):
            yield (node.number, fault), [node]


def _orphans(site: Site) -> Found:
    for page in _in_sitemap(site):
        if page.is_page and not page.inlinks and page.clicks is None:
            yield (page.number, _title(page)), [page]


def _unlinked_files(site: Site) -> Found:
    """A search page, say, is reached by a form, and so is spared if a <link> names it."""
    graph = site.graph
    named = {
        target
        for page in graph.pages
        for target, via, _ in map(graph.links.__getitem__, page.links)
        if via == Via.RELATION and target != page.number
    }
    for page in graph.indexable:
        if not (page.inlinks or page.clicks == 0 or page.is_in_sitemap or page.number in named):
            yield (page.number, _title(page)), [page]


def _deep(site: Site) -> Found:
    deep = [page for page in site.graph.indexable if (page.clicks or 0) > MOST_CLICKS]
    for page in sorted(deep, key=lambda page: -(page.clicks or 0)):
        yield (page.number, _title(page), page.clicks, page.inlinks), [page]


def _heavy(site: Site) -> Found:
    graph, heavy = site.graph, []
    sizes = {number: _size(site.end_of(graph.nodes[number])) for number in site.assets}
    embedded = {n: link.target for n, link in enumerate(graph.links) if link.via == Via.ASSET}
    for page in graph.pages:
        files = {embedded[n]: sizes[embedded[n]] for n in embedded.keys() & page.links}
        if page.profile:
            for url in page.profile.spare_assets:
                files.pop(graph.node(url).number, None)
        files[page.number] = _size(page)
        weight = sum(files.values())
        if weight > MOST_PAGE_BYTES or _size(page) > MOST_HTML_BYTES:
            heavy.append((weight, page, max(files, key=files.__getitem__)))
    for weight, page, largest in sorted(heavy, key=lambda found: -found[0]):
        yield (page.number, _size(page), weight, largest), [page]


def _size(node: Node) -> int:
    return (node.record and node.record.size) or 0


_description, _h1 = _said(lambda said: said.description), _said(lambda said: said.h1)
_LINKS: dict[str, CellType] = {"URL": "url", "Reason": "tag", "Linked from": "sources"}
_PAGES: dict[str, CellType] = {"Page": "url", "Title": "text", "Links in": "number"}
_CANONICALS: dict[str, CellType] = {"Page": "url", "Canonical": "url", "Which": "tag"}
_HREFLANGS: dict[str, CellType] = {"Page": "url", "Language": "tag", "Names": "url", "Which": "tag"}


def _groups(shared: str) -> dict[str, CellType]:
    return {shared: "text", "Count": "number", "Pages": "urls"}


# fmt: off
RULES = [
    Rule("broken-links", "error", "Broken links",
        "A visitor who follows one of these finds an error, or not the part of the page that the "
        "link promised.",
        _LINKS, _findings("link"), needs_to_pass=("links",)),
    Rule("broken-files", "error", "Broken images, scripts and style sheets",
        "Each leaves a hole in the pages that use it, or stops them from looking and working as "
        "they should.",
        _LINKS, _findings("file"), ("assets",)),
    Rule("server-errors", "error", "Server errors",
        "Your server failed on these URLs, and search engines drop a page that keeps failing.",
        _LINKS, _findings("failing")),
    Rule("mixed-content", "error", "Mixed content",
        "An HTTPS page asks for these over plain HTTP, so browsers block them or must find them "
        "elsewhere.",
        {"URL": "url", "Used by": "sources"}, _mixed_content, ("assets", "https")),
    Rule("broken-canonicals", "error", "Canonicals that point at errors",
        "These pages ask search engines to list another address in their place, and it does not "
        "work.",
        _CANONICALS, _canonicals(Site.error_at), ("profiles",)),
    Rule("broken-hreflangs", "error", "Hreflangs that point at errors",
        "Readers of that language cannot be sent to a translation that does not work.",
        _HREFLANGS, _hreflangs(lambda site, _, target: site.error_at(target)), ("profiles",)),
    Rule("noindex-in-sitemap", "error", "Noindex pages in the sitemap",
        "The sitemap asks search engines to list these pages and the pages forbid it, so one of "
        "the two is a mistake.",
        _PAGES, _noindex_in_sitemap, ("profiles", "sitemap")),
    Rule("redirect-chains", "warning", "Redirect chains and loops",
        "Each hop is another wait for the visitor, and a loop never arrives.",
        {"From": "url", "Hops": "number", "Ends in": "status", "To": "urls"}, _chains),
    Rule("missing-titles", "warning", "Missing titles",
        "The title is a page's name in tabs, bookmarks and search results.",
        _PAGES, _missing(_title)),
    Rule("duplicate-titles", "warning", "Duplicate titles",
        "Nobody can tell pages with one title apart in a list of tabs or search results.",
        _groups("Title"), _duplicate(_title)),
    Rule("duplicate-content", "warning", "Duplicate content",
        "These pages have the same text and name no single canonical, so a search engine picks "
        "one, perhaps not yours.",
        _groups("Title"), _duplicate(lambda page: page.content, _title), ("text",)),
    Rule("indirect-canonicals", "warning", "Canonicals that lead elsewhere",
        "A canonical should name a page that names itself and may be indexed, or search engines "
        "may ignore it.",
        _CANONICALS, _canonicals(Site.why_not_a_target), ("profiles",)),
    Rule("one-way-hreflangs", "warning", "Hreflangs that do not point back",
        "Search engines believe that two pages are translations only if each names the other "
        "directly.",
        _HREFLANGS, _hreflangs(_one_way), ("profiles",)),
    Rule("orphans", "warning", "Sitemap pages that nothing links to",
        "No page that was read links to these, so visitors cannot browse to them and search "
        "engines take them for unimportant.",
        {"Page": "url", "Title": "text"}, _orphans, ("sitemap", "all links")),
    Rule("stale-sitemap", "warning", "Sitemap entries that lead elsewhere",
        "A sitemap should give each page's final address, the one that you want listed.",
        {"URL": "url", "Which": "tag"}, _stale_in_sitemap, ("sitemap",)),
    Rule("missing-h1s", "warning", "Missing h1 headings",
        "The main heading tells readers, screen readers and search engines what a page is about.",
        _PAGES, _missing(_h1), ("profiles",)),
    Rule("heavy-pages", "warning", "Heavy pages",
        f"Over {MOST_HTML_BYTES // 1000} kB of HTML, or {MOST_PAGE_BYTES // 1000_000} MB with "
        "images, scripts and style sheets, is slow on a phone and uses up its data.",
        {"Page": "url", "HTML": "bytes", "With files": "bytes", "Largest": "url"}, _heavy,
        needs_to_pass=("assets",)),
    Rule("links-to-redirects", "notice", "Links to redirects",
        "They work, but cost a second request and break on the day that the redirect is removed.",
        {"URL": "url", "Status": "status", "Ends at": "url", "Linked from": "inlinks"},
        _links_to_redirects, ("links",)),
    Rule("missing-descriptions", "notice", "Missing descriptions",
        "Without one, search results and link previews show whatever text they pick from the page.",
        _PAGES, _missing(_description), ("profiles",)),
    Rule("duplicate-descriptions", "notice", "Duplicate descriptions",
        "A description that many pages share gives a searcher no reason to choose one of them.",
        _groups("Description"), _duplicate(_description), ("profiles",)),
    Rule("duplicate-h1s", "notice", "Duplicate h1 headings",
        "Pages with one main heading seem to be about the same thing, and compete in searches.",
        _groups("Heading"), _duplicate(_h1), ("profiles",)),
    Rule("deep-pages", "notice", "Deep pages",
        f"Few visitors go more than {MOST_CLICKS} clicks from the start, and search engines come "
        "there less often.",
        {"Page": "url", "Title": "text", "Clicks": "number", "Links in": "number"},
        _deep, ("clicks",)),
    Rule("unlinked-files", "notice", "Files that nothing links to",
        "These pages will be published, but no visitor can browse to them.",
        {"Page": "url", "Title": "text"}, _unlinked_files, ("folder", "all links")),
    Rule("unverified", "notice", "Links that could not be verified",
        "The crawler got no clear answer or did not ask, so these may be broken: try them by hand.",
        _LINKS, _findings("unverified"), needs_to_pass=("links",)),
]
# fmt: on
