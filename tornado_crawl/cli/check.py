"""`tornado-crawl check URL|FOLDER`: finds broken links."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Any

import click

from tornado_crawl.audit import github
from tornado_crawl.audit.check import Check
from tornado_crawl.audit.findings import SIGNATURE, WRITERS, writer_of
from tornado_crawl.cli.ending import urls
from tornado_crawl.cli.options import JobCommand, given_options, job_options
from tornado_crawl.cli.running import run_crawl, write_stdout
from tornado_crawl.engine.crawler import run_on_new_loop
from tornado_crawl.job.options import Job, Trait, options_with
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.summary import Summary
from tornado_crawl.outputs.choose import check_paths
from tornado_crawl.outputs.export import check_target, write_file
from tornado_crawl.terminal import tell
from tornado_crawl.urls import hide_credentials, typed_url
from tornado_crawl.urls.hosting import NO_ORIGIN, PAGE_ENDINGS

_HELP = """\b
Check a site's links, images, scripts, style sheets and anchors. Examples:
  tornado-crawl check https://example.org/ -o links.xml
  tornado-crawl check docs/_build/html --no-external --base-url https://example.org/docs/

Links to other sites are checked once and not followed.
"""
_EPILOG = "Exit status: 0 nothing broken, 1 broken links, 2 bad usage, 3 the check is incomplete."
_NOT_FOR_A_CHECK = options_with(Trait.READING | Trait.WRITING)


@click.command(cls=JobCommand, help=_HELP, epilog=_EPILOG)
@click.argument("urls", nargs=-1, metavar="URL...|FOLDER")
@click.option("--no-external", is_flag=True, help="Leave links to other sites alone.")
@click.option("--no-anchors", is_flag=True, help="Do not check the part of a link after #.")
@click.option(
    "--base-url",
    metavar="URL",
    help="Where the folder will be published. Left out: as its canonical links or sitemap say.",
)
@click.option(
    "-o",
    "--output",
    "reports",
    type=click.Path(path_type=Path),
    metavar="FILE",
    multiple=True,
    help="Write the findings to a .jsonl, .csv, .xml (JUnit) or .txt file. [repeatable]",
)
@click.option(
    "--format", "style", type=click.Choice(list(WRITERS)), help="Print them in this format. [text]"
)
@job_options(without=_NOT_FOR_A_CHECK)
def command(no_external: bool, reports: tuple[Path, ...], style: str | None, **typed: Any) -> int:
    # A crawl's job file may lend its URLs and its login, but never its outputs or its state.
    given = given_options(typed, ["base_url"])
    options = {k: v for k, v in given.items() if k not in _NOT_FOR_A_CHECK}
    options |= {"state": typed["state"], "check": "internal" if no_external else "all"}
    job = Job.from_options(options)
    if not (job.urls or job.input or job.from_):
        raise UsageError("There is nothing to check: give a URL or a folder.")
    writers = {path: writer_of(path) for path in reports}
    check_paths(job, reports)
    for path in reports:
        check_target(path, job.overwrite, ours=SIGNATURE)
    if folder := _folder_of(job):
        from tornado_crawl.audit.folder import job_for_folder

        job = job_for_folder(job, folder, (lambda _: None) if job.quiet else tell)

    summary, check = run_on_new_loop(_run(job))
    for path, writer in writers.items():
        write_file(path, [writer(check, True)])
    with contextlib.suppress(BrokenPipeError):  # the exit status must still tell
        _print(check, style or (None if job.quiet and reports else "text"))
    if not job.quiet:
        tell(_conclusion(check))
    if check.count("broken") and summary.ending != "interrupted":
        return 1
    return summary.exit_status or (3 if check.shortfalls else 0)


def _folder_of(job: Job) -> str | None:
    names = [name for name in job.urls if "://" not in name]
    for name in names:
        if os.path.isdir(name):
            return name
        if name.lower().endswith(PAGE_ENDINGS) and os.path.isfile(name):
            raise UsageError(f"{name} is a file. Give its folder: {Path(name).parent}")
        if job.base_url or typed_url(name) is None:
            raise UsageError(f"{hide_credentials(name)[:200]!r} is neither a folder nor a URL.")
    return None


async def _run(job: Job) -> tuple[Summary, Check]:
    def with_file_names(text: str) -> str:
        if not (job.folder and job.base_url):
            return text
        return text.replace(job.base_url, os.path.join(job.folder, ""))

    checks: list[Check] = []
    summary = await run_crawl(job, None, lambda store: checks.append(Check(store)), with_file_names)
    return summary, checks[0]


def _print(check: Check, style: str | None) -> None:
    findings = WRITERS[style](check, False) if style else b""
    if not github.is_running():
        write_stdout(findings)
    elif style in ("text", None):
        write_stdout(github.disarmed(findings) + github.annotations(check))
    else:  # a program is reading stdout, and the runner reads stderr too
        sys.stderr.buffer.write(github.annotations(check))
        sys.stderr.flush()
        write_stdout(findings)


def _conclusion(check: Check) -> str:
    lines = []
    broken, unverified = check.count("broken"), check.count("unverified")
    for decoy in check.verdicts.soft_404s[:3]:
        answer = f"a redirect to {decoy.redirect_to}" if decoy.redirect_to else decoy.status
        lines.append(
            f"This site answers {answer} for missing pages (a soft 404), as for {decoy.url}. "
            "Links that get the same answer are listed as unverified; other dead ones may pass."
        )
    if check.nofollow_pages:
        # Only a state of format 1 has obeyed a folder's marks.
        remedy = "--refresh" if check.coverage.folder else "--ignore-robots"
        lines.append(
            f"The links of {check.nofollow_pages:,} nofollow page(s) were not checked. "
            f"To check them, add {remedy}."
        )
    if check.has_strays:
        lines.append(
            "If a link is meant to lead out of the folder, write its host too, or use --exclude."
        )
    if broken and check.coverage.base_url == f"{NO_ORIGIN}/":
        lines.append("The folder was taken for the root of a site. If it is not, add --base-url.")
    ending = ", but the check is incomplete" if check.shortfalls else ""
    checked = urls(check.urls)
    lines.append(f"Checked {checked}: {broken:,} broken, {unverified:,} unverified{ending}.")
    return "\n".join(lines)
