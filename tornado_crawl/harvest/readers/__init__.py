"""The readings of a document. A new one is a module here, and an entry in `readers_for`."""

from collections.abc import Iterator

from tornado_crawl.harvest.reader import Reader
from tornado_crawl.harvest.readers.sitemaps import Sitemaps
from tornado_crawl.job.needs import Needs


def readers_for(needs: Needs) -> list[type[Reader]]:
    """Each comes after those whose results it `uses`, and those that cut the tree up come last."""
    readers: list[type[Reader]] = [Sitemaps, *_readers_of_links(needs), *_readers_of_content(needs)]
    for place, reader in enumerate(readers):
        made_before = {part for earlier in readers[:place] for part in earlier.makes}
        made_after = {part for later in readers[place + 1 :] for part in later.makes}
        assert not reader.uses & (made_after - made_before), f"{reader.__name__} comes too early"
    return readers


# Only those that a job needs are imported, since each import makes the start slower.


def _readers_of_links(needs: Needs) -> Iterator[type[Reader]]:
    if not needs.folder:
        from tornado_crawl.harvest.readers.links import Links

        yield Links
    if not (needs.audit or needs.listing):
        from tornado_crawl.harvest.readers.drawings import DrawingLinks

        yield DrawingLinks
    if needs.responses or (needs.audit and not needs.folder):
        from tornado_crawl.harvest.readers.assets import Assets

        yield Assets
    if (needs.archive or needs.mirror) and not needs.audit:
        from tornado_crawl.harvest.readers.assets import LaterAssets

        yield LaterAssets
    if needs.audit and not needs.folder:
        from tornado_crawl.harvest.readers.audit import Mentions

        yield Mentions
    if needs.folder:
        from tornado_crawl.harvest.readers.folder import FolderLinks

        yield FolderLinks
    if needs.profiles:
        from tornado_crawl.harvest.readers.profile import Profiles

        yield Profiles
    if needs.render:
        from tornado_crawl.harvest.readers.rendered import Rendered

        yield Rendered
    if not needs.render:
        from tornado_crawl.harvest.readers.shells import Shells

        yield Shells


def _readers_of_content(needs: Needs) -> Iterator[type[Reader]]:
    if needs.items or needs.listing:
        from tornado_crawl.harvest.readers.items import Items

        yield Items
    if not needs.audit:
        from tornado_crawl.harvest.readers.notices import Notices

        yield Notices
    if not needs.offline:
        from tornado_crawl.harvest.readers.actions import Actions

        yield Actions
    if needs.meta:
        from tornado_crawl.harvest.readers.metadata import Metadata

        yield Metadata
    if not needs.listing:
        from tornado_crawl.harvest.readers.outline import Outlines

        yield Outlines
    if needs.mirror:
        from tornado_crawl.harvest.readers.mirror import Template

        yield Template
    if needs.profiles or not needs.folder:
        from tornado_crawl.harvest.readers.digest import Digest

        yield Digest
    if needs.markdown:
        from tornado_crawl.harvest.readers.markdown import Markdown

        yield Markdown
