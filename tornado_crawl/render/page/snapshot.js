// Writes the page out as one document, as it is shown: shadow trees in place, and frames marked.

const frameIds = new Map();
const gaps = new Map(); // the rows that the crawler writes in itself, each with the name of its list
const WAITING = /^\W*(loading|please wait|chargement|cargando|lädt|laden|загрузка|加载中|読み込み中)\b.{0,20}$/iu;
const { SHOW_TEXT } = NodeFilter;
const { canParse } = URL, { href: hrefOf } = native(URL, "href");

function findDeclaredRoots(root) {
  const all = nodesIn(root, "*");
  for (let index = 0, count = dom.length(all); index < count; index++) {
    const element = all[index], open = dom.shadowRoot(element);
    if (open && !shadowRoots.has(element)) {
      shadowRoots.set(element, open);
      watchForChanges(open);
    }
    if (shadowRoots.has(element)) findDeclaredRoots(shadowRoots.get(element));
  }
}

let changesAtSearch = -1;
function findNewRoots() {
  if (changesAtSearch != countOfChanges || !hasScripts) findDeclaredRoots(document);
  changesAtSearch = countOfChanges;
}

function childrenShown(node) {
  const slotted = isSlot(node) ? dom.assignedNodes(node) : [];
  return slotted.length ? listOf(slotted) : listOfNodes(dom.childNodes(shadowRoots.get(node) ?? node));
}

// The copy is made in `inert`, a document without a window, where nothing loads or runs.
function copyInto(inert, parent, node) {
  if (gaps.has(node)) return dom.appendChild(parent, dom.createComment(inert, `row ${gaps.get(node)}`));
  const isTemplate = isHtml(node) && dom.localName(node) == "template";
  const isReplaced = isSlot(node) && dom.getRootNode(node) != document;
  const copy = isReplaced ? parent : dom.appendChild(parent, dom.importNode(inert, node, isTemplate));
  if (!isTemplate) childrenShown(node).forEach((child) => copyInto(inert, copy, child));
  if (frameIds.has(node) && dom.offsetWidth(node) > 1) {
    dom.appendChild(parent, dom.createComment(inert, `frame ${frameIds.get(node)}`));
  }
}

const inertDocument = () => dom.createHTMLDocument(dom.implementation(document));

function copyOfPage() {
  const inert = inertDocument();
  const page = dom.documentElement(document);
  if (!page) return inert;
  dom.remove(dom.documentElement(inert));
  if (shadowRoots.size || frameIds.size || gaps.size) copyInto(inert, inert, page);
  else dom.appendChild(inert, dom.importNode(inert, page, true));
  select(dom.documentElement(inert), "noscript").forEach((fallback) => dom.remove(fallback));
  return inert;
}

function makeAbsolute(copy, name) {
  const base = dom.baseURI(document);
  // Trusted Types may forbid a change to the address of anything that runs.
  select(copy, `[${name}]:not(script, embed)`).forEach((element) => {
    const value = dom.getAttribute(element, name);
    if (canParse(value, base)) dom.setAttribute(element, name, hrefOf(new URL(value, base)));
  });
}

// A frame's part is put into its parent's page, where its relative links would lead astray, and
// what it says of itself would be taken as said of the page.
function asPart(copy) {
  const body = dom.body(copy);
  select(copy, "base, meta[name], meta[http-equiv]").forEach((order) => dom.remove(order));
  makeAbsolute(copy, "href");
  makeAbsolute(copy, "src");
  const part = dom.createElement(copy, "div");
  dom.setAttribute(part, "data-frame", location.href);
  if (body) listOfNodes(dom.childNodes(body)).forEach((child) => dom.appendChild(part, child));
  return part;
}

// A script has changed the address, against which the page's links are now read.
function keepBase(copy, url) {
  const pathOf = (address) => exec(/^[^#]*/, address)[0], head = dom.head(copy);
  if (!head || pathOf(location.href) == pathOf(url) || select(copy, "base[href]").length) return;
  const base = dom.createElement(copy, "base");
  dom.setAttribute(base, "href", location.href);
  dom.insertBefore(head, base, dom.firstChild(head));
}

// This cuts the tree up.
function textOf(root) {
  const texts = new List();
  if (!root) return texts;
  select(root, "script, style").forEach((code) => dom.remove(code));
  const walker = dom.createTreeWalker(document, root, SHOW_TEXT);
  for (let node; (node = dom.nextNode(walker)); ) {
    const text = trim(dom.nodeValue(node));
    if (text) texts.push({ text, node });
  }
  return texts;
}

const isIn = (node, selector) => dom.closest(dom.parentElement(node), selector) != null;
const lengthOf = (texts) => texts.reduce((size, { text }) => size + text.length, 0);

// A manual may well have a link to "Loading data", or a sentence that begins so.
const saysWait = ({ text, node }) =>
  test(WAITING, text) && !test(/\p{L}\s.*\p{L}\.$/u, text) && !isIn(node, "a, code, pre");

// Apart from its menus, which may have a heading of their own, such a page says little else.
function saysNotFound(texts) {
  const NOT_FOUND = /^404\b|not found/i;
  if (!texts.some(({ text }) => test(NOT_FOUND, text))) return false;
  const own = texts.filter(({ node }) => !isIn(node, "nav, aside, footer, button"));
  const heading = own.find(({ node }) => isIn(node, "h1, h2")) ?? own.at(-1);
  return test(NOT_FOUND, heading?.text) && lengthOf(own) < 500;
}

// Only the top frame is given its `url`. Markup beyond `most` characters is of no use.
function snapshot(most, url) {
  findDeclaredRoots(document);
  const copy = copyOfPage();
  if (url) keepBase(copy, url);
  const whole = url ? dom.documentElement(copy) : asPart(copy);
  const html = (url ? "<!DOCTYPE html>" : "") + dom.outerHTML(whole);
  const texts = textOf(url ? dom.body(copy) : whole);
  return bare({
    html: slice(html, 0, most),
    url: location.href,
    origin,
    size: lengthOf(texts),
    is_blank: texts.every(saysWait),
    is_waiting: texts.some(saysWait),
    says_not_found: saysNotFound(texts),
    sockets,
    uses_database: usesDatabase,
  });
}
