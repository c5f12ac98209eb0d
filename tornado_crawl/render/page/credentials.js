// DevTools chooses a paused request's cookies by itself. Here are the two places where it differs
// from the browser.

// Without CORS, it takes `credentials: "same-origin"` for "include". So such a request is marked,
// in the one header that it may have, and `provenance.py` does the rest.
const { Request } = scope;
const fetches = bare({
  ...native(Request, "credentials headers mode url"),
  ...native(Headers, "get set"),
  ...native(URL, "origin"),
});

function marked(values) {
  const isRequest = isPrototypeOf(Request.prototype, values[0]);
  if ((values[1]?.mode ?? (isRequest && fetches.mode(values[0]))) != "no-cors") return values;
  const request = construct(Request, values), headers = fetches.headers(request);
  if (fetches.credentials(request) == "same-origin") {
    const isAtHome = fetches.origin(new URL(fetches.url(request))) == origin;
    const accepted = fetches.get(headers, "Accept") ?? "*/*";
    fetches.set(headers, "Accept", `${accepted}, x-same-origin-credentials/${+isAtHome}`);
  }
  return [request];
}

scope.fetch = new Proxy(scope.fetch, bare({
  apply(fetch, object, values) {
    try {
      values = marked(values);
    } catch {} // `fetch` has its own way to refuse them
    return apply(fetch, object, values);
  },
}));

// It leaves partitioned cookies out. In the top frame, the default `SameSite` confines a cookie to
// the same requests as its partition does.
if (scope == scope.top) {
  const write = uncurry(getOwnPropertyDescriptor(Document.prototype, "cookie").set);
  define(Document.prototype, "cookie", {
    set(cookie) {
      const parts = exec(/^([^]*?);\s*partitioned\s*(;[^]*)?$/i, `${cookie}`);
      write(this, parts ? `${parts[1]}${parts[2] ?? ""}; SameSite=` : cookie);
    },
  });
}
