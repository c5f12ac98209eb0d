"""Solutions to lesson 4, Tasks and results."""

from greenlet_sched import spawn


def title_of(site, url):
    page = yield site.fetch(url)
    return page.title


def shout_title(site, url):
    title = yield from title_of(site, url)
    return title.upper()


def all_titles(site, urls):
    tasks = []
    for url in urls:
        tasks.append((yield spawn(title_of(site, url))))
    titles = []
    for task in tasks:
        titles.append((yield task.join()))
    return titles


async def follow_first_link(site, url):
    page = await site.fetch(url)
    linked = await site.fetch(page.links[0])
    return linked.title
