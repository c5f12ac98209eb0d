"""Whatever a page names or replaces, it is read, clicked, scrolled and logged in to."""

import pytest

from tests.render.support import PROSE, data, render, script, shell
from tests.support import reply

#: Keeps what the page itself needs, and then breaks every global and every member of one.
WRECK = """
const keep = (owner, name) => Function.prototype.call.bind(
  (({value, get, set}) => value ?? set ?? get)(Object.getOwnPropertyDescriptor(owner, name)));
const setText = keep(Node.prototype, 'textContent'), later = setTimeout.bind(self), ask = fetch.bind(self);
const wreck = () => {
  const {defineProperty, ownKeys, getOwnPropertyDescriptor: describe, getPrototypeOf} = Reflect;
  const broken = function () { throw 'a page has replaced this' }, victims = [];
  const doom = owner => victims.push(...ownKeys(owner).map(name => [owner, name]));
  for (const name of ownKeys(self)) {
    const value = describe(self, name).value;
    if (Object(value) !== value || value === self) continue;
    doom(value);
    if (value.prototype) doom(value.prototype);
  }
  for (const owner of [self, performance, getPrototypeOf([].values()), getPrototypeOf(new Map().values())]) doom(owner);
  for (const name of ['get', 'set', 'value', 'once', 'signal', 'kind', 'apply', 'construct', 'toJSON'])
    victims.push([Object.prototype, name]);
  // DevTools itself awaits a promise, by way of its constructor.
  const doomed = victims.filter(([owner, name]) =>
    !(owner == Promise.prototype && name == 'constructor' || owner == Promise && name == Symbol.species));
  const count = doomed.length;
  for (let n = 0; n < count; n++)
    defineProperty(doomed[n][0], doomed[n][1], {__proto__: null, value: broken, writable: true, configurable: true});
};
"""  # noqa: E501
#: Gives a form a control, and the document an image, for the name of each of their members.
HIDE = """
const hide = form => {
  const namesOf = object => { const names = []; for (const name in object) names.push(name); return names };
  const hidden = namesOf(form).map(name => `<input type=hidden name=${name}>`).join('');
  const images = namesOf(document).map(name => `<img name=${name}>`).join('');
  document.body.insertAdjacentHTML('beforeend', images);
  form.insertAdjacentHTML('beforeend', hidden);
};
"""  # noqa: E501
TRICKS = {"wreck": "wreck()", "hide": "hide(f)", "both": "hide(f); wreck()"}


def tricky(code, body, trick):
    code = f"{WRECK}{HIDE}{code};{trick}"
    return f"<!doctype html>{PROSE}<form id=f>{body}</form><script>{code}</script>"


@pytest.mark.parametrize("trick", TRICKS.values(), ids=TRICKS)
def test_a_page_is_read_clicked_and_scrolled(serve, trick):
    code = """
        const [timed, pressed, scrolled, shadow] = f.querySelectorAll('b');
        shadow.firstChild.attachShadow({mode: 'closed'}).innerHTML = '<slot></slot>';
        later(async () => { await ask('/data'); later(() => setText(timed, 'timed'), 2000) }, 2000);
        more.onclick = () => setText(pressed, 'pressed');
        onscroll = () => setText(scrolled, 'scrolled');
        new IntersectionObserver(() => {}).observe(more); more.animate({opacity: 0.5}, 300);
        history.replaceState(null, '', '/moved/')"""
    body = "<b></b><b></b><b></b><b><span>shadow</span></b>"
    body += "<i>Not found</i><i>Loaded 1</i><noscript></noscript>"
    body += "<button id=more type=button>More</button><p style=height:3000px><iframe src=/frame>"
    frame = tricky("", "<b>framed</b><a href=link>Link</a>", trick)
    site = serve({"/": tricky(code, f"{body}</iframe>", trick), "/frame": frame}, data(1))
    options = {
        "click": "xpath://button",
        "scroll": True,
        "field": {"b[]": "b", "a": "a::attr(href)"},
    }
    record = render(site, "/", **options)["/"]
    assert record.rendered == "settled", record
    assert record.fields == {
        "b": ["timed", "pressed", "scrolled", "shadow", "framed"],
        "a": site.url + "link",
    }


@pytest.mark.parametrize("trick", TRICKS.values(), ids=TRICKS)
def test_a_login_form_is_filled_in(serve, trick):
    boxes = "<input id=who><input type=checkbox name=stay><input type=password name=p>"
    code = "f.method = 'post'; f.action = '/in'; sessionStorage.token = 'kept'"
    site = serve(
        {
            "/login": tricky(code, boxes, trick),
            "/in": tricky("", "Welcome", trick),
            "/": shell("show(`<h1>${sessionStorage.token}`)"),
        }
    )
    form = {"who": "ada", "stay": "on", "p": "lovelace"}
    assert render(site, "/", login=site.url + "login", form=form)["/"].fields == {"h1": "kept"}
    (posted,) = (hit.body for hit in site.log if hit.method == "POST")
    assert posted.startswith(b"stay=on&p=lovelace")


def test_a_worker_may_replace_its_globals_too(serve):
    worker = WRECK.replace("keep(Node.prototype, 'textContent')", "postMessage.bind(self)")
    worker += "later(() => setText('<h1>Done</h1>'), 5000); wreck()"
    code = "new Worker('/worker.js').onmessage = event => show(event.data)"
    site = serve({"/": shell(code, PROSE), "/worker.js": script(worker)})
    assert render(site, "/")["/"].fields == {"h1": "Done"}


def test_what_pages_do_by_accident(serve):
    done = "setTimeout(() => show('<h1>Done</h1>'), 3000);"
    trusted_types = {"Content-Security-Policy": "require-trusted-types-for 'script'"}
    routes = {
        "/form": shell(done, "<form name=cookie></form><img name=body>"),
        "/var": shell(f"var Symbol = 'AAPL', origin = 'Kenya', Map = 1, URL = '/'; {done}"),
        "/let": shell(f"let Node = 1, Event = 2, Set = 3; class Promise {{}}; {done}"),
        "/strict": shell("", "<iframe src=/frame></iframe>"),
    }
    frame = reply("<h1>Done</h1><script src=s.js></script>", headers=trusted_types)
    records = render(serve(routes | {"/frame": frame}), *routes)
    assert {path: r.fields for path, r in records.items()} == {p: {"h1": "Done"} for p in routes}


def test_a_page_without_a_document_element_is_an_empty_page(serve):
    site = serve({"/": shell("document.documentElement.remove()")})
    record = render(site, "/", scroll=True)["/"]
    assert (record.outcome, record.fields) == ("ok", {"h1": None})


def test_json_is_left_as_it_is(serve):
    rows = {"list": [{"name": "<b>One</b>"}, {"name": "<script>Two"}]}
    site = serve({"/a": data(rows), "/b": data(rows, headers={"Content-Type": "text/html"})})
    for option in ("render", "render_all"):
        options = {option: True, "each": "json:list", "field": {"name": "json:name"}}
        records = render(site, "/a", "/b", **options)
        assert [record.items for record in records.values()] == [rows["list"]] * 2
