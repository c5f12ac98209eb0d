// Keeps a page from lasting beyond its visit, and from seeing what the one before it left.

const sockets = new List(); // what it asked for and cannot have
let usesDatabase = false;

window.open = () => null;
window.print = () => {};
delete Navigator.prototype.serviceWorker;
spy(IDBFactory.prototype, "open", () => (usesDatabase = true));
const { url: addressOf } = native(WebSocket, "url");
spyOnNew("WebSocket", (socket) => {
  if (!sockets.includes(addressOf(socket))) sockets.push(addressOf(socket));
});

const storages = native(Storage, "clear getItem key length setItem");
const openStorage = bare();

// Opening a storage takes time, so it is made ready only when the page first asks for it.
function prepareOnFirstUse(name) {
  const usual = getOwnPropertyDescriptor(window, name), open = uncurry(usual.get);
  let storage;
  const get = (openStorage[name] = () => {
    if (storage) return storage;
    storage = open(window);
    if (!kept) storages.clear(storage);
    else if (kept.origin == location.origin && !storages.length(storage)) {
      listOf(kept.session).forEach((item) => storages.setItem(storage, item[0], item[1]));
    }
    return storage;
  });
  define(window, name, { get });
}

function session() {
  const storage = openStorage.sessionStorage(), items = new List();
  for (let index = 0; index < storages.length(storage); index++) {
    const key = storages.key(storage, index);
    items.push([key, storages.getItem(storage, key)]);
  }
  return bare({ origin: location.origin, session: items });
}

if (window == top) {
  window.name = "";
  prepareOnFirstUse("sessionStorage");
  if (!kept) prepareOnFirstUse("localStorage");
}

const { prototype: xmlRequests } = XMLHttpRequest;

function stop() {
  stopClock();
  disconnect(changes);
  define(window, "fetch", { value: () => new Promise(() => {}) });
  define(xmlRequests, "send", { value: () => {} });
}
