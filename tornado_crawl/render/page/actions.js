// What is done to a page, and only when the user has asked for it.

const { ORDERED_NODE_SNAPSHOT_TYPE } = XPathResult;
const { snapshotItem, snapshotLength } = native(XPathResult, "snapshotItem snapshotLength");
const { length: countOfRects } = native(DOMRectList, "length");

// What kind of control an element is, the form that it belongs to, and how to give it a value.
const controls = bare();
for (const [name, Class] of Object.entries({
  button: HTMLButtonElement,
  input: HTMLInputElement,
  select: HTMLSelectElement,
  textarea: HTMLTextAreaElement,
})) {
  const setValue = uncurry(getOwnPropertyDescriptor(Class.prototype, "value").set);
  controls[name] = bare({ ...native(Class, "form type value"), setValue });
}
const controlOf = (element) => (isHtml(element) ? controls[dom.localName(element)] : undefined);
const typeOf = (element) => controlOf(element)?.type(element);

function findAll(selector) {
  const found = new List();
  if (indexOf(selector, "xpath:") == 0) {
    const path = slice(selector, 6);
    const nodes = dom.evaluate(document, path, document, null, ORDERED_NODE_SNAPSHOT_TYPE);
    for (let index = 0; index < snapshotLength(nodes); index++) found.push(snapshotItem(nodes, index));
    return found.filter((node) => dom.nodeType(node) == ELEMENT_NODE);
  }
  const search = (root) => select(root, selector).forEach((element) => found.push(element));
  findNewRoots();
  search(document);
  shadowRoots.forEach(search);
  return found.filter((element) => dom.isConnected(element));
}

// A custom element may call itself disabled, which only its attribute shows.
const isUsable = (element) =>
  countOfRects(dom.getClientRects(element)) && !dom.matches(element, ":disabled, [disabled]:not(a)");

const announce = (element, Kind, name) =>
  dom.dispatchEvent(element, new Kind(name, bare({ bubbles: true, cancelable: true, composed: true })));

// React hides the element's own setter, so as to ignore what scripts put there.
function setValue(box, value) {
  controlOf(box).setValue(box, value);
  announce(box, Event, "input");
  announce(box, Event, "change");
}

// The crawler knows an element by a number, which no other document of its visit gives out.
const numbers = new WeakMap(), firstNumber = round(Math.random() * 2 ** 28) * 2 ** 24;
const matched = new Map();
let countOfNumbers = 0;
function numberOf(element) {
  if (!numbers.has(element)) numbers.set(element, firstNumber + ++countOfNumbers);
  return numbers.get(element);
}

const CONTROL = "a, button, input, select, textarea, summary, label, [role=button], [contenteditable]";

// A selector may name what is around a control, as `li.next` does.
function controlIn(element) {
  const inner = dom.matches(element, CONTROL) ? new List() : select(element, CONTROL);
  const isAllThereIs = inner.length == 1 && trim(dom.textContent(inner[0])) == trim(dom.textContent(element));
  return isAllThereIs && countOfRects(dom.getClientRects(inner[0])) ? inner[0] : element;
}

const saysDisabled = (element) =>
  !!element &&
  (dom.getAttribute(element, "aria-disabled") == "true" ||
    test(/(^|[\s_-])disabled(\s|$)/, dom.getAttribute(element, "class") ?? ""));

function stateOf(element) {
  if (dom.matches(element, ":disabled, [disabled]:not(a)")) return "disabled";
  if (saysDisabled(element) || saysDisabled(dom.parentElement(element))) return "disabled";
  return isUsable(element) && styleOf(element, "visibility") == "visible" ? "" : "hidden";
}

// Where an element stands, by which the one that takes its place is known for the same control.
function placeOf(element) {
  let place = `${dom.getAttribute(element, "id")} ${dom.getAttribute(element, "name")}`;
  for (let node = element; node; node = parentShown(node)) {
    let before = 0;
    for (let other = node; (other = dom.previousElementSibling(other)); ) before++;
    place += ` ${dom.localName(node)}${before}`;
  }
  return place;
}

function find(selector) {
  matched.forEach((element, number) => dom.isConnected(element) || matched.delete(number));
  return findAll(selector).map((match) => {
    const element = controlIn(match), number = numberOf(element);
    matched.set(number, element);
    const is_open = dom.matches(element, "[aria-expanded=true], details[open] > summary");
    return bare({ number, origin, is_open, state: stateOf(element), place: placeOf(element) });
  });
}

// The mouse is the browser's own, and the page may move under it. So a guard stops any click that
// would land on something else than its target.
const { clientX, clientY } = native(MouseEvent, "clientX clientY");
const { elementFromPoint } = native(Document, "elementFromPoint");
const { elementFromPoint: elementInShadow } = native(ShadowRoot, "elementFromPoint");
const PRESS = listOf(["pointerdown", "mousedown", "pointerup", "mouseup", "click"]);
let guard = null;

function isAt(element, x, y) {
  let hit = elementFromPoint(document, x, y);
  for (let inner; shadowRoots.has(hit) && (inner = elementInShadow(shadowRoots.get(hit), x, y)) && inner != hit; ) {
    hit = inner;
  }
  while (hit && hit != element) hit = dom.assignedSlot(hit) ?? parentShown(hit);
  return !!hit;
}

