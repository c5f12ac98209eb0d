// What is done to a page, and only when the user has asked for it.

const clicked = new Set();
let lastClicked;

const { ORDERED_NODE_SNAPSHOT_TYPE } = XPathResult, { DOCUMENT_POSITION_FOLLOWING } = Node;
const { snapshotItem, snapshotLength } = native(XPathResult, "snapshotItem snapshotLength");
const { length: countOfRects } = native(DOMRectList, "length");
const { getPropertyValue } = native(CSSStyleDeclaration, "getPropertyValue");
const { requestSubmit } = native(HTMLFormElement, "requestSubmit");

// What kind of control an element is, the form that it belongs to, and how to give it a value.
const controls = bare();
for (const [name, Class] of Object.entries({
  button: HTMLButtonElement,
  input: HTMLInputElement,
  select: HTMLSelectElement,
  textarea: HTMLTextAreaElement,
})) {
  const setValue = uncurry(getOwnPropertyDescriptor(Class.prototype, "value").set);
  controls[name] = bare({ ...native(Class, "form type"), setValue });
}
const controlOf = (element) => (isHtml(element) ? controls[dom.localName(element)] : undefined);
const typeOf = (element) => controlOf(element)?.type(element);
const formOf = (element) => controlOf(element)?.form(element);

function findAll(selector) {
  const found = new List();
  if (indexOf(selector, "xpath:") == 0) {
    const path = slice(selector, 6);
    const nodes = dom.evaluate(document, path, document, null, ORDERED_NODE_SNAPSHOT_TYPE);
    for (let index = 0; index < snapshotLength(nodes); index++) found.push(snapshotItem(nodes, index));
    return found.filter((node) => dom.nodeType(node) == ELEMENT_NODE);
  }
  const search = (root) => select(root, selector).forEach((element) => found.push(element));
  search(document);
  shadowRoots.forEach(search);
  return found;
}

// A custom element may call itself disabled, which only its attribute shows.
const isUsable = (element) =>
  countOfRects(dom.getClientRects(element)) && !dom.matches(element, ":disabled, [disabled]:not(a)");

const announce = (element, Kind, name) =>
  dom.dispatchEvent(element, new Kind(name, bare({ bubbles: true, cancelable: true, composed: true })));

// Click the last match again if that brought more, or else one that has not been tried.
function click(selector, hasBroughtMore) {
  const matches = findAll(selector).filter(isUsable);
  const isWorthRepeating = hasBroughtMore && matches.includes(lastClicked);
  const fresh = matches.find((element) => !clicked.has(element));
  lastClicked = fresh ?? (isWorthRepeating ? lastClicked : undefined);
  if (!lastClicked) return false;
  clicked.add(lastClicked);
  renewClock();
  announce(lastClicked, MouseEvent, "click");
  return true;
}

// Go to the end of the page and of each box that scrolls, a screen at a time if any part watches.
async function scroll() {
  const page = dom.scrollingElement(document);
  const scrolls = (box) =>
    box != page &&
    dom.scrollHeight(box) > dom.clientHeight(box) + 1 &&
    test(/auto|scroll/, getPropertyValue(getComputedStyle(box), "overflow-y"));
  const boxes = findAll("body, body *").filter(scrolls);
  renewClock();
  if (page) await scrollThrough(page);
  for (let index = 0; index < boxes.length; index++) await scrollThrough(boxes[index]);
  await frame();
  return true;
}

async function scrollThrough(box) {
  const end = dom.scrollHeight(box) - dom.clientHeight(box);
  const stride = usesObservers ? max(dom.clientHeight(box), end / 100) : end;
  let top = dom.scrollTop(box);
  do {
    top += stride;
    dom.scrollTo(box, bare({ top, behavior: "instant" }));
    await frame();
    await afterTasks(); // or an observer is told of two moves at once, and many read only the first
  } while (top < end);
}

// A script's form may have no names, so a box is also known by its id, its type and its hints.
function boxFor(name) {
  const has = (box, attribute) => dom.getAttribute(box, attribute) == name;
  const all = findAll("input, select, textarea").filter(
    (box) => controlOf(box) && (isUsable(box) || typeOf(box) == "hidden"),
  );
  const isKnownAs = (box) =>
    has(box, "id") || typeOf(box) == name || has(box, "autocomplete") || has(box, "placeholder");
  return all.find((box) => has(box, "name")) ?? all.find(isKnownAs);
}

const nameOf = (box) => dom.getAttribute(box, "name") || dom.getAttribute(box, "id") || typeOf(box);

function boxes(names) {
  const shown = findAll("input").filter((box) => controlOf(box) && isUsable(box));
  const found = listOf(names).filter(boxFor), body = dom.body(document);
  return bare({
    found,
    passwords: found.filter((name) => typeOf(boxFor(name)) == "password"),
    all: shown.map(nameOf),
    asks_password: shown.some((box) => typeOf(box) == "password"),
    offers_logout: !!body && test(/(log|sign) ?out/i, dom.innerText(body)),
  });
}

async function fillIn(values) {
  renewClock();
  const names = keys(values);
  let last;
  for (let index = 0; index < names.length; index++) {
    const box = boxFor(names[index]);
    if (!box) continue; // an earlier value has made it go
    if (isUsable(box) || !last) last = box;
    dom.focus(box);
    if (typeOf(box) == "checkbox") {
      if (!dom.matches(box, ":checked")) dom.click(box);
      continue;
    }
    // React hides the element's own setter, so as to ignore what scripts put there.
    controlOf(box).setValue(box, values[names[index]]);
    announce(box, Event, "input");
    announce(box, Event, "change");
    await calmAndDrawn();
  }
  if (last) submit(last);
}

function submit(box) {
  const isAfter = (button) => dom.compareDocumentPosition(box, button) & DOCUMENT_POSITION_FOLLOWING;
  const buttons = findAll("button, input[type=submit], [role=button]").filter(isHtml).filter(isUsable);
  const saysSo = (button) => test(/(log|sign) ?(in|on)|submit|continue|next/i, dom.textContent(button));
  const form = formOf(box);
  const button = form
    ? buttons.find((each) => formOf(each) == form && typeOf(each) == "submit")
    : (buttons.filter(isAfter).find(saysSo) ?? buttons.find(isAfter));
  if (button) dom.click(button);
  else if (form) requestSubmit(form);
}
