"""Follows a call's redirects as a crawl would, and makes a `Page` or an exception of the end."""

from collections.abc import Callable

from tornado_crawl.engine.plan import Plan
from tornado_crawl.engine.resolve import Resolver
from tornado_crawl.engine.session.shared import SharedEngine
from tornado_crawl.frontier.protocol import Batch
from tornado_crawl.harvest.page import Page
from tornado_crawl.model.errors import FetchError, HostDown, HttpError, Refused
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.messages import Lease, Response, Result, Task
from tornado_crawl.parsing.html import Html, is_html
from tornado_crawl.urls import host_of


async def page_at(url: str, engine: SharedEngine, say: Callable[[str], None]) -> Page:
    plan = engine.plan
    task = Task(url if plan.needs.render else url.partition("#")[0], seed=True, named=True)
    while True:
        response = engine.refusal(task) or await engine.believed(task)
        if response.rendering and response.rendering.warning:
            say(f"{task.url}: {response.rendering.warning}.")
        record = plan.harvester.bare_result(task, response).record
        assert record
        if record.outcome != "redirect":
            break
        task = await _next_hop(await plan.harvester.harvest(task, response), plan)

    cause = record.error or ""
    if record.outcome in ("disallowed", "skipped"):
        raise Refused(task.url, cause)
    if record.outcome == "failed":
        is_down = response.unreached and response.fault == "passing"
        raise (HostDown if is_down else FetchError)(task.url, cause, record.status)
    page = _page(task, response, plan)
    if record.outcome == "http_error":
        raise HttpError(task.url, cause, record.status, page)
    return page


async def _next_hop(redirect: Result, plan: Plan) -> Task:
    task, record = redirect.task, redirect.record
    if record and record.error:
        raise FetchError(task.url, record.error, record.status)
    batch = Batch([(Lease(task, 0, host_of(task.url), HostState(), 0), redirect)])
    await Resolver(plan.job, plan.starts, plan.code.resolve, plan.needs).add_links(batch)
    if not batch.tasks:
        raise Refused(batch.refusals[0].url, batch.refusals[0].reason)
    return batch.tasks[0]


def _page(task: Task, response: Response, plan: Plan) -> Page:
    html = Html(task.url, response) if response.body is not None and is_html(response) else None
    if html and html.problem:
        raise FetchError(task.url, html.problem, response.status)
    return Page(task, response, html, plan.job)
