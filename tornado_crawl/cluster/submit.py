"""`submit` and `send`: putting a job, and more start URLs, into Redis."""

import contextlib
import dataclasses
import time
from collections.abc import AsyncIterator, Callable, Iterator
from itertools import islice

import msgspec

from tornado_crawl.cluster import secrecy
from tornado_crawl.cluster.crawls import Crawl
from tornado_crawl.cluster.spec import NodeSettings, Spec, spec_of
from tornado_crawl.engine.dispatch import Dispatcher, as_seeds
from tornado_crawl.engine.plan import Plan
from tornado_crawl.engine.resolve import Resolver
from tornado_crawl.frontier.protocol import Batch, LostWork
from tornado_crawl.frontier.redis.client import RedisClient
from tornado_crawl.frontier.redis.frontier import RedisFrontier
from tornado_crawl.job.identity import differences
from tornado_crawl.job.options import Job, Trait, flag, options_with
from tornado_crawl.job.starts import Starts, check_input, checked_url
from tornado_crawl.model.errors import CrawlError, UsageError
from tornado_crawl.model.messages import Task

_PIECE = 2000
#: `send` stores every URL of a range at once, unlike `submit`.
_MOST_SENT_BY_A_RANGE = 1_000_000
#: A command's session holds no tasks, so it may stay silent for long.
_COMMAND_LEASE = 3600.0
_WAIT_FOR_A_REPLICA = 10.0


def prepare(
    job: Job, lease: float, nodes: dict[str, NodeSettings], say: Callable[[str], None]
) -> tuple[Plan, Spec]:
    """Check the job as a local crawl would, before Redis is touched."""
    for name in options_with(Trait.RESTART):
        if getattr(job, name):
            raise UsageError(f"{flag(name)} is for local crawls. To start afresh: cluster delete.")
    if job.trust_sitemap:
        raise UsageError("--trust-sitemap is for local crawls: a cluster has no --refresh.")
    for name in filter(vars(job).get, ("require", "summary")):
        raise UsageError(
            f"{flag(name)} is for local crawls: no one node sees all the results. "
            "'cluster status --json' says how a cluster's crawl stands."
        )
    if job.from_ or job.keep_bodies:
        raise UsageError(
            f"{flag('from_' if job.from_ else 'keep_bodies')} is for local crawls: nodes share no "
            "files. To keep a cluster's bodies, add -o FILE.warc.gz, which --from can read."
        )
    for name in filter(vars(job).get, ("save", "mirror", "screenshots")):
        raise UsageError(
            f"{flag(name)} is for local crawls: nodes write no files, "
            "and Redis would have to hold each one in memory."
        )
    if job.client_cert:
        raise UsageError("--client-cert is for local crawls: Redis must not hold a private key.")
    plan = Plan(dataclasses.replace(job, cookies=None), say, secrecy.stand_ins(job))
    secrecy.refuse_literal_secrets(job, plan.starts)
    if job.cookies:
        say("The cookie file stays here: start each downloading node with --cookies FILE.")
    if job.state_path or job.format or job.timeline:
        say("Nodes write no files: the results wait in Redis for 'cluster export'.")
    return plan, spec_of(plan, lease, nodes, needs_cookies=bool(job.cookies))


async def submit(client: RedisClient, name: str, plan: Plan, spec: Spec) -> bool:
    """Store the job and its list. Return False if this took up a crawl that was there before."""
    await client.refuse_eviction()
    crawl = await Crawl.create(client, name, spec)
    is_new = crawl.state == "submitting"
    await _take_up(crawl, spec)
    resolver = Resolver(plan.job, plan.starts, (), plan.needs)
    dispatcher = Dispatcher(plan.job, plan.starts, resolver, plan.code.dispatch)
    async with _adding(crawl) as frontier:
        while True:
            batch = Batch()
            await dispatcher.extend(batch, frontier)
            await frontier.commit(batch)
            if not batch.cursors.keys() & {"urls", "list"}:
                break  # the nodes expand the ranges
        await crawl.set_state("running")
    return is_new


async def _take_up(crawl: Crawl, spec: Spec) -> None:
    """The same job may finish an interrupted submit, or resume a crawl that came to a halt."""
    afresh = f"To start afresh, run 'cluster delete {crawl.name}' first."
    if crawl.state == "deleting":
        raise UsageError(f"The crawl {crawl.name} is partly deleted. {afresh}")
    standing = await crawl.standing()
    if standing.state in ("running", "finished") and not (
        standing.has_failed or standing.broken_listings
    ):
        raise UsageError(
            f"There is already a crawl {crawl.name}, which is {standing.state}. "
            f"'cluster send' adds URLs to it. {afresh}"
        )
    old, new = crawl.spec, msgspec.json.decode(msgspec.json.encode(spec), type=Spec)
    changed = differences(old.identity, new.identity)
    changed += differences(old.options, {n: new.options[n] for n in ("depth", "max_pages")})
    if changed:
        flags = ", ".join(dict.fromkeys(changed))
        raise UsageError(
            f"There is already a crawl {crawl.name}, whose job differs in {flags}. {afresh}"
        )
    if old != new and standing.nodes:
        raise UsageError(f"Nodes of {crawl.name} still run with its old options. Stop them first.")
    await crawl.renew(spec)


async def send(crawl: Crawl, given: Job, say: Callable[[str], None]) -> int:
    """Add the URLs of `given` as start URLs. Return how many there were."""
    job = crawl.spec.job()
    resolver, count = Resolver(job, crawl.spec.starts(), (), crawl.spec.needs()), 0
    await crawl.client.refuse_eviction()
    sent = dataclasses.replace(job, urls=given.urls, input=given.input)
    check_input(sent, say)
    with contextlib.closing(Starts(sent, say)) as starts:
        secrecy.refuse_literal_secrets(given, starts)
        if any(pattern.size > _MOST_SENT_BY_A_RANGE for pattern in starts.ranges):
            raise UsageError(
                f"'cluster send' takes ranges of up to {_MOST_SENT_BY_A_RANGE:,} URLs. "
                "Submit a longer one as a crawl of its own."
            )
        found = _requests_in(starts)
        async with _adding(crawl) as frontier:
            while piece := list(islice(found, _PIECE)):
                batch = Batch()
                for task, is_plain in piece:
                    as_seeds(job, [task], is_plain)
                    resolver.add_start(task, batch, is_plain)
                await frontier.commit(batch)
                count += len(piece)
    return count


def _requests_in(starts: Starts) -> Iterator[tuple[Task, bool]]:
    yield from ((starts.request(url), True) for url in starts.plain)
    yield from ((task, False) for task in starts.listed_requests())
    for pattern in starts.ranges:
        yield from ((starts.request(checked_url(pattern[n])), False) for n in range(pattern.size))


@contextlib.asynccontextmanager
async def _adding(crawl: Crawl) -> AsyncIterator[RedisFrontier]:
    """Lend a frontier to add tasks to, and see that a failover could not lose them."""
    frontier = RedisFrontier(crawl.keys, crawl.spec.job(), crawl.spec.needs(), _COMMAND_LEASE)
    try:
        yield frontier
        deadline = time.monotonic() + _WAIT_FOR_A_REPLICA
        while not await frontier.is_settled():
            if time.monotonic() > deadline:
                raise CrawlError(
                    "The URLs are in Redis, but no replica has confirmed them, "
                    "so a failover now would lose them."
                )
    except LostWork:
        raise CrawlError("Redis went back to an earlier state. Run this again.") from None
    await frontier.leave()
