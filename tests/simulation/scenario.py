"""What a seed picks: the site, the job and the stops. `faults.py` has the rest."""

from dataclasses import dataclass
from random import Random

from tests.simulation.input_rows import InputRows
from tests.simulation.site import MEMBERSHIPS, Site
from tests.simulation.sitemaps import Sitemap

#: The outputs besides `out.jsonl`, which every job has.
_OUTPUTS = (
    {},
    {},
    {},
    {"output": ["out.jsonl", "out.csv"]},
    {"output": ["out.jsonl", "out.warc"]},
    {"markdown": "markdown"},
    {"save": "saved"},
    {"mirror": "mirror"},
)
_TYPED_OUTPUTS = ("out.db", "out.db", "out.jsonl.gz", "out.parquet")


@dataclass
class Stop:
    #: "Ctrl-C", "kill before" or "kill after".
    how: str
    #: Which commit of its run it comes at. Ctrl-C comes a moment after it.
    commit: int
    moment: float
    #: Whether a wall or an outage is over by the time that the crawl is resumed.
    outlasts_faults: bool


class Scenario:
    def __init__(self, seed, in_a_cluster=False):
        self.seed = seed
        self.chance = chance = Random(seed)
        kind = chance.choice(["site", "site", "fields", "listing", "listing", "range", "app"])
        self.has_scripts = kind == "app"
        membership = chance.choice(MEMBERSHIPS) if chance.random() < 0.4 else None
        #: The site at first, and again for a refresh if there is one.
        self.sites = [site := Site(chance, membership, self.has_scripts)]
        if chance.random() < 0.2 and not in_a_cluster:
            self.sites.append(site.edited(chance))
        self.options = {"output": ["out.jsonl"], **self._reading(kind, site)}
        outputs = chance.choice(_OUTPUTS)
        if not (in_a_cluster and outputs.keys() & {"save", "mirror"}):
            self.options |= outputs
        if membership:
            self.options |= {
                "login": f"{site.origin}/login",
                "form": {"user": "a", "password": "b"},
            }
        self.pace = {
            "workers": chance.choice([1, 2, 5, 20, 100]),
            "patience": chance.choice([8, 90]),
        }
        self.pace |= chance.choice([{}, {}, {}, {"per_host": 3}, {"delay": 0.3}])
        self.slowest = chance.choice([0.002, 0.05, 0.05, 1.5])
        # These have a source of chance of their own, so that the other seeds stay what they were.
        own = Random(f"{seed} by its sitemap")
        if kind in ("site", "fields", "app") and not in_a_cluster and own.random() < 0.15:
            site.sitemap = Sitemap(site, own)
            self.sites = [site, site.edited(own)]
            self.options |= {"sitemap": True}
        elif kind in ("site", "fields") and len(self.sites) == 1 and own.random() < 0.2:
            site.add_departments(own)
        self.input = None
        if kind in ("range", "listing") and own.random() < 0.3:
            self.input = InputRows(site, kind == "listing", own)
            self.options = self.input.added_to(self.options, site)
        if own.random() < 0.2:
            self.options["output"] = [*self.options["output"], own.choice(_TYPED_OUTPUTS)]

    def _reading(self, kind, site):
        unique = {"unique": "sku"} if self.chance.random() < 0.5 else {}
        values = {"price": ".price", "sku": ".sku"}
        if kind == "listing":
            rows = {"each": ".row", "field": {"sku": ".sku", "link": "a"}, "next": ".next"}
            details = {"follow": "a", "detail": {"price": ".price"}}
            return {"urls": [f"{site.origin}/list/1"], **rows, **details, **unique}
        if kind == "range":
            return {"urls": [f"{site.origin}/item/[1-{site.items}]"], "field": values, **unique}
        start = {"urls": [f"{site.origin}/"]}
        if kind == "app":  # with fields every page is rendered, and with text only samples are
            reading = {"field": values} if self.seed % 2 else {"markdown": "markdown"}
            return start | {"render": True, **reading}
        return start | {"field": values, **unique} if kind == "fields" else start

    def pick_stops(self, commits):
        """`commits` is how many an undisturbed run makes."""
        chance = self.chance
        if self.sites[0].weak_folder and chance.random() < 0.6:
            return []  # or few such walls could begin
        return [
            Stop(
                chance.choice(["Ctrl-C", "kill before", "kill after"]),
                chance.randint(1, max(4, commits // chance.choice([1, 2, 4]))),
                chance.random() * self.slowest,
                chance.random() < 0.6,
            )
            for _ in range(chance.choice([0, 1, 1, 1, 2, 3]))
        ]
