"""The site's server, with its faults and its log, and a client of it that has no socket."""

import asyncio
import re
from collections import Counter
from zlib import crc32

from tests.simulation import blind_spots
from tests.simulation.faults import Hiccup, Outage, Overload, Wall
from tests.simulation.site import Answer, is_an_order
from tornado_crawl.model.messages import Response

_RETRY_AFTER = 2
#: A search by such a form has the same answer, and the same faults, as its item's own page.
_FORM = "application/x-www-form-urlencoded"


class Server:
    def __init__(self, site, options, chance, trace, faults=(), slowest=0.0):
        """`options` are the job's, from which the server knows what pace to expect."""
        self.site, self.faults, self.trace = site, faults, trace
        self._options, self._chance, self._slowest = options, chance, slowest
        self.sessions = set()
        self.requests = self.working = 0
        #: How many answers the latest session has had that a guest would not.
        self.privileges_of_session = 0
        self.has_ended_a_session_unseen = False
        self.failures = Counter()
        #: The paths that the crawl has had a true answer for.
        self.asked = set()
        #: What the crawler has done that it never may.
        self.offences = []
        #: The orders that no sign gives away, and that have been carried out.
        self.orders = set()
        self._in_flight = Counter()
        self.note_new_run()

    def note_new_run(self, stop=None):
        self.awaits_a_stop, self.awaits_a_kill = bool(stop), bool(stop and "kill" in stop.how)
        self.logins_of_run = 0
        #: The pages that this run has asked for, and those of them that have reached it.
        self.pages_asked, self.pages_served = set(), set()
        #: The links that this run has been shown, is to follow, and has not asked for.
        self.unasked = set()
        self._has_told_rules = set()
        self._not_before, self._told_to_wait_at = Counter(), -_RETRY_AFTER
        for wall in self.walls_up():
            wall.has_ended |= not blind_spots.may_go_on_in_a_new_run(wall)
            wall.hidden, wall.was_noticed = {}, False

    def walls_up(self):
        now = asyncio.get_running_loop().time()
        walls = (f for f in self.faults if isinstance(f, Wall) and f.began is not None)
        return [wall for wall in walls if not wall.is_over(now)]

    def end_faults(self):
        for fault in self.faults:
            fault.has_ended = True

    def end_downtime(self):
        for fault in self.faults:
            fault.has_ended |= isinstance(fault, Wall | Outage) and fault.began is not None

    async def serve(self, client, url, method, headers):
        """Return an answer and its header lines. The answer is made the moment that it is asked."""
        loop, origin = asyncio.get_running_loop(), url[: url.index("/", 8)]
        path = url.removeprefix(origin)
        self._judge(origin, path, loop.time())
        self.requests += 1
        self.client = client
        fault, answer = self._faulty(path, loop.time()) if origin == self.site.origin else (0, 0)
        is_member = headers.get("cookie") in self.sessions
        lines = []
        if not fault:
            answer = self._truthful(path, method, headers, is_member, lines)
        elif answer.status == 429:
            lines.append(f"Retry-After: {_RETRY_AFTER}")
        who = "member" if is_member else "guest" if self.site.membership else ""
        self.trace(
            f"{method} {url} {who} -> {answer.status} {type(fault).__name__ if fault else ''}"
        )
        self._in_flight[origin] += 1
        self.working += not fault
        try:
            await asyncio.sleep(0.001 + self._slowest * self._chance.random() ** 3)
        finally:
            self._in_flight[origin] -= 1
            self.working -= not fault
        is_landing = self.site.membership and path == "/"  # of a login, and so no part of the crawl
        if path in self.site.pages and answer.status == 200 and not (fault or is_landing):
            self.pages_served.add(path)
        if path == "/robots.txt" and not fault:
            self._has_told_rules.add(origin)
        if answer.status == 429:
            self._told_to_wait_at = loop.time()
        return answer, lines

    def _judge(self, origin, path, now):
        options, is_loopback = self._options, origin == "http://localhost"
        most = options.get("per_host") or (float("inf") if is_loopback else 8)
        if self._in_flight[origin] >= most:
            self.offences.append(f"more than {most} requests at once, with {path}")
        if now < self._not_before[origin] - 0.001:
            self.offences.append(f"{path} came {self._not_before[origin] - now:.3f} s too soon")
        # A request may have been on its way out just as the answer came in.
        if (
            origin == self.site.origin
            and 0.001 < now - self._told_to_wait_at < _RETRY_AFTER - 0.001
        ):
            self.offences.append(f"{path} did not wait for Retry-After")
        if is_an_order(path) or path.startswith("/private/"):
            self.offences.append(f"{path} was requested")
        if origin in self._has_told_rules:
            gap = max(options.get("delay", 0), self.site.crawl_delay)
            self._not_before[origin] = max(self._not_before[origin], now + gap)

    def _faulty(self, path, now):
        for fault in self.faults:
            if fault.began is None and not fault.has_ended:
                if self.requests < fault.at or not fault.may_begin(self, path):
                    continue
                fault.began = now
                self.trace(f"{fault} begins")
            if not fault.is_over(now) and (answer := fault.answer(self, path)):
                self.failures[path] += isinstance(fault, Hiccup | Overload) or fault.has_ended
                return fault, answer
        return None, None

    def _truthful(self, path, method, headers, is_member, lines):
        if method == "POST":
            self.sessions.add(session := f"session={self.requests}")
            self.privileges_of_session, self.logins_of_run = 0, self.logins_of_run + 1
            lines.append(f"Set-Cookie: {session}")
            return Answer(303, location="/")
        answer = self.site.answer(path, is_member)
        if is_member and path.endswith(("/frob", "/refund", "/approve")):
            if path in self.orders or not path.endswith("/frob"):
                self.offences.append(f"{path} was requested by a member, or twice")
            self.orders.add(path)
        self.privileges_of_session += is_member and answer != self.site.answer(path, False)
        self.asked.add(path)
        self.pages_asked |= {path} & self.site.pages.keys() - {"/"}
        self.unasked.discard(path)
        if is_member or not self.site.membership:
            self._note_links(path, answer)
        if self.site.has_etags and answer.status == 200:
            lines.append(f"ETag: {(etag := str(crc32(answer.body.encode())))}")
            if headers.get("if-none-match") == etag:
                return Answer(304)
        return answer

    def _note_links(self, path, answer):
        if "follow" in self._options:
            found = re.findall(r'</i> <a href="([^"]+)', answer.body)
        elif self._options["urls"] == [f"{self.site.origin}/"]:
            found = re.findall(r'href="([^"]+)', answer.body)
        else:  # a range or a list names all the items
            items = [link for link in self.site.pages if link.startswith("/item/")]
            found = items if path.startswith("/item/") else []
        self.unasked |= {link for link in found if link in self.site.pages}
        self.unasked -= self.asked
        if "trust_sitemap" in self._options:
            self.unasked -= self.site.sitemap.unmoved


