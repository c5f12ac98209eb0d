// Lets the scripts of a mirrored site work, when the mirror's folder is served on its own port.
//
// They expect to be at the site's own paths, and ask for files by the site's own addresses. So each
// page runs this file, which installs it as a service worker and goes to the page's own path. The
// worker answers each address with its file, by the list in offline.json.
"use strict";

async function goToOwnPath(script) {
  const page = new URL(script.dataset.url), { search, hash } = location;
  script.remove();
  if (!navigator.serviceWorker || script.src != `${location.origin}/offline.js`) return;
  const registration = await navigator.serviceWorker.register(`/offline.js?${page.origin}`);
  const worker = registration.installing ?? registration.waiting ?? registration.active;
  while (worker.state != "activated") await new Promise((wake) => (worker.onstatechange = wake));
  location.replace(location.origin + page.pathname + (page.search || search) + (page.hash || hash));
}

const withoutCacheBuster = (url) => url.replace(/\b(0\.\d+|\d{10,})\b(?=&|$)/g, "");
let files;

async function readFiles() {
  const answer = await fetch("/offline.json", { cache: "no-cache" });
  if (!answer.ok) return null;
  const list = Object.entries(await answer.json());
  return {
    nameOf: new Map([...list.map(([url, name]) => [withoutCacheBuster(url), name]), ...list]),
    urlOf: new Map(list.map(([url, name]) => [name, url])),
  };
}

async function answer(request) {
  const site = location.search.slice(1), url = new URL(request.url), isPage = request.mode == "navigate";
  if (isPage || !files) files = readFiles();
  const { nameOf, urlOf } = (await files) ?? {};
  if (!nameOf) {
    registration.unregister(); // something else is served on this port now
    return fetch(request);
  }
  const isLocal = url.origin == location.origin, path = (isLocal ? site : url.origin) + url.pathname;
  const spellings = [path + url.search, withoutCacheBuster(path + url.search), path];
  let name = spellings.map((spelling) => nameOf.get(spelling)).find(Boolean);
  if (!name && isLocal) {
    // The links in the mirror's pages and style sheets name files.
    const folder = [...nameOf].find(([other]) => other.startsWith(`${site}/`))?.[1].split("/")[0];
    name = [folder + decodeURI(url.pathname), nameOf.get(`${path}/`)].find((each) => urlOf.has(each));
    const own = name && new URL(urlOf.get(name));
    if (own && isPage) return Response.redirect(location.origin + own.pathname + (own.search || url.search));
  }
  if (!name) return fetch(request);
  const file = await fetch(`/${name}`), headers = { "Content-Type": file.headers.get("Content-Type") };
  if (!isPage || !headers["Content-Type"]?.includes("html")) return new Response(file.body, { status: file.status, headers });
  return new Response(asServed(await file.text()), { headers: { "Content-Type": "text/html; charset=utf-8" } });
}

// A page that is kept as it was built carries the text from which its scripts build it.
function asServed(text) {
  const [tag, source] = /<script src="[./]*offline\.js" data-url="[^"]*">(.*?)<\/script>/.exec(text) ?? [""];
  return source ? JSON.parse(source) : text.replace(tag, "");
}

if (self.document) goToOwnPath(document.currentScript);
else {
  addEventListener("install", () => skipWaiting());
  addEventListener("fetch", (event) => event.request.method == "GET" && event.respondWith(answer(event.request)));
}
