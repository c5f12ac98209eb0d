"""Solutions to lesson 11, From one process to many."""

from greenlet_sched import sleep, spawn


def reclaim(leases, todo, now):
    for url, deadline in list(leases.items()):
        if deadline <= now:
            del leases[url]
            todo.append(url)


def accept(tickets, records, url, ticket, title):
    if tickets.get(url) == ticket:
        del tickets[url]
        records.append((url, title))


def fetch_and_renew(site, url, renew):
    def heartbeat():
        while True:
            yield sleep(1)
            renew()

    task = yield spawn(heartbeat())
    try:
        return (yield site.fetch(url))
    finally:
        task.cancel()
