"""Stands in for Chromium. It loads a page's script and data through the crawler's own loader."""

import json
import re
from types import SimpleNamespace
from urllib.parse import urljoin

from tornado_crawl.auth.signin import sign_in
from tornado_crawl.model.messages import Task
from tornado_crawl.render import outcome
from tornado_crawl.render.exchange import Request
from tornado_crawl.render.loader import recorded
from tornado_crawl.render.misses import Misses
from tornado_crawl.render.provenance import Provenance
from tornado_crawl.render.visit import View


class Browser:
    login_form = None
    sign_in = staticmethod(sign_in)

    def __init__(self, loader, client):
        self._loader, self._client = loader, client

    async def close(self):
        pass

    async def build(self, task, source, log_in):
        html, origin = source.body.decode(), task.url[: task.url.index("/", 8)]
        traffic = SimpleNamespace(loads=[], misses=Misses(), wanted_to_leave_for=None)
        if "/app.js" in html:
            script = await self._load(f"{origin}/app.js", "Script", traffic)
            data = re.search('data-from="(.*?)"', html)[1]
            if data and (script.body or b"").startswith(b"show"):
                answer = await self._load(origin + data, "Fetch", traffic)
                if (answer.body or b"").startswith(b"{"):
                    price = json.loads(answer.body)["price"]
                    html = html.replace("Today: ", f"Today: <b class=price>{price}</b>")
        view = View(html, task.url, len(html), False, False, False, [], False, 0.0)
        visit = SimpleNamespace(ending="settled", overdue=[])
        return outcome.rendered(task, source, view, visit, traffic, size_limit=10**6)

    async def _load(self, url, kind, traffic, hops=3):
        task, own = Task(url, role="load", named=True), Provenance(is_same_site=True, is_own=True)
        request = Request(task, own, lambda: self._client.cookie, is_internal=True)
        load = self._loader.file if kind == "Script" else self._loader.fetch
        response = await load(request, lambda: None)
        traffic.misses.note(task, response, kind == "Script", is_own=True)
        if kind != "Script" and not response.fault:
            traffic.loads.append(recorded(task, response))
        if hops and (location := response.header("location")):
            return await self._load(urljoin(url, location), kind, traffic, hops - 1)
        return response
