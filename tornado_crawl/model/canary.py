"""A host's canary as its state keeps it: one text, so that nodes cannot mix the parts of two."""

from tornado_crawl.model.messages import Task


def as_canary(task: Task) -> str:
    if not task.is_search:
        return task.url
    return "\n".join([task.url, task.headers.get("Content-Type", ""), task.body.decode()])


def request_for(canary: str, named: bool) -> Task:
    url, *posted = canary.split("\n", 2)
    if not posted:
        return Task(url, named=named)
    kind, body = posted
    headers = {"Content-Type": kind} if kind else {}
    return Task(
        url, method="POST", body=body.encode(), headers=headers, named=named, is_search=True
    )
