"""Makes the job that checks a folder: every page in it is a start, under one base URL."""

import dataclasses
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from tornado_crawl.audit.base_url import checked_base_url, guess_base_url, sitemap_of
from tornado_crawl.job.options import Job, flag
from tornado_crawl.model.coverage import Coverage
from tornado_crawl.model.errors import UsageError
from tornado_crawl.store.state import Store
from tornado_crawl.urls import hosting, origin_of


def job_for_folder(job: Job, name: str, say: Callable[[str], None]) -> Job:
    if len(job.urls) > 1 or job.input or job.from_:
        raise UsageError("A folder is checked on its own, without URLs, a list or --from.")
    if job.depth == 0:
        raise UsageError("--depth 0 would check none of the folder's links.")
    try:
        pages = sorted(_pages_in(name))
    except OSError as error:
        raise UsageError(f"Cannot read the folder {error.filename}: {error.strerror}.") from None
    if not pages:
        raise UsageError(f"There is no HTML file in the folder {name}.")
    given = job.base_url and checked_base_url(job.base_url)
    kept = _kept_base_url(job, name, pages)
    base_url = given or kept or guess_base_url(Path(name), pages, say) or f"{hosting.NO_ORIGIN}/"
    urls = [hosting.url_of(base_url, page) for page in pages]
    for pattern in map(re.compile, job.exclude):
        urls = [url for url in urls if not pattern.search(url)]
    if job.include:
        urls = [url for url in urls if any(re.search(pattern, url) for pattern in job.include)]
    if not urls:
        flags = " with ".join(flag(name) for name in ("include", "exclude") if getattr(job, name))
        raise UsageError(f"{flags} leaves no page of {name} to check.")
    if job.sitemap:
        sitemap, entries = sitemap_of(Path(name))
        if entries:
            urls.append(base_url + sitemap)
        else:
            say(f"{name} has no sitemap.xml that lists a page.")
    return dataclasses.replace(
        job,
        urls=urls,
        sitemap=False,  # which would ask the published site for its robots.txt
        folder=name,
        base_url=base_url,
        scope="prefix",
        keep_param=["*"],  # a folder has an end, so no link need be taken for a variant
        # To read a file changes nothing, whatever it is called.
        allow_action=[*job.allow_action, f"^https?://{re.escape(base_url.partition('://')[2])}"],
        header={},  # these would go to the base URL's host, which the pages may have named
        auth=None,
    )


def _pages_in(folder: str, prefix: str = "", above: tuple[str, ...] = ()) -> Iterator[str]:
    """Symbolic links are followed, as a host follows them, but not round in a circle."""
    real = os.path.realpath(folder)
    if real in above:
        return
    with os.scandir(folder) as scan:
        entries = list(scan)
    for entry in entries:
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
            yield from _pages_in(entry.path, f"{prefix}{entry.name}/", (*above, real))
        elif entry.name.lower().endswith(hosting.PAGE_ENDINGS):
            yield prefix + entry.name


def _kept_base_url(job: Job, name: str, pages: list[str]) -> str:
    """To go on with a check, its pages must keep their URLs."""
    store = Store.find(job.state_path) if job.state_path and not job.overwrite else None
    if store is None:
        return ""
    with store:
        if not Coverage.of(store.meta.job).base_url:
            _upgrade(store, name, pages)
        return Coverage.of(store.meta.job).base_url


def _upgrade(store: Store, name: str, pages: list[str]) -> None:
    """A state of format 1 knows a folder as a site on loopback, with each page as a start URL."""
    job = store.meta.job
    if not (job.get("check") and job["urls"] and job["urls"][0].startswith("http://127.0.0.1:")):
        return
    base_url = f"{origin_of(job['urls'][0])}/"
    if {hosting.path_of(base_url, url)[1:] for url in job["urls"]} <= set(pages):
        other_ports = f"^(?!{re.escape(base_url)})"
        exclude = [pattern for pattern in job["exclude"] if not pattern.startswith(other_ports)]
        job |= {"urls": [base_url], "scope": "prefix", "keep_param": ["*"], "exclude": exclude}
        store.meta.job = Coverage(folder=name, base_url=base_url).added_to(job)
        store.save()
