"""Generates the pages: who asks, how, whom, by which way, and with which cookies.

A case has three sites: the crawl's own (HOME), another host of that site (API), and a third party
(ADS). Its page is at HOME, and shows in `#result` what the asker got to see.
"""

import itertools
import json
import random
from typing import NamedTuple

HOSTS = {"HOME": "www.shop.localhost", "API": "api.shop.localhost", "ADS": "ads.localhost"}
#: Every case has this cookie on HOME and API, so the oracle's requests show which are same-site.
MEMBER = "member=1"

#: Each asker is a row of documents or workers, from the page inward.
ASKERS = {
    "page": (),
    "own frame": ("HOME",),
    "same-site frame": ("API",),
    "other's frame": ("ADS",),
    "own frame in other's": ("ADS", "HOME"),
    "srcdoc": ("srcdoc",),
    "other's srcdoc": ("ADS", "srcdoc"),
    "blob": ("blob",),
    "other's blob": ("ADS", "blob"),
    "data": ("data",),
    "sandboxed srcdoc": ("sandboxed srcdoc",),
    "sandboxed own frame": ("sandboxed HOME",),
    "worker": ("worker",),
    "other's worker": ("ADS", "worker"),
    "blob worker": ("blob worker",),
    "worker's worker": ("worker", "worker"),
    "pop-up": ("pop-up",),
}
_FETCH = "return read(await fetch(url, {}))"
_JSON = "method: 'POST', body: '1', headers: {'Content-Type': 'application/json', 'X-Own': '\\xe9'}"
_XHR = (
    "const x = new XMLHttpRequest; x.open('POST', url); x.withCredentials = {};"
    "x.send(new Blob(['b'])); await new Promise(done => x.onloadend = done);"
    "return [x.status, x.responseText]"
)
_ELEMENT = (
    "const e = add('{}', {{src: url + '{}', {}}});"
    "await new Promise((done, fail) => {{ e.onload = done; e.onerror = fail }});"
    "return self.got ?? e.naturalWidth"
)
_FORM = (
    "const f = add('form', {{action: url + '.html', method: '{}', target: '{}'}});"
    "f.innerHTML = '<input name=q value=1>'; f.submit(); await never"
)
#: Each is the body of an async function of `url`. A document that answers reports by itself.
ANYWHERE = {
    **{
        f"fetch {mode} {credentials}": _FETCH.format(
            json.dumps({"mode": mode, "credentials": credentials})
        )
        for mode in ("cors", "no-cors", "same-origin")
        for credentials in ("omit", "same-origin", "include")
    },
    "preflight omit": _FETCH.format(f"{{credentials: 'omit', {_JSON}}}"),
    "preflight include": _FETCH.format(f"{{credentials: 'include', {_JSON}}}"),
    "keepalive": _FETCH.format("{credentials: 'include', keepalive: true}"),
    "no referrer": _FETCH.format("{credentials: 'include', referrerPolicy: 'no-referrer'}"),
    "xhr": _XHR.format("false"),
    "xhr with credentials": _XHR.format("true"),
    "import": "await import(url + '.js'); return self.got",
}
IN_DOCUMENTS = {
    "script": _ELEMENT.format("script", ".js", ""),
    "script with credentials": _ELEMENT.format("script", ".js", "crossOrigin: 'use-credentials'"),
    "image": _ELEMENT.format("img", ".svg", ""),
    "beacon": "navigator.sendBeacon(url, 'b'); await new Promise(done => setTimeout(done, 300))",
    "frame": "add('iframe', {src: url + '.html'}); await never",
    "form get": "add('iframe', {name: 'f'});" + _FORM.format("get", "f"),
    "form post": "add('iframe', {name: 'f'});" + _FORM.format("post", "f"),
}
IN_FRAMES = {
    "navigation": "location = url + '.html'; await never",
    "form post in place": _FORM.format("post", "_self"),
}
IN_WORKERS = {"importScripts": "importScripts(url + '.js'); return self.got"}
HOWS = ANYWHERE | IN_DOCUMENTS | IN_FRAMES | IN_WORKERS
#: The sites that redirect the request on its way.
WAYS = ((), ("HOME",), ("ADS",), ("HOME", "ADS"))

_PRELUDE = """
const never = new Promise(() => {});
const add = (tag, members) => document.body.appendChild(Object.assign(document.createElement(tag), members));
const read = async answer => [answer.status, answer.statusText, [...answer.headers], await answer.text()];
const report = value => self.document ? (self.opener ?? top).postMessage(value, '*') : postMessage(value);
"""  # noqa: E501
_SANDBOX = "sandbox: 'allow-scripts allow-forms'"


