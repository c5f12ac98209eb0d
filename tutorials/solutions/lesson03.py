"""Solutions to lesson 3, Time and waiting."""

import heapq

from greenlet_sched import sleep


def download(site, urls):
    for url in urls:
        yield site.fetch(url)


def start_downloads(scheduler, site, urls):
    for url in urls:
        scheduler.new_task(download(site, [url]))


def polite(site, urls, delay):
    for url in urls:
        yield site.fetch(url)
        yield sleep(delay)


def run_sleepers(tasks):
    clock = 0
    alarms = [(0, number, task) for number, task in enumerate(tasks)]
    while alarms:
        clock, number, task = heapq.heappop(alarms)
        try:
            seconds = next(task)
        except StopIteration:
            continue
        heapq.heappush(alarms, (clock + seconds, number, task))
    return clock
