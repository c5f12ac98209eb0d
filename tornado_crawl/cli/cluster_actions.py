"""What each `cluster` command does with its flags, what it prints, and its exit status."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from tornado_crawl.cli.ending import urls
from tornado_crawl.cli.options import given_options
from tornado_crawl.cli.running import stopping_on_signals, write_stdout
from tornado_crawl.cluster import crawls, status
from tornado_crawl.cluster.crawls import Crawl
from tornado_crawl.cluster.spec import NodeSettings, checked_nodes, checked_roles
from tornado_crawl.engine.crawler import run_on_new_loop
from tornado_crawl.frontier.redis.address import parse_address
from tornado_crawl.frontier.redis.client import RedisClient
from tornado_crawl.job import values
from tornado_crawl.job.options import Job, checked, flag
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.summary import NO_ITEMS
from tornado_crawl.outputs.formats import text_lines
from tornado_crawl.terminal import printable, tell

Say = Callable[[str], None]
Typed = dict[str, Any]

_USUAL_LEASE = 10.0
_SHORTEST_LEASE = 0.5
#: How long a command that someone is waiting for bears with a failover.
_BRIEF_PATIENCE = 30.0
_STATE_SUFFIXES = (".crawl", ".state")


def run(action: str, typed: Typed) -> int:
    name, url = typed.pop("name"), typed.pop("redis")
    if name is not None:
        crawls.checked_name(name)
    if not url:
        raise UsageError("Say where Redis is, with --redis URL or TORNADO_CRAWL_REDIS.")
    say: Say = (lambda _: None) if typed.get("quiet") else tell
    patience = _seconds("redis_patience", typed.pop("redis_patience", _BRIEF_PATIENCE))
    address = parse_address(url)

    async def connected() -> int:
        async with RedisClient(address, patience, say) as client:
            return await _ACTIONS[action](client, name, typed, say)

    return run_on_new_loop(connected())


def _seconds(name: str, value: object) -> float:
    try:
        return float(values.seconds().convert(value))
    except ValueError as error:
        raise UsageError(f"{flag(name)}: {error}") from None


async def _submit(client: RedisClient, name: str, typed: Typed, say: Say) -> int:
    from tornado_crawl.cluster.submit import prepare, submit

    options = given_options(typed, other_keys=("nodes", "lease"))
    nodes = checked_nodes(options.pop("nodes", {}))
    lease = _seconds("lease", options.pop("lease", _USUAL_LEASE))
    if lease < _SHORTEST_LEASE:
        raise UsageError(f"--lease: the least is {_SHORTEST_LEASE} seconds.")
    plan, spec = prepare(Job.from_options(options), lease, nodes, say)
    with contextlib.closing(plan.starts):
        is_new = await submit(client, name, plan, spec)
    say(
        f"{'Submitted' if is_new else 'Resumed'} {name}. "
        f"On each machine, run: tornado-crawl cluster node {name}"
    )
    return 0


async def _node(client: RedisClient, name: str, typed: Typed, say: Say) -> int:
    from tornado_crawl.cluster.node import Node, NodeOptions

    numbers = {n: typed[n] and checked(n, typed[n]) for n in ("workers", "processes")}
    options = NodeOptions(
        NodeSettings(checked_roles(typed["roles"]) if typed["roles"] else None, **numbers),
        name=typed["node"] and printable(typed["node"]),
        stay=typed["stay"],
        allow_handlers=typed["allow_handlers"],
        allow_env=[part.strip() for given in typed["allow_env"] for part in given.split(",")],
        cookies=checked("cookies", typed["cookies"]),
        browser=checked("browser", typed["browser"]),
        join_timeout=checked("join_timeout", typed["join_timeout"]),
        verbose=typed["verbose"],
    )
    node = Node(client, options, say)
    with stopping_on_signals(node.stop):
        standing = await node.run(name)
    if node.elapsed:
        done, elapsed = node.report.done, node.elapsed
        say(f"This node did {urls(done)} in {elapsed:.2f} s ({done / elapsed:,.0f} a second).")
    if node.was_interrupted or standing is None:
        return 130
    if standing.has_failed:
        tell("\n".join([*status.describe(name, standing), "No start URL could be fetched."]))
        return 1
    if not (standing.remaining or standing.broken_listings):
        say("\n".join([status.headline(name, standing), *status.actions_refused(standing)]))
        return 0
    # Even with --quiet, a node does not leave work behind without a word.
    lines = ["The join timeout ended this node."] if node.timed_out else []
    tell("\n".join([*lines, status.headline(name, standing), *status.how_to_go_on(standing)]))
    return 3


async def _send(client: RedisClient, name: str, typed: Typed, say: Say) -> int:
    from tornado_crawl.cluster.submit import send

    if not (typed["urls"] or typed["input"]):
        raise UsageError("There is nothing to send: give a URL, or a list with -i.")
    crawl = await Crawl.open(client, name)
    count = await send(crawl, Job(typed["urls"], input=typed["input"]), say)
    say(f"Sent {urls(count)}. {status.headline(name, await crawl.standing())}")
    return 0


async def _status(client: RedisClient, name: str | None, typed: Typed, say: Say) -> int:
    names = [name] if name else await crawls.names_in(client)
    if not names:
        say(f"There is no crawl in {client.address.shown}.")
    for each in names:
        crawl = await (Crawl.open if name else Crawl.find)(client, each)
        if crawl is None:
            continue
        standing = await crawl.standing()
        if typed["json"]:
            write_stdout(msgspec.json.encode(status.as_data(each, standing)) + b"\n")
        else:
            lines = status.describe(each, standing) if name else [status.headline(each, standing)]
            write_stdout(text_lines(lines))
    return 0


async def _export(client: RedisClient, name: str, typed: Typed, say: Say) -> int:
    from tornado_crawl.cluster.export import Export

    states = [path for path in typed["output"] if path.lower().endswith(_STATE_SUFFIXES)]
    outputs = [path for path in typed["output"] if path not in states]
    states += filter(None, [typed["state"]])
    if len(states) > 1:
        raise UsageError(f"An export has one state file, not {' and '.join(states)}.")
    crawl = await Crawl.open(client, name)
    wanted = {option: typed[option] for option in ("format", "markdown", "overwrite")}
    wanted |= {option: True for option in ("items_only", "raw_csv") if typed[option]}
    job = crawl.spec.job(output=outputs, state=next(iter(states), None), **wanted)
    export = Export(crawl, job, typed["drain"], typed["follow"], write_stdout)
    with stopping_on_signals(export.stop):
        standing = await export.run()
    if export.is_stopped:
        return 130
    exported = f"Exported {urls(export.count)}. {status.headline(name, standing)}"
    say("\n".join([exported, *export.remarks, *status.actions_refused(standing)]))
    if standing.was_drained and export.count < standing.records:
        tell("Some records are missing here: an export with --drain has taken them out of Redis.")
    if export.lacks_items:
        tell(NO_ITEMS)
        return 1
    if export.shortfall:
        tell(f"The crawl was cut short: {export.shortfall.where}.")
        return 3
    return 3 if typed["follow"] and standing.remaining else 0


async def _stop(client: RedisClient, name: str, typed: Typed, say: Say) -> int:
    crawl = await Crawl.open(client, name)
    if crawl.state == "submitting":
        raise UsageError(f"The crawl {name} has not started: it is not wholly submitted.")
    await crawl.set_state("stopped")
    say(f"Stopped {name}. To resume, submit the same job again and start the nodes.")
    return 0


async def _delete(client: RedisClient, name: str, typed: Typed, say: Say) -> int:
    await crawls.delete(client, name)
    say(f"Deleted {name}.")
    return 0


_ACTIONS: dict[str, Callable[[RedisClient, Any, Typed, Say], Awaitable[int]]] = {
    "submit": _submit,
    "node": _node,
    "send": _send,
    "status": _status,
    "export": _export,
    "stop": _stop,
    "delete": _delete,
}
