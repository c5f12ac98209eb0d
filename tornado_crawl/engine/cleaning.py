"""Takes session ids and tracking parameters out of the URLs that a result leads to.

This comes before the result is stored, so records and reports know a page by one URL. The task
keeps the URL as it was found, and that is what is requested.
"""

from collections.abc import Callable

from msgspec.structs import replace

from tornado_crawl.model.messages import Result
from tornado_crawl.urls.parameters import Parameters


class Cleaner:
    def __init__(self, parameters: Parameters, is_known: Callable[[str], bool]) -> None:
        """`is_known` says whether the state has a page under that very URL, as a user may give."""
        self._parameters = parameters
        self._is_known = is_known

    def _changes(self, links: list[str]) -> dict[str, str]:
        changes = self._parameters.changes(links)
        return changes and {old: new for old, new in changes.items() if not self._is_known(old)}

    def clean(self, result: Result, unseen: list[str]) -> dict[str, str] | None:
        """Return, for each link that is known only by a cleaned URL, the URL as it was found.

        Of the result's links, only the `unseen` can need cleaning. If none does, return None.
        """
        notes, record = result.notes, result.record
        if notes.tasks:
            self._clean_tasks(result)
        if record and record.links:
            record.links = _changed(record.links, self._changes(record.links))
        if notes.unfollowed:
            notes.unfollowed = {
                reason: _changed(links, self._changes(links))
                for reason, links in notes.unfollowed.items()
            }
        changes = self._changes(unseen) if unseen else {}
        if not changes:
            return None
        plain = set(result.links)
        result.links = _changed(result.links, changes)
        if scraped := notes.scraped:
            scraped.next = _changed(scraped.next, changes)
            scraped.detail_urls = [changes.get(url, url) for url in scraped.detail_urls]
        for old, new in changes.items():
            if notes.actions and old in notes.actions:
                notes.actions.setdefault(new, notes.actions[old])
            if notes.audit and old in notes.audit.mentions and old not in notes.assets:
                mentions = notes.audit.mentions
                mentions[new] = mentions.pop(old) | mentions.get(new, {})
        return {new: old for old, new in reversed(changes.items()) if new not in plain}

    def _clean_tasks(self, result: Result) -> None:
        """A redirect's target and a sitemap's entries. A handler's requests are the user's own."""
        tasks = result.notes.tasks
        changes = self._changes([t.url for t in tasks if t.method == "GET" and not t.by_handler])
        for number, task in enumerate(tasks if changes else ()):
            if task.url in changes and task.method == "GET" and not task.by_handler:
                tasks[number] = replace(task, url=changes[task.url], as_found=task.url)
                if task.chain and result.record:
                    result.record.redirect_to = changes[task.url]


def _changed(links: list[str], changes: dict[str, str]) -> list[str]:
    return list(dict.fromkeys([changes.get(url, url) for url in links])) if changes else links
