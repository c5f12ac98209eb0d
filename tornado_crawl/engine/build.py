"""Puts an engine together for one job. This is the only module that knows every feature.

A feature that a job does not use is not even imported, so it costs no time at the start.
"""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from tornado_crawl.download.downloader import Downloader
from tornado_crawl.download.fetcher import Fetcher
from tornado_crawl.download.gate import Gate
from tornado_crawl.download.sources import Source
from tornado_crawl.engine.committer import Committer, Sink
from tornado_crawl.engine.dispatch import Dispatcher
from tornado_crawl.engine.loop import Engine, Harvest, Phase
from tornado_crawl.engine.plan import Plan
from tornado_crawl.engine.resolve import Resolver, read_only_for
from tornado_crawl.engine.world import World
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.harvest.processes import Processes, processes_for
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.messages import Lease, Notes, Response, Result, Task
from tornado_crawl.model.spawning import spawning
from tornado_crawl.model.trial import Trial
from tornado_crawl.net.descriptors import plan_descriptors
from tornado_crawl.order.usher import Usher
from tornado_crawl.readonly import actions
from tornado_crawl.urls import host_of
from tornado_crawl.verify.ledger import Ledger
from tornado_crawl.verify.probe import Probe
from tornado_crawl.verify.quarantine import Quarantine
from tornado_crawl.verify.settlement import Settlement
from tornado_crawl.verify.walls import WallProbe

if TYPE_CHECKING:
    from tornado_crawl.auth.signin import SignIn
    from tornado_crawl.refresh.kept import KeptAnswers
    from tornado_crawl.render.chromium import PageBuilder
    from tornado_crawl.render.loader import Loader
    from tornado_crawl.render.renderer import Renderer
    from tornado_crawl.verify.login.probe import LoginProbe


class Fetching(NamedTuple):
    """The half of an engine that talks to sites. A `Session` has one for all its crawls."""

    fetcher: Fetcher
    quarantine: Quarantine
    gate: Gate
    ledger: Ledger
    new_settlement: Callable[..., Settlement]
    #: Fetches a page without a lease. The second argument says whether to render it.
    refetch: Callable[[Task, bool], Awaitable[Response]]
    log_in: Callable[[], Awaitable[None]] | None


@contextlib.asynccontextmanager
async def open_fetching(
    plan: Plan,
    frontier: Frontier,
    world: World,
    say: Callable[[str], None],
    kept: "KeptAnswers | None",
    size_limit: Callable[[Task, Response], int],
) -> AsyncIterator[Fetching]:
    job, clock = plan.job, world.clock
    async with contextlib.AsyncExitStack() as stack:
        source: Source | None = plan.archive
        if source is None:
            _, connections = plan_descriptors(job.workers)
            source = world.open_source(plan, connections, not frontier.is_remote, say)
            stack.callback(source.close)
        browsers = await stack.enter_async_context(contextlib.AsyncExitStack())
        spawn = await stack.enter_async_context(spawning())
        steps = plan.code.download
        gate = Gate(job, source, frontier, plan.credentials, size_limit, steps, clock, say)
        trials = await frontier.trials() if plan.needs.credentials else {}
        parts = _Parts(plan, frontier, gate, Ledger(), _may_repeat(plan, trials), clock, say)

        browser = _open_browser(parts, world, browsers) if job.renders else None
        login_probe = None
        if plan.credentials.may_be_login or job.logged_in:
            login_probe = _login_probe(parts, browser[0].sign_in if browser else None)
        walls = WallProbe(gate, frontier, parts.ledger, parts.may_repeat, clock, job.accept_changes)
        probes: list[Probe] = [login_probe, walls] if login_probe else [walls]

        # The fetchers, from the inside out.
        fetcher: Fetcher = Downloader(gate, frontier, parts.may_repeat, clock)
        if plan.needs.credentials:
            fetcher = _only_reading(fetcher, parts, trials, walls)
        if login_probe:
            from tornado_crawl.verify.login.layer import LoggedIn

            fetcher = LoggedIn(fetcher, login_probe.login, frontier)
        fetcher = quarantine = Quarantine(fetcher, probes, gate, frontier, clock, spawn, say)
        renderer = None
        if browser:
            fetcher = renderer = _renderer(fetcher, parts, *browser, login_probe)
            probes = probes + renderer.probes
            if plan.needs.mirror and not plan.needs.credentials:
                from tornado_crawl.render.reuse import Reuse

                fetcher = Reuse(fetcher, frontier)

        async def refetch(task: Task, renders: bool = True) -> Response:
            if login_probe and kept and kept.is_reading_again:  # which has put off its login
                await login_probe.login.get_ready(host_of(task.url))
            source = await gate.fetch(task)
            return await renderer.render(task, source) if renderer and renders else source

        is_healthy, log_in = walls.canaries.is_healthy, None
        new_settlement = partial(Settlement, probes, render=refetch, is_healthy=is_healthy)
        if login_probe and not (kept and kept.may_need_no_request):
            log_in = login_probe.login.log_in
        yield Fetching(fetcher, quarantine, gate, parts.ledger, new_settlement, refetch, log_in)


