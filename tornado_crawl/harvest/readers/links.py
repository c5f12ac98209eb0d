"""A page's links to other pages."""

from collections import Counter

from tornado_crawl.harvest.reader import Document, Reader
from tornado_crawl.model import limits
from tornado_crawl.model.listing import Scraped, Trail
from tornado_crawl.model.messages import Record, Response, Result, Task
from tornado_crawl.model.summary import NOFOLLOW, REL_NOFOLLOW
from tornado_crawl.parsing.html import XML_TYPES, Html, nofollow_hrefs, refresh_target
from tornado_crawl.parsing.link_header import next_urls


class Links(Reader):
    makes = frozenset({"links"})
    reads_files = True  # for their headers
    can_do_without = True

    def size_limit(self, task: Task, response: Response) -> int:
        """Only its body tells whether an XML file is a page."""
        may_be_a_page = task.role == "page" and response.content_type.lower().startswith(XML_TYPES)
        return min(limits.XML_PAGE_SIZE, self.job.parsed_size) if may_be_a_page else 0

    def read(self, document: Document, result: Result, record: Record) -> None:
        task, html = document.task, document.html
        # What a page embeds is archived, but leads nowhere: the crawl is the same without it.
        is_embedded = task.role == "asset" and not self.needs.audit
        follows = task.follow and not self.needs.listing
        if is_embedded or not (follows or self.job.links):
            return
        response = document.response
        hrefs = html.hrefs() if html else []
        if html and (refresh := response.header("refresh")):
            hrefs += refresh_target(refresh)
        if document.is_page and response.header("link"):
            hrefs += (later := next_urls(task.url, response))
            if later and not html:
                result.notes.scraped = Scraped(later, Trail())
        if html:
            links = self.links.resolve(hrefs, html.base, html.encoding)
        elif not (links := list(dict.fromkeys(hrefs))):
            return
        if len(links) > limits.LINKS_PER_PAGE:
            del links[limits.LINKS_PER_PAGE :]
            result.warning = f"only its first {limits.LINKS_PER_PAGE:,} links are followed"
        if self.job.links:
            record.links = links
        if not follows:
            return
        if not document.may_follow:
            result.notes.unfollowed = {NOFOLLOW: links}
        elif html and self.job.skip_nofollow and (marked := self._only_marked(links, hrefs, html)):
            result.links = [url for url in links if url not in marked]
            result.notes.unfollowed = {REL_NOFOLLOW: list(marked)}
        else:
            result.links = links

    def _only_marked(self, links: list[str], hrefs: list[str], html: Html) -> dict[str, None]:
        """Return the links that the page never gives without rel=nofollow."""
        unmarked = Counter(hrefs) - Counter(nofollow_hrefs(html.document))
        plain = set(self.links.resolve(list(unmarked), html.base, html.encoding))
        return dict.fromkeys(url for url in links if url not in plain)
