"""Says what the rows lack: values that could not be read, and rows that got no answer.

All is counted from the state, so the count is right after a resume or a replaced answer.
"""

from collections import Counter
from collections.abc import Iterator

from tornado_crawl.extract.content import spelled
from tornado_crawl.model.messages import Task
from tornado_crawl.store.state import Store

_MOST_KINDS = 10
_FAILED = "A request failed for {} row(s) of the input"
_REFUSED = "A redirect was not followed for {} row(s) of the input"
_REPEATED = "The handler never got the meta of {} task(s), which repeat another task's request"


def accounts_of(store: Store) -> list[str]:
    job, remarks = store.meta.job, []
    has_fields = any(map(job.get, ("field", "detail", "each", "table")))
    if has_fields or job.get("meta") or job.get("handler"):
        remarks += _unreadable_values(store)
    if job.get("handler") or (has_fields and job.get("input")):
        remarks += _rows_without_an_answer(store)
    return remarks


def _rows_without_an_answer(store: Store) -> Iterator[str]:
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}

    def count(what: str, task: Task, rows: int) -> None:
        counts[what] += rows
        cells = spelled((task.inputs or [task.meta])[0])[:100]
        examples.setdefault(what, task.url if cells == "{}" else f"{cells} at {task.url}")

    for task, record in store.records_of_tasks_with("inputs"):
        if task.inputs and record.outcome not in ("ok", "redirect") and not record.stale:
            count(_FAILED, task, len(task.inputs))
    for name in ("inputs", "meta"):
        for _, notes in store.notes_with(name):
            for task in notes.tasks:
                if bool(task.inputs) != (name == "inputs") or not (task.inputs or task.meta):
                    continue
                made = store.task_of(task.key)
                if made is None and task.inputs and task.chain:
                    count(_REFUSED, task, len(task.inputs))
                elif made and (made.inputs, made.meta) != (task.inputs, task.meta):
                    count(_REPEATED, task, len(task.inputs) or 1)
    for what, rows in counts.items():
        yield f"{what.format(f'{rows:,}')}, such as {examples[what]}"


def _unreadable_values(store: Store) -> list[str]:
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for task, notes in store.notes_with("unreadable"):
        for kind, (count, text) in (notes.unreadable or {}).items():
            counts[kind] += count
            examples.setdefault(kind, f"{text!r} at {task.url}")
    remarks = []
    for kind, count in counts.most_common(_MOST_KINDS):
        option, _, reason = kind.rpartition("\n")
        values = "1 value is" if count == 1 else f"{count:,} values are"
        remarks.append(f"{option}: {values} left empty ({reason}), such as {examples[kind]}")
    if rest := sum(count for _, count in counts.most_common()[_MOST_KINDS:]):
        remarks.append(f"{rest:,} more values are left empty.")
    return remarks
