"""The request that follows a redirect, as browsers make it."""

from tornado_crawl import urls
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Response, Task

STATUSES = frozenset({301, 302, 303, 307, 308})
LOOP = "redirect loop"


def target_of(task: Task, response: Response) -> Task | None:
    """Return the next hop, or None if `response` is not a redirect that can be followed."""
    if response.status not in STATUSES:
        return None
    location = response.header("location")
    url = urls.from_header(location, task.url) if location else None
    if url is None:
        return None
    # A visit that only adds a session id to an earlier one does not count toward a loop.
    visit = task.as_found if task.as_found and task.is_revisit else task.key
    target = Task(url, role=task.role, meta=task.meta, chain=(*task.chain, visit))
    target.trail, target.watch = task.trail, task.watch
    task.hand_inputs_to(target)
    if response.status in (307, 308):
        target.method, target.body, target.is_search = task.method, task.body, task.is_search
    is_same_origin = urls.origin_of(url) == urls.origin_of(task.url)
    for name, value in task.headers.items():
        if target.body if name.lower() == "content-type" else is_same_origin:
            target.headers[name] = value
    return target


def dead_end(target: Task) -> str | None:
    """Say why a chain must end before `target`. A second visit is fine; the third is a loop."""
    if target.chain.count(target.key) >= 2:
        return LOOP
    if len(target.chain) > limits.REDIRECTS:
        return f"more than {limits.REDIRECTS} redirects"
    return None
