"""The signs that a crawl with nothing left to fetch has yet been cut short."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tornado_crawl.extract.content import text_digest
from tornado_crawl.model.messages import FAILED_STEP, GONE, Record, Stored
from tornado_crawl.model.summary import counts
from tornado_crawl.store.state import Store
from tornado_crawl.verify.signatures import REFUSALS
from tornado_crawl.verify.walls import CHALLENGE

#: A small site may well forbid fewer pages than this, or have fewer that are alike.
_FEWEST_REFUSED, _FEWEST_ALIKE = 4, 8
LISTING, START, REST = "listing", "start", "rest"


class Shortfall(NamedTuple):
    kind: str
    #: Where the crawl was cut short, as a clause.
    where: str


def shortfall_of(store: Store) -> Shortfall | None:
    """On an ordinary crawl, this reads only the first few records."""
    if not store.tally["outcome:ok"]:
        return None
    signs: list[Callable[[Store], Shortfall | None]] = [_failed_step, _broken_listing]
    signs += [_notice_at_start, _refused]
    return next(filter(None, (sign(store) for sign in signs)), None)


def keys_to_ask_again(store: Store, shortfall: Shortfall) -> Iterator[str]:
    for task, page in store.tasks_and_pages(with_links=False):
        is_cut_short = page.record.breaks_listing or _has_failed_step(page.record)
        if (is_cut_short or shortfall.kind != LISTING) and not page.notes.has_posted:
            yield task.key


def _has_failed_step(record: Record) -> bool:
    return (record.error or "").startswith(FAILED_STEP)


def _failed_step(store: Store) -> Shortfall | None:
    causes = counts(store.tally, "cause")
    if not (count := sum(n for cause, n in causes.items() if cause.startswith(FAILED_STEP))):
        return None
    record = next(filter(_has_failed_step, store.records()))
    return Shortfall(LISTING, f"at {record.url} it {record.error}{_others(count)}")


def _others(count: int) -> str:
    return f", and {count - 1:,} more elsewhere" if count > 1 else ""


def _broken_listing(store: Store) -> Shortfall | None:
    if not (count := store.tally["broken_listings"]):
        return None
    record = next(record for record in store.records() if record.breaks_listing)
    cause = record.error or "it has more rows than were read"
    return Shortfall(LISTING, f"a listing breaks off at {record.url} ({cause}){_others(count)}")


def _notice_at_start(store: Store) -> Shortfall | None:
    first: Record | None = None
    for task, page in store.tasks_and_pages(with_links=False):
        if task.depth:
            break
        if task.seed and task.role == "page" and page.record.outcome == "ok":
            if not page.notes.is_notice:
                return None
            first = first or page.record
    if first is None:
        return None
    return Shortfall(START, f'the start page {first.url} is the notice "{first.title}"')


def _refused(store: Store) -> Shortfall | None:
    """Do all the pages that the start pages link to give one and the same answer?"""
    titles: set[str | None] = set()
    first: Stored | None = None
    starts = count = 0
    for task, page in store.tasks_and_pages(with_links=False):
        record = page.record
        if task.seed:
            titles.add(record.title)
            starts += 1
            if starts > _FEWEST_ALIKE:
                return None
        elif task.counts_as_page and record.status not in GONE and record.outcome != "disallowed":
            first, count = first or page, count + 1
            if _answer_of(page) != _answer_of(first):
                return None
    # With a start page's title, it may be the shell that a script fills.
    is_shell = first and first.record.outcome == "ok" and first.record.title in titles
    if first is None or is_shell or not (what := _refusal_in(first, count)):
        return None
    where = f"all {count:,} pages beyond the start answer with {what}, as {first.record.url} does"
    return Shortfall(REST, where)


def _answer_of(page: Stored) -> object:
    record = page.record
    if record.outcome == "ok":
        return record.title, record.size, page.notes.digest
    return record.error, (record.redirect_to or "").partition("?")[0]


def _refusal_in(page: Stored, count: int) -> str:
    record = page.record
    if record.outcome == "ok":
        has_text = record.title and page.notes.digest != text_digest(record.title, "")
        return f'the same page "{record.title}"' if has_text and count >= _FEWEST_ALIKE else ""
    if record.redirect_to:
        target = record.redirect_to.partition("?")[0]
        return f"a redirect to {target}" if count >= _FEWEST_ALIKE else ""
    is_refused = record.status in REFUSALS or record.error == CHALLENGE
    return f'"{record.error}"' if is_refused and count >= _FEWEST_REFUSED else ""
