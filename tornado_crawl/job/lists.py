"""Finds the URLs in a list: one on a line, or one column of a table saved by a spreadsheet."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from tornado_crawl.model import limits
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.patterns import regex
from tornado_crawl.urls import typed_url

_DELIMITERS = "\t;,|"
_URL_COLUMN = regex(r"urls?|uri|links?|address|loc|href|(web)?site|page|domain", re.I)
_SECOND_THING = regex(r"\s#|[\s,;]+\s\w+://|\s\w+://")
_NUMBERED = regex(rf"#(?:\w*\d[\w-]*)?[{_DELIMITERS}]")
_MOST_HEADING_LINES = 5
_SEVERAL_COLUMNS = "several columns hold URLs. Call the one to fetch 'url' in a header row"


class ListReader:
    """Yields each URL of a list, and refuses by number a line that could be read in two ways."""

    def __init__(self, lines: Iterable[str], name: str) -> None:
        self._name = name
        self._number = 0
        self._lines = self._counted(lines)
        self._is_table_file = name.lower().endswith((".csv", ".tsv"))
        #: The lines above the first URL that were taken for a title or a header row.
        self.headings: list[str] = []
        #: How many rows of a table have something in them, but no URL.
        self.empty_rows = self.first_empty_line = 0

    def __iter__(self) -> Iterator[str]:
        try:
            yield from self._urls()
        except csv.Error as error:
            raise self._error(f"it is not a valid table row ({error})") from None

    def _counted(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            self._number += 1
            if "\0" in line:
                raise self._error("this is not UTF-8 text (is it UTF-16?). Save the list as UTF-8")
            if len(line) > 16 * limits.URL_LENGTH:
                raise self._error("it is too long to be a URL")
            yield line

    def _urls(self) -> Iterator[str]:
        for line in self._lines:
            if header := _header_in(line):
                self.headings.append(line.strip())
                yield from self._table(self._lines, *header)
                return
            if _is_blank(line) and not self._may_be_a_row(line):
                continue
            delimiter = self._delimiter(line)
            cells = _split(line, delimiter)
            if any(map(typed_url, cells)):
                break
            if self._lacks_its_url(line):
                continue
            if "://" in line or len(self.headings) == _MOST_HEADING_LINES:
                raise self._not_a_url(line)
            self.headings.append(line.strip())
        else:
            return
        rest = chain([line], self._lines)
        if delimiter:
            column, rivals = self._column(cells, delimiter)
            yield from self._table(rest, delimiter, column, "", rivals)
        else:
            yield from (self._lone_url(line) for line in rest if not _is_blank(line))

    def _may_be_a_row(self, line: str) -> bool:
        """`#` may head a column or begin an order's number. Elsewhere it begins a comment."""
        is_in_a_table = self.headings or (self._is_table_file and not line.startswith("# "))
        return bool(_NUMBERED.match(line) or (is_in_a_table and self._delimiter(line)))

    def _lacks_its_url(self, line: str) -> bool:
        """Count a row above the first URL, if it has an empty cell under a title such as `link`."""
        if self.headings:
            for delimiter in _DELIMITERS:
                header, cells = _split(self.headings[-1], delimiter), _split(line, delimiter)
                pairs = zip(header, cells, strict=False)
                if len(cells) > 1 and any(
                    _URL_COLUMN.fullmatch(t) and not cell for t, cell in pairs
                ):
                    self._count_empty_row()
                    return True
        return False

    def _count_empty_row(self) -> None:
        self.empty_rows += 1
        self.first_empty_line = self.first_empty_line or self._number

    def _table(
        self,
        lines: Iterable[str],
        delimiter: str,
        column: int,
        name: str,
        rivals: Collection[int] = (),
    ) -> Iterator[str]:
        """If one of the `rivals` turns out to hold URLs too, the `column` was only a guess."""
        width = len(_split(self.headings[-1], delimiter)) if self.headings else 0
        may_be_cut = delimiter in ",;" and width > max(1, column)
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            cell = row[column].strip() if column < len(row) else ""
            if (name and cell == name) or not "".join(row).strip(" \t\x1a"):
                continue  # the header again, where two files were joined
            if any("://" in row[n] and typed_url(row[n]) for n in rivals if n < len(row)):
                raise self._error(_SEVERAL_COLUMNS)
            if may_be_cut and "".join(row[width:]).strip() and typed_url(cell):
                raise self._error(
                    f"it has more cells than the header, so a {delimiter!r} may be part of the "
                    "URL. Put the cell that holds one in double quotes"
                )
            if cell and ("#" not in (cell[0], row[0][:1]) or typed_url(cell)):
                yield self._url(cell)
            elif len(row) > 1 or not row[0].startswith("#"):  # which is a comment
                self._count_empty_row()

    def _delimiter(self, line: str) -> str:
        """Return what separates the columns if `line` is a table's first row, and else nothing."""
        header = self.headings[-1] if self.headings else ""
        for delimiter in _DELIMITERS:
            cells = _split(line, delimiter)
            if len(cells) < 2 or not any(map(typed_url, cells)):
                continue
            if (
                len(_split(header, delimiter)) == len(cells)
                or not typed_url(cells[0])
                or line.lstrip().startswith('"')
                or (delimiter == "\t" and any(cells[1:]))
            ):
                return delimiter
        return ""

    def _column(self, cells: list[str], delimiter: str) -> tuple[int, list[int]]:
        """Return the column of URLs, and the others of which the first row shows nothing."""
        header = _split(self.headings[-1], delimiter) if self.headings else []
        found = [n for n, cell in enumerate(cells) if typed_url(cell)]
        titled = [n for n, title in enumerate(header) if _URL_COLUMN.fullmatch(title)]
        # A titled column whose first cell is empty must not lose to the pictures beside it.
        named = [n for n in titled if n in found] or [
            n for n in titled if not any(cells[n : n + 1])
        ]
        if len(named) == 1:
            return named[0], []
        unknown = [n for n in range(max(len(cells), len(header))) if not any(cells[n : n + 1])]
        for columns in ([n for n in found if "://" in cells[n]], found):
            if len(columns) == 1:
                return columns[0], unknown
        raise self._error(_SEVERAL_COLUMNS)

    def _lone_url(self, line: str) -> str:
        line = line.strip()
        if self._is_table_file:
            line = line.rstrip(",;")
            if line[0] != '"' and re.search("[,;]", line):
                raise self._error(
                    "the comma or semicolon may be part of the URL or start a column. "
                    "Put the URL in double quotes, or add a header row"
                )
        if line[0] + line[-1] in ('""', "''", "<>", "“”"):
            line = line[1:-1].replace('""', '"')
        if "\t" in line or _SECOND_THING.search(line):
            raise self._error("there is more on it than one URL")
        return self._url(line)

    def _url(self, cell: str) -> str:
        url = typed_url(cell)
        if url is None:
            raise self._not_a_url(cell)
        if len(url) > limits.URL_LENGTH:
            raise self._error(f"the URL is longer than {limits.URL_LENGTH:,} characters")
        return url

    def _not_a_url(self, text: str) -> UsageError:
        if re.search("[\ud800-\udfff]", text):
            return self._error("this is not UTF-8 text. Save the list as UTF-8")
        return self._error("it is not an http or https URL")

    def _error(self, problem: str) -> UsageError:
        return UsageError(f"{self._name}, line {self._number}: {problem}.")


def _header_in(line: str) -> tuple[str, int, str] | None:
    """If `line` is a header row that calls one column `url`: its delimiter, place and spelling."""
    if "://" in line:
        return None
    for delimiter in _DELIMITERS:
        cells = _split(line, delimiter)
        named = [n for n, cell in enumerate(cells) if cell.lower().lstrip("# ") in ("url", "urls")]
        is_remark = line.startswith("# ") and len(cells[0]) > 1 and f"{delimiter} " in line
        if len(cells) > 1 and len(named) == 1 and not is_remark:
            return delimiter, named[0], cells[named[0]]
    return None


def _is_blank(line: str) -> bool:
    content = line.strip().strip(_DELIMITERS + '" \x1a')
    return not content or content.startswith("#")


def _split(line: str, delimiter: str) -> list[str]:
    if not delimiter:
        return [line.strip().strip("\"'<>“”")]
    rows = csv.reader([line.rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(rows, [])]
