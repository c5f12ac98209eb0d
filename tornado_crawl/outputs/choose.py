"""Which outputs a job asks for."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import UsageError
from tornado_crawl.outputs.base import Output
from tornado_crawl.outputs.formats import is_warc
from tornado_crawl.outputs.records import RecordFile
from tornado_crawl.outputs.tracked import check_place

if TYPE_CHECKING:
    from tornado_crawl.outputs.table_file import TableFile


def outputs_of(job: Job) -> Iterator[tuple[type[Output], Path]]:
    """Each kind has its entry here, and is imported only by a crawl that wants it."""
    for path in job.output_paths:
        if is_warc(path):
            from tornado_crawl.outputs.warc import WarcFile

            yield WarcFile, path
        else:
            yield table_file_for(path) or RecordFile, path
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


def table_file_for(path: Path) -> "type[TableFile] | None":
    """Return the kind of output, if the name asks for one whose columns have types."""
    if path.suffix.lower() in (".db", ".sqlite"):
        from tornado_crawl.outputs.database import DatabaseFile

        return DatabaseFile
    if path.suffix.lower() == ".parquet":
        from importlib.util import find_spec

        from tornado_crawl.outputs.parquet import ParquetFile

        if not find_spec("pyarrow"):
            raise UsageError(f"-o {path} needs an extra: pip install 'tornado-crawl[parquet]'")
        return ParquetFile
    return None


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
