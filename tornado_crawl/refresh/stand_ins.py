"""Knows an answer that claims success, and yet is not the page or the file that was there."""

from zlib import crc32

from tornado_crawl.extract.content import text_digest
from tornado_crawl.model.messages import Record, Result, Stored
from tornado_crawl.model.notices import is_title_of_a_notice
from tornado_crawl.outputs.holdings import is_filled
from tornado_crawl.refresh.earlier import last_good
from tornado_crawl.urls.filetypes import extension_for

#: Of a page with neither a title nor any text: now, and as earlier releases had it.
_BLANK = (text_digest(None, ""), crc32(b"None"))


def stand_in_error(result: Result, previous: Stored) -> str:
    before, now = last_good(previous), result.record
    if not (before and now and before.outcome == now.outcome == "ok"):
        return ""
    if _is_blank(now, result.notes.digest) and not _is_blank(before, previous.notes.digest):
        what = "it is empty"
    elif _is_a_page(now) and before.content_type and not _is_a_page(before):
        what = "it is a page, and was a file"
    elif _has_become_a_notice(before.title or "", now.title or ""):
        what = f'it is titled "{now.title}"'
    elif _is_built_in_part(before, now):
        what = "the browser got only a part of its values"
    else:
        return ""
    return f"seems to be a stand-in (--accept-changes keeps it): {what}"


def _is_blank(record: Record, digest: int | None) -> bool:
    return record.size == 0 or digest in _BLANK


def _is_built_in_part(before: Record, now: Record) -> bool:
    """A request that fails is no harm in itself: it may only count the visit."""
    if now.breaks_listing:
        return not before.breaks_listing
    if now.rendered in (None, "settled", before.rendered):
        return False
    emptied = (name for name, value in now.fields.items() if not is_filled(value))
    has_lost_a_value = any(is_filled(before.fields.get(name)) for name in emptied)
    return has_lost_a_value or len(now.rows) < len(before.rows)


def _is_a_page(record: Record) -> bool:
    return extension_for(record.content_type or "") == "html"


def _has_become_a_notice(before: str, now: str) -> bool:
    """A title that has only grown, as to "Kettle (unavailable)", is still the page's own."""
    is_replaced = before not in now
    return is_replaced and is_title_of_a_notice(now) and not is_title_of_a_notice(before)
