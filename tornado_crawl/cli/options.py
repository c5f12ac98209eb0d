"""Builds click options from the fields of `Job`, and a job from what was typed."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import click

from tornado_crawl.job.options import DEFAULTS, OPTIONS, WHAT, checked, flag
from tornado_crawl.model.errors import UsageError

#: The help lists these first, and leaves them out of their own groups.
_MOST_USED = (
    *("output", "field", "each", "next", "follow", "markdown", "render"),
    *("depth", "max_pages", "include", "exclude", "workers", "delay", "login", "form", "refresh"),
)
#: These look as if they could be repeated, and taking only the last would lose pages unseen.
_ONLY_ONCE = ("from_", "input", "cookies", "next", "follow")


class JobCommand(click.Command):
    """A command that takes a job's options, and lists them in groups under its examples."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        leading = _MOST_USED if self.name == "crawl" else ()
        places = {name: place for place, name in enumerate(leading)}
        for parameter in sorted(self.get_params(ctx), key=lambda p: places.get(p.name or "", 99)):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                group = "Most used" if parameter.name in places else _group_of(parameter)
                groups.setdefault(group, []).append(row)
        for title, rows in groups.items():
            with formatter.section(title):
                formatter.write_dl(rows, col_max=26)


def _group_of(option: click.Option) -> str:
    if about := OPTIONS.get(option.name or ""):
        return about.group
    if option.name == "job":
        return WHAT
    return "Other options" if option.is_eager else "Options"  # --help is eager


def job_options(
    without: Collection[str] = (), hidden: Collection[str] = ()
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a command `--job` and a flag for each option of a job."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for name, about in reversed(OPTIONS.items()):
            if about.group and name not in without:
                function = _option(name, name in hidden)(function)
        about_job = "Read options from a TOML file; flags override it."
        return click.option("--job", metavar="FILE.toml", help=about_job)(function)

    return decorate


def _option(name: str, is_hidden: bool) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    about, default = OPTIONS[name], DEFAULTS[name]
    shown = f"{default:g}" if isinstance(default, float) else default
    notes = f" [{shown}]" if default else " [repeatable]" if about.kind.repeats else ""
    off = f"/--no-{flag(name)[2:]}" if about.kind.can_be_off else ""
    return click.option(
        *filter(None, (about.short, flag(name) + off)),
        name,
        is_flag=not about.kind.metavar,
        metavar=about.kind.metavar,
        multiple=about.kind.repeats or name in _ONLY_ONCE,
        callback=_only_value if name in _ONLY_ONCE else None,
        default=None,
        help=about.help + notes,
        hidden=is_hidden,
    )


def _only_value(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(set(values)) > 1:
        name = flag(option.name or "")
        raise UsageError(f"{name} can be given only once, but has {' and '.join(values)}.")
    return values[0] if values else None


def given_options(typed: Mapping[str, Any], other_keys: Collection[str] = ()) -> dict[str, Any]:
    """Merge the flags that were typed over the job file, if there is one."""
    flags = {name: value for name, value in typed.items() if value not in (None, (), False)}
    flags |= {n: False for n, o in OPTIONS.items() if o.kind.can_be_off and typed.get(n) is False}
    if "job" not in flags:
        return flags
    from tornado_crawl.job.jobfile import read_job_file

    from_file = read_job_file(flags.pop("job"), other_keys)
    for name in flags.keys() & from_file.keys():
        if isinstance(DEFAULTS.get(name), dict):  # a flag replaces only the entry of its own name
            flags[name] = {**from_file[name], **checked(name, flags[name])}
    return {**from_file, **flags}
