"""A fast, polite and resumable web crawler on Tornado."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tornado_crawl.errors import CrawlError, UsageError
from tornado_crawl.version import VERSION as __version__

if TYPE_CHECKING:
    from tornado_crawl.crawler import Crawler, Records, crawl
    from tornado_crawl.messages import Record, Task
    from tornado_crawl.page import Page
    from tornado_crawl.summary import Summary

__all__ = [
    "CrawlError",
    "Crawler",
    "Page",
    "Record",
    "Records",
    "Summary",
    "Task",
    "UsageError",
    "__version__",
    "crawl",
]

# Imported on first use, so that `--help` and the practice site do not wait for the engine.
_HOMES = {
    "Crawler": "crawler",
    "Records": "crawler",
    "crawl": "crawler",
    "Record": "messages",
    "Task": "messages",
    "Page": "page",
    "Summary": "summary",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
