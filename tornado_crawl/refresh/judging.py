"""Puts a state's draft before the guard, which says whether it may replace the published run."""

from collections.abc import Iterable

from tornado_crawl.refresh import guard
from tornado_crawl.store.gaps import Gaps
from tornado_crawl.store.state import Store


def objection_to_starts(store: Store, urls: Iterable[str]) -> str:
    return guard.objection_to_starts(urls, store.previous_page, store.page)


def objection_to_draft(store: Store) -> str:
    meta, drafts = store.meta, store.drafts
    assert meta.draft is not None
    if not meta.draft.is_refresh:
        return guard.objection_to_reading(drafts.pairs())
    gaps = Gaps(store, has_ended=True)
    pairs = (pair for pair in drafts.pairs() if pair[1] or not gaps.excuse(pair[0].record))
    objection = guard.objection_to_pages(pairs, meta.is_read_anew)
    return objection or objection_to_starts(store, drafts.published_starts())
