"""When is a page done? Each of these ends with the heading "Done", with no hint from the user."""

import itertools
import time

import pytest

from tests.render.support import PROSE, data, render, script, shell
from tests.support import Site, in_turn, reply

DONE = "show('<h1>Done</h1>')"
#: They have text from the start, so none is waited for merely because it is blank.
SCRIPTS = {
    "at-once": DONE,
    "chain": f"get('/a').then(a => get(a.next)).then(() => get('/slow')).then(() => {DONE})",
    "timers": f"setTimeout(() => get('/a').then(() => setTimeout(() => {DONE}, 4000)), 2500)",
    "xhr": f"const x = new XMLHttpRequest; x.onload = () => {DONE};"
    "x.open('GET', '/slow'); x.send()",
    "post": "get('/echo', {method: 'POST', body: '\"Done\"'}).then(t => show(`<h1>${t}</h1>`))",
    "polling": "setInterval(() => get('/tick?t=' + Date.now()), 50);"
    f"setTimeout(() => {DONE}, 3000)",
    "pending": f"(function f() {{ get('/job').then(j => j ? {DONE} : setTimeout(f, 1000)) }})()",
    "clock": f"setInterval(() => document.title = new Date, 10); get('/slow').then(() => {DONE})",
    "frames": f"let n = 0; (function f() {{ ++n < 90 ? requestAnimationFrame(f) : {DONE} }})()",
    "by-the-clock": "const t = Date.now(), i = setInterval(() => {"
    f"if (Date.now() - t > 5000) {{ clearInterval(i); {DONE} }} }}, 20)",
    "import": "setTimeout(() => import('/module.js').then(m => show(m.default)), 500)",
    "observer": f"new IntersectionObserver((_, o) => {{ o.disconnect(); {DONE} }}).observe(app)",
    "worker": f"const w = new Worker('/worker.js'); w.onmessage = () => {DONE}; w.postMessage(1)",
    "late-worker": f"new Worker('/late.js').onmessage = event => event.data && {DONE}",
    "module-worker": f"new Worker('/late.mjs', {{type: 'module'}})"
    f".onmessage = event => event.data && {DONE}",
    "busy-worker": f"new Worker('/busy.js').onmessage = () => {DONE}",
    "worker-in-time": "const t = setTimeout(() => show('<h1>Late</h1>'), 9000);"
    f"new Worker('/late.js').onmessage = e => {{ if (e.data) {{ clearTimeout(t); {DONE} }} }}",
    "chatty-worker": "const w = new Worker('/echo.js'); w.onmessage = () => w.postMessage(1);"
    f"w.postMessage(1); setTimeout(() => {DONE}, 2000)",
    "missing-worker": f"new Worker('/missing.js').onerror = () => {DONE}",
    "time-stamp": "const e = new Event('a'), t = e.timeStamp; setTimeout(() =>"
    f"new Event('b').timeStamp - t > 7900 && e.timeStamp == t && {DONE}, 8000)",
    "date-as-text": "const t = Date.parse(Date());"
    f"setTimeout(() => Date.parse(Date()) - t >= 7000 && {DONE}, 8000)",
    "formatted-time": "const f = new Intl.DateTimeFormat('en', {timeStyle: 'medium'}); setTimeout("
    f"() => [0, 500].some(d => f.format() == f.format(Date.now() - d)) && {DONE}, 8000)",
    "sandbox": "show(`<iframe sandbox=allow-scripts srcdoc='<p id=p><script>setTimeout(() =>"
    "p.outerHTML = &quot;<h1>Done</h1>&quot;, 4000)<\\/script>'></iframe>`)",
    "sandbox-without-scripts": "show('<iframe sandbox srcdoc=\"<h1>Done</h1>\"></iframe>')",
    "sandboxed-page": "show('<iframe sandbox src=/still></iframe>')",
    "touched-frame": "show('<iframe src=/timers></iframe>'); frames[0].document.title",
    "message-to-frame": "show(`<iframe src=//localhost:${location.port}/listener></iframe>`);"
    "setTimeout(() => frames[0].postMessage(1, '*'), 5000)",
    "image": f"Object.assign(new Image, {{src: '/picture.png', onload: () => {DONE}}})",
    "event-stream": f"new EventSource('/events'); get('/slow').then(() => {DONE})",
    "streamed": "show('<p>Loading…'); new EventSource('/story').onmessage = event =>"
    "app.innerHTML = event.data",
    "unread-body": f"fetch('/a'); setTimeout(() => {DONE}, 100)",
    "time-limit": "const t = setTimeout(() => show('<h1>Late</h1>'), 5000);"
    f"get('/slow').then(() => {{ clearTimeout(t); {DONE} }})",
    "preview": f"{DONE}; setTimeout(() => document.body.innerHTML = 'Pay', 8000)",
    "leaves-later": f"{DONE}; setTimeout(() => location = '/elsewhere', 9000)",
    "dialogs": f"alert(1); confirm(2) || {DONE}; onbeforeunload = () => 'Stay'",
    "shadow": "app.innerHTML = 'one'; app.attachShadow({mode: 'closed'}).innerHTML ="
    "'<h1>D<slot></slot></h1>'",
    "frame": "show('<iframe src=/timers></iframe>')",
    "foreign-frame": "show(`<iframe src=//localhost:${location.port}/chain></iframe>`)",
    "database": "const r = indexedDB.open('d'); r.onupgradeneeded = () =>"
    f"r.result.createObjectStore('s'); r.onsuccess = () => {DONE}",
    "late-timer": f"setTimeout(() => {DONE}, 12000)",
    "task": f"scheduler.postTask(() => {DONE}, {{delay: 300}})",
    "animation": f"app.animate({{opacity: 0}}, 2000).onfinish = () => {DONE}",
    "lazy-frame": "show('<p style=height:9000px></p><iframe loading=lazy src=/xhr></iframe>')",
    "visible": f"document.hidden || {DONE}",
    "half-a-character": f"show('\\ud83d'); {DONE}",
}


