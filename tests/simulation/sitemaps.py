"""A shop's sitemap, and what its dates are worth from one night to the next."""

from tests.simulation.site import Answer

#: How a site writes its dates: truly with a time or without, anew each night, or never anew.
HABITS = ("times", "times", "days", "now", "lies", "lies")
_DATES = {
    "times": ("2001-02-03T04:05:06Z", "2001-02-03T07:08:09Z"),
    "days": ("2001-02-03", "2001-02-04"),
}


class Sitemap:
    def __init__(self, site, chance):
        self.habit = chance.choice(HABITS)
        #: By path, whether a page that has a date was edited. A few have none, or are not listed.
        self.was_edited = {path: False for path in site.pages if chance.random() < 0.9}
        self.unlisted = {"/services/refund", *(p for p in site.pages if chance.random() < 0.1)}

    def note_edits(self, before, site, chance):
        """A lie is about every page, since a sample cannot be sure to find a rarer one."""
        if self.habit == "lies":
            for page in site.pages.values():
                page.title += ", revised"
            return
        for path in self.was_edited:
            differs = site.answer(path, True) != before.answer(path, True)
            self.was_edited[path] = differs or self.habit == "now"
        self.unlisted.add(chance.choice(sorted(site.pages)))

    @property
    def unmoved(self):
        """The paths that a crawl which trusts it need not ask for."""
        return {path for path, edited in self.was_edited.items() if not edited} - self.unlisted

    def answer(self, site, path):
        if path == "/sitemap.xml":
            entry = f"<sitemap><loc>{site.origin}/pages.xml</loc></sitemap>"
            return Answer(200, f"<sitemapindex>{entry}</sitemapindex>", "text/xml")
        entries = "".join(
            f"<url><loc>{site.origin}{page}</loc><lastmod>{self._date_of(page)}</lastmod></url>"
            for page in site.pages
            if page not in self.unlisted
        )
        return Answer(200, f"<urlset>{entries}</urlset>", "text/xml")

    def _date_of(self, path):
        if path not in self.was_edited:
            return ""
        return _DATES.get(self.habit, _DATES["times"])[self.was_edited[path]]