function onPress(event) {
  if (!guard || !event.isTrusted) return;
  if (guard.isAhead && guard.hasHit == null) renew(true);
  guard.hasHit ??= isAt(guard.target, clientX(event), clientY(event));
  if (guard.hasHit) return;
  preventDefault(event);
  stopImmediatePropagation(event);
}
function postGuard() {
  PRESS.forEach((name) => listen(window, name, onPress, true));
  // A frame keeps its window and these listeners when its first document comes. But Chromium skips
  // the capturing phase in a document until a new listener asks for it.
  listen(window, "click", () => {}, bare({ capture: true, once: true }));
}
postGuard();

function middleOf(target) {
  const { left, top, width, height } = rectOf(target), x = left + width / 2, y = top + height / 2;
  return isAt(target, x, y) ? bare({ x, y }) : null;
}
const openerOf = (target) => dom.closest(target, "a[target], form[target]");

// Set the guard. In the frame that has the element, return where to click unless it is covered.
function aim(number, isBrief, ifCovered) {
  const target = matched.get(number);
  postGuard(); // `document.open` removes all listeners
  renew(isBrief);
  guard = bare({ target, ifCovered, hasHit: null });
  if (!target || !dom.isConnected(target)) return null;
  const opener = openerOf(target);
  if (opener && dom.getAttribute(opener, "target") == "_blank") dom.setAttribute(opener, "target", "_top");
  const point = window == top && middleOf(target);
  if (!point) bringIntoView(target);
  return point || middleOf(target);
}

// Give the control that will be clicked next its `point`, which spares a listing the call to `aim`.
// Nothing comes of its guard unless the crawler does click, and then calls `insist`.
function aimAhead(control) {
  const target = control && matched.get(control.number);
  if (!target || window != top || openerOf(target) || !(control.point = middleOf(target))) return;
  postGuard();
  guard = bare({ target, ifCovered: false, hasHit: null, isAhead: true });
}
const insist = () => void (guard && (guard.ifCovered = true));

// Return whether the click has reached its target, or has led to another document.
const hasHit = () => !guard || !!guard.hasHit;

// The wait after a click takes its guard down. What the mouse could not reach, as under a banner,
// is then sent the events of a click. Return whether it was.
function disarm() {
  const missed = !hasHit() && guard.ifCovered && guard.target;
  guard = null;
  if (missed) PRESS.forEach((name) => announce(missed, indexOf(name, "mouse") ? PointerEvent : MouseEvent, name));
  return !!missed;
}

// Where the content of one of this document's frames begins.
function cornerOf(id) {
  let corner = bare({ x: 0, y: 0 });
  frameIds.forEach((other, element) => {
    if (other != id) return;
    const { left, top } = rectOf(element);
    const inset = (side) => parseFloat(styleOf(element, `border-${side}-width`)) + parseFloat(styleOf(element, `padding-${side}`));
    corner = bare({ x: left + inset("left"), y: top + inset("top") });
  });
  return corner;
}

const { control: labelledBy } = native(HTMLLabelElement, "control");
const { execCommand } = native(Document, "execCommand");
const { isContentEditable } = native(HTMLElement, "isContentEditable");
const { label: labelOf, value: valueOf } = native(HTMLOptionElement, "label value");

function boxOf(number) {
  const element = matched.get(number);
  return (isHtml(element) && dom.localName(element) == "label" && labelledBy(element)) || element;
}

// Select a box's text, for the keys to replace. Return "type", "done", or what is wrong.
function beginFilling(number, text) {
  const box = boxOf(number), type = typeOf(box) ?? "";
  renew();
  if (test(/^select/, type)) return "it is a list to select from";
  if (type ? test(/^(checkbox|radio|file|submit|button|reset|image)$/, type) : !(isHtml(box) && isContentEditable(box))) {
    return "it takes no text";
  }
  if (dom.matches(box, "[readonly]")) return "it is read-only";
  bringIntoView(box);
  dom.focus(box);
  if (!test(/^(date|time|month|week|range|color)/, type)) {
    execCommand(document, "selectAll");
    return "type";
  }
  setValue(box, text); // what keys do to these depends on the browser's language
  return controlOf(box).value(box) == text ? "done" : `it is of type ${type}, and refuses that value`;
}

// Without a further step the focus stays, so the browser would not tell of the change.
const endFilling = (number) => void (matched.has(number) && announce(boxOf(number), Event, "change"));

// Choose an option by its value or its text. Return "done", or what is wrong.
function choose(number, wanted) {
  const box = boxOf(number);
  if (!test(/^select/, typeOf(box) ?? "")) return "it is no <select>, so click it and then its option";
  const options = select(box, "option:enabled");
  const option = options.find((each) => valueOf(each) == wanted) ?? options.find((each) => labelOf(each) == wanted);
  if (!option) return "it has no such option";
  renew();
  dom.focus(box);
  setValue(box, valueOf(option));
  return "done";
}
