"""Which options a session's calls share, and which each crawl may have for itself."""

from collections.abc import Mapping
from typing import Any

from tornado_crawl import urls
from tornado_crawl.engine.crawler import job_of
from tornado_crawl.job.options import ACCESS, OPTIONS, PACE, RENDER, Job, flag
from tornado_crawl.job.ranges import UrlRange
from tornado_crawl.model.errors import UsageError

_SHARED = {name for name, option in OPTIONS.items() if option.group in (PACE, RENDER, ACCESS)}
_SHARED = (_SHARED | {"allow_action", "max_size"}) - {"processes"}
#: A single page has a use for these too, and a crawl may have others.
_ALSO_FOR_PAGES = ("exclude", "content", "drop", "no_markdown_links", "accept_changes", "steps")
#: A browser clicks through a listing by these, and gathers the rows that it scrolls past.
_ALSO_FOR_THE_BROWSER = ("next", "each", "table", "field")
_NEVER = ("from_", "screenshots", "check", "folder")


def shared_job(options: Mapping[str, Any]) -> Job:
    """Return the job of a session's own engine. Its other options are defaults for its crawls."""
    job = job_of(options)
    _refuse_unsupported(job)
    for name, option in OPTIONS.items():
        if option.kind.is_path and getattr(job, name) and name not in (*_SHARED, "handler"):
            raise UsageError(f"{flag(name)} belongs to one crawl: give it to session.crawl().")
    if any(UrlRange(url).expands for url in job.urls):
        raise UsageError("A session's URLs name its sites. Give a range to session.crawl().")
    names = (*_SHARED, *_ALSO_FOR_PAGES, *(_ALSO_FOR_THE_BROWSER if job.renders else ()))
    values = {name: getattr(job, name) for name in names}
    sites = job.urls or ([job.login] if job.login else [])
    return Job(sites, **values, scope="any", format="markdown")


def lacks_a_site(job: Job) -> bool:
    """Whether it has credentials, and nothing says where they are to go."""
    return bool(job.header or job.auth or job.client_cert) and not job.urls


def crawl_options(
    shared: Job, defaults: Mapping[str, Any], url: Any, own: Mapping[str, Any]
) -> dict[str, Any]:
    options = {**defaults, **own, "urls": url}
    job = job_of(options)
    _refuse_unsupported(job)
    for name in _SHARED - {"workers"}:
        if getattr(job, name) != getattr(shared, name):
            raise UsageError(f"All calls of a session share {flag(name)}: give it to Session().")
    if job.steps.get("download") != shared.steps.get("download"):
        raise UsageError("All calls of a session share the download steps: give them to Session().")
    if job.renders and (job.archives or job.save or job.mirror):
        raise UsageError(
            "A session's browser keeps scripts between calls, so a copy would lack them. "
            "Use a Crawler for that."
        )
    if shared.scroll or shared.click or shared.next:
        for name in ("each", "table", *(["next"] if shared.next else [])):
            if getattr(job, name) != getattr(shared, name):
                raise UsageError(f"The browser acts on {flag(name)}: give it to Session().")
    for start in filter(None, map(urls.typed_url, job.urls)):
        refuse_password(start)
    if not job.state_path:
        options.setdefault("markdown", True)
    return options


def refuse_password(url: str) -> None:
    if urls.split_credentials(url)[1]:
        raise UsageError("All calls of a session share its passwords: give this one to Session().")


def _refuse_unsupported(job: Job) -> None:
    for name in _NEVER:
        if getattr(job, name):
            raise UsageError(f"A session cannot use {flag(name)}. Use a Crawler for that.")
