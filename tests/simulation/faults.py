"""What goes wrong with the site. Each fault begins at some request, and ends by itself."""

import asyncio
from dataclasses import dataclass, field

from tests.simulation import blind_spots
from tests.simulation.site import Answer

NO_ANSWER = Answer(0)
CHALLENGE = Answer(200, "<title>Just a moment...</title>")
FORBIDDEN = Answer(403, "<title>Forbidden</title>")
WALLS = ("themed", "themed", "themed", "maintenance", "challenge", "403", "redirect")


@dataclass
class Fault:
    #: It begins with this request to the site, or as soon after it as it may.
    at: int
    began: float | None = field(default=None, repr=False)
    has_ended: bool = field(default=False, repr=False)

    def may_begin(self, server, path):
        return True

    def answer(self, server, path):
        """Return what the site says in place of the truth, if anything."""
        raise NotImplementedError

    def is_over(self, now):
        return self.has_ended


@dataclass
class Hiccup(Fault):
    """One request fails."""

    status: int = 500

    def may_begin(self, server, path):
        return blind_spots.may_fail_again(server, path)

    def answer(self, server, path):
        self.has_ended = True
        return Answer(self.status)


@dataclass
class Outage(Fault):
    status: int = 0
    seconds: float = 1.0

    def answer(self, server, path):
        return Answer(self.status)

    def is_over(self, now):
        return self.has_ended or now >= self.began + self.seconds


@dataclass
class Overload(Fault):
    """Its database has only so many connections."""

    capacity: int = 3

    def answer(self, server, path):
        is_full = server.working >= self.capacity
        return Answer(500) if is_full and blind_spots.may_fail_again(server, path) else None


@dataclass
class Wall(Fault):
    kind: str = "themed"
    seconds: float = 1.0
    #: How the paths begin that it covers.
    folder: str = "/"
    was_noticed: bool = field(default=False, repr=False)
    #: For each process of this run, the pages that it has stood in for when first asked for.
    hidden: dict = field(default_factory=dict, repr=False)
    awaits_a_kill: bool = field(default=False, repr=False)
    last_hid_at: float = field(default=0.0, repr=False)

    def may_begin(self, server, path):
        is_covered = path.startswith(self.folder) and not server.walls_up()
        return is_covered and blind_spots.may_raise_a_wall(self, server, path)

    def answer(self, server, path):
        if path == "/robots.txt" or not path.startswith(self.folder):
            return None
        if path in server.site.pages and path not in server.asked:
            self.hidden.setdefault(server.client, set()).add(path)
            self.awaits_a_kill = server.awaits_a_kill
            self.last_hid_at = asyncio.get_running_loop().time()
        site, notice = server.site, '<p>Katso <a href="/tila">tilanne</a>.</p>'
        return {
            "themed": Answer(200, site.themed("Palaamme pian", notice)),
            "maintenance": Answer(200, site.themed("Down for maintenance", notice)),
            "challenge": CHALLENGE,
            "403": FORBIDDEN,
            "redirect": Answer(302, location="/tauko"),
        }[self.kind]

    def is_over(self, now):
        return self.has_ended or (
            now >= self.began + self.seconds and blind_spots.may_lift_a_wall(self, now)
        )


@dataclass
class LostSession(Fault):
    def may_begin(self, server, path):
        return bool(server.sessions) and blind_spots.may_end_a_session(server)

    def answer(self, server, path):
        server.sessions.clear()
        server.has_ended_a_session_unseen |= server.privileges_of_session < 5
        self.has_ended = True


@dataclass
class BadLoad(Fault):
    """A firewall stands in the way of one request that a page makes in the browser."""

    prefix: str = "/app.js"

    def may_begin(self, server, path):
        return path.startswith(self.prefix) and blind_spots.may_refuse(server, path)

    def answer(self, server, path):
        self.has_ended = True
        return CHALLENGE if self.prefix == "/app.js" else FORBIDDEN


def pick_faults(chance, site, has_scripts, requests):
    """`requests` is how many an undisturbed run makes."""

    def seconds():
        return chance.choice([0.2, 1, 3, 10, 40])

    if site.weak_folder:
        at, kind = chance.randint(1, 1 + requests // 3), chance.choice(WALLS)
        return [Wall(at, kind=kind, seconds=seconds(), folder=site.weak_folder)]
    kinds = [
        lambda at: Hiccup(at, status=chance.choice([0, 429, 500, 503])),
        lambda at: Outage(at, status=chance.choice([0, 502, 503]), seconds=seconds()),
        lambda at: Overload(at, capacity=chance.randint(2, 5)),
        *[lambda at: Wall(at, kind=chance.choice(WALLS), seconds=seconds())] * 3,
    ]
    if site.membership:
        kinds += [LostSession] * 4
    if has_scripts:
        kinds += [lambda at: BadLoad(at // 2, prefix=chance.choice(["/app.js", "/data/"]))] * 3
    count = chance.choice([0, 1, 1, 1, 2, 2, 3])
    return [chance.choice(kinds)(chance.randint(1, requests)) for _ in range(count)]
