"""Solutions to lesson 7, Locks and deadlocks."""


def fetch_as_member(site, session, lock, url):
    with (yield lock.acquire()):
        if not session["logged_in"]:
            yield site.fetch("/login")
            session["logged_in"] = True
    yield site.fetch(url)


def move_url(lists, locks, source, target):
    first, second = sorted([source, target])
    with (yield locks[first].acquire()), (yield locks[second].acquire()):
        lists[target].append(lists[source].pop(0))


def limited_fetch(site, semaphore, url):
    with (yield semaphore.acquire()):
        return (yield site.fetch(url))
