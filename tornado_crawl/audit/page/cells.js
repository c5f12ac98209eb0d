// How each kind of value is shown, searched, sorted and exported.
// Text from the crawl is added as text nodes, never as markup.

const NUMBER = new Intl.NumberFormat("en");

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) element.append(child);
  return element;
}

const quiet = (text) => make("span", { className: "quiet" }, text);

function bytes(count) {
  const power = Math.min(3, Math.floor(Math.log10(count / 0.9995 || 1) / 3));
  return `${Number((count / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB"][power]}`;
}

// Only letters and their like are decoded: a space or a control character could disguise a URL.
function readable(url) {
  return url.replace(/(%[89a-f][0-9a-f])+/gi, (escapes) => {
    try {
      return decodeURIComponent(escapes).replace(/[\p{C}\p{Z}]/gu, encodeURIComponent);
    } catch {
      return escapes; // not UTF-8
    }
  });
}

// What is searched, and searched for, has no case, no accents, and only a keyboard's punctuation.
function folded(text) {
  if (!/[^ -~]/.test(text)) return text.toLowerCase();
  return text.replace(/[‘’‚‛ʼ′´]/g, "'").replace(/[“”„‟″«»]/g, '"').replace(/[\p{Pd}−]/gu, "-")
    .normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f\u00ad\u200b]/g, "");
}

const shortName = (name) => readable(ORIGIN && name.startsWith(`${ORIGIN}/`) ? name.slice(ORIGIN.length) : name);

// What follows the name is a fragment, or a line of the file.
function pageLink(number, suffix = "") {
  const { name } = NODES[number];
  const href = `#page?${new URLSearchParams({ url: name })}`;
  // A long URL is best broken after a slash.
  const parts = shortName(name + suffix).split(/(?<=[^/]\/)(?!\/)|(?=[?&#])/);
  return make("a", { href, className: "url" }, parts.flatMap((part) => [part, make("wbr")]));
}

function statusTag(name) {
  const tone = /^2/.test(name) ? "good" : /^([45]|failed|loop)/.test(name) ? "bad" : "quiet";
  return make("span", { className: tone }, name);
}

function urlOf(cell) {
  if (Array.isArray(cell)) return NODES[cell[0]].name + cell[1];
  return typeof cell === "number" ? NODES[cell].name : cell ?? "";
}

const urlWords = (url) => (url.includes("%") ? `${url} ${readable(url).replaceAll("%20", " ")}` : url);
const same = (value) => value ?? "";
const TEXT = { show: same, plain: same, words: same };
const AMOUNT = { plain: same, words: () => "", key: (value) => value ?? -1, isAmount: true };
// A list's items are each a node's number, a text, and a line or 0.
const LIST = { isList: true, isAmount: true, words: () => "" };
const LINKS = { ...LIST, hasTexts: true, hasLines: DATA.isFolder };
const KINDS = {
  text: TEXT,
  tag: { ...TEXT, hasMenu: true },
  status: { ...TEXT, show: statusTag, hasMenu: true },
  number: { ...AMOUNT, show: (value) => (value == null ? "" : NUMBER.format(value)) },
  bytes: { ...AMOUNT, show: (value) => (value == null ? "" : bytes(value)) },
  url: {
    show: (cell) => (typeof (cell ?? "") === "string" ? same(cell) : pageLink(...[cell].flat())),
    plain: urlOf,
    words: (cell) => urlWords(urlOf(cell)),
  },
  urls: { ...LIST, items: (cell) => cell.map((number) => [number, ""]), key: (cell) => cell.length },
  sources: { ...LINKS, items: same, key: (cell) => cell.length },
  inlinks: { ...LINKS, items: (cell) => linksTo(NODES[cell]), key: (cell) => NODES[cell].inlinks },
};

// A spreadsheet would run text that starts like a formula, so that gets a ' before it.
function csvCell(value) {
  if (typeof value !== "string") return value;
  const text = /^(\s*[=+\-@]|[\t\r])/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function download(name, rows) {
  // Without the byte-order mark, Excel reads UTF-8 as the local code page.
  const text = `\ufeff${rows.map((row) => `${row.map(csvCell).join(",")}\r\n`).join("")}`;
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

