// Shows what the address names: the overview, a table, or one page.

const ROWS_PRINTED_WITH_THE_OVERVIEW = 100;
const LINKS_SHOWN = 20;
const [OVERVIEW, VIEW, APPENDIX] = ["overview", "view", "appendix"].map((id) => document.getElementById(id));
const TITLE = document.title;

const yes = (is) => (is ? "yes" : "");
const TIMES = DATA.isFolder ? {} : { ms: "number", "In flight": "number" };
const allUrls = once(() => ({
  name: "urls", title: "All URLs",
  about: DATA.isFolder
    ? "Every file and URL that was asked for. A file is here once, though several URLs may lead to it."
    : `Every URL that the crawl asked for. ${DATA.load}`,
  columns: {
    URL: "url", Status: "status", Type: "tag", "Title or cause": "text",
    Clicks: "number", "Links in": "number", Size: "bytes", ...TIMES,
  },
  rows: NODES.filter((node) => node.type).map((n) =>
    [n.number, n.status, n.type, n.note, n.clicks, n.inlinks, n.size, n.ms, n.inFlight]),
}));
const allPages = once(() => {
  const pages = NODES.filter((node) => node.type === "page");
  const table = { name: "pages", title: "Pages", about: "Every page that was read, and what it says of itself." };
  const columns = { Page: "url", Title: "text", Clicks: "number", "Links in": "number" };
  const known = (n) => [n.number, n.note, n.clicks, n.inlinks];
  if (!pages.some((n) => n.description !== undefined)) return { ...table, columns, rows: pages.map(known) };
  return {
    ...table,
    columns: { ...columns, H1: "text", Description: "text", Words: "number", Indexing: "tag" },
    extra: { Canonical: "url", "In sitemap": "text" },
    rows: pages.map((n) => [...known(n), n.h1, n.description, n.words, indexingOf(n), n.canonical, yes(n.isInSitemap)]),
  };
});

function indexingOf({ number, noindex, canonical }) {
  if (noindex === undefined) return "";
  return noindex ? "noindex" : (canonical ?? number) === number ? "allowed" : "other canonical";
}

function tableNamed(name) {
  return name === "urls" ? allUrls() : name === "pages" ? allPages() : DATA.tables.find((table) => table.name === name);
}

const card = (title, ...content) => make("section", {}, make("h2", {}, title), ...content);

// A view is its title, its elements, and the tables among them.
function tableView(source) {
  const table = source.rows.length ? new Table(source) : null;
  const about = make("p", { className: "quiet" }, source.about);
  const element = card(source.title, about, table?.element ?? make("p", {}, "None."));
  return { title: source.title, elements: [element], tables: table ? [table] : [] };
}

function pageView(url) {
  const node = nodeNamed(url);
  if (!node) return { title: url, elements: [card(url, make("p", {}, "The crawl did not meet this URL."))], tables: [] };
  const tables = [];
  function links(title, prefix, label, found) {
    const columns = { [label]: "url", Text: "text", Kind: "tag", Status: "status" };
    if (DATA.isFolder) columns.Line = "number";
    const rows = found.map(([other, text, line, via]) => [other, text, via, NODES[other].status, line || null]);
    if (!rows.length) return card(title, make("p", { className: "quiet" }, "None that the crawl read."));
    tables.push(new Table({ name: slug(title), title, columns, rows }, prefix, LINKS_SHOWN));
    return card(title, tables.at(-1).element);
  }
  const heading = card(readable(node.name), problemsOf(node), factsOf(node));
  if (/^https?:\/\//.test(node.name)) {
    heading.firstChild.append(" ", make("a", { href: node.name, className: "open", target: "_blank" }, "Open ↗"));
  }
  const elements = [
    heading,
    card("How it was found", trailOf(node)),
    links("Links to it", "in-", "From", linksTo(node)),
    links("Links from it", "out-", "To", linksFrom(node).filter(([to]) => to !== node.number)),
  ];
  return { title: readable(node.name), elements, tables };
}

function problemsOf(node) {
  const own = DATA.problems.filter(([name, , pages]) =>
    unpack(pages).includes(node.number) || tableNamed(name).rows.some(([first]) => first === node.number));
  return make("p", { className: "chips" }, own.map(([name, severity]) =>
    make("a", { className: `chip ${severity}`, href: `#${name}?${new URLSearchParams({ on: node.name })}` },
      tableNamed(name).title)));
}

