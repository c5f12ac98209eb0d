"""Writes the tables in options.md from the fields of `Job`. Run it after changing an option."""

from itertools import groupby
from pathlib import Path

from tornado_crawl.job.options import DEFAULTS, OPTIONS, flag

PAGE = Path(__file__).with_suffix(".md")


def row(name: str) -> str:
    about, default = OPTIONS[name], DEFAULTS[name]
    usage = f"{about.short + ', ' if about.short else ''}{flag(name)} {about.kind.metavar}".strip()
    usage += f", --no-{flag(name)[2:]}" if about.kind.can_be_off else ""
    shown = f"{default:g}" if isinstance(default, float) else default or ""
    cells = [f"`{usage}`", "repeats" if about.kind.repeats else str(shown), about.help]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def page() -> str:
    """The page's own prose, and then a table for each group of options."""
    flags = [name for name, about in OPTIONS.items() if about.group]
    first_heading = f"\n## {OPTIONS[flags[0]].group}\n"
    lines = [PAGE.read_text(encoding="utf-8").partition(first_heading)[0]]
    for group, names in groupby(flags, key=lambda name: OPTIONS[name].group):
        lines += [f"## {group}\n", "| Option | Default | Meaning |", "|---|---|---|"]
        lines += [*map(row, names), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
