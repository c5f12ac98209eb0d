"""The formats of records that only a file can have, and which format a file's name asks for."""

from collections.abc import Sequence
from pathlib import Path

from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.messages import Record
from tornado_crawl.outputs.formats import EXTENSIONS, FORMATS, Format, JsonLines, json_lines

#: With fewer records than this, a gzip member compresses badly.
_FEWEST_IN_A_MEMBER = 30


class GzippedJsonLines(JsonLines):
    """Each batch is a gzip member, so the file is whole wherever a commit ends."""

    _members = 0

    @property
    def is_loose(self) -> bool:
        return self._members > max(1, self._written // _FEWEST_IN_A_MEMBER)

    def header(self, is_file: bool) -> bytes:
        self._members = 0
        return _gzipped(b"")  # a file of no bytes is no gzip file

    def encode(self, records: Sequence[Record]) -> bytes:
        self._members, self._written = self._members + 1, self._written + len(records)
        return _gzipped(super().encode(records))


def _gzipped(data: bytes) -> bytes:
    from zlib_ng import zlib_ng

    return zlib_ng.compress(data, wbits=16 + zlib_ng.MAX_WBITS)


class JsonArray(Format):
    footer = b"\n]\n"

    def header(self, is_file: bool) -> bytes:
        return b"["

    def encode(self, records: Sequence[Record]) -> bytes:
        lines = json_lines(self._values(records)).splitlines()
        text = b"".join(b",\n" + line for line in lines)
        was_empty, self._written = not self._written, self._written + len(lines)
        return text[1:] if was_empty else text


def format_of(path: Path) -> type[Format]:
    if path.name.lower().endswith((".jsonl.gz", ".ndjson.gz")):
        return GzippedJsonLines
    if path.suffix.lower() == ".json":
        return JsonArray
    name = EXTENSIONS.get(path.suffix.lower())
    if name is None:
        raise UsageError(
            f"-o {path}: the name must end in .jsonl, .jsonl.gz, .json, .csv, .db, .parquet, "
            ".txt or .warc.gz. To print to stdout, use --format."
        )
    return FORMATS[name]
