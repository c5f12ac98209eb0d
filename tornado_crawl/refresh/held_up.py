"""The pages that a refresh cannot reach, because a host is down."""

from collections.abc import AsyncIterator, Iterator

from tornado_crawl.model.clock import Clock
from tornado_crawl.model.messages import Response, Result, Stored, Task
from tornado_crawl.refresh import earlier
from tornado_crawl.refresh.history import History
from tornado_crawl.refresh.kept import KeptAnswers
from tornado_crawl.store.state import Store
from tornado_crawl.urls import host_of

_BEHIND = "it lies behind a host that is down"
_PAGES_A_COMMIT = 100


async def held_up(kept: KeptAnswers, clock: Clock) -> AsyncIterator[list[Result]]:
    """Give each a failure, and its last good version. The engine and its children have ended."""
    history, results = History(kept, kept.harvester.harvest, None, clock), []
    for task, page, why in _behind_dead_hosts(kept.store):
        failure = Response(fault="passing", error=why, unreached=True, started=clock.now())
        result = kept.harvester.bare_result(task, failure)
        if page:
            earlier.bridge_failure(result, await history.read_as_today(task, result, page))
        results.append(result)
        if kept.keeps_bodies:
            kept.store.bodies.keep(task.key, failure)
        if len(results) == _PAGES_A_COMMIT:
            yield results
            results = []
    if results:
        yield results


def _behind_dead_hosts(store: Store) -> Iterator[tuple[Task, Stored | None, str]]:
    dead, held = store.drafts.abandoned_hosts(), set()
    disproved = {task.key: task for task in store.tasks_to_redo()} if store.meta.draft else {}
    for task, page in store.drafts.unreached():
        why = dead.get(host_of(task.url))
        if why or hash(task.referrer) in held:
            held.add(hash(task.url))
            if page:
                yield disproved.pop(task.key, task), page, why or _BEHIND
    for task in disproved.values():
        yield task, None, dead.get(host_of(task.url), _BEHIND)
