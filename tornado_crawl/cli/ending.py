"""The summary that a command prints when its crawl ends."""

import shlex
from dataclasses import replace

from tornado_crawl.job.options import Job
from tornado_crawl.model.summary import NOFOLLOW, RefusedShape, Summary
from tornado_crawl.store.queries import ACTIONS
from tornado_crawl.traps.variants import is_learnt

_MOST_ROWS = 10


def describe(summary: Summary) -> str:
    """Say what was fetched, what failed and why, and what was not followed."""
    outcomes = ", ".join(f"{n:,} {name}" for name, n in summary.outcomes.items())
    speed = f"in {summary.elapsed:.2f} s ({summary.fetched / summary.elapsed:,.0f} a second)"
    if summary.fetched < summary.records:
        speed = f"({summary.fetched:,} of them in this run of {summary.elapsed:.2f} s)"
    lines = [f"{urls(summary.records)} {speed}{': ' if outcomes else ''}{outcomes}."]
    if summary.unchanged:
        lines.append(f"{summary.unchanged:,} were unchanged.")
    if count := summary.kept_by_sitemap:
        lines.append(f"{count:,} were kept without a request: the sitemap's lastmod has not moved.")
    if summary.stale:
        lines.append(f"{summary.stale:,} failed and keep their last good values, marked as stale.")
    if count := summary.as_guest:
        pages = "1 page is" if count == 1 else f"{count:,} pages are"
        lines.append(f"{pages} a guest's view, marked as_guest: the link looks like an order.")
    if summary.changes:
        lines.append(", ".join(f"{n:,} {name}" for name, n in summary.changes.items()) + ".")
    if size := summary.body_bytes:
        amount = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{max(1, size / 1e3):.0f} kB"
        lines.append(f"The state keeps the bodies, in {amount}.")
    if summary.rendered:
        endings = ", ".join(f"{n:,} {name}" for name, n in summary.rendered.items())
        lines.append(f"Rendered {urls(sum(summary.rendered.values()))}: {endings}.")
    if count := summary.script_built:
        pages = "1 page looks" if count == 1 else f"{count:,} pages look"
        lines.append(f"{pages} script-built. To run the scripts in a browser, add --render.")
    causes = {cause: (n, summary.examples.get(cause, "")) for cause, n in summary.causes.items()}
    lines += _table("Failures:", causes)
    lines += _table("Links not followed:", summary.refusals)
    lines += _refused_shapes(summary.refused_shapes)
    if NOFOLLOW in summary.refusals:
        lines.append("A robots nofollow cut the crawl short. --ignore-robots follows such links.")
    if any(map(is_learnt, summary.refusals)):
        lines.append("To follow links that seem to show nothing new, add --keep-param NAME or '*'.")
    if summary.unmatched_fields and summary.outcomes.get("ok"):
        lines.append(f"These fields never matched: {', '.join(summary.unmatched_fields)}.")
    lines += summary.remarks
    if summary.ending == "finished" and summary.exit_status:
        lines.append(summary.problem or "")
    return "\n".join(lines)


def how_to_go_on(summary: Summary, job: Job) -> str:
    lines = [f"Gave up on {host}: {why}." for host, why in summary.abandoned.items()]
    lines.append(replace(summary, error=None).problem or "")
    if summary.shortfall:
        lines.append("If that is as it should be, add --accept-changes.")
    if summary.state:
        changes = "" if job.state_path else f" with --state {summary.state}"
        changes += " without --overwrite" if job.overwrite else ""
        lines.append(f"To resume, run the same command again{changes}")
    return "\n".join(lines)


def urls(count: int) -> str:
    return f"{count:,} URL{'' if count == 1 else 's'}"


def _refused_shapes(shapes: list[RefusedShape]) -> list[str]:
    if not shapes:
        return []
    lines = [f"Links that {ACTIONS}, each with the option that would follow them:"]
    for shape in shapes[:_MOST_ROWS]:
        lines.append(f"{shape.links:>9,}  {shape.sign}, as in {shape.example[:200]}")
        lines.append(f"{'':>9}    --allow-action {shlex.quote(shape.pattern)}")
    if rest := shapes[_MOST_ROWS:]:
        lines.append(f"{sum(shape.links for shape in rest):>9,}  others")
    return lines


def _table(title: str, rows: dict[str, tuple[int, str]]) -> list[str]:
    ranked = sorted(rows.items(), key=lambda row: -row[1][0])
    lines = [
        f"{count:>9,}  {name}{', as in ' if example else ''}{example[:200]}"
        for name, (count, example) in ranked[:_MOST_ROWS]
    ]
    if rest := ranked[_MOST_ROWS:]:
        lines.append(f"{sum(count for _, (count, _) in rest):>9,}  others")
    return [title, *lines] if lines else []
