"""What makes a stored crawl this job's: the options that a resume must repeat. None is secret."""

from collections.abc import Mapping
from typing import Any

from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import DEFAULTS, OPTIONS, Job, Trait, flag
from tornado_crawl.job.starts import Starts


def identity_of(job: Job, starts: Starts, needs: Needs) -> dict[str, Any]:
    has_given_urls = bool(starts.ranges or starts.list_size)
    lasting = Trait.FETCHING | Trait.READING
    declared = {n: _stored(n, getattr(job, n)) for n, o in OPTIONS.items() if o.traits & lasting}
    return declared | {
        "urls": [*starts.roots, *(pattern.pattern for pattern in starts.ranges)],
        "input": starts.list_digest,
        # A limit may move, but pages whose links were never read cannot be followed later.
        "depth": [job.depth != 0 and bool(starts.plain), bool(job.depth) and has_given_urls],
        "handler": needs.handler,
        "markdown": needs.markdown,
        "login": bool(job.login or job.cookies),
        "output": needs.archive,
    }


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    """Name the flags that differ. An option that is newer than the state had its default there."""
    if not isinstance(click := stored.get("click", []), list):  # before it could repeat
        stored = {**stored, "click": [click] if click else []}
    return [
        flag(name)
        for name, value in wanted.items()
        if value != (stored[name] if name in stored else _stored(name, DEFAULTS.get(name)))
    ]


def _stored(name: str, value: object) -> object:
    """Of a file, only the fact that there is one matters: it may be moved."""
    if name in OPTIONS and OPTIONS[name].kind.is_path:
        return bool(value)
    return list(value) if isinstance(value, tuple) else value
