"""How a crawl stands, or how it ended."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import FAILED_STEP, TOO_LARGE, Record
from tornado_crawl.model.secrets import without_secret_values
from tornado_crawl.model.times import iso_time

Ending = Literal[
    "running",
    "finished",
    "join timeout",
    "hosts down",
    "cut short",
    "interrupted",
    "error",
    "not believed",
    "requirement not met",
]
_STATUSES = {"interrupted": 130, "error": 1, "not believed": 1, "requirement not met": 1}
_WHY = {
    "join timeout": "The join timeout ended the crawl",
    "hosts down": "The crawl cannot finish now",
    "interrupted": "Interrupted",
    "error": "The crawl stopped",
}
NOFOLLOW = "on a page whose robots directives say nofollow"
REL_NOFOLLOW = "marked rel=nofollow"
NO_ITEMS = "No page gave an item, so --items-only wrote none."
ALLOW_ACTIONS = "To follow a link that may change the site, name it with --allow-action REGEX."


class RefusedShape(NamedTuple):
    """Links of one shape that may change the site."""

    links: int
    sign: str
    example: str
    #: For `--allow-action`. It matches these links, and as few others as it can.
    pattern: str


@dataclass(frozen=True)
class Summary:
    """The counts cover the whole crawl, earlier runs of it included."""

    ending: Ending
    #: Records by outcome, and failures by cause.
    outcomes: dict[str, int]
    causes: dict[str, int]
    #: URLs that are admitted or still to be expanded, and have no record yet.
    remaining: int
    #: The records of this run, and its length in seconds.
    fetched: int = 0
    elapsed: float = 0.0
    unchanged: int = 0
    #: A URL for each cause met in this run.
    examples: dict[str, str] = field(default_factory=dict)
    #: For each reason, how many links were not followed, and one of them.
    refusals: dict[str, tuple[int, str]] = field(default_factory=dict)
    #: Those that may change the site once more, by shape, and the pages seen only as a guest.
    refused_shapes: list[RefusedShape] = field(default_factory=list)
    as_guest: int = 0
    #: Hosts whose URLs were left pending, with the reasons.
    abandoned: dict[str, str] = field(default_factory=dict)
    unmatched_fields: list[str] = field(default_factory=list)
    #: The room that kept bodies take in the state.
    body_bytes: int = 0
    #: What else the user should know, in whole sentences.
    remarks: list[str] = field(default_factory=list)
    #: The state file, unless it was temporary and is gone.
    state: Path | None = None
    #: Rendered pages by why their wait ended, and pages that look as if they need rendering.
    rendered: dict[str, int] = field(default_factory=dict)
    script_built: int = 0
    #: Only items were asked for, and the finished crawl has none.
    lacks_items: bool = False
    #: Markdown was to be printed, and no page of this run gave any.
    lacks_text: bool = False
    #: When this run began, in seconds since 1970.
    started: float = 0.0
    #: Records that hold the values of an earlier run, because their pages fail now.
    stale: int = 0
    #: Records that were kept without a request, by `--trust-sitemap`.
    kept_by_sitemap: int = 0
    #: The rows, and for each field how many of them have it. Both are known only at the end.
    rows: int = 0
    filled: dict[str, int] = field(default_factory=dict)
    #: After a refresh, how many pages or rows are new, changed and gone.
    changes: dict[str, int] | None = None
    #: What the run has said on its way.
    notices: list[str] = field(default_factory=list)
    #: Where the crawl was cut short.
    shortfall: str = ""
    #: What the run has raised.
    error: CrawlError | None = None

    @property
    def records(self) -> int:
        return sum(self.outcomes.values())

    @property
    def errors(self) -> int:
        return self.outcomes.get("failed", 0) + self.outcomes.get("http_error", 0)

    @property
    def exit_status(self) -> int:
        if self.error:
            return self.error.exit_status
        if self.ending == "finished":
            return 0 if self.outcomes.get("ok") and not (self.lacks_items or self.lacks_text) else 1
        return _STATUSES.get(self.ending, 3)

    @property
    def problem(self) -> str | None:
        """Say why the status is not 0."""
        if self.error:
            return str(self.error)
        if self.shortfall:
            return f"The crawl was cut short: {self.shortfall}."
        if self.ending in _WHY:
            left = "1 URL remains" if self.remaining == 1 else f"{self.remaining:,} URLs remain"
            return f"{_WHY[self.ending]}: {left}."
        if self.ending != "finished" or not self.exit_status:
            return None
        if self.outcomes.get("ok"):
            return NO_ITEMS if self.lacks_items else "No page gave any text to print."
        if any(cause.startswith(TOO_LARGE) for cause in self.causes):
            return "No page was read, because a start URL is too large. Raise --max-size."
        if any(cause.startswith(FAILED_STEP) for cause in self.causes):
            return "No page was read, because a step could not be done."
        return "No start URL could be fetched."

    def as_dict(self) -> dict[str, Any]:
        """Return what `--summary` writes."""
        is_over = self.ending != "running"
        gave_up = [f"Gave up on {host}: {why}." for host, why in self.abandoned.items()]
        return {
            "outcome": self.ending,
            "status": self.exit_status if is_over else None,
            "problem": self.problem and without_secret_values(self.problem),
            "counts": {
                name: getattr(self, name)
                for name in (
                    "records",
                    "remaining",
                    "fetched",
                    "unchanged",
                    "kept_by_sitemap",
                    "stale",
                    "as_guest",
                    "rows",
                )
            },
            "outcomes": self.outcomes,
            "failures": {without_secret_values(cause): n for cause, n in self.causes.items()},
            "fields": self.filled,
            "changes": self.changes,
            "notices": [*map(without_secret_values, (*self.notices, *self.remarks, *gave_up))],
            "started_at": iso_time(int(self.started)),
            "ended_at": iso_time(int(self.started + self.elapsed)) if is_over else None,
            "seconds": round(self.elapsed, 3),
        }


def tally_keys(record: Record, fields: Iterable[str]) -> list[str]:
    """Name the counts that a record adds one to. `fields` are the names given to `--field`."""
    keys = [f"outcome:{record.outcome}"]
    if record.error:
        if record.outcome != "disallowed":
            keys.append(f"cause:{cause_of(record.error)}")
        if record.stale:
            keys.append("stale")
    if record.kept_by_sitemap:
        keys.append("kept_by_sitemap")
    if record.breaks_listing:
        keys.append("broken_listings")
    if record.as_guest and record.outcome == "ok":
        keys.append("as_guest")
    if record.rendered:
        keys.append(f"rendered:{record.rendered}")
    elif record.script_built:
        keys.append("script_built")
    if record.fields or record.items:
        for name in fields:
            column = name.removesuffix("[]")
            if any(row.get(column) not in (None, []) for row in record.rows):
                keys.append(f"field:{name}")
    return keys


def cause_of(error: str) -> str:
    """Return the part of an error that failures of one kind have in common."""
    return error.partition(": ")[0]


def counts(tally: Mapping[str, int], kind: str) -> dict[str, int]:
    """Return a tally's counts of one kind, such as "outcome", largest first."""
    prefix = f"{kind}:"
    found = [(key.removeprefix(prefix), n) for key, n in tally.items() if key.startswith(prefix)]
    return {name: n for name, n in sorted(found, key=lambda pair: -pair[1]) if n}
