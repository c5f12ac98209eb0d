"""A reader makes one reading of a document. `readers/` holds them, and lists which a job gets."""

from collections.abc import Awaitable
from copy import copy
from typing import ClassVar, TypeVar

from msgspec import Struct

from tornado_crawl.harvest.steps import UserCode
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job
from tornado_crawl.model.messages import Record, Response, Result, Task
from tornado_crawl.parsing.html import Html, Node
from tornado_crawl.urls import LinkResolver

N = TypeVar("N", bound=Node)


class Document(Struct, gc=False):
    """A response with a status of 2xx, as every reader sees it."""

    task: Task
    response: Response
    #: Its tree, if it is HTML. A reader must not change that; see `own`.
    html: Html | None
    #: False for what the crawl only uses or keeps: a sitemap, an asset, an outside link.
    is_page: bool
    #: Whether robots directives, or `--ignore-robots`, let its links be followed.
    may_follow: bool = True
    is_last_reading: bool = False

    def own(self, node: N) -> N:
        """Return a part of the tree that a reader may cut up. Only the last one needs no copy."""
        return node if self.is_last_reading else copy(node)

    def without(self, selector: str, node: N) -> N:
        """Return a part of the tree less the matches, to be read. With none it takes no copy."""
        if self.is_last_reading or node.select_one(selector):
            return self.own(node).remove(selector)
        return node


class Reader:
    """Each writes its own part of the result, and does no I/O."""

    #: Whether it reads what is not HTML too.
    reads_files: ClassVar[bool] = False
    #: Whether a file is still `ok` though it is too large for this reader.
    can_do_without: ClassVar[bool] = False
    #: The parts of a result that it needs from other readers, and those that it fills for them.
    uses: ClassVar[frozenset[str]] = frozenset()
    makes: ClassVar[frozenset[str]] = frozenset()

    def __init__(self, job: Job, needs: Needs, code: UserCode, links: LinkResolver) -> None:
        self.job = job
        self.needs = needs
        self.links = links

    def size_limit(self, task: Task, response: Response) -> int:
        """Given the headers of a file that is not HTML: how many bytes it would read, if any."""
        return 0

    def read(self, document: Document, result: Result, record: Record) -> Awaitable[None] | None:
        raise NotImplementedError

    def conclude(self, result: Result, response: Response) -> None:
        """Have the last word on any result, whatever its outcome."""
