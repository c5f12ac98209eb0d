"""Solutions to lesson 1, A function that pauses."""

from greenlet_sched import primed


def article_urls(first, last):
    for number in range(first, last + 1):
        yield f"/article/{number}.htm"


@primed
def link_filter():
    seen = set()
    is_new = None
    while True:
        url = yield is_new
        is_new = url not in seen
        seen.add(url)


def ask_for(url):
    for _ in range(3):
        try:
            return (yield url)
        except ConnectionError:
            continue
    return None
