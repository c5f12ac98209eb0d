"""For a mirror or an archive: finds the files that a page's scripts would ask for later.

This comes after the page has been read, so it changes no other output. The files are then fetched
as assets, and so are kept, resumed and refreshed like any others.
"""

import contextlib

from tornado_crawl import urls
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Load, Rendering
from tornado_crawl.render.devtools import Refused
from tornado_crawl.render.tab import Unreadable
from tornado_crawl.render.traffic import Traffic
from tornado_crawl.render.visit import Visit

_MOST_SCREENS = 200


class LookAhead:
    def __init__(self, is_for_mirror: bool) -> None:
        #: An archive is given what a page has loaded, but a mirror only its assets.
        self._is_for_mirror = is_for_mirror
        #: The files that some page has been given already, and the folders whose search was tried.
        self._files: set[str] = set()
        self._folders: set[str] = set()

    async def add_wanted(self, rendering: Rendering, visit: Visit, traffic: Traffic) -> None:
        known, chunks = len(traffic.loads), list[str]()
        if rendering.ending != "deadline":
            with contextlib.suppress(TimeoutError, Refused, Unreadable):
                async with traffic.deadline.running():
                    chunks = await self._stir(visit, traffic)
        # What the user's steps have asked for is theirs, and is not asked for again.
        is_repeatable = self._is_for_mirror and not rendering.is_driven
        data = [*(rendering.loads[1:] if is_repeatable else ()), *traffic.loads[known:]]
        found = [*traffic.files, *chunks, *(load.task.url for load in data if _is_data(load))]
        # A record that replaces another must name them again, or they would go with the old one.
        given = () if traffic.page.redone else self._files
        rendering.wanted = [url for url in dict.fromkeys(found) if url not in given]
        if len(self._files) > limits.SEEN_CACHE:
            self._files.clear()
            self._folders.clear()
        self._files.update(rendering.wanted)

    async def _stir(self, visit: Visit, traffic: Traffic) -> list[str]:
        tab, url = traffic.tab, traffic.page.url
        top, slash, _ = url.split("/", 3)[3].partition("?")[0].partition("/")
        folder = f"{urls.origin_of(url)}/{top if slash else ''}"
        tries_search = folder not in self._folders
        self._folders.add(folder)
        traffic.only_reads = True
        tab.draw()
        found = await tab.run("lookAhead", tries_search)
        await visit.rest()
        for _ in range(_MOST_SCREENS if found["is_lazy"] else 0):
            if not await tab.run("scrollOn", False, False):
                break
            await visit.rest()
        return list(filter(None, map(urls.normalise, found["chunks"])))


def _is_data(load: Load) -> bool:
    """Another site's answer that is no JSON is most often that of a counter of visits."""
    is_good = load.task.method == "GET" and (load.response.status or 0) < 400
    return is_good and (load.is_json or not load.is_external)
