"""Why a refresh has no record of a page that the run before it had."""

from tornado_crawl.model.messages import Record
from tornado_crawl.model.summary import NOFOLLOW, REL_NOFOLLOW
from tornado_crawl.store.queries import Queries


class Gaps:
    def __init__(self, store: Queries, has_ended: bool) -> None:
        self._store = store
        self._is_complete = has_ended and store.covers_previous_run()
        self._known: dict[str, str] = {}

    def excuse(self, record: Record) -> str:
        """Return why the page may be there still, or "" if the site links to it no more."""
        if not self._is_complete:
            return "not reached"
        store, trail, excuse = self._store, set[str](), ""
        while record.url not in trail:  # back along the links that led to it
            if record.url in self._known:
                excuse = self._known[record.url]
                break
            trail.add(record.url)
            if refusal := store.refusal(record.url):
                excuse = f"not followed: {refusal.reason}"
                break
            referrer = store.previous_page(record.referrer or "")
            if referrer is None:
                break
            if store.page(referrer.record.url):
                if self.is_down_to_the_rules(record):
                    excuse = "its link is read otherwise now"
                break
            record = referrer.record
        self._known |= dict.fromkeys(trail, excuse)
        return excuse

    def is_our_choice(self, record: Record) -> bool:
        """Whether the page is missing by an option or a rule of ours, and not by the site."""
        excuse = self.excuse(record)
        return bool(excuse) and not excuse.endswith((NOFOLLOW, REL_NOFOLLOW))

    def was_passed_over(self, record: Record) -> bool:
        """Whether a variant of a page that is fetched now was there before, and left unfetched."""
        store, passed = self._store, set[str]()
        while (task := store.task_of(record.url)) and "?" in task.url and task.url not in passed:
            passed.add(task.url)
            if before := store.previous_page(record.referrer or ""):
                return bool(task.watch) and (
                    task.url in before.links or task.as_found in before.links
                )
            if (referrer := store.record(record.referrer or "")) is None:
                break
            record = referrer
        return False

    def is_down_to_the_rules(self, record: Record) -> bool:
        """Whether a link came or went only because we read its page otherwise."""
        store, url = self._store, record.referrer or ""
        if not (store.meta.previous_is_format_1 or store.meta.is_read_anew):
            return False
        before, now = store.previous_page(url), store.page(url)
        if not (before and now and before.record.outcome == now.record.outcome == "ok"):
            return False
        if record.url in before.links and record.url in now.links:
            return False
        return now.notes.verdict == "same" and now.record.size == before.record.size
