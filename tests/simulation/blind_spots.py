"""Where no client could tell a fault from the truth, short of asking for every page twice.

The faults keep away from these places, and from no others. What is asserted never depends on them.
"""

#: Real sites have a few pages in a row that look alike, such as a page and its printer's copy.
_PAGES_ALIKE = 5


def may_fail_again(server, path):
    """A request that fails each time, while others work, is for a page that is broken."""
    return server.failures[path] < 2


def may_raise_a_wall(server, path):
    """A wall is known by how it differs from the site, and by standing in for several pages."""
    return server.pages_served >= 2 and len(server.unasked | {path} - server.asked) >= 2


def may_lift_a_wall(wall):
    """A stop lifts one however few pages it has stood in for, and so does the crawl's notice."""
    return wall.was_noticed or len(wall.hidden) >= _PAGES_ALIKE


def may_outlast_a_stop(has_kept_a_canary):
    """A wall that is there from a crawl's first request is all that it knows of the site."""
    return has_kept_a_canary


def may_end_a_session(server):
    """If session after session ends before it has made a difference, the site has no members."""
    return server.logins_of_run == 1 or server.privileges_of_session >= _PAGES_ALIKE
