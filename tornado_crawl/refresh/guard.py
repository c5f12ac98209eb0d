"""Whether a run may replace the one before it. A rule returns an objection, or ""."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from zlib import crc32

from tornado_crawl.model import limits
from tornado_crawl.model.messages import GONE, Record, Stored
from tornado_crawl.refresh.earlier import is_a_notice

#: So many pages may go bad, however small their site.
A_FEW = 3
#: The digest of a page with neither a title nor any text.
_NO_TEXT = crc32(b"None")

Pages = Callable[[str], Stored | None]
#: A page of the old run, and what the new one made of it: None if it is linked no more.
Pair = tuple[Stored, Stored | None]


def objection_to_starts(urls: Iterable[str], before: Pages, now: Pages) -> str:
    """Do all the start URLs that were good fail now? One that has no answer yet may still not."""
    objection = ""
    for url in urls:
        old = _destination(url, before)
        if old is None or old.record.outcome != "ok":
            continue
        new = _destination(url, now)
        harm = new and _harm(old, new, judges_items=False)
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


def objection_to_pages(pairs: Iterable[Pair], is_read_anew: bool) -> str:
    """Have over a third of the good pages, and more than a few, gone bad?"""
    good = 0
    harms: Counter[str] = Counter()
    examples: dict[str, str] = {}
    #: For each thing that changed pages have in common now, what each of them had before.
    alike: defaultdict[str | int, list[int]] = defaultdict(list)
    for before, now in pairs:
        if before.record.outcome != "ok":
            continue
        good += 1
        harm = _harm(before, now, not is_read_anew) if now else "is linked no more"
        if harm:
            harms[harm] += 1
            examples.setdefault(harm, before.record.url)
        elif now and (shared := _new_look(before, now, is_read_anew)):
            look, earlier = shared
            alike[look].append(earlier)
            if len(alike[look]) == A_FEW:
                examples.setdefault(_in_words(look), before.record.url)
    for look, earlier_looks in alike.items():
        if len(earlier_looks) > A_FEW and 2 * len(set(earlier_looks)) > len(earlier_looks):
            harms[_in_words(look)] += len(earlier_looks)
    bad = harms.total()
    if bad <= A_FEW or 3 * bad <= good:
        return ""
    [(harm, count)] = harms.most_common(1)
    alike_too = f", like {count - 1:,} more" if count > 1 else ""
    return f"{bad:,} of {good:,} good pages went bad: {examples[harm]} {harm}{alike_too}"


def _in_words(look: str | int) -> str:
    return look if isinstance(look, str) else "shows the same text as others"


def _harm(before: Stored, now: Stored, judges_items: bool) -> str:
    old, new = before.record, now.record
    if new.status in GONE:
        return f"is gone (HTTP {new.status})"
    if new.outcome == "redirect":
        return ""
    if new.outcome != "ok":
        return f"fails ({(new.error or new.outcome)[:200]})"
    if is_a_notice(new) and not is_a_notice(old):
        return f'shows the page "{new.title}"'
    if _is_blank(now) and not _is_blank(before):
        return f"is empty (HTTP {new.status})"
    if judges_items and _has_values(old) and not _has_values(new):
        return "is empty of the values that it had"
    return ""


def _is_blank(page: Stored) -> bool:
    return page.record.size == 0 or page.notes.digest == _NO_TEXT


def _has_values(record: Record) -> bool:
    items = record.items or [record.fields]
    return any(value not in (None, "", []) for item in items for value in item.values())


def _new_look(before: Stored, now: Stored, is_read_anew: bool) -> tuple[str | int, int] | None:
    """Return what a page has changed to, and what it was, in terms that other pages may share."""
    old, new = before.record, now.record
    if new.redirect_to:
        return f"redirects to {new.redirect_to.partition('?')[0]}", hash(old.url)
    if new.title != old.title:
        return f'shows the page "{new.title}"' if new.title else "has no title", hash(old.title)
    # Of a page with items, only those are known, and all prices may well fall to the same.
    is_text = not (new.fields or is_read_anew)
    if is_text and now.notes.digest and now.notes.digest != before.notes.digest:
        return now.notes.digest, before.notes.digest or 0
    return None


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
