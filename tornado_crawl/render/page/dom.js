// The natives of a document. `dom.body(document)` is `document.body`, whatever is named "body".

const { Event, MouseEvent, PointerEvent, getComputedStyle, parseFloat } = scope;
const dom = bare({
  ...native(EventTarget, "dispatchEvent"),
  ...native(Node, "appendChild baseURI childNodes compareDocumentPosition contains getRootNode"),
  ...native(Node, "insertBefore firstChild isConnected nodeType nodeValue parentElement parentNode textContent"),
  ...native(Element, "closest getAttribute getClientRects localName matches outerHTML remove"),
  ...native(Element, "clientHeight scrollHeight scrollTop scrollTo setAttribute shadowRoot"),
  ...native(Element, "assignedSlot clientWidth getBoundingClientRect previousElementSibling"),
  ...native(Element, "scrollIntoView scrollLeft scrollWidth"),
  ...native(ShadowRoot, "host"),
  ...native(HTMLElement, "click focus innerText offsetWidth"),
  ...native(HTMLSlotElement, "assignedNodes"),
  ...native(Document, "body createComment createElement createTreeWalker documentElement evaluate"),
  ...native(Document, "head hidden implementation importNode readyState scrollingElement"),
  ...native(DOMImplementation, "createHTMLDocument"),
  ...native(TreeWalker, "nextNode"),
  ...native(NodeList, "length"),
});

const { ELEMENT_NODE, DOCUMENT_NODE, DOCUMENT_FRAGMENT_NODE } = Node;
const selectors = bare({
  [ELEMENT_NODE]: uncurry(Element.prototype.querySelectorAll),
  [DOCUMENT_NODE]: uncurry(Document.prototype.querySelectorAll),
  [DOCUMENT_FRAGMENT_NODE]: uncurry(DocumentFragment.prototype.querySelectorAll),
});
const nodesIn = (root, selector) => selectors[dom.nodeType(root)](root, selector);
const listOfNodes = (nodes) => listOf(nodes, dom.length(nodes));
const select = (root, selector) => listOfNodes(nodesIn(root, selector));

const { prototype: htmlElements } = HTMLElement, { prototype: slots } = HTMLSlotElement;
const isHtml = (node) => isPrototypeOf(htmlElements, node);
const isSlot = (node) => isPrototypeOf(slots, node);

const { preventDefault } = native(Event, "preventDefault");
const { getPropertyValue } = native(CSSStyleDeclaration, "getPropertyValue");
const styleOf = (element, name) => getPropertyValue(getComputedStyle(element), name);

const rects = native(DOMRectReadOnly, "left top width height");
function rectOf(element) {
  const rect = dom.getBoundingClientRect(element), { left, top, width, height } = rects;
  return bare({ left: left(rect), top: top(rect), width: width(rect), height: height(rect) });
}

const CENTRED = bare({ block: "center", inline: "nearest", behavior: "instant" });
const bringIntoView = (element) => dom.scrollIntoView(element, CENTRED);

// The element above, or the host of the shadow tree that this one is at the top of.
function parentShown(element) {
  const parent = dom.parentNode(element), kind = parent && dom.nodeType(parent);
  return kind == DOCUMENT_FRAGMENT_NODE ? dom.host(parent) : kind == ELEMENT_NODE ? parent : null;
}
