"""Why a crawl did or did not fetch a URL, and by which links it came upon it."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from tornado_crawl.model.messages import Notes, Stored
from tornado_crawl.model.summary import ALLOW_ACTIONS
from tornado_crawl.readonly.actions import MAY_CHANGE
from tornado_crawl.store.state import Store
from tornado_crawl.urls.parameters import Parameters

_MOST_LOOKALIKES = 3


class _Entry(NamedTuple):
    """What a state knows of one URL."""

    url: str
    referrer: str | None
    #: None while it waits for its turn, or if it was refused.
    page: Stored | None = None
    refusal: str | None = None
    is_done: bool = False


def explain(store: Store, url: str) -> list[str]:
    """Return the explanation, a line at a time."""
    job = store.meta.job
    cleaned = Parameters(job.get("ignore_param", ()), job.get("keep_param", ())).cleaned(url)
    entry = _look_up(store, url) or _look_up(store, cleaned)
    if entry is None:
        return [url, *_never_found(store, url)]
    return [entry.url, *_fate(entry), *_trail(store, entry)]


def _look_up(store: Store, url: str) -> _Entry | None:
    if task := store.task(url):
        page, is_done = store.page(task.key), store.notes(task.key, Notes) is not None
        dropped = store.refusal(url) if is_done and not page else None
        return _Entry(url, task.referrer, page, dropped.reason if dropped else None, is_done)
    refusal = store.refusal(url)
    return _Entry(url, refusal.referrer, refusal=refusal.reason) if refusal else None


def _fate(entry: _Entry) -> Iterator[str]:
    if entry.refusal:
        yield f"Not fetched: {entry.refusal}."
    elif entry.page:
        yield from _outcome(entry.page)
    elif entry.is_done:
        yield "Fetched for the crawl's own use, so it has no record."
    else:
        yield "Not fetched yet: it was waiting for its turn when the crawl stopped."
    if (entry.refusal or (entry.page and entry.page.record.error) or "").startswith(MAY_CHANGE):
        yield ALLOW_ACTIONS


def _outcome(page: Stored) -> Iterator[str]:
    record = page.record
    when = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(page.notes.finished))
    if record.outcome in ("disallowed", "skipped"):
        yield f"Not fetched: {record.error}."
    elif record.outcome == "failed":
        yield f"Tried at {when}, and failed: {record.error}."
    elif record.outcome == "redirect":
        yield f"Fetched at {when}: HTTP {record.status}, a redirect to {record.redirect_to}"
    elif record.kept_by_sitemap:
        yield f"Kept at {when} by its lastmod in the sitemap. Last fetched at {record.fetched_at}."
    else:
        unchanged = ", unchanged since the run before" if page.notes.unchanged else ""
        yield f"Fetched at {when}: HTTP {record.status}{unchanged}."
    if record.title:
        yield f"Title: {record.title}"


def _trail(store: Store, entry: _Entry) -> Iterator[str]:
    trail = {entry.url: entry}
    while entry.referrer and (parent := _look_up(store, entry.referrer)):
        if parent.url in trail:  # a form that posts to its own page
            break
        trail[parent.url] = entry = parent
    if len(trail) == 1 and entry.referrer is None:
        yield "It is a start URL."
        return
    yield "Found by way of:"
    before = None
    for step in reversed(trail.values()):
        yield f"  {_relation(before, step.url):<9} {step.url}"
        before = step


def _relation(parent: _Entry | None, url: str) -> str:
    page = parent and parent.page
    if parent is None:
        return "start"
    if page and page.record.redirect_to == url:
        return "redirect"
    if page and url in page.links:
        return "link"
    return "asset" if page and url in page.notes.assets else "listed"


def _never_found(store: Store, url: str) -> Iterator[str]:
    yield "Not fetched: it is not a start URL, and no link that the crawl read leads to it."
    if store.previous_page(url):
        yield "The run before the last refresh did find it."
    if not store.meta.finished:
        yield "The crawl is not finished, and may still find it."
    missed = sum(store.tally[f"outcome:{name}"] for name in ("failed", "disallowed", "skipped"))
    if missed:
        yield f"{missed:,} URL(s) could not be read; one of them may link to it."
    if any(store.meta.job["depth"]):
        yield "Links made by scripts, or on pages marked nofollow or beyond a limit, are not read."
    else:
        yield "This crawl fetched its URLs as given, and followed no links."
    for similar in _lookalikes(store, url):
        yield f"The crawl knows a similar URL: {similar}"


def _lookalikes(store: Store, url: str) -> list[str]:
    """Return known URLs that differ only in scheme, "www.", case, a last slash or the query."""
    core = _core(url)
    return [key for key in store.keys_containing(core) if _core(key) == core][:_MOST_LOOKALIKES]


def _core(url: str) -> str:
    return url.lower().partition("://")[2].partition("?")[0].removeprefix("www.").rstrip("/")
