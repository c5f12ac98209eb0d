"""What can be made right only when no more answers are coming, in a local crawl or an export."""

from collections.abc import Iterator

from tornado_crawl.engine.files import Files
from tornado_crawl.engine.joiner import Joiner
from tornado_crawl.model.messages import Result


def finish(files: Files, joiner: Joiner, is_last: bool) -> Iterator[list[Result]]:
    """Yield each batch that this commits. Unless it `is_last`, a later run may bring more."""
    # An orphan that went any sooner could be fetched again, and nothing would be known against it.
    if is_last and files.store.retractions.has_strays():
        files.begin_batch([])
        joiner.note_removal()
        yield files.store.remove_orphans()
    yield from joiner.finish(files, is_last)
