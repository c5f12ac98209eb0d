"""A fast, polite and resumable web crawler on Tornado."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tornado_crawl.model.errors import (
    CrawlError,
    FetchError,
    HostDown,
    HttpError,
    Refused,
    UsageError,
)
from tornado_crawl.version import VERSION as __version__

if TYPE_CHECKING:
    from tornado_crawl.engine.crawler import Crawler, Records, crawl
    from tornado_crawl.engine.session.api import GuardedSession, Session
    from tornado_crawl.harvest.page import Page
    from tornado_crawl.model.messages import Record, Task
    from tornado_crawl.model.summary import Summary

__all__ = [
    "CrawlError",
    "Crawler",
    "FetchError",
    "GuardedSession",
    "HostDown",
    "HttpError",
    "Page",
    "Record",
    "Records",
    "Refused",
    "Session",
    "Summary",
    "Task",
    "UsageError",
    "__version__",
    "crawl",
]

# Imported on first use, so that `--help` and the practice site do not wait for the engine.
_HOMES = {
    "Crawler": "engine.crawler",
    "Records": "engine.crawler",
    "crawl": "engine.crawler",
    "Session": "engine.session.api",
    "GuardedSession": "engine.session.api",
    "Record": "model.messages",
    "Task": "model.messages",
    "Page": "harvest.page",
    "Summary": "model.summary",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
