"""On a refresh, what a page's earlier result still has to say."""

from msgspec.structs import replace

from tornado_crawl.model.messages import Record, Response, Result, Stored, Task
from tornado_crawl.model.notices import is_title_of_a_notice
from tornado_crawl.model.times import iso_time
from tornado_crawl.readonly.rules import has_all_signs
from tornado_crawl.refresh import forms


def may_stand(page: Stored) -> bool:
    """A page from which a form is sent may not, since the form's token comes with the page."""
    is_good = page.record.outcome == "ok" and not is_title_of_a_notice(page.record.title)
    return is_good and not forms.are_sent_from(page.notes)


def will_do(task: Task, previous: Stored, has_credentials: bool) -> bool:
    """Whether it would be enough to know that the page has not changed."""
    has_unvetted_links = has_credentials and previous.links and not has_all_signs(previous.notes)
    if task.method != "GET" or previous.must_be_fetched or has_unvetted_links:
        return False
    return may_stand(previous)


def conditions(task: Task, previous: Stored, has_credentials: bool) -> dict[str, str]:
    """Return the headers that ask for a page only if it has changed since."""
    notes, headers = previous.notes, dict[str, str]()
    if not will_do(task, previous, has_credentials):
        return headers
    if notes.etag:
        headers["If-None-Match"] = notes.etag
    # What has just changed may be a stand-in, and the real page that comes back would be older.
    if notes.last_modified and (notes.etag or notes.verdict != "changed"):
        headers["If-Modified-Since"] = notes.last_modified
    return headers


def unchanged(task: Task, response: Response, previous: Stored) -> Result:
    """The server answered 304: the old record and links stand, reached by today's path."""
    record = replace(
        previous.record,
        depth=task.depth,
        referrer=task.referrer,
        elapsed=response.elapsed,
        fetched_at=iso_time(int(response.started)),
        changed_at=changed_at(previous),
        kept_by_sitemap=False,
    )
    finished = response.started + response.elapsed
    notes = replace(previous.notes, finished=finished, unchanged=True, verdict="same")
    return Result(task, record, previous.links, notes)


def has_same_tags(previous: Stored, result: Result) -> bool:
    """Whether the server would have answered 304."""
    old, new = previous.notes, result.notes
    tags = (new.etag, new.last_modified)
    return any(tags) and tags == (old.etag, old.last_modified)


def merely_fails(record: Record | None) -> bool:
    return bool(record and record.merely_fails)


def last_good(page: Stored) -> Record | None:
    return page.record if page.record.outcome in ("ok", "redirect") else page.notes.last_good


def changed_at(page: Stored) -> str:
    """A record of an earlier format has no times, but its notes have one."""
    record = last_good(page) or page.record
    return record.changed_at or iso_time(int(page.notes.finished))


def bridge_failure(result: Result, previous: Stored) -> None:
    """A page that could not be read today is not gone, and nor are the pages behind it."""
    if (record := result.record) and record.merely_fails:
        if (good := last_good(previous)) and good.outcome == "ok":
            record.title, record.fields, record.items = good.title, good.fields, good.items
            record.links, record.meta = good.links, good.meta
            record.fetched_at, record.changed_at = good.fetched_at, changed_at(previous)
            record.stale, record.breaks_listing = True, False
        result.links = previous.links
        result.notes = replace(
            previous.notes,
            finished=result.notes.finished,
            unreached=result.notes.unreached,
            unchanged=False,
            last_good=last_good(previous),
        )
