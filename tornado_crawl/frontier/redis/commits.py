"""Puts a batch into the form that `commit.lua` applies."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from tornado_crawl.frontier.protocol import Batch
from tornado_crawl.frontier.redis import wire
from tornado_crawl.frontier.redis.wire import Commit, Entry
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job
from tornado_crawl.model.doubts import Mark
from tornado_crawl.model.messages import Lease, Result
from tornado_crawl.model.summary import tally_keys
from tornado_crawl.readonly.actions import MAY_CHANGE
from tornado_crawl.store.queries import ACTIONS
from tornado_crawl.urls import host_of


class Loan(NamedTuple):
    lease: Lease
    fingerprint: str
    #: The session that downloads it.
    session: str
    #: For a task that is only to be harvested: its place in the work stream.
    entry_id: str = ""
    size: int = 0


class Commits:
    def __init__(self, job: Job, needs: Needs) -> None:
        self._fields = list(job.field)
        self._depth = job.depth
        self._max_pages = job.max_pages
        self._renders = job.renders
        #: Only a handler gives tasks metadata.
        self._has_handler = needs.handler
        self._has_assets = needs.archive and not needs.audit

    def commit_of(self, batch: Batch, loans: Mapping[int, Loan]) -> Commit:
        """`loans` are by the identity of their leases."""
        commit = Commit(
            depth=False if self._depth is None else self._depth,
            max_pages=self._max_pages or False,
            cursors=batch.cursors,
            has_assets=self._has_assets,
            offers=[Entry.of(task, host_of(task.url)) for task in batch.tasks],
            waiting=[(str(queue), Entry.of(t, host_of(t.url))) for queue, t in batch.waiting],
            calls=list(map(str, batch.calls)),
            yields=batch.yields,
            guest_tasks=[Entry.of(task, host_of(task.url)) for task in batch.guest_tasks],
        )
        for task, entry in zip(batch.tasks, commit.offers, strict=True):
            if task.chain and task.is_revisit:
                commit.revisits[entry.fingerprint] = entry
            elif task.meta:
                commit.enrichments.setdefault(entry.fingerprint, entry)
        counts = {
            id(lease): self._add_result(commit, loans[id(lease)], result)
            for lease, result in batch.results
        }
        commit.confirmed = list(map(str, batch.confirmed))
        commit.disproved = list(map(str, batch.disproved))
        for mark in batch.marks:
            commit.marks.setdefault(str(mark.doubt), []).append(
                _marked(mark, counts.get(id(mark.lease)))
            )
        counted = [key for some in counts.values() for key in some]
        undecided = {task.url for task in batch.guest_tasks}
        refusals = (refusal for refusal in batch.refusals if refusal.url not in undecided)
        counted += [ACTIONS for refusal in refusals if refusal.reason.startswith(MAY_CHANGE)]
        commit.counts = Counter(counted)
        return commit

    def _add_result(self, commit: Commit, loan: Loan, result: Result) -> list[str]:
        """Return the counts that it adds one to."""
        lease, task, record = loan.lease, loan.lease.task, result.record
        counts = tally_keys(record, self._fields) if record else []
        commit.done.setdefault(lease.host, []).append(loan.fingerprint)
        if loan.entry_id:
            commit.harvested[loan.entry_id] = loan.size
        is_asset = self._has_assets and task.role == "asset"
        if is_asset:
            commit.assets.append(loan.fingerprint)
        if task.chain or task.redone or task.meta or self._has_assets:
            commit.replacing.append(loan.fingerprint)
        if task.meta:
            commit.with_meta.append(loan.fingerprint)
        if result.notes.unreached:
            commit.unreached[loan.fingerprint] = wire.Unreached(Entry.of(task, lease.host), counts)
        # A redirect may have set a cookie, which only the node that got it can send.
        targets = [wire.fingerprint_of(found.key) for found in result.notes.tasks if found.chain]
        commit.pins.update(dict.fromkeys(targets, loan.session))
        if targets or is_asset or self._renders or (self._has_handler and not task.meta):
            commit.replaceable[loan.fingerprint] = wire.Replaceable(
                task.depth, task.referrer or "", bool(task.meta), counts
            )
        if self._depth is not None and lease.depth:
            assets = () if self._has_assets else result.notes.assets  # some may be pages too
            free = wire.fingerprints_of([*(found.key for found in result.notes.tasks), *assets])
            if (links := wire.fingerprints_of(result.links)) or free:
                commit.edges[loan.fingerprint] = wire.Edges(task.url, lease.depth, free, links)
        return counts


def _marked(mark: Mark, counts: list[str] | None) -> wire.Marked:
    """A record that is in another commit than its mark is counted by its status alone."""
    if counts is None:
        counts = ["outcome:ok"]
        if mark.status >= 400:
            counts = ["outcome:http_error", f"cause:HTTP {mark.status}"]
    task = replace(mark.lease.task, redone=(*mark.lease.task.redone, mark.doubt.cause))
    task.chain = task.renewed_chain
    return wire.Marked(Entry.of(task, mark.lease.host), counts)
