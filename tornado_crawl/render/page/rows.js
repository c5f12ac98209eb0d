// Tells the crawler which rows the page shows now. `rows.py` keeps those that it removes later.

const ROW = "tr, li, article, [role=row], [role=listitem], [role=option], [role=article]";
const NO_LIST = "nav, thead, tfoot, select, svg, pre, p, script, style, template, [role=navigation], [role=columnheader]";
const { charCodeAt } = native(String, "charCodeAt");
let reported = new WeakMap(); // each row's markup, when the crawler was last sent it
let rowsShown = new Map(); // each with the name of its list
const cellsSeen = new Map(); // by row, for as long as the rows are those of one page
let keepsCells = false;

// Rows share their ancestors, so what is asked of those is worked out once.
function memoised(work) {
  const answers = new Map();
  return (node) => (answers.has(node) || answers.set(node, work(node)), answers.get(node));
}

const elementsIn = (parent) => childrenShown(parent).filter((node) => dom.nodeType(node) == ELEMENT_NODE);

// The user's rows. Each stands for the largest element around it that holds no other.
function selectedRows({ selector, is_table }) {
  let rows = new List();
  findAll(selector).forEach((match) => (is_table ? select(match, "tr").forEach((row) => rows.push(row)) : rows.push(match)));
  const all = new Set();
  rows.forEach((row) => all.add(row));
  const isInRow = memoised((node) => !!node && (all.has(node) || isInRow(parentShown(node))));
  rows = rows.filter((row) => !isInRow(parentShown(row)) && !dom.closest(row, "thead, tfoot"));
  while (rows.length > 1) {
    const parents = rows.map(parentShown), distinct = new Set();
    parents.forEach((parent) => distinct.add(parent));
    if (distinct.size < rows.length || distinct.has(null)) break;
    rows = parents;
  }
  return rows;
}

// Without a selector, rows are siblings with one tag, none of which outweighs the others.
function guessRows(parent, known, found) {
  const children = elementsIn(parent).filter((child) => !dom.matches(child, NO_LIST));
  const groups = new Map();
  children.forEach((child) => {
    if (!groups.has(dom.localName(child))) groups.set(dom.localName(child), new List());
    groups.get(dom.localName(child)).push(child);
  });
  groups.forEach((group) => {
    if (isList(group, known)) group.forEach((row) => found.push(row));
    else group.forEach((child) => guessRows(child, known, found));
  });
  return found;
}

function isList(group, known) {
  const isMarked = group.every((row) => dom.matches(row, ROW));
  if (!isMarked && group.length < 3 && !known.includes(listNameOf(group[0]))) return false;
  const isPageNumber = (row) =>
    trim(dom.textContent(row)).length < 4 && (dom.matches(row, CONTROL) || select(row, CONTROL).length);
  if (2 * group.filter(isPageNumber).length > group.length) return false;
  const sizes = group.map((row) => 1 + sizeOf(row)), total = sizes.reduce((sum, size) => sum + size, 0);
  const isEven = sizes.every((size) => 2 * size <= total);
  return isEven || (isMarked ? total < 2_000 : group.length < 3 && !select(group[0], ROW).length);
}

// A list is known by the tags and roles that lead to it, which a new page of it has too.
function listNameOf(row, nameOfParent = listNameOf) {
  const parent = parentShown(row);
  return `${parent ? nameOfParent(parent) : ""}/${dom.localName(row)} ${dom.getAttribute(row, "role") ?? ""}`;
}

const indexOfRow = (row) =>
  dom.getAttribute(row, "aria-rowindex") ?? dom.getAttribute(row, "aria-posinset") ?? dom.getAttribute(row, "data-index");

function lacksCells(row) {
  const grid = keepsCells && dom.closest(row, "[aria-colcount]");
  return grid && dom.length(nodesIn(row, "[aria-colindex]")) < +dom.getAttribute(grid, "aria-colcount");
}

// Give the copy of a wide grid's row the cells that it has had before, but has no more.
function addCellsSeen(holder, row) {
  const cells = select(holder, "[aria-colindex]");
  if (!cells.length) return;
  const name = `${listNameOf(row)} ${indexOfRow(row) ?? numberOf(row)}`;
  const columnOf = (cell) => +dom.getAttribute(cell, "aria-colindex");
  const others = (cellsSeen.get(name) ?? new List()).filter((old) => !cells.some((cell) => columnOf(cell) == columnOf(old)));
  const parent = dom.parentNode(cells.at(-1)), all = cells.filter((cell) => dom.parentNode(cell) == parent);
  others.forEach((cell) => all.push(cell));
  all.sort((a, b) => columnOf(a) - columnOf(b)).forEach((cell) => dom.appendChild(parent, cell));
  cellsSeen.set(name, all);
}

