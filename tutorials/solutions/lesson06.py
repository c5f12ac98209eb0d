"""Solutions to lesson 6, Races without threads."""


def unlucky_schedule():
    return ["fox", "fox", "fox", "owl"]


def visit(site, seen, urls):
    for url in urls:
        if url not in seen:
            seen.add(url)
            yield site.fetch(url)


def count_links(site, totals, url):
    page = yield site.fetch(url)
    totals["links"] += len(page.links)
