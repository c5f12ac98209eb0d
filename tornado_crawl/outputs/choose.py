"""Which outputs a job asks for."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import UsageError
from tornado_crawl.outputs.base import Output
from tornado_crawl.outputs.formats import is_warc
from tornado_crawl.outputs.records import RecordFile
from tornado_crawl.outputs.tracked import check_place


def outputs_of(job: Job) -> Iterator[tuple[type[Output], Path]]:
    """Each kind has its entry here, and is imported only by a crawl that wants it."""
    for path in job.output_paths:
        if is_warc(path):
            from tornado_crawl.outputs.warc import WarcFile

            yield WarcFile, path
        else:
            yield RecordFile, path
    if job.markdown:
        from tornado_crawl.outputs.markdown import MarkdownOutput

        yield MarkdownOutput, Path(job.markdown)
    if job.save:
        from tornado_crawl.outputs.saved import SavedFiles

        yield SavedFiles, Path(job.save)
    if job.mirror:
        from tornado_crawl.outputs.mirror import Mirror

        yield Mirror, Path(job.mirror)
    if job.screenshots:
        from tornado_crawl.outputs.screenshots import Screenshots

        yield Screenshots, Path(job.screenshots)


def check_paths(job: Job, more: Iterable[Path] = ()) -> None:
    """Refuse to write where nothing can be, or twice to one place, or over an input."""
    written = [(path, kind.is_folder) for kind, path in outputs_of(job)]
    own = (job.state_path, job.timeline, job.summary)
    written += [(Path(path), False) for path in (*more, *own) if path]
    read = (job.input, job.from_, job.cookies, job.ca_file, job.client_cert)
    taken = {os.path.realpath(path) for path in read if path}
    for path, is_folder in written:
        if not is_folder:
            check_place(path)
        if os.path.realpath(path) in taken:
            raise UsageError(f"{path} is named twice, and would be written over.")
        taken.add(os.path.realpath(path))