@contextlib.asynccontextmanager
async def build_engine(
    plan: Plan,
    frontier: Frontier,
    sink: Sink,
    world: World,
    say: Callable[[str], None],
    *,
    kept: "KeptAnswers | None" = None,
    is_known: Callable[[str], bool] = lambda url: False,
    harvests: bool = True,
    new_engine: Callable[..., Engine] = Engine,
    open_fetching: Callable[..., AbstractAsyncContextManager[Fetching]] = open_fetching,
) -> AsyncIterator[Engine]:
    """Yield an engine that is ready to run, and afterwards close what it has used.

    `kept` is what a local state knows of earlier answers, and `is_known` says which URLs it has.
    A node that `harvests` nothing commits its responses for another to read.
    """
    job, clock = plan.job, world.clock
    workers, _ = plan_descriptors(job.workers)
    if workers < job.workers:
        say(f"The limit on open files (ulimit -n) allows only {workers} workers.")
    async with (
        open_fetching(plan, frontier, world, say, kept, plan.harvester.size_limit) as fetching,
        spawning() as spawn,
    ):
        fetcher, quarantine = fetching.fetcher, fetching.quarantine
        processes = processes_for(job, plan.needs, plan.harvester, spawn, world.cores())
        harvest = _harvest_by(processes, plan) if harvests else _leave_unread
        trust = None
        if kept:
            from tornado_crawl.refresh.cache import Cache
            from tornado_crawl.refresh.history import History

            harvest = History(kept, processes.harvest, fetching.refetch, clock).harvest
            if kept.trusts_sitemaps:
                from tornado_crawl.refresh.trust import SitemapTrust

                fetch, ledger = fetching.gate.fetch, fetching.ledger
                fetcher = trust = SitemapTrust(
                    fetcher, harvest, kept, plan.starts, fetch, frontier, ledger, clock, say
                )
                harvest = trust.harvest
            fetcher = Cache(fetcher, kept, frontier)

        resolver = Resolver(job, plan.starts, plan.code.resolve, plan.needs, is_known)
        dispatcher = Dispatcher(job, plan.starts, resolver, plan.code.dispatch)
        own_probes = [trust] if trust else []
        settlement = fetching.new_settlement(fetching.ledger, frontier, own_probes=own_probes)
        usher = _usher(plan, frontier, kept, clock) if harvests else None
        committer = Committer(
            frontier, sink, dispatcher, resolver, usher, settlement, processes.know, clock
        )
        engine = new_engine(
            frontier, fetcher, quarantine, harvest, committer, sink, workers, clock, say
        )
        if fetching.log_in:
            await fetching.log_in()
        if trust:
            await trust.begin()
        yield engine
        if engine.phase is Phase.FINISHED:
            settlement.conclude()


class _Parts(NamedTuple):
    """What most features need."""

    plan: Plan
    frontier: Frontier
    gate: Gate
    ledger: Ledger
    may_repeat: Callable[[Task], bool]
    clock: Clock
    say: Callable[[str], None]


def _usher(
    plan: Plan, frontier: Frontier, kept: "KeptAnswers | None", clock: Clock
) -> Usher | None:
    """A listing has its own order. And where all comes out at the end, only a limit needs one."""
    job, needs = plan.job, plan.needs
    is_a_draft = kept and (kept.is_refresh or kept.is_reading_again)
    if needs.listing or needs.audit or job.from_ or (is_a_draft and job.max_pages is None):
        return None
    was_read = kept.store.drafts.published_page if kept and kept.is_reading_again else None
    return Usher(frontier, job.max_pages, was_read, clock)


