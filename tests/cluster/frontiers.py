"""Drives a frontier as the engine would, from plain test code."""

import asyncio
import time

from tornado_crawl.frontier.protocol import Batch
from tornado_crawl.frontier.redis.address import parse_address
from tornado_crawl.frontier.redis.client import RedisClient
from tornado_crawl.frontier.redis.frontier import ROLES, RedisFrontier
from tornado_crawl.frontier.redis.keys import FORMAT_VERSION, Keys
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job
from tornado_crawl.model.messages import Notes, Record, Result, Task


def url(name):
    """ "b/1" is page 1 of host b; a name alone is a page of host a."""
    host, _, path = name.rpartition("/")
    return f"http://{host or 'a'}.test/{path}"


def names(leases):
    return sorted(
        lease.task.url.removeprefix("http://").replace(".test", "").removeprefix("a/")
        for lease in leases
    )


def result(lease, links=(), tasks=(), outcome="ok"):
    task = lease.task
    record = Record(
        task.url, 200, outcome, None, task.depth, task.referrer, None, 0, 0.0, None, None, {}
    )
    return Result(task, record, [url(link) for link in links], Notes(tasks=list(tasks)))


class Permit:
    """A background task that asks for a permit, and holds it until `leave`."""

    def __init__(self, driver, host):
        self._run, self._may_leave, self.paces = driver.run, asyncio.Event(), []

        async def hold():
            async with driver.frontier.permit(host) as host_state:
                self.paces.append(host_state)
                await self._may_leave.wait()

        async def start():
            self.task = asyncio.create_task(hold())
            await asyncio.sleep(0.05)

        self._run(start())

    def granted(self):
        deadline = time.monotonic() + 20
        while not self.paces:
            assert time.monotonic() < deadline
            self._run(asyncio.sleep(0.005))
        return self.paces[0]

    def leave(self):
        self._may_leave.set()
        self._run(asyncio.wait([self.task]))
        assert self.task.cancelled() or not self.task.exception()


class Driver:
    def __init__(self, frontier, run):
        self.frontier = frontier
        self.run = run
        self.release, self.defer = frontier.release, frontier.defer

    def offer(self, *tasks, **batch):
        tasks = [Task(url(task)) if isinstance(task, str) else task for task in tasks]
        self.run(self.frontier.commit(Batch(tasks=tasks, **batch)))

    def claim(self, count=100):
        return self.run(self.frontier.claim(count))

    def claim_soon(self, count=100):
        deadline = time.monotonic() + 20
        while not (leases := self.claim(count)):
            assert time.monotonic() < deadline
            time.sleep(0.005)
        return leases

    def set_pace(self, lease, **numbers):
        """Change the pace of a lease's host, and give the lease back unsent."""
        numbers = {"crowded_limit": numbers.get("limit", 1), **numbers}
        for name, value in numbers.items():
            setattr(lease.host_state, name, value)
        self.release(lease, False)
        self.defer(lease, 0.0)

    def open(self, **numbers):
        for lease in self.claim():
            self.set_pace(lease, **numbers)

    def finish(self, lease, links=(), tasks=(), outcome="ok"):
        self.release(lease, True)
        self.commit(lease, links, tasks, outcome)

    def commit(self, lease, links=(), tasks=(), outcome="ok"):
        found = [Task(url(link), lease.depth + 1, lease.task.url) for link in links]
        self.offer(*tasks, *found, results=[(lease, result(lease, links, tasks, outcome))])

    def permit(self, host="a.test"):
        return Permit(self, host)

    def tally(self):
        return {key: n for key, n in self.run(self.frontier.tally()).items() if n}

    def is_over(self):
        assert not self.claim()
        return self.run(self.frontier.next_chance()) is None


def on_redis(stack, run, address, name="docs", lease=60.0, roles=ROLES, **options):
    """Return a driver for a new node of the crawl `name`, which is made if it is new."""
    client = RedisClient(parse_address(address), patience=20)
    stack.callback(lambda: run(client.__aexit__()))
    keys = Keys(client, name, "id")
    run(keys.operate("create", format=FORMAT_VERSION, job=""))
    run(keys.operate("set", field="state", value="running"))
    job = Job(**options)
    return Driver(RedisFrontier(keys, job, Needs.of(job, bool(job.handler)), lease, roles), run)