def endless_stream(request):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
    request.wfile.write(head + b"data: <h1>Done</h1>\n\n")
    time.sleep(30)


@pytest.fixture(scope="module")
def crawled():
    ticks = itertools.count()
    site = Site(
        {f"/{name}": shell(code, PROSE) for name, code in SCRIPTS.items()}
        | {
            "/a": data({"next": "/b"}),
            "/b": data({}),
            "/slow": data({}, delay=0.2),
            "/echo": lambda request: request.answer(request.body),
            "/job": in_turn(*[data(False)] * 4, data(True)),
            "/module.js": script("export default '<h1>Done</h1>'"),
            "/worker.js": script("onmessage = () => fetch('/slow').then(() => postMessage(1))"),
            "/late.js": script(
                "postMessage(0); setTimeout(() => fetch('/slow').then(() => postMessage(1)), 6000)"
            ),
            "/late.mjs": script("import '/late.js'"),
            "/busy.js": script(
                "for (const t = Date.now(); Date.now() - t < 1500;); postMessage(1)"
            ),
            "/still": reply("<h1>Done</h1>", headers={"Content-Security-Policy": "sandbox"}),
            "/echo.js": script("onmessage = () => postMessage(1)"),
            "/missing.js": reply(status=404),
            "/listener": shell(f"onmessage = () => setTimeout(() => {DONE}, 1000)"),
            "/events": lambda request: time.sleep(30),
            "/story": endless_stream,
            "/blank": shell(
                "app.style.transition = 'opacity .3s'; app.offsetWidth; app.style.opacity = 0;"
                f"app.ontransitionend = () => {DONE}"
            ),
            "/latin": reply(
                shell("show('<h1>Café ' + '\\u20ac</h1>')").encode("latin-1"),
                headers={"Content-Type": "text/html; charset=iso-8859-1"},
            ),
        },
        otherwise=lambda request: request.follow(data(next(ticks))),
    )
    paths = [f"/{name}" for name in [*SCRIPTS, "blank", "still", "latin"]]
    yield site, render(site, *paths, allow_private=True)
    site.stop()


@pytest.mark.xdist_group("waiting")
class TestWithNoHint:
    @pytest.mark.parametrize("name", [*SCRIPTS, "blank", "still"])
    def test_a_page_comes_out_whole(self, crawled, name):
        record = crawled[1][f"/{name}"]
        assert (record.fields, record.rendered) == ({"h1": "Done"}, "settled")

    def test_a_fast_clock_does_not_make_a_poll_a_flood(self, crawled):
        assert 1 < sum(path.startswith("/tick") for path in crawled[0].hits.elements()) < 10

    def test_neither_images_nor_the_page_itself_are_fetched_for_the_browser(self, crawled):
        hits = crawled[0].hits
        assert hits["/picture.png"] == hits["/elsewhere"] == hits["/events"] == 0
        assert min(hits[f"/{name}"] for name in SCRIPTS) == 1  # a health check repeats one

    def test_text_keeps_its_characters_whatever_the_encoding(self, crawled):
        assert crawled[1]["/latin"].fields == {"h1": "Café €"}
