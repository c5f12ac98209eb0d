// Fills the report's tables. Only one page of rows is ever in the document, which keeps it quick.
// Text from the crawl is added as text nodes, never as markup.
"use strict";

const ITEMS_SHOWN = 3;
const ITEMS_UNFOLDED = 200;
const NUMBER = new Intl.NumberFormat("en");

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function link(url) {
  return /^https?:\/\//.test(url) ? make("a", { href: url }, url) : url;
}

// A link in every page's footer has as many sources as the site has pages, so lists unfold in parts.
function listOf(show) {
  const item = (value) => make("li", {}, ...[show(value)].flat());
  return function list(values, count = ITEMS_SHOWN) {
    const shown = make("ul", {}, ...values.slice(0, count).map(item));
    const rest = values.slice(count);
    if (rest.length) {
      const more = make("details", {}, make("summary", {}, `${NUMBER.format(rest.length)} more`));
      more.addEventListener("toggle", () => more.append(list(rest, ITEMS_UNFOLDED)), { once: true });
      shown.append(make("li", {}, more));
    }
    return shown;
  };
}

function status(name) {
  const tone = /^2/.test(name) ? "good" : /^([45]|failed|broken|loop)/.test(name) ? "bad" : "quiet";
  return make("span", { className: tone }, name);
}

const source = ([url, text]) => [link(url), make("span", { className: "quiet" }, ` ${text}`)];
const KINDS = {
  url: link,
  text: (text) => text,
  number: (value) => (value === null ? "" : NUMBER.format(value)),
  status,
  urls: listOf(link),
  sources: listOf(source),
};
const TABLES = {
  links: { URL: "url", Verdict: "status", Reason: "text", "Linked from": "sources" },
  redirects: { From: "url", Hops: "number", To: "urls", "Ends in": "status" },
  untitled: { URL: "url" },
  duplicates: { Title: "text", Count: "number", Pages: "urls" },
  pages: {
    URL: "url", Status: "status", "Title or cause": "text",
    Depth: "number", Bytes: "number", ms: "number",
  },
};

class Table {
  constructor(section, columns, rows, pageSize) {
    this.kinds = Object.values(columns);
    this.pageSize = pageSize;
    this.entries = rows.map((row) => ({ row, text: null }));
    this.search = make("input", {
      type: "search", placeholder: "Search", ariaLabel: `Search ${section.firstChild.textContent}`,
      oninput: () => this.filter(),
    });
    this.position = make("output", {});
    this.back = make("button", { onclick: () => this.show(this.first - pageSize) }, "Previous");
    this.next = make("button", { onclick: () => this.show(this.first + pageSize) }, "Next");
    this.headings = Object.keys(columns).map((name, index) =>
      make("th", { className: this.kinds[index] },
        make("button", { onclick: () => this.sort(index) }, name)));
    this.body = make("tbody", {});
    section.append(
      make("div", { className: "tools" }, this.search, this.position, this.back, this.next),
      make("table", {}, make("thead", {}, make("tr", {}, ...this.headings)), this.body));
    this.filter();
  }

  filter() {
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const textOf = (entry) => (entry.text ??=
      entry.row.filter((value) => typeof value !== "number").join(" ").toLowerCase());
    this.matches = this.entries.filter((entry) => words.every((w) => textOf(entry).includes(w)));
    this.show(0);
  }

  sort(index) {
    const sign = this.headings[index].ariaSort === "ascending" ? -1 : 1;
    this.headings.forEach((heading) => (heading.ariaSort = null));
    this.headings[index].ariaSort = sign > 0 ? "ascending" : "descending";
    const key = ({ row }) => (Array.isArray(row[index]) ? row[index].length : row[index] ?? -1);
    this.entries.sort((a, b) => (key(a) < key(b) ? -sign : key(a) > key(b) ? sign : 0));
    this.filter();
  }

  show(first) {
    this.first = first;
    const shown = this.matches.slice(first, first + this.pageSize);
    const cells = (row) =>
      this.kinds.map((kind, index) => make("td", { className: kind }, KINDS[kind](row[index])));
    this.body.replaceChildren(...shown.map(({ row }) => make("tr", {}, ...cells(row))));
    const [from, to, of] = [first + 1, first + shown.length, this.matches.length].map(NUMBER.format);
    this.position.value = shown.length ? `${from}–${to} of ${of}` : "No matches";
    this.back.disabled = first === 0;
    this.next.disabled = first + this.pageSize >= this.matches.length;
  }
}

const data = JSON.parse(document.getElementById("data").textContent);
for (const [name, columns] of Object.entries(TABLES)) {
  const section = document.getElementById(name);
  if (data[name].length) {
    new Table(section, columns, data[name], name === "pages" ? 50 : 10);
  } else {
    section.append(make("p", { className: "quiet" }, "None."));
  }
}
