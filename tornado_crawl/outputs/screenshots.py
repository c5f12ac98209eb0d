"""`--screenshots`: a folder with a picture of each rendered page."""

from collections.abc import Iterator

from msgspec.structs import replace

from tornado_crawl.model.holding import Holding
from tornado_crawl.model.messages import Response, Result
from tornado_crawl.outputs.holdings import Pages
from tornado_crawl.outputs.names import saved_name
from tornado_crawl.outputs.saved import SavedFiles


class Screenshots(SavedFiles):
    flag = "--screenshots"

    def append(self, results: list[Result]) -> None:
        super().append(_pictures(results))

    def append_draft(self, results: list[Result]) -> None:
        super().append_draft(_pictures(results))

    def holdings(self, pages: Pages) -> Iterator[Holding]:
        drawn = (task for task, page in pages if page.record.rendered and not page.record.stale)
        return (Holding("pictures", task.url) for task in drawn)

    def _wants(self, result: Result, response: Response) -> bool:
        return True

    def _name_for(self, result: Result, response: Response) -> str:
        folders, stem, _ = saved_name(result.task.url.replace("/#/", "/"), "text/html")
        return self.catalogue.give(result.task.key, folders, stem, ".png")


def _pictures(results: list[Result]) -> list[Result]:
    return [
        replace(result, response=Response(200, body=response.rendering.screenshot))
        for result in results
        if (response := result.response) and not response.fault
        if response.rendering and response.rendering.screenshot
    ]
