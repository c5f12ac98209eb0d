"""The practice site: something to crawl that needs no network and minds no load."""

from tornado_crawl.demo.server import practice_site

__all__ = ["practice_site"]
