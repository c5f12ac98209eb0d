"""Fetches what pages ask for through the gate, and their scripts and style sheets only once."""

import asyncio
import re
from collections.abc import Callable, Hashable

from msgspec.structs import replace

from tornado_crawl import urls
from tornado_crawl.download.archives import NOT_THERE
from tornado_crawl.download.gate import FromBrowser, Gate
from tornado_crawl.job.options import Job
from tornado_crawl.model import limits
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.messages import GONE, Load, Response, Task
from tornado_crawl.model.secrets import without_secrets
from tornado_crawl.net import retry
from tornado_crawl.render import exchange, freshness
from tornado_crawl.render.exchange import Request
from tornado_crawl.render.orders import Receipts
from tornado_crawl.urls import redirects
from tornado_crawl.verify import signatures

#: For how many seconds another site that gave no answer is not asked again.
_LEFT_ALONE = 60.0
COST_OF_A_FILE = 2 * limits.KIB
_SET_COOKIE = re.compile(r"\nset-cookie:.*", re.I)


class _File:
    """A file that pages share. It arrives even if the first page that asked for it has ended."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.has_left = asyncio.Event()
        self.response: asyncio.Task[Response]
        self.weight = 0


class Loader:
    def __init__(self, job: Job, gate: Gate, clock: Clock, receipts: Receipts) -> None:
        self.receipts = receipts
        self._clock = clock
        self._gate = gate
        self._retries = job.retries
        self._exclude = [re.compile(pattern) for pattern in job.exclude]
        self._allowed = [re.compile(pattern) for pattern in job.allow_action]
        self._files: dict[Hashable, _File] = {}
        self._weight = 0
        self._unrecorded: dict[str, Load] = {}
        #: For each URL that is yet to be loaded, the redirects that have led to it.
        self._hops_to: dict[str, dict[str, Load]] = {}
        self._silent_until: dict[str, float] = {}
        #: Addresses, less their queries, at which a request was left waiting for news.
        self.long_polls: set[str] = set()
        #: A crawl keeps a file for its run. A session may outlast many releases of a site.
        self.obeys_expiry = False

    def seconds_left(self, response: Response) -> int | None:
        """For how long a tab may go on using a file, or None for the whole run."""
        if not self.obeys_expiry:
            return None
        return max(0, int(freshness.fresh_until(response) - self._clock.now()))

    async def fetch(
        self, request: Request, on_turn: Callable[[], None], is_login: bool = False
    ) -> Response:
        """`on_turn` is called when the wait for the host's pace is over."""
        task, is_internal = request.task, request.is_internal
        url, origin = task.url, urls.origin_of(task.url)
        if any(pattern.search(url) for pattern in self._exclude):
            return Response(fault="skipped", error="matches --exclude")
        # Many pages read with POST, but these methods have no use other than to change something.
        if task.method in ("PUT", "PATCH", "DELETE") and not (
            is_login or any(pattern.search(url) for pattern in self._allowed)
        ):
            return Response(fault="skipped", error=f"{task.method} needs --allow-action")
        if not is_internal and self._silent_until.get(origin, 0.0) > self._clock.now():
            return Response(fault="passing", error="its host does not answer")
        may_repeat = is_internal and task.method == "GET"
        visitor = FromBrowser(request.provenance.is_own, request.cookies)
        response = await self._gate.fetch(task, visitor, is_login, on_turn)
        for attempt in range(self._retries if may_repeat else 0):
            if retry.is_worth_another_try(response):
                await asyncio.sleep(self._clock.spread(retry.back_off(attempt)))
                response = await self._gate.fetch(task, visitor, is_login, on_turn)
        if response.error == NOT_THERE and exchange.is_preflight(task):
            return exchange.granted(task)  # an archive holds only the request that was allowed
        if not is_internal and response.fault == "passing":
            if len(self._silent_until) > limits.ACTIVE_HOSTS:
                self._silent_until.clear()
            self._silent_until[origin] = self._clock.now() + _LEFT_ALONE
        return response

    async def file(self, request: Request, on_turn: Callable[[], None]) -> Response:
        key = request.cache_key
        stale = None
        if (file := self._files.get(key)) and file.weight and not self._is_fresh(file):
            self._drop(file)
            stale = file.response.result()
            if any(request.header(name) != file.request.header(name) for name in varies_by(stale)):
                stale = None
        file = self._files.pop(key, None)
        if file is None:
            file = _File(request)
            file.response = asyncio.create_task(self._get(file, stale))
        self._files[key] = file  # the latest used comes last
        is_cached = file.response.done()
        await file.has_left.wait()
        on_turn()
        response = await asyncio.shield(file.response)
        if any(request.header(name) != file.request.header(name) for name in varies_by(response)):
            self._drop(file)
            return await self.file(request, on_turn)
        if self._hops_to and response.status == 200 and not may_be_a_wall(request.task, response):
            self._unrecorded |= self._hops_to.pop(request.task.url, {})
        if is_cached and response.header("set-cookie"):
            return replace(response, head=_SET_COOKIE.sub("", response.head))
        return response

    def _is_fresh(self, file: _File) -> bool:
        return self.seconds_left(file.response.result()) != 0

    async def _get(self, file: _File, stale: Response | None) -> Response:
        request = asking = file.request
        if stale:
            headers = request.task.headers | freshness.conditions(stale)
            asking = request._replace(task=replace(request.task, headers=headers))
        try:
            response = await self.fetch(asking, file.has_left.set)
        finally:
            file.has_left.set()
        if stale and response.status == 304:
            response = freshness.renewed(stale, response)
        if not (response.fault or may_be_a_wall(request.task, response)):
            load = recorded(request.task, response, not request.is_internal)
            self._note_unrecorded(replace(load, is_shared=True))
        if not may_be_kept(response):
            self._drop(file)
            return response
        file.weight = COST_OF_A_FILE + (response.size or 0)
        self._weight += file.weight
        while self._weight > limits.BROWSER_CACHE:
            self._drop(next(each for each in self._files.values() if each.weight))
        return response

    def _note_unrecorded(self, load: Load) -> None:
        """A failure or a passing redirect may be a wall's. The latter counts if it ends well."""
        url, target = load.task.url, redirects.target_of(load.task, load.response)
        is_lasting = load.response.status in (301, 308, *GONE) and url not in self._hops_to
        if is_lasting or signatures.is_served(load.response):
            self._unrecorded[url] = load
        elif target:
            if len(self._hops_to) > limits.ACTIVE_HOSTS:
                self._hops_to.clear()
            self._hops_to[target.url] = self._hops_to.get(url, {}) | {url: load}

    def _drop(self, file: _File) -> None:
        if self._files.get(key := file.request.cache_key) is file:
            self._weight -= self._files.pop(key).weight

    def new_files(self) -> list[Load]:
        """Return the shared files that no page has been recorded with yet."""
        loads, self._unrecorded = self._unrecorded, {}
        return list(loads.values())

    def close(self) -> None:
        for file in self._files.values():
            file.response.cancel()


def may_be_a_wall(task: Task, response: Response) -> bool:
    is_a_page = response.status == 200 and signatures.is_a_document(response)
    return is_a_page or signatures.sounds_like_a_wall(signatures.signature_of(task, response))


def may_be_kept(response: Response) -> bool:
    """A refusal, or a page in a file's place, may be a wall's or a lost login's."""
    return (
        not response.fault
        and not (response.status == 200 and signatures.is_a_document(response))
        and response.status in (200, 301, 308, 404, 410)
        and "no-store" not in (response.header("cache-control") or "").lower()
        and "*" not in varies_by(response)
    )


def varies_by(response: Response) -> list[str]:
    """Return the names of the request headers that a response depends on."""
    lists = (text for name, text in response.headers() if name.lower() == "vary")
    return [name.strip().lower() for text in lists for name in text.split(",")]


def recorded(task: Task, response: Response, is_external: bool = False) -> Load:
    """Return an exchange without the cookies and tokens that it had."""
    kind = {name: value for name, value in task.headers.items() if name.lower() == "content-type"}
    request = Task(task.url.partition("#")[0], method=task.method, body=task.body, headers=kind)
    response = replace(response, head=without_secrets(response.head))
    return Load(request, response, is_external)