class Case(NamedTuple):
    number: int
    asker: str
    how: str
    target: str
    way: tuple[str, ...]

    def __str__(self):
        return f"{self.number}: {self.asker}, {self.how}, {' > '.join((*self.way, self.target))}"

    @property
    def chance(self):
        return random.Random(str(self))

    @property
    def given_by(self):
        """What gives HOME its cookies, other than the member's."""
        return self.chance.choice(["redirect", "page", "script", "fetch"])

    def cookies(self, name, host):
        """Return some Set-Cookie headers with attributes by chance."""
        chance, cookies = random.Random(f"{self} {name} {host}"), []
        for n in range(2):
            attributes = [
                f"{name}{host}{n}={self.number}",
                f"Path=/{self.number}/",
                chance.choice(["", "SameSite=Strict", "SameSite=Lax", *["SameSite=None"] * 3]),
                chance.choice(["", "Secure", "Secure", "Secure"]),
                chance.choice(["", "HttpOnly"]),
                chance.choice(["", "Max-Age=999"]),
                chance.choice(["", "Domain=shop.localhost"]),
            ]
            cookies.append("; ".join(filter(None, attributes[: 6 if host == "ADS" else 7])))
        return cookies

    def files(self, origins):
        """Return the documents and scripts of the asker, by their names."""
        at = {host: f"{origin}/{self.number}/" for host, origin in origins.items()}
        url = f"{at[self.way[0]]}hop0" if self.way else f"{at[self.target]}ask"
        code = (
            f"(async url => {{ {HOWS[self.how]} }})('{url}')"
            ".catch(error => 'failed').then(got => report([got, cookiesSeen()]))"
        )
        seen = "const cookiesSeen = () => { try { return document.cookie.split('; ').sort() } "
        code, files = f"{seen} catch {{}} }}; {code}", {}
        for depth, layer in reversed(list(enumerate(ASKERS[self.asker]))):
            files[f"layer{depth}.js"], files[f"layer{depth}.html"] = _PRELUDE + code, _html(code)
            code = _opening(layer, f"layer{depth}", code, at, self.number)
        files["page"] = _html(self._page(code, at))
        return files

    def _page(self, code, at):
        """It sets cookies, lets the asker ask, and has each site say what it has been left with."""
        setting = ""
        if self.given_by == "script":
            setting = "".join(f"document.cookie = '{c}';" for c in self.cookies("given", "HOME"))
        givers = ["ADS", "API", *(["HOME"] if self.given_by == "fetch" else [])]
        return f"""
            const call = url => fetch(url, {{credentials: 'include'}});
            onmessage = async event => {{
              for (const site of {json.dumps(list(at.values()))}) await call(site + 'after');
              const shown = [event.data, document.cookie.split('; ').sort()];
              add('pre', {{id: 'result', textContent: JSON.stringify(shown)}});
            }};
            (async () => {{
              {setting}
              for (const site of {json.dumps([at[host] for host in givers])}) await call(site + 'give');
              {code}
            }})()"""  # noqa: E501


def _html(code):
    return f"<!doctype html><meta charset=utf-8><body><p>Text</p><script>{_PRELUDE}{code}</script>"


def _opening(layer, name, code, at, number):
    """Return the code that opens one more document or worker, in which `code` runs."""
    markup = json.dumps(_html(code)).replace("</", "<\\/")
    source = json.dumps(_PRELUDE + code).replace("</", "<\\/")
    relay = ".onmessage = event => report(event.data)"
    blob = "URL.createObjectURL(new Blob([{}], {{type: 'text/{}'}}))"
    if layer in HOSTS:
        return f"add('iframe', {{src: '{at[layer]}{name}.html'}})"
    return {
        "srcdoc": f"add('iframe', {{srcdoc: {markup}}})",
        "blob": f"add('iframe', {{src: {blob.format(markup, 'html')}}})",
        "data": f"add('iframe', {{src: 'data:text/html,' + encodeURIComponent({markup})}})",
        "sandboxed srcdoc": f"add('iframe', {{{_SANDBOX}, srcdoc: {markup}}})",
        "sandboxed HOME": f"add('iframe', {{{_SANDBOX}, src: '{at['HOME']}{name}.html'}})",
        "worker": f"new Worker('/{number}/{name}.js'){relay}",
        "blob worker": f"new Worker({blob.format(source, 'javascript')}){relay}",
        "pop-up": f"open('{at['HOME']}{name}.html') ?? report('no pop-up')",
    }[layer]


def _can(asker, how):
    last = ASKERS[asker][-1] if ASKERS[asker] else "page"
    if "worker" in last:
        return how in ANYWHERE or how in IN_WORKERS
    if last == "pop-up":
        return how in ANYWHERE
    return how not in IN_WORKERS and (how not in IN_FRAMES or last != "page")


def matrix():
    """Return every case, in an order that is mixed, and always the same."""
    rows = [row for row in itertools.product(ASKERS, HOWS, HOSTS, WAYS) if _can(*row[:2])]
    random.Random(0).shuffle(rows)
    return [Case(number, *row) for number, row in enumerate(rows)]


def sample():
    """Return a few cases that have every asker and every way to ask, mostly aimed at HOME."""
    chosen, seen = [], set()
    for case in matrix():
        traits = {case.asker, case.how, (case.target, case.way)}
        if len(traits - seen) > (case.target != "HOME") or traits - seen == {
            (case.target, case.way)
        }:
            chosen.append(case)
            seen |= traits
    return chosen
