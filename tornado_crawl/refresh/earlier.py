"""On a refresh, what a page's earlier result still has to say."""

from msgspec.structs import replace

from tornado_crawl.model.messages import GONE, Record, Response, Result, Stored, Task
from tornado_crawl.readonly.rules import has_all_signs
from tornado_crawl.verify import signatures


def conditions(task: Task, previous: Stored, has_credentials: bool) -> dict[str, str]:
    """Return the headers that ask for a page only if it has changed since."""
    notes, headers = previous.notes, dict[str, str]()
    has_unvetted_links = has_credentials and previous.links and not has_all_signs(notes)
    if task.method != "GET" or previous.must_be_fetched or has_unvetted_links:
        return headers
    if previous.record.outcome != "ok" or is_a_notice(previous.record):
        return headers
    if notes.etag:
        headers["If-None-Match"] = notes.etag
    # What has just changed may be a stand-in, and the real page that comes back would be older.
    if notes.last_modified and (notes.etag or notes.verdict != "changed"):
        headers["If-Modified-Since"] = notes.last_modified
    return headers


def is_a_notice(record: Record) -> bool:
    """Whether its title is that of a wall or a maintenance page."""
    title = record.title
    return bool(
        title and signatures.sounds_like_a_wall(signatures.Signature(200, title.encode(), 0))
    )


def unchanged(task: Task, response: Response, previous: Stored) -> Result:
    """The server answered 304: the old record and links stand, reached by today's path."""
    record = replace(
        previous.record,
        depth=task.depth,
        referrer=task.referrer,
        elapsed=response.elapsed,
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
    return bool(record and record.outcome not in ("ok", "redirect") and record.status not in GONE)


def last_good(page: Stored) -> Record | None:
    return page.record if page.record.outcome in ("ok", "redirect") else page.notes.last_good


def bridge_failure(result: Result, previous: Stored) -> None:
    """A page that could not be read today is not gone, and nor are the pages behind it."""
    if merely_fails(result.record):
        result.links = previous.links
        result.notes = replace(
            previous.notes,
            finished=result.notes.finished,
            unreached=result.notes.unreached,
            unchanged=False,
            last_good=last_good(previous),
        )
