"""The three sites of the cases, over TLS on loopback. They note what each request brought."""

import json
import ssl
from typing import NamedTuple

import trustme

from tests.render.oracle.cases import HOSTS, MEMBER
from tests.support import Site

#: The crawler's own client sets these, whoever asks.
_OF_THE_CLIENT = (
    *("host", "connection", "user-agent", "accept-encoding", "accept-language", "sec-"),
    *("cache-control", "pragma"),
)
_TYPES = {"js": "text/javascript", "svg": "image/svg+xml", "html": "text/html; charset=utf-8"}
_FORM = "<form method=post action=/login><input name=u><input name=p type=password></form>"


class Seen(NamedTuple):
    host: str
    name: str
    method: str
    cookies: tuple[str, ...]
    headers: tuple[tuple[str, str], ...]
    body: bytes


class Secrets(NamedTuple):
    has_header: bool
    has_certificate: bool


class Note(NamedTuple):
    seen: Seen
    secrets: Secrets
    fetch_site: str | None


class Sites:
    def __init__(self, cases):
        authority = trustme.CA()
        authority.cert_pem.write_to_path("ca.pem")
        authority.issue_cert("me").private_key_and_cert_chain_pem.write_to_path("me.pem")
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(*HOSTS.values()).configure_cert(self._tls)
        authority.configure_trust(self._tls)
        self._servers = {
            host: Site(otherwise=lambda r, host=host: self._answer(host, r), tls=self._tls)
            for host in HOSTS
        }
        self.origins = {h: f"https://{HOSTS[h]}:{site.port}" for h, site in self._servers.items()}
        self._cases = {str(case.number): case for case in cases}
        self._files = {case: case.files(self.origins) for case in cases}
        self._notes = {case: [] for case in cases}

    def ask_for_certificates(self):
        """Not while plain Chromium runs, which would wait for somebody to choose one."""
        self._tls.verify_mode = ssl.CERT_OPTIONAL

    def entry(self, case):
        return f"{self.origins['HOME']}/{case.number}/enter"

    def take_notes(self):
        notes, self._notes = self._notes, {case: [] for case in self._notes}
        return notes

    def stop(self):
        for server in self._servers.values():
            server.stop()

    def _answer(self, host, request):
        if request.path == "/login":
            return request.answer(_FORM if request.command == "GET" else "<p>Welcome")
        number, _, name = request.path.partition("?")[0][1:].partition("/")
        if (case := self._cases.get(number)) is None:
            return request.answer("", 404)
        if name not in ("enter", "page"):  # those two are the crawler's to ask for, at any time
            self._notes[case].append(note := _note_of(host, name, request))
        stem, _, ending = name.partition(".")
        status, body, cookies = 200, self._files[case].get(name, ""), []
        headers = {"Content-Type": _TYPES.get(ending, _TYPES["html"]), **_cors(request)}
        if request.command == "OPTIONS":
            status = 204
        elif name == "enter":
            status, headers["Location"] = 302, "page"
            cookies = [f"{MEMBER}; Path=/; Domain=shop.localhost; HttpOnly; SameSite=Strict"]
            cookies += case.cookies("given", host) if case.given_by == "redirect" else []
        elif name == "give" or (name == "page" and case.given_by == "page"):
            cookies = case.cookies("given", host)
        elif stem.startswith("hop"):
            step = int(stem[3:]) + 1
            goal = (*case.way, case.target)[step]
            path = (f"hop{step}" if step < len(case.way) else "ask") + name.removeprefix(stem)
            status, headers["Location"] = 307, f"{self.origins[goal]}/{number}/{path}"
        elif stem == "ask":
            body, cookies = _body(ending, json.dumps(note.seen.cookies)), case.cookies("set", host)
            headers["X-Name"] = "Zoë".encode().decode("latin-1")
        if cookies:
            headers["Set-Cookie"] = "\r\nSet-Cookie: ".join(cookies)
        request.answer(body, status, headers)


def _note_of(host, name, request):
    headers = {key.lower(): value for key, value in request.headers.items()}
    cookies = "; ".join(request.headers.get_all("Cookie", [])).split("; ")
    cookies = tuple(sorted(set(cookies) - {""}))
    secrets = Secrets("x-secret" in headers, bool(request.connection.getpeercert()))
    ignored = (*_OF_THE_CLIENT, "cookie", "x-secret")
    if headers.get("sec-fetch-mode") == "navigate" and request.command == "GET":
        headers.pop("origin", None)  # there, it comes only with Sec-Fetch-Storage-Access
    others = tuple(sorted(pair for pair in headers.items() if not pair[0].startswith(ignored)))
    seen = Seen(host, name, request.command, cookies, others, request.body)
    return Note(seen, secrets, headers.get("sec-fetch-site"))


def _cors(request):
    if "Origin" not in request.headers:
        return {}
    return {
        "Access-Control-Allow-Origin": request.headers["Origin"],
        "Access-Control-Allow-Credentials": "true",
        "Access-Control-Allow-Headers": "content-type, x-own",
        "Access-Control-Expose-Headers": "x-name",
        "Vary": "Origin",
    }


def _body(ending, cookies):
    """Each kind of answer lets its asker see the cookies that the request had."""
    return {
        "js": f"self.got = {cookies}",
        "svg": f"<svg xmlns='http://www.w3.org/2000/svg' width='{len(cookies)}' height='1'/>",
        "html": f"<script>top.postMessage({cookies}, '*')</script>",
    }.get(ending, cookies)
