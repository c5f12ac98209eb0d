"""Names the format of a file that was given in place of another, so that the error can say it."""

import os
import re

_ZIPPED = {
    ".xlsx": "an Excel workbook",
    ".xlsm": "an Excel workbook",
    ".ods": "an OpenDocument spreadsheet",
    ".numbers": "a Numbers spreadsheet",
    ".docx": "a Word document",
    ".wacz": "a WACZ archive, which is a ZIP of WARC files",
}
_TEXT = rb"(?:\xef\xbb\xbf)?\s*"
_BEGINNINGS = {
    rb"\xd0\xcf\x11\xe0": "an old Excel or Word file",
    rb"\x1f\x8b": "compressed with gzip",
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": "compressed with Zstandard",
    rb"\xfd7zXZ": "compressed with xz",
    rb"BZh\d1AY": "compressed with bzip2",
    rb"PAR1\x15": "a Parquet file",
    rb"SQLite format 3\0": "an SQLite database",
    rb"%PDF-": "a PDF file",
    rb"\{\\rtf": "an RTF document",
    rb"WARC/\d": "a WARC file",
    _TEXT + rb'\{\s*"log"\s*:': "a HAR file",
    _TEXT + rb'\{\s*"|' + _TEXT + rb'\[\s*["{]': "JSON",
    _TEXT + rb"<(?:\?xml|urlset|!doctype|!DOCTYPE|html)\b": "XML or HTML",
}


def format_named(name: str, start: bytes) -> str | None:
    """Return words that can follow "FILE is", given the file's first bytes."""
    if start.startswith(b"PK\3\4"):
        return _ZIPPED.get(os.path.splitext(name)[1].lower(), "a ZIP archive")
    return next((what for signs, what in _BEGINNINGS.items() if re.match(signs, start)), None)
