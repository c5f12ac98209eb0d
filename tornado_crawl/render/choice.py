"""`--render`: renders samples, and then all pages of the kinds that have gained by it."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary
from zlib import crc32

from tornado_crawl import urls
from tornado_crawl.extract import scripts
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.model import limits
from tornado_crawl.model.doubts import Doubt
from tornado_crawl.model.messages import Lease, Response, Task
from tornado_crawl.parsing.html import Html
from tornado_crawl.render.gains import gain_of
from tornado_crawl.render.loads import LOAD
from tornado_crawl.render.sampling import Family, Kind
from tornado_crawl.render.selectors import Selectors
from tornado_crawl.verify.ledger import Ledger
from tornado_crawl.verify.probe import Probe, Review

Render = Callable[[Task, Response], Awaitable[Response]]

_NUMBERS = re.compile(r"\d+")
#: Beyond these, a site's further families count as one, and so do a family's further kinds.
_MOST_FAMILIES, _MOST_KINDS = 30, 100
#: A page of more bytes than this takes so long that lighter ones do not wait for its sample.
_HEAVY = 100_000
_MOST_SPOILT_SAMPLES = 3
#: A page that was left as it came is in doubt, since a later sample of its kind may gain.
_UNRENDERED = "unrendered"


class _Site:
    def __init__(self) -> None:
        self.families: dict[frozenset[bytes], Family] = {}
        self.kinds: dict[str, Kind] = {}
        #: A page waits if a sample under way, of its family and weight, may make its own needless.
        self.sampling: defaultdict[tuple[Family, bool], asyncio.Lock] = defaultdict(asyncio.Lock)
        #: Links that scripts added to a sample. If they are always the same, they are a menu.
        self.menu: frozenset[str] = frozenset()


class Chooser(Probe):
    causes = (_UNRENDERED,)

    def __init__(
        self,
        selectors: Selectors,
        render: Render,
        frontier: Frontier,
        ledger: Ledger,
        say: Callable[[str], None],
    ) -> None:
        self._selectors = selectors
        self._render = render
        self._frontier = frontier
        self._ledger = ledger
        self._say = say
        self._sites: dict[str, _Site] = {}
        self._site_of_kind: WeakValueDictionary[str, _Site] = WeakValueDictionary()

    async def choose(self, lease: Lease, raw: Response) -> Response:
        """Return the page rendered if it needs that, or else as it is."""
        task, body = lease.task, bytes(raw.body or b"")
        names = frozenset(scripts.scripts_of(body))
        if not names:
            return raw
        site = self._site_of(task.url)
        family = _family_of(site, names)
        kind = self._kind_of(site, family, task.url)
        if not kind.needs_browser and (
            _UNRENDERED in task.redone or kind.name in lease.host_state.script_built
        ):
            family.is_active = True
            await self._note_need(lease.host, kind)
        text_size = scripts.text_size(body)
        if kind.needs_browser or "#" in task.url or text_size < scripts.NO_TEXT:
            return await self._render(task, raw)

        signs = (text_size < scripts.SHELL_TEXT, *self._lacks(task, raw))
        # A sample whose loads were disproved has to be taken again.
        is_due = LOAD in task.redone if task.redone else family.count(kind, signs, len(body))
        gaps = family.gaps_in(kind, lambda: scripts.gaps_of(body))
        response = None
        if is_due or family.wants_sample(kind, signs, gaps):
            async with site.sampling[family, len(body) > _HEAVY]:
                if not kind.needs_browser and (is_due or family.wants_sample(kind, signs, gaps)):
                    response = await self._sample(site, family, kind, lease, raw)
                    kind.has_spoilt_sample |= _is_spoilt(response)
                    if _is_spoilt(response) and family.spoilt_samples < _MOST_SPOILT_SAMPLES:
                        family.spoilt_samples += 1
                        family.has_open_question = True
                    else:
                        family.note_sample(kind, signs, gaps)
        if response is None and kind.needs_browser:
            response = await self._render(task, raw)
        if response is None and task.method == "GET":
            kind.passed += not task.redone
            self._ledger.mark(Doubt(_UNRENDERED, lease.host, kind.name), lease)
        return response or raw

    async def _note_need(self, host: str, kind: Kind) -> None:
        """The host's state tells later runs, and other nodes."""
        kind.needs_browser = True
        self._ledger.disprove(Doubt(_UNRENDERED, host, kind.name))
        async with self._frontier.permit(host) as host_state:
            if host_state and kind.name not in host_state.script_built:
                host_state.script_built += f"{kind.name} "

    async def settle(self, doubt: Doubt, review: Review) -> bool:
        site = self._site_of_kind.get(doubt.detail)
        kind = site.kinds[doubt.detail] if site else Kind(doubt.detail)
        if self._frontier.is_remote:
            async with self._frontier.permit(doubt.host) as host_state:
                kind.needs_browser |= not host_state or kind.name in host_state.script_built
        total, sample = await review.records(2)
        if kind.needs_browser or (total <= kind.passed and not kind.has_spoilt_sample):
            return not kind.needs_browser
        # A stop or a fault may have kept its pages from the usual samples.
        added_links = set()
        for task in sample:
            rendered = await review.render(task)
            if rendered.fault or not rendered.rendering or _is_spoilt(rendered):
                return False
            source = rendered.rendering.loads[0].response
            gain = gain_of(task.url, source, rendered, self._selectors)
            added_links.add(gain.links - {each.url for each in sample})
            if gain.has_content or len(added_links) > 1:
                await self._note_need(doubt.host, kind)
                return False
        return True

    def _lacks(self, task: Task, raw: Response) -> list[bool]:
        if not (expected := self._selectors.expected):
            return []
        html = Html(task.url, raw)
        return [not any(each.texts(html.document, html.absolute)) for each in expected]

    def _site_of(self, url: str) -> _Site:
        origin = urls.origin_of(url)
        if origin not in self._sites:
            if len(self._sites) >= limits.ACTIVE_HOSTS:
                del self._sites[next(iter(self._sites))]
            self._sites[origin] = _Site()
        return self._sites[origin]

    def _kind_of(self, site: _Site, family: Family, url: str) -> Kind:
        folder, slash, _ = url.split("/", 3)[3].partition("?")[0].partition("/")
        name = _NUMBERS.sub("0", folder) if slash else ""
        if name not in family.kinds and len(family.kinds) >= _MOST_KINDS:
            name = ""
        if name not in family.kinds:
            kind = Kind(f"{crc32(f'{urls.origin_of(url)}/{name}'.encode() + family.name):08x}")
            family.kinds[name] = site.kinds[kind.name] = kind
            self._site_of_kind[kind.name] = site
        return family.kinds[name]

    async def _sample(
        self, site: _Site, family: Family, kind: Kind, lease: Lease, raw: Response
    ) -> Response | None:
        """Return the rendered page, unless it is whole and has gained nothing."""
        task = lease.task
        rendered = await self._render(task, raw)
        family.has_open_question = False
        if rendered.fault:
            return rendered
        gain = gain_of(task.url, raw, rendered, self._selectors)
        new_links = gain.links - site.menu
        if gain.has_content or (new_links and site.menu):
            await self._note_need(lease.host, kind)
        elif new_links:
            site.menu, family.has_open_question = new_links | {task.url}, True
        elif (
            rendered.rendering
            and rendered.rendering.ending == "settled"
            and not _is_spoilt(rendered)
        ):
            if rendered.rendering.warning:
                self._say(f"{task.url}: {rendered.rendering.warning}.")
            return None
        return rendered


def _is_spoilt(response: Response | None) -> bool:
    return bool(response and response.rendering and response.rendering.suspects)


def _family_of(site: _Site, names: frozenset[bytes]) -> Family:
    if names not in site.families and len(site.families) >= _MOST_FAMILIES:
        names = frozenset()
    if names not in site.families:
        site.families[names] = Family(b" ".join(sorted(names)))
    return site.families[names]
