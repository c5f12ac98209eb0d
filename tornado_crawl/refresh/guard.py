"""Whether a run may replace the one before it. Each function returns an objection, or ""."""

from collections.abc import Callable, Iterable, Mapping

from tornado_crawl.model import limits
from tornado_crawl.model.holding import PAGES, ROWS, VALUES_OF, WORDS, Holding
from tornado_crawl.model.messages import GONE, Record, Stored
from tornado_crawl.outputs.holdings import is_filled
from tornado_crawl.store.stock import greatest_loss, totals

#: So many of a thing may go, however few there were. A rare field may lose more.
A_FEW, _A_FEW_WORDS, _A_FEW_VALUES_AT_MOST = 3, 300, 10
_MOST_LOSSES_NAMED = 3

Pages = Callable[[str], Stored | None]
#: A page of the old run, and what the new one made of it: None if it is linked no more.
Pair = tuple[Stored, Stored | None]
#: Goes through what an output holds, each time that it is called.
Stock = Callable[[], Iterable[Holding]]


def is_a_large_loss(what: str, before: Mapping[str, int], now: Mapping[str, int]) -> bool:
    """The one rule: over a fifth of something is gone, and that is more than a few or all."""
    had, rows = before[what], before.get(ROWS, 0)
    lost = had - now.get(what, 0)
    few, is_vital = _A_FEW_WORDS if what == WORDS else A_FEW, what in (PAGES, ROWS)
    if what.startswith(VALUES_OF):
        few, is_vital = min(max(A_FEW, rows // 10), _A_FEW_VALUES_AT_MOST), had >= max(2, rows)
    return 5 * lost > had and (lost > few or (is_vital and lost == had))


def objection_to_losses(
    outputs: Mapping[str, tuple[Stock, Stock]], fate_of: Callable[[str], str]
) -> str:
    """`outputs` has each one's stock in the last good run, and now."""
    losses = []
    for name, (old, new) in outputs.items():
        before, now = totals(old()), totals(new())
        large = [what for what in before if is_a_large_loss(what, before, now)]
        # Whatever else went with the pages or the rows is no news.
        for what in [what for what in large if what in (PAGES, ROWS)][:1] or large[:1]:
            url = greatest_loss(what, old(), new())
            losses.append(
                f"{name} would go from {before[what]:,} to {now[what]:,} {what}, "
                f"as at {url}{fate_of(url)}"
            )
    return "; and ".join(losses[:_MOST_LOSSES_NAMED])


def objection_to_starts(urls: Iterable[str], before: Pages, now: Pages) -> str:
    """Do all the start URLs that were good fail now? One that has no answer yet may still not."""
    objection = ""
    for url in urls:
        old = _destination(url, before)
        if old is None or old.record.outcome != "ok":
            continue
        new = _destination(url, now)
        harm = new and new.record.outcome != "redirect" and trouble_of(new.record)
        if not harm:
            return ""
        objection = objection or f"the start URL {url} {harm}"
    return objection


def _destination(url: str, pages: Pages) -> Stored | None:
    page = pages(url)
    for _ in range(limits.REDIRECTS):
        if page is None or page.record.outcome != "redirect":
            break
        page = pages(page.record.redirect_to or "")
    return page


def trouble_of(record: Record) -> str:
    if record.status in GONE:
        return f"is gone (HTTP {record.status})"
    if record.outcome == "redirect":
        return f"redirects to {record.redirect_to}"
    return "" if record.outcome == "ok" else f"fails ({(record.error or record.outcome)[:200]})"


def _has_values(record: Record) -> bool:
    return not record.stale and any(is_filled(v) for row in record.rows for v in row.values())


def objection_to_reading(pairs: Iterable[Pair]) -> str:
    """Does a new reading fail on pages that were good, and get nothing out of any other?"""
    objection, had_values, has_good_page = "", False, False
    for before, now in pairs:
        had_values |= _has_values(before.record)
        if now is None or before.record.outcome != "ok":
            continue
        if now.record.outcome == "ok":
            if _has_values(now.record):
                return ""
            has_good_page = True
        elif not objection:
            objection = (
                f"the new reading fails everywhere, as on {now.record.url} ({now.record.error})"
            )
    return objection if had_values or not has_good_page else ""