function factsOf(node) {
  const wasRead = node.description !== undefined;
  const said = (text) => wasRead && (text || quiet("none"));
  const facts = {
    Status: statusTag(node.status),
    [node.type === "page" ? "Title" : "Note"]: node.note,
    Description: said(node.description),
    H1: said(node.h1),
    Canonical: said(node.canonical != null && pageLink(node.canonical)),
    Hreflang: node.hreflang?.length && listOf(node.hreflang, ITEMS_PRINTED),
    Robots: node.noindex && "noindex",
    Sitemap: node.isInSitemap && "lists it",
    Clicks: node.clicks != null && `${node.clicks} from the start`,
    Size: node.size != null && bytes(node.size) + (node.words ? `, ${NUMBER.format(node.words)} words` : ""),
    Time: node.ms != null && `${NUMBER.format(node.ms)} ms, with ${node.inFlight} in flight to its host`,
  };
  return make("dl", {}, Object.entries(facts).flatMap(([name, value]) =>
    (value ? [make("dt", {}, name), make("dd", {}, value)] : [])));
}

function trailOf(node) {
  const trail = trailTo(node);
  if (trail.length === 1 && !node.type) return make("p", { className: "quiet" }, "This crawl did not follow a link to it.");
  return make("ol", { className: "trail" }, trail.map((step, index) => {
    const link = index ? linksFrom(trail[index - 1]).find(([to]) => to === step.number) : [, "", 0, step.type && DATA.isFolder ? "file" : "start"];
    const [, text, , via] = link ?? [, "", 0, "listed"];
    return make("li", {}, make("span", { className: "chip" }, via), " ", pageLink(step.number), " ", quiet(text));
  }));
}

let shown = { key: null, tables: [] };

function show() {
  const { view, values } = address();
  const key = view === "page" ? `page ${values.get("url")}` : view;
  if (key !== shown.key) {
    const source = tableNamed(view);
    const made = view === "page" ? pageView(values.get("url") ?? "") : source && tableView(source);
    shown = { key, tables: [], ...made };
    OVERVIEW.hidden = Boolean(made);
    VIEW.replaceChildren(...(made?.elements ?? []));
    document.title = made ? `${made.title} · ${TITLE}` : TITLE;
    for (const tab of document.querySelectorAll("nav a")) {
      tab.ariaCurrent = tab.hash === `#${made ? view : "top"}` ? "page" : null;
    }
  }
  for (const table of shown.tables) table.update();
}

// Paper has no buttons, so it gets all rows, and the overview gets each problem's rows after it.
function preparePrint() {
  for (const table of shown.tables) table.update(ROWS_PRINTED, true);
  if (OVERVIEW.hidden) return;
  const sources = [...DATA.problems.map(([name]) => name), "changes"].map(tableNamed);
  const views = sources.filter((source) => source?.rows.length).map(tableView);
  for (const { tables } of views) tables[0].update(ROWS_PRINTED_WITH_THE_OVERVIEW, true);
  APPENDIX.replaceChildren(...views.flatMap(({ elements }) => elements));
}

// Before a link is followed, the history keeps where the reader was, for Back and Forward.
function notePlace(link) {
  const lists = [...document.querySelectorAll("details")].flatMap((list, n) => (list.open ? [n] : []));
  history.replaceState({ y: scrollY, link: [...document.links].indexOf(link), lists }, "");
}

// Any other arrival is at the top of its view, where a keyboard and a screen reader then go on.
function goToPlace() {
  const { y = 0, link, lists = [] } = history.state ?? {};
  for (const n of lists) document.querySelectorAll("details")[n]?.firstChild.click();
  const heading = (OVERVIEW.hidden ? VIEW : document).querySelector("h1, h2");
  heading.tabIndex = -1;
  (document.links[link] ?? heading).focus({ preventScroll: true });
  scrollTo(0, y);
}

addEventListener("hashchange", () => {
  const before = shown;
  show();
  if (shown !== before) goToPlace();
});
addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#']");
  if (link) notePlace(link);
});
addEventListener("beforeprint", preparePrint);
addEventListener("afterprint", () => (APPENDIX.replaceChildren(), show()));
show();
