"""`--format markdown`: the pages one after another, each as its file in a folder would be."""

from collections.abc import Sequence
from importlib.util import find_spec

from tornado_crawl.markdown.file import front_matter
from tornado_crawl.model.messages import Record
from tornado_crawl.outputs.formats import Format, Layout


class MarkdownStream(Format):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._gap, self._lacks_extra = b"", False
        self._left_out = self._replaced = 0

    def encode(self, records: Sequence[Record]) -> bytes:
        pieces = []
        for record in records:
            self._replaced += record.replaces
            if record.markdown is None:
                self._left_out += record.outcome == "ok"
                self._lacks_extra |= "pdf" in (record.content_type or "") and not find_spec("pypdf")
                continue
            front = front_matter(record.url, record.title, record.fetched_at)
            pieces += [self._gap, front, record.markdown.encode(), b"\n"]
            self._gap = b"\n"
        return b"".join(pieces)

    def remarks(self) -> list[str]:
        remarks = []
        if self._left_out:
            remarks.append(f"Files that gave no text, and were not printed: {self._left_out:,}.")
        if self._lacks_extra:
            remarks.append("To read a PDF, run: pip install 'tornado-crawl[pdf]'")
        if self._replaced:
            remarks.append(
                f"{self._replaced:,} page(s) turned out to be wrong after they were printed. "
                "A URL's last text counts. A folder written with --markdown has only those."
            )
        return remarks
