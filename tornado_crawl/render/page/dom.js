// The natives of a document. `dom.body(document)` is `document.body`, whatever is named "body".

const { Event, MouseEvent, getComputedStyle } = scope;
const dom = bare({
  ...native(EventTarget, "dispatchEvent"),
  ...native(Node, "appendChild baseURI childNodes compareDocumentPosition getRootNode"),
  ...native(Node, "insertBefore firstChild nodeType nodeValue parentElement textContent"),
  ...native(Element, "closest getAttribute getClientRects localName matches outerHTML remove"),
  ...native(Element, "clientHeight scrollHeight scrollTop scrollTo setAttribute shadowRoot"),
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
