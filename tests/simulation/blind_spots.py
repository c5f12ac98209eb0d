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
    return server.pages_served >= 2 and len(server.unasked | {path}) >= 2


def may_lift_a_wall(wall):
    """Unless the crawl is stopped, which lifts a wall however few answers it has given."""
    return wall.answers >= _PAGES_ALIKE


def may_outlast_a_stop(has_kept_a_canary):
    """A wall that is there from a crawl's first request is all that it knows of the site."""
    return has_kept_a_canary


def may_end_a_session(server, path):
    """A site that ends every session before its first page has no members."""
    return server.requests_of_session >= 1
