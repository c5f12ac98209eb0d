"""Which outputs a job asks for."""

import os
from pathlib import Path

from tornado_crawl.errors import UsageError
from tornado_crawl.frontier.state import Mark
from tornado_crawl.job import Job
from tornado_crawl.outputs.formats import format_of
from tornado_crawl.outputs.tracked import check_place
from tornado_crawl.outputs.views import Output, RecordFile, name_in


def check_paths(job: Job, state_path: Path | None) -> None:
    """Refuse to write where no file can be, or twice to one file, or over an input."""
    written = [*job.output_paths, *(Path(path) for path in (state_path, job.timeline) if path)]
    read = [job.input, job.cookies, job.ca_file]
    taken = {os.path.realpath(path) for path in read if path}
    for path in written:
        check_place(path)
        if os.path.realpath(path) in taken:
            raise UsageError(f"{path} is named twice, and would be written over.")
        taken.add(os.path.realpath(path))
    if job.timeline and Path(job.timeline).suffix.lower() != ".svg":
        raise UsageError("--timeline: the name must end in .svg.")


def outputs_of(job: Job, state_path: Path, marks: dict[str, list[Mark]]) -> list[Output]:
    outputs: list[Output] = []
    for path in job.output_paths:
        name = name_in(state_path, path)
        known = None if job.overwrite else marks.get(name, [])
        outputs.append(RecordFile(path, format_of(path)(job.field, job.links), name, known))
    return outputs