def _may_repeat(plan: Plan, trials: dict[str, Trial]) -> Callable[[Task], bool]:
    """A start URL or a handler's request may be an order, which must be given only once."""
    has_credentials = plan.needs.credentials
    sign = actions.address_sign if has_credentials else actions.strong_sign
    # Unless one of these has a say, a link that was admitted has been found harmless.
    judges_all = bool(plan.job.allow_action or plan.code.resolve)

    def may_repeat(task: Task) -> bool:
        if trials and any(task.url in trial.sent for trial in trials.values()):
            return False
        is_judged = task.depth and not (judges_all or task.by_handler or task.chain)
        is_judged = is_judged and (task.vetted or not has_credentials)
        return task.only_asks and bool(is_judged or task.as_guest or not sign(task.url))

    return may_repeat


def _only_reading(
    inner: Fetcher, parts: _Parts, trials: dict[str, Trial], walls: WallProbe
) -> Fetcher:
    from tornado_crawl.download.evidence import Evidence
    from tornado_crawl.download.guests import Guests
    from tornado_crawl.download.referrers import Referrers
    from tornado_crawl.download.trials import Trials
    from tornado_crawl.download.vetting import Vetting

    plan, frontier, gate, _, _, clock, say = parts
    rules, referrers = read_only_for(plan.job, plan.needs, plan.starts), Referrers(gate)
    evidence = Evidence(referrers, walls.may_be_a_wall)
    inner = Trials(inner, rules, evidence, frontier, trials, plan.job.timeout, clock, say)
    inner = Guests(inner, referrers, frontier)
    starts, has_handler = set(plan.starts.plain), plan.needs.handler
    return Vetting(inner, rules, referrers, frontier, gate.health, starts, has_handler)


def _login_probe(parts: _Parts, sign_in_by_browser: "SignIn | None") -> "LoginProbe":
    from tornado_crawl.auth.signin import sign_in
    from tornado_crawl.verify.login.keeper import Login
    from tornado_crawl.verify.login.probe import LoginProbe

    plan, frontier, gate, ledger, may_repeat, clock, say = parts
    mark = None if plan.needs.render else plan.job.logged_in  # or the built page must have it
    login = Login(
        plan.credentials, mark, gate, sign_in_by_browser or sign_in, may_repeat, clock, say
    )
    return LoginProbe(login, plan.job, gate, frontier, ledger, may_repeat, clock)


def _open_browser(
    parts: _Parts, world: World, stack: contextlib.AsyncExitStack
) -> "tuple[PageBuilder, Loader]":
    from tornado_crawl.render.loader import Loader
    from tornado_crawl.render.orders import Receipts

    loader = Loader(parts.plan.job, parts.gate, parts.clock, Receipts(parts.frontier))
    browser = world.open_browser(parts.plan, parts.gate.source, loader, parts.say)
    stack.push_async_callback(browser.close)
    stack.callback(loader.close)
    return browser, loader


def _renderer(
    inner: Fetcher,
    parts: _Parts,
    browser: "PageBuilder",
    loader: "Loader",
    login_probe: "LoginProbe | None",
) -> "Renderer":
    from tornado_crawl.render.loads import LoadProbe
    from tornado_crawl.render.member import MembersView
    from tornado_crawl.render.policy import Policy
    from tornado_crawl.render.renderer import Renderer

    plan, frontier, gate, ledger, may_repeat, clock, say = parts
    job, login = plan.job, login_probe.login if login_probe else None
    build = partial(browser.build, log_in=login.log_in if login else None)
    load_probe = LoadProbe(ledger, may_repeat, job.retries, clock)
    policy = Policy(job, plan.needs, build, frontier, ledger, say)
    probes, build_if_needed = [load_probe, *policy.probes], policy.build_if_needed
    if login:
        build_if_needed = MembersView(build_if_needed, browser, login, job, gate, clock, say).build
    return Renderer(inner, build_if_needed, build, loader, load_probe, login_probe, probes)


def _harvest_by(processes: Processes, plan: Plan) -> Harvest:
    async def with_response(lease: Lease, response: Response) -> Result:
        result = await processes.harvest(lease.task, response)
        result.response = response
        return result

    if plan.needs.responses or plan.job.screenshots:
        return with_response
    return lambda lease, response: processes.harvest(lease.task, response)


async def _leave_unread(lease: Lease, response: Response) -> Result:
    return Result(lease.task, None, [], Notes(), response)
