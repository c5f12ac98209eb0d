"""What to scrape from a page, in the terms of a job's options."""

from dataclasses import dataclass, field
from typing import Any

from tornado_crawl.extract.fields import PAGE, Content, Fields, Query
from tornado_crawl.inspect.fields import Field
from tornado_crawl.model.messages import Item


@dataclass
class Proposal:
    """With neither `each` nor `table`, the whole page is one row."""

    fields: list[Field]
    each: str | None = None
    table: str | None = None
    next: str | None = None
    #: The link to a row's own page. It is followed only if there are `details` to take from that.
    follow: str | None = None
    details: list[Field] = field(default_factory=list)

    @property
    def options(self) -> dict[str, Any]:
        """The arguments of `crawl()`."""
        given = {
            "each": self.each,
            "table": self.table,
            "field": {field.key: field.selector for field in self.fields},
            "next": self.next,
            "follow": self.details and self.follow,
            "detail": {field.key: field.selector for field in self.details},
        }
        return {name: value for name, value in given.items() if value}

    def rows(self, source: Content) -> list[Item]:
        """Return what a crawl makes of this page, without the details."""
        return [row.values for row in self._fields().rows(source)]

    def next_url(self, source: Content) -> str | None:
        return (
            next(iter(Query("--next", self.next).links(source, PAGE)), None) if self.next else None
        )

    def detail_urls(self, source: Content) -> list[str]:
        """Return each row's link, or ""."""
        if not self.follow:
            return []
        follow = Query("--follow", self.follow)
        return [next(iter(follow.links(source, row)), "") for row in self._parts(source)]

    def _parts(self, source: Content) -> list[Any]:
        return [row.part for row in self._fields().rows(source)]

    def _fields(self) -> Fields:
        return Fields(self.options.get("field", {}), self.each, self.table)
