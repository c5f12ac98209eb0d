"""Turns robots.txt into sitemaps, and a sitemap into tasks."""

import re
from zlib import crc32

from tornado_crawl import urls
from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Record, Response, Result, Task
from tornado_crawl.model.patterns import regex
from tornado_crawl.parsing.html import charset_of
from tornado_crawl.parsing.robots import Rules, product_token

_NAME = regex(r"sitemap|\.(xml|txt|rss|atom)(\.gz)?(\?|$)", re.I)
_SITEMAP_FILE = regex(r"sitemap[^/]*\.(xml|txt|gz)$", re.I)
_TYPES = ("text/xml", "application/xml", "application/rss+xml", "application/atom+xml")


def is_named_like_a_list(url: str) -> bool:
    return bool(_NAME.search(url, url.partition("?")[0].rindex("/")))


def _is_named_sitemap(task: Task) -> bool:
    return "sitemap" in task.url.rpartition("/")[2].lower()


class Sitemaps(Reader):
    """Under `--sitemap` any page may be one: a link can reach it before robots.txt names it."""

    reads_files = True

    def size_limit(self, task: Task, response: Response) -> int:
        if task.role == "sitemap":
            return limits.SITEMAP_SIZE
        if not self._may_be_one(task, response):
            return 0
        return limits.SITEMAP_SIZE if _is_named_sitemap(task) else self.job.parsed_size

    def _may_be_one(self, task: Task, response: Response) -> bool:
        """Judge by the file's name and type, before its body is looked at."""
        if task.role != "page" or not (task.seed or self.job.sitemap):
            return False
        if self.job.reads_whole_archive:  # what a feed lists is a start URL too, or is missing
            return False
        return is_named_like_a_list(task.url) or response.content_type.lower().startswith(_TYPES)

    def read(self, document: Document, result: Result, record: Record) -> None:
        task, response = document.task, document.response
        is_expected = task.role == "sitemap"
        is_robots_txt = is_expected and task.seed
        if is_robots_txt or not (is_expected or self._may_be_one(task, response)):
            return
        from tornado_crawl.parsing.sitemaps import Sitemap

        is_named_so = _is_named_sitemap(task)
        is_expected |= task.seed and bool(_SITEMAP_FILE.search(task.url))
        body = (response.body or b"")[: limits.SITEMAP_SIZE + 1]
        sitemap = Sitemap(body, charset_of(response), is_expected or is_named_so)
        if not (is_expected or sitemap.is_sitemap):
            return
        if sitemap.is_feed and not (is_expected or is_named_so):
            # A feed may be what the user came for: a handler's data, or one URL of a list.
            if not self.job.sitemap and (self.needs.handler or self.job.input is not None):
                return
        else:
            document.is_page = False
        # A sitemap given as a start URL is a list: its pages are fetched as given.
        follow = self.job.sitemap or bool(self.job.depth)
        listed = sitemap.sitemaps + sitemap.pages
        url_of = {location: urls.normalise(location, task.url) for location in listed}
        entries = [
            Task(url, role="sitemap" if locations is sitemap.sitemaps else "page", follow=follow)
            for locations in (sitemap.sitemaps, sitemap.pages)
            for location in locations
            if (url := url_of[location])
        ]
        result.notes.tasks += entries
        dated = sitemap.lastmods.items()
        result.notes.lastmods = {url: date for found, date in dated if (url := url_of[found])}
        result.notes.digest = crc32("\n".join(listed).encode(errors="replace"))
        if sitemap.problem or not sitemap.is_sitemap:
            record.outcome, record.error = "failed", sitemap.problem or "not a sitemap"
        elif task.seed and not (entries or document.is_page):
            record.outcome, record.error = "failed", "sitemap with no entries"
        elif lost := sitemap.unreadable + len(listed) - len(entries):
            result.warning = f"no web URL in {lost:,} of its {lost + len(entries):,} entries"
        elif not (entries or document.is_page):  # a feed that is only linked may well be empty
            result.warning = "this sitemap has no entries"

    def conclude(self, result: Result, response: Response) -> None:
        """`--sitemap` starts from robots.txt, which gets no record."""
        task, notes = result.task, result.notes
        if not (task.role == "sitemap" and task.seed):
            return
        result.record = None
        # Sites without one often redirect it to a page, which must keep a task of its own.
        notes.tasks = [hop for hop in notes.tasks if "robots" in hop.url.rpartition("/")[2]]
        if notes.tasks or response.status is None:
            return
        body = bytes(response.body or b"") if response.status == 200 else b""
        rules = Rules(body.decode("utf-8-sig", "replace"), product_token(self.job.user_agent))
        found = (urls.normalise(url, task.url) for url in rules.sitemaps or ["/sitemap.xml"])
        notes.tasks = [Task(url, role="sitemap") for url in found if url]
