"""Solutions to lesson 8, Failure, timeouts and cancellation."""

from greenlet_sched import Cancelled, sleep, timeout


def fetch_with_retries(site, url):
    for pause in (1, 2):
        try:
            return (yield site.fetch(url))
        except ConnectionError:
            yield sleep(pause)
    return (yield site.fetch(url))


def title_or_none(site, url, seconds):
    try:
        with timeout(seconds):
            page = yield site.fetch(url)
    except TimeoutError:
        return None
    return page.title


def take_one(site, queue, done):
    url = yield queue.get()
    try:
        yield site.fetch(url)
        done.append(url)
    except Cancelled:
        queue.put_nowait(url)
        raise
    finally:
        queue.task_done()
