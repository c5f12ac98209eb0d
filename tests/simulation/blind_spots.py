"""Where no client could tell a fault from the truth, short of asking for every page twice.

The faults keep away from these places, and from no others. What is asserted never depends on them.
"""

#: Real sites have fewer pages than this in a row that look alike, as a page and its copy do.
_PAGES_ALIKE = 4
_LONGEST_WAY_TO_A_COMMIT = 2.0


def may_fail_again(server, path):
    """A request that fails each time, while others work, is for a page that is broken."""
    return server.failures[path] < 2


def may_refuse(server, path):
    """A refusal that is repeated, while others are served, is for a page that is forbidden."""
    return not server.failures[path]


def may_raise_a_wall(wall, server, path):
    """A wall is known by how it differs from the site, and by standing in for several pages.

    Where it covers one folder, the other pages go on, and only the folder's own can show it up.
    """
    served, unasked = (
        sum(page.startswith(wall.folder) for page in pages)
        for pages in (server.pages_served, server.unasked | {path} - server.asked)
    )
    if wall.folder == "/":
        return served >= 2 and unasked >= 2
    # Its first answer looks like any page, and a stop could lift it before there is a second.
    may_be_lost = wall.kind in ("themed", "redirect") and server.awaits_a_stop
    return len(server.pages_served) >= 2 and served and unasked >= _PAGES_ALIKE and not may_be_lost


def may_go_on_in_a_new_run(wall):
    """To a run that has seen none of a folder's pages, the wall is all that the folder has."""
    return wall.folder == "/"


def may_lift_a_wall(wall, now):
    """Each process that has met it must have seen it enough, unless one has said that it has.

    A stop lifts a wall however little of it the crawl has seen. But if the wall lifts just before
    a kill, all that shows it may be lost, and its first answer be followed by a true page.
    """
    counts = [len(paths) for paths in wall.hidden.values()]
    may_be_forgotten = wall.awaits_a_kill and now < wall.last_hid_at + _LONGEST_WAY_TO_A_COMMIT
    return wall.was_noticed or (min(counts, default=0) >= _PAGES_ALIKE and not may_be_forgotten)


def may_outlast_a_stop(has_kept_a_canary):
    """A wall that is there from a crawl's first request is all that it knows of the site."""
    return has_kept_a_canary


def may_end_a_session(server):
    """One that ends before it has made a difference is found only by logging in again.

    So that next session must last, in a later run too, and the run must have pages enough to be
    worth a second login.
    """
    is_worth_it = server.logins_of_run == 1 and len(server.pages_asked | server.unasked) >= 4
    return (
        is_worth_it and not server.has_ended_a_session_unseen
    ) or server.privileges_of_session >= 5