class Client:
    """A `Source`, as libcurl is one. Its cookies end with its process."""

    def __init__(self, server):
        self._server = server
        self.cookie = ""
        self.is_dead = False

    async def send(self, url, method, body, headers, intake, guarded, *, with_cookies, **_):
        if self.is_dead:
            await asyncio.Future()
        pairs = (line.decode().partition(":") for line in headers)
        sent = {name.lower(): value.strip() for name, _, value in pairs}
        if with_cookies:
            sent["cookie"] = self.cookie
        if (method, url[-5:], sent.get("content-type")) == ("POST", "/find", _FORM):
            method, url = "GET", f"{url[:-5]}/item/{body.decode().removeprefix('item=')}"
        now = asyncio.get_running_loop().now
        response = Response(started=now(), sent_at=now())
        answer, lines = await self._server.serve(self, url, method, sent)
        response.elapsed = now() - response.started
        if not answer.status:
            response.fault, response.error = "passing", "connection refused"
            return response
        lines.append(f"Content-Type: {answer.kind}")
        if answer.location:
            lines.append(f"Location: {answer.location}")
        response.status, response.content_type = answer.status, answer.kind
        response.head = "\r\n".join([f"HTTP/1.1 {answer.status} X", *lines, "", ""])
        response.size = len(answer.body)
        if intake.limit_for(response):
            response.body = answer.body.encode()
        self.cookie = response.header("set-cookie") or self.cookie
        return response

    def close(self):
        pass
