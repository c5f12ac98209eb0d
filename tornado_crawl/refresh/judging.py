"""Puts a state's draft before the guard, which says whether it may replace the published run."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from tornado_crawl.model.holding import Holding
from tornado_crawl.model.messages import Stored, Task
from tornado_crawl.outputs.holdings import Holdings
from tornado_crawl.refresh import guard
from tornado_crawl.store.gaps import Gaps
from tornado_crawl.store.state import Store
from tornado_crawl.urls import host_of


def objection_to_starts(store: Store, urls: Iterable[str]) -> str:
    return guard.objection_to_starts(urls, store.previous_page, store.page)


def objection_to_draft(store: Store, outputs: Mapping[str, Holdings]) -> str:
    assert store.meta.draft is not None
    if not store.meta.draft.is_refresh:
        return guard.objection_to_reading(store.drafts.pairs())
    earlier = (before for _, before, _ in store.both_runs(skips_unchanged=True) if before)
    if not any(page.record.outcome == "ok" for page in earlier):
        return ""  # every good page is as it was
    stocks = {
        name: (partial(_held_before, store, holdings), partial(_held_now, store, holdings))
        for name, holdings in outputs.items()
    }
    objection = guard.objection_to_losses(stocks, partial(_fate_of, store))
    return objection or objection_to_starts(store, store.drafts.published_starts())


def _held_now(store: Store, holdings: Holdings) -> Iterator[Holding]:
    return holdings(store.tasks_and_pages(with_links=False))


def _held_before(store: Store, holdings: Holdings) -> Iterator[Holding]:
    for holding in holdings(_pages_to_match(store)):
        page = holding.part_of
        if page is None or ((record := store.record(page)) and record.outcome == "ok"):
            yield holding


def _pages_to_match(store: Store) -> Iterator[tuple[Task, Stored]]:
    """Leave out what the crawl has chosen not to fetch, and the hosts that were down throughout.

    Such a host ends the run with a status of its own, and must not hold up the others.
    """
    gaps, silent = Gaps(store, has_ended=True), store.drafts.silent_hosts()
    for task, page, is_in_draft in store.drafts.published_pages():
        is_down = silent and host_of(task.url) in silent
        if not is_down and (is_in_draft or not gaps.is_our_choice(page.record)):
            yield task, page


def _fate_of(store: Store, url: str) -> str:
    record = store.record(url)
    if record is None:  # or it never had one of its own, as a URL that searches are posted to
        return ", which is linked no more" if store.previous_page(url) else ""
    trouble = guard.trouble_of(record)
    return f", which {trouble}" if trouble else f' ("{record.title}")' if record.title else ""
