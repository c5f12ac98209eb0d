"""Words a watch's findings, for a terminal, a notebook or a page."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

from ..pictures.timeline import Timeline
from .holds import Hold
from .recorder import Recorder
from .sequences import Sequential
from .unawaited import Kind, Unawaited

MOST_ENTRIES = 12
_UNAWAITED: dict[Kind, tuple[str, str]] = {  # A heading, and the words before the last line.
    "forgotten": ("Never awaited:", ""),
    "failed": ("Failed, and nobody retrieved the exception:", "raised at"),
    "unfinished": ("Cut off, because the program ended first:", "still at"),
}


class Section(NamedTuple):
    heading: str
    entries: Sequence[str] = ()


NO_LOOP = Section("No event loop ran in the watched thread, so there is no timeline.")


def summary(recorder: Recorder) -> Section:
    return Section(
        f"{recorder.tasks:,} task{'s' * (recorder.tasks != 1)} in {recorder.seconds:.2f}s. "
        f"The loop was busy for {recorder.busy / recorder.seconds:.0%} of that time."
    )


def holds(found: Sequence[Hold], threshold: float, collection: float) -> Section:
    entries = []
    for hold in found:
        times = f" in {hold.count:,} steps, the longest {hold.longest:.3f}s" * (hold.count > 1)
        place = hold.line if hold.is_exact else f"somewhere after {hold.line}"
        entries.append(f"{hold.seconds:.2f}s{times}, by {hold.task}\n    {place}")
    if collection >= threshold:
        entries.append(f"{collection:.2f}s, by Python's garbage collector")
    if not entries:
        return Section(f"Nothing held the loop for {threshold:g}s.")
    return Section("Held the loop, so that no other task could run:", entries)


def crash(words: str) -> Section:
    return Section("The program crashed:", [words]) if words else Section("")


def unawaited(found: Sequence[Unawaited]) -> Iterator[Section]:
    for kind, (heading, last) in _UNAWAITED.items():
        entries = []
        for each in (each for each in found if each.kind == kind):
            lines = [f"{each.name}() {each.fate}" if each.name else each.fate, f"    {each.line}"]
            if each.times > 1:
                lines[0] += f" ({each.times:,} times)"
            if each.last_line not in (None, each.line):
                lines.append(f"    {last} {each.last_line}")
            entries.append("\n".join(lines))
        if entries:
            yield Section(heading, entries)


def sequential(found: Sequence[Sequential]) -> Section:
    entries = [
        f"{waits.count:,} waits took {waits.seconds:.2f}s, and the longest {waits.longest:.2f}s"
        f"\n    {waits.line}"
        for waits in found
    ]
    heading = "Awaited one by one. If their order does not matter, gather them:"
    return Section(heading if entries else "", entries)


def waits(lines: Sequence[str]) -> Section:
    return Section("At Ctrl-C:" if lines else "At Ctrl-C, no task was waiting.", lines)


def text(sections: Sequence[Section]) -> str:
    return "\n".join(line for s in sections if s.heading for line in [s.heading, *_lines(s)])


def html(timeline: Timeline, sections: Sequence[Section]) -> str:
    parts = []
    for section in sections:
        if section.entries:
            body = escape("\n".join(_lines(section)))
            parts.append(f"<p><b>{escape(section.heading)}</b></p>")
            parts.append(f'<pre style="white-space:pre-wrap;margin:0 0 1em">{body}</pre>')
        elif section.heading:
            parts.append(f"<p>{escape(section.heading)}</p>")
    if timeline.lanes:
        parts.append(timeline.html("The tasks' timeline"))
    return "\n".join(parts)


def page(title: str, body: str) -> str:
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="greenlet_sched">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title or "Watched")}</title>
<link rel="icon" href="data:,">
<style>
:root {{ color-scheme: light dark; font: 18px / 1.4 system-ui, sans-serif; }}
body {{ max-width: 1200px; margin: 1rem auto; padding: 0 1rem; }}
p {{ margin: .5em 0; }}
pre {{ font-size: 1rem; overflow-wrap: anywhere; }}
@media (min-width: 1001px) {{ img {{ width: 100%; }} }}
</style>
{body}
</html>
"""


def _lines(section: Section) -> list[str]:
    entries = list(section.entries)
    if len(entries) > MOST_ENTRIES:  # The last may be the verdict.
        entries[MOST_ENTRIES - 2 : -1] = [f"... and {len(entries) - MOST_ENTRIES + 1:,} more"]
    return [
        "  " + "".join(letter if letter.isprintable() else "?" for letter in line)
        for entry in entries
        for line in entry.split("\n")
    ]
