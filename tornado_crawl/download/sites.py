"""What this process knows of each origin: its robots.txt and its health."""

from tornado_crawl.download.health import Origin
from tornado_crawl.model import limits
from tornado_crawl.parsing.robots import Rules

_COST_OF_A_SITE = 500


class Site(Origin):
    rules: Rules | None = None
    #: Until when the rules hold.
    expires: float = 0.0
    weight: int = _COST_OF_A_SITE
    #: A worker is fetching its robots.txt or checking its health.
    is_being_asked: bool = False


class Sites(dict[str, Site]):
    """By origin. The oldest are forgotten once their robots.txt files weigh too much."""

    _weight = 0

    def __missing__(self, origin: str) -> Site:
        while self._weight > limits.ROBOTS_CACHE:
            self._weight -= self.pop(next(iter(self))).weight
        site = self[origin] = Site(origin)
        self._weight += site.weight
        return site

    def weigh(self, site: Site, size: int) -> None:
        if self.get(site.url) is site:
            self._weight += _COST_OF_A_SITE + size - site.weight
        site.weight = _COST_OF_A_SITE + size
