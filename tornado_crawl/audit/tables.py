"""The report's tables, in the form in which its script takes them."""

from typing import Any, Literal

from msgspec import Struct

#: How a cell is shown. A `url` is a node's number, that with a fragment, or mere text. A `tag` or
#: a `status` can be picked from a menu. A table has at most one column of the last three, which
#: are lists: of nodes, of nodes each with a text and a line or 0, and of the links to the one
#: node in the cell.
CellType = Literal["url", "text", "tag", "status", "number", "bytes", "urls", "sources", "inlinks"]
Row = tuple[Any, ...]


class Table(Struct):
    #: Its name in the address.
    name: str
    title: str
    about: str
    columns: dict[str, CellType]
    rows: list[Row]
