"""How a crawl stands, in words and as JSON."""

from typing import Any

import msgspec

from tornado_crawl.cluster.crawls import Standing
from tornado_crawl.frontier.redis.frontier import ROLES
from tornado_crawl.model.summary import ALLOW_ACTIONS, counts
from tornado_crawl.store.queries import ACTIONS

_MOST_CAUSES = 10


def headline(name: str, standing: Standing) -> str:
    nodes = len(standing.nodes)
    return (
        f"{name}: {standing.state}, {standing.records:,} done, {standing.remaining:,} to go, "
        f"{nodes} node{'' if nodes == 1 else 's'}"
    )


def describe(name: str, standing: Standing) -> list[str]:
    lines = [headline(name, standing)]
    if outcomes := counts(standing.tally, "outcome"):
        lines.append("Outcomes: " + ", ".join(f"{n:,} {kind}" for kind, n in outcomes.items()))
    if causes := list(counts(standing.tally, "cause").items())[:_MOST_CAUSES]:
        lines += ["Failures:", *(f"{n:>9,}  {cause}" for cause, n in causes)]
    lines += actions_refused(standing)
    if standing.unharvested:
        lines.append(f"Downloaded and not yet harvested: {standing.unharvested:,}")
    if standing.nodes:
        width = max(len(node.name) for node in standing.nodes)
        lines.append("Nodes:")
        lines += [
            f"  {node.name:<{width}}  {','.join(node.roles):<16}  {node.workers:>5,} workers  "
            f"{node.done:>9,} done  {node.rate:>7,.1f} pages/s"
            for node in standing.nodes
        ]
    lines += [f"No node has the {role} role." for role in missing_roles(standing)]
    return lines + how_to_go_on(standing)


def actions_refused(standing: Standing) -> list[str]:
    """Redis keeps no set of refused links, so one that several nodes met counts for each."""
    count = standing.tally[ACTIONS]
    lines = [f"Links not followed, as they {ACTIONS}: {count:,}", ALLOW_ACTIONS] if count else []
    if guests := standing.tally["as_guest"]:
        lines.append(f"Pages that are a guest's view, marked as_guest: {guests:,}")
    return lines + standing.warnings


def missing_roles(standing: Standing) -> list[str]:
    """Name the roles for lack of which a running crawl cannot go on."""
    filled = {role for node in standing.nodes for role in node.roles}
    is_needed = standing.state == "running" or (standing.state == "finished" and filled)
    return [role for role in ROLES if is_needed and role not in filled]


def how_to_go_on(standing: Standing) -> list[str]:
    lines = [f"Gave up on {host}: {why}." for host, why in standing.abandoned.items()]
    if count := standing.broken_listings:
        lines.append(
            f"The crawl was cut short: {count:,} listing(s) break off at a page that failed."
        )
    if count or standing.state in ("stopped", "hosts down"):
        lines.append("To resume, submit the same job again and start the nodes.")
    return lines


def as_data(name: str, standing: Standing) -> dict[str, Any]:
    return {
        "name": name,
        "state": standing.state,
        "done": standing.records,
        "remaining": standing.remaining,
        "unharvested": standing.unharvested,
        "outcomes": counts(standing.tally, "outcome"),
        "causes": counts(standing.tally, "cause"),
        "actions_refused": standing.tally[ACTIONS],
        "warnings": standing.warnings,
        "nodes": msgspec.to_builtins(standing.nodes),
        "missing_roles": missing_roles(standing),
        "abandoned": standing.abandoned,
    }
