"""A state and the outputs that show it: started, resumed or refused, and then kept in step."""

import contextlib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tornado_crawl.job.options import Job, flag
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.messages import Result
from tornado_crawl.outputs.choose import check_paths, outputs_of
from tornado_crawl.outputs.formats import Layout
from tornado_crawl.outputs.holdings import Holdings, in_records
from tornado_crawl.store import file
from tornado_crawl.store.format import Meta
from tornado_crawl.store.state import Store


class Files:
    """A batch goes to `append`, then to the store; then comes `settle`. A crash loses nothing."""

    def __init__(
        self,
        job: Job,
        identity: dict[str, Any],
        check: Callable[[Meta], None],
        prepare: Callable[[Store], None] = lambda store: None,
    ) -> None:
        """`check` may refuse a kept state. `prepare` may change it before the outputs show it."""
        check_paths(job)
        path = job.state_path
        self._job = job
        self.is_temporary = path is None
        self._are_closed = False
        with contextlib.ExitStack() as on_failure:
            kept = Store.find(path, check) if path and not job.overwrite else None
            if kept:
                on_failure.enter_context(kept)
            elif job.retry_failed or (job.refresh and not path):
                needy = flag("refresh" if job.refresh else "retry_failed")
                missing = f"there is no {path}" if path else "name it with --state or -o"
                raise UsageError(f"{needy} needs the state of an earlier crawl: {missing}.")
            if job.require and job.overwrite:
                _refuse_to_replace_unseen(job)
            if path is None:
                import tempfile

                descriptor, name = tempfile.mkstemp(".crawl", "tornado-crawl-")
                os.close(descriptor)
                path = Path(name)
                on_failure.callback(file.remove, path)
            meta = kept.meta if kept else None
            self._outputs = [kind(job, place, path, meta) for kind, place in outputs_of(job)]
            self.store = store = kept or on_failure.enter_context(Store.create(path, identity))
            with store.changing():
                for output in self._outputs:
                    output.store = store
                self._recover()
                self._open(prepare)
            on_failure.pop_all()

    def _recover(self) -> None:
        store = self.store
        if lost := [o.lost_after for o in self._outputs if o.lost_after is not None]:
            store.take_back_after(min(lost))
        if store.meta.is_swapping:
            self._swap()

    def _open(self, prepare: Callable[[Store], None]) -> None:
        meta = self.store.meta
        earlier = meta.draft
        prepare(self.store)
        for output in self._outputs:
            if earlier and earlier is not meta.draft:
                output.close_draft(discard=True)
            if meta.draft:
                output.open_draft(is_new=earlier is not meta.draft)
            else:
                output.open()
        self.store.save()

    def append(self, results: list[Result]) -> None:
        if results:
            self.begin_batch(results)

    def begin_batch(self, results: list[Result]) -> None:
        """A batch that only takes records away has no results, and yet a number of its own."""
        with self.store.changing():
            for output in self._outputs:
                if self.store.meta.draft:
                    output.append_draft(results)
                else:
                    output.append(results)
                    output.checkpoint.batch = self.store.meta.batch + 1

    def settle(self) -> None:
        with self.store.changing():
            if not (self.store.meta.draft):
                for output in self._outputs:
                    output.settle()

    def remarks(self) -> list[str]:
        return list(dict.fromkeys(line for output in self._outputs for line in output.remarks()))

    def holdings(self) -> dict[str, Holdings]:
        """By each output's name, what counts its contents. All files of records hold the same."""
        files = (output.path for output in self._outputs if output.holds_records)
        layout, counts_rows = Layout.of(vars(self._job)), not self.store.meta.is_read_anew
        by_name: dict[str, Holdings] = {str(o.path): o.holdings for o in self._outputs}
        by_name[str(next(files, self.store.path))] = partial(in_records, layout, counts_rows)
        return by_name

    def adopt_draft(self) -> None:
        """The draft is believed, so have the outputs show it."""
        with self.store.changing():
            for output in self._outputs:
                output.close_draft(discard=False)
            self._are_closed = True
            self.store.drafts.adopt()
            self._swap()

    def _swap(self) -> None:
        for output in self._outputs:
            output.swap()
        self.store.drafts.end_swap()

    def close(
        self,
        is_finished: bool,
        in_a_hurry: bool = False,
        keep: bool = False,
        objection: str | None = None,
    ) -> None:
        """`keep` spares a temporary state. A `objection`, even an empty one, ends a draft."""
        with contextlib.ExitStack() as stack:
            if self.is_temporary and not keep:
                stack.callback(file.remove, self.store.path)
            store = stack.enter_context(self.store)
            if draft := store.meta.draft:
                if discard := objection is not None and not store.is_broken:
                    store.drafts.discard(objection or "" if draft.is_refresh else "")
                for output in self._outputs:
                    output.close_draft(discard)
            elif not store.meta.is_swapping:
                if not (self._are_closed):
                    for output in self._outputs:
                        output.close(in_a_hurry)
                store.meta.finished = is_finished
            if not store.is_broken:
                store.save()


def _refuse_to_replace_unseen(job: Job) -> None:
    for _, path in outputs_of(job):
        if path.exists():
            raise UsageError(
                f"--overwrite would replace {path} before --require has seen the new rows. "
                "Use --refresh, or remove it."
            )