let homeOfCopies;
function copyOfRow(row) {
  const inert = (homeOfCopies ??= inertDocument()), holder = dom.createElement(inert, "div");
  if (shadowRoots.size) copyInto(inert, holder, row);
  else dom.appendChild(holder, dom.importNode(inert, row, true));
  select(holder, "noscript").forEach((fallback) => dom.remove(fallback));
  if (lacksCells(row)) addCellsSeen(holder, row);
  if (window != top) listOf(["href", "src"]).forEach((name) => makeAbsolute(holder, name));
  return dom.firstChild(holder) ?? holder;
}

const valuesOf = (root, name) =>
  select(root, `[${name}]`).reduce((all, each) => `${all} ${dom.getAttribute(each, name)}`, dom.getAttribute(root, name) ?? "");

// `source` is the row, or a copy of it as it is shown.
function signatureOf(row, source) {
  const name = indexOfRow(row) ?? dom.getAttribute(row, "data-id") ?? "";
  return `${name}\n${trim(dom.textContent(source)) || valuesOf(source, "src")}\n${valuesOf(source, "href")}`;
}

// Return a row's markup, and what tells it from other rows, unless the crawler has both.
function contentOf(row) {
  const own = dom.outerHTML(row);
  if (reported.get(row) === own && !shadowRoots.size) return null;
  reported.set(row, own);
  const isPlain = !(shadowRoots.size || window != top || indexOf(own, "<noscript") >= 0 || lacksCells(row));
  const source = isPlain ? row : copyOfRow(row);
  return bare({ html: isPlain ? own : dom.outerHTML(source), signature: signatureOf(row, source) });
}

function checksumOf(text) {
  let sum = 0;
  for (let index = 0; index < text.length; index++) sum = (sum * 31 + charCodeAt(text, index)) | 0;
  return sum;
}

let changesAtGlance = -1, lastGlance = 0;

// The crawler drops a glance if the page turns out to be busy still, so it names those that it has.
function forgetUnless(taken) {
  if (listOf(taken).includes(lastGlance)) return;
  reported = new WeakMap();
  changesAtGlance = -1;
}
const isAsGlanced = () => changesAtGlance == countOfChanges;

// `known` names the lists that have had rows before.
function glance(wanted, known) {
  changesAtGlance = countOfChanges;
  lastGlance = numberOf(bare());
  findNewRoots();
  const body = dom.body(document), earlier = rowsShown, nameOfParent = memoised(listNameOf);
  const scrolledBy = memoised((box) => {
    if (!box) return bare({ x: 0, y: 0 });
    const { x, y } = scrolledBy(parentShown(box));
    return bare({ x: x + dom.scrollLeft(box), y: y + dom.scrollTop(box) });
  });
  let found = wanted ? selectedRows(wanted) : new List();
  if (body && (!wanted || (!found.length && shadowRoots.size))) found = guessRows(body, listOf(known), found);
  rowsShown = new Map();
  const rows = found.map((row) => {
    const { left, top, height } = rectOf(row), { x, y } = scrolledBy(parentShown(row));
    if (!earlier.has(row)) reported.set(row, null);
    rowsShown.set(row, earlier.get(row) ?? listNameOf(row, nameOfParent));
    return bare({
      number: numberOf(row),
      list: rowsShown.get(row),
      index: indexOfRow(row),
      left: round(left + x),
      top: round(top + y),
      height: round(height),
      is_placed: styleOf(row, "position") == "absolute",
      content: contentOf(row),
    });
  });
  let text = "", size = 0;
  const add = (root) => {
    text += dom.textContent(root);
    size += sizeOf(root);
  };
  if (body) add(body);
  shadowRoots.forEach((root, host) => dom.isConnected(host) && add(root));
  return bare({ number: lastGlance, rows, size, checksum: checksumOf(text) });
}

// Have the snapshot leave out the rows of these lists. Each comes with the name to put in its gaps.
function leaveGaps(names) {
  gaps.clear();
  rowsShown.forEach((list, row) => hasOwn(names, list) && gaps.set(row, names[list]));
}
