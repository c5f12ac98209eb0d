"""Reads `-i FILE`: a URL on each line, or a table as a spreadsheet saves it."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

from tornado_crawl.model import limits
from tornado_crawl.model.errors import UsageError, suggestion
from tornado_crawl.model.patterns import regex
from tornado_crawl.urls import typed_url

_DELIMITERS = "\t;,|"
_NOTHING = " \t\x1a"
_URL_COLUMN = regex(r"urls?|uri|links?|address|loc|href|(web)?site|page|domain", re.I)
_SECOND_THING = regex(r"\s#|[\s,;]+\s\w+://|\s\w+://")
_NUMBERED = regex(rf"#(?:\w*\d[\w-]*)?[{_DELIMITERS}]")
_MOST_HEADING_LINES = 5
USE_A_TEMPLATE = "To put a column's cells into a URL, write {COLUMN} in that URL."
_SEVERAL_COLUMNS = "several columns hold URLs. Call the one to fetch 'url' in a header row"


Cells = dict[str, str]


class Reader:
    """Counts a file's lines, so that one which could be read in two ways is refused by number."""

    #: What a row must have, or be passed over.
    wanted = "URL"

    def __init__(self, lines: Iterable[str], name: str) -> None:
        self._name = name
        self._number = 0
        self._lines = self._counted(lines)
        #: The lines above the first row that were taken for a title or a header row.
        self.headings: list[str] = []
        #: How many rows of a table have something in them, but not what is wanted.
        self.empty_rows = self.first_empty_line = 0

    def rows(self, needed: list[str], takes_all: bool) -> Iterator[tuple[str, Cells]]:
        """Yield each row's URL, if the file has those, and its cells under the `needed` names."""
        raise NotImplementedError

    def _counted(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            self._number += 1
            if "\0" in line:
                raise self.error("this is not UTF-8 text (is it UTF-16?). Save the list as UTF-8")
            if len(line) > 16 * limits.URL_LENGTH:
                raise self.error(f"it is longer than {16 * limits.URL_LENGTH:,} characters")
            yield line

    def _cells_in(self, lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
        try:
            yield from csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        except csv.Error as error:
            raise self.error(f"it is not a valid table row ({error})") from None

    def _places(self, header: list[str], needed: list[str], takes_all: bool) -> dict[str, int]:
        places = {title: n for n, title in enumerate(header) if title and takes_all}
        for name in needed:
            found = _places_of(name, header)
            if len(found) > 1:
                raise UsageError(f"{self._name} has several columns called {name!r}.")
            if not found:
                titles = ", ".join(repr(title[:30]) for title in header[:20] if title)
                has = f"Its header row has {titles}" if titles else "It has no header row"
                hint = suggestion(name, header)
                raise UsageError(f"{self._name} has no column {name!r}. {has}.{hint}")
            places[name] = found[0]
        return places

    def _named(self, row: list[str], places: dict[str, int]) -> Cells:
        cells = {name: _as_typed(row[n]) if n < len(row) else "" for name, n in places.items()}
        self._check_encoding("".join([*cells, *cells.values()]))
        return cells

    def _count_empty_row(self) -> None:
        self.empty_rows += 1
        self.first_empty_line = self.first_empty_line or self._number

    def url_in(self, cell: str) -> str:
        url = typed_url(cell)
        if url is None:
            raise self._not_a_url(cell)
        if len(url) > limits.URL_LENGTH:
            raise self.error(f"the URL is longer than {limits.URL_LENGTH:,} characters")
        return url

    def _not_a_url(self, text: str) -> UsageError:
        self._check_encoding(text)
        return self.error("it is not an http or https URL")

    def _check_encoding(self, text: str) -> None:
        if not text.isascii() and re.search("[\ud800-\udfff]", text):
            raise self.error("this is not UTF-8 text. Save the list as UTF-8")

    def error(self, problem: str) -> UsageError:
        return UsageError(f"{self._name}, line {self._number}: {problem}.")


class TableReader(Reader):
    """Reads a table for templates. Its header row is the first that has the needed names."""

    def __init__(self, lines: Iterable[str], name: str, asked: list[str]) -> None:
        """`asked` names the columns that go into the request."""
        super().__init__(lines, name)
        self._asked = asked
        self.wanted = " or ".join(map(repr, dict.fromkeys(asked)))

    def rows(self, needed: list[str], takes_all: bool) -> Iterator[tuple[str, Cells]]:
        header, delimiter = self._header(needed)
        places = self._places(header, needed, takes_all)
        for row in self._cells_in(self._lines, delimiter):
            if "".join(row).strip(_NOTHING + _DELIMITERS) in ("", "```"):
                continue
            if len(header) > 1 and [cell.strip("\ufeff ") for cell in row] == header:
                continue  # where two files were joined
            if "".join(row[len(header) :]).strip():
                raise self.error(
                    f"it has more cells than the header. Put a cell with a {delimiter!r} in "
                    "double quotes"
                )
            cells = self._named(row, places)
            if any(map(cells.get, self._asked)):
                yield "", cells
            else:
                self._count_empty_row()

    def _header(self, needed: list[str]) -> tuple[list[str], str]:
        """If no line has all the names, return the nearest, for the error to show."""
        nearest: tuple[list[str], str] = [], ","
        best = 0, 0
        for line in islice(filter(str.strip, self._lines), 1 + _MOST_HEADING_LINES):
            for delimiter in _DELIMITERS:
                cells = _split(line, delimiter)
                score = sum(bool(_places_of(name, cells)) for name in needed), len(cells)
                if score > best:
                    nearest, best = (cells, delimiter), score
            if best[0] == len(needed):
                break
            self.headings.append(line.strip())
        # A lone column has no delimiter, so its cells may hold any.
        return nearest if len(nearest[0]) > 1 else (nearest[0], "\x1f")


class ListReader(Reader):
    """Yields each URL of a list."""

    def __init__(self, lines: Iterable[str], name: str) -> None:
        super().__init__(lines, name)
        self._is_table_file = name.lower().endswith((".csv", ".tsv"))
        #: The latest URL's row, and what separates its cells.
        self._row: list[str] = []
        self._separator = ""

    def rows(self, needed: list[str], takes_all: bool) -> Iterator[tuple[str, Cells]]:
        places = None
        for url in self:
            if places is None:
                header = _split(self.headings[-1], self._separator) if self.headings else []
                places = self._places(header, needed, takes_all)
            yield url, self._named(self._row or [url], places)

    def __iter__(self) -> Iterator[str]:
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
            if "://" in line:
                raise self._not_a_url(line)
            if len(self.headings) == _MOST_HEADING_LINES:
                raise UsageError(f"{self._not_a_url(line)} {USE_A_TEMPLATE}")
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
        self._separator = delimiter
        for row in self._cells_in(lines, delimiter):
            self._row = row
            cell = row[column].strip() if column < len(row) else ""
            if (name and cell == name) or not "".join(row).strip(_NOTHING):
                continue  # the header again, where two files were joined
            if any("://" in row[n] and typed_url(row[n]) for n in rivals if n < len(row)):
                raise self.error(_SEVERAL_COLUMNS)
            if may_be_cut and "".join(row[width:]).strip() and typed_url(cell):
                raise self.error(
                    f"it has more cells than the header, so a {delimiter!r} may be part of the "
                    "URL. Put the cell that holds one in double quotes"
                )
            if cell and ("#" not in (cell[0], row[0][:1]) or typed_url(cell)):
                yield self.url_in(cell)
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
        raise self.error(_SEVERAL_COLUMNS)

    def _lone_url(self, line: str) -> str:
        line = line.strip()
        if self._is_table_file:
            line = line.rstrip(",;")
            if line[0] != '"' and re.search("[,;]", line):
                raise self.error(
                    "the comma or semicolon may be part of the URL or start a column. "
                    "Put the URL in double quotes, or add a header row"
                )
        if line[0] + line[-1] in ('""', "''", "<>", "“”"):
            line = line[1:-1].replace('""', '"')
        if "\t" in line or _SECOND_THING.search(line):
            raise self.error("there is more on it than one URL")
        return self.url_in(line)


def _as_typed(cell: str) -> str:
    """A site would find nothing for a pasted no-break space, or for macOS's way of writing é."""
    return unicodedata.normalize("NFC", cell.replace("\xa0", " ").strip())


def _places_of(name: str, header: list[str]) -> list[int]:
    """A title may differ from the name in its case and its spacing, unless another is exact."""
    exact = [n for n, title in enumerate(header) if title == name]
    return exact or [n for n, title in enumerate(header) if _folded(title) == _folded(name)]


def _folded(title: str) -> list[str]:
    return _as_typed(title).casefold().split()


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
