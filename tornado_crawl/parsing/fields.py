"""`--field` and `--each`: from a page to its items."""

from collections.abc import Mapping

from tornado_crawl.errors import UsageError
from tornado_crawl.messages import Item
from tornado_crawl.parsing.html import Html, Node
from tornado_crawl.parsing.selectors import Selector, compile_selector


class Fields:
    def __init__(self, fields: Mapping[str, str], each: str | None) -> None:
        self._each = _compile("--each", each) if each else None
        self._fields = [
            (name.removesuffix("[]"), name.endswith("[]"), _compile(f"--field {name}", selector))
            for name, selector in fields.items()
        ]
        if each and ("::" in each and not each.startswith("xpath:")):
            raise UsageError("--each must select elements, not their text or an attribute.")
        if len({name for name, _, _ in self._fields if name}) < len(fields):
            raise UsageError("--field: each field needs a name of its own.")

    def items(self, html: Html) -> list[Item]:
        if self._each is None:
            return [self._item(html, html.document)]
        rows = self._each.find(html, html.document)
        return [self._item(html, row) for row in rows if not isinstance(row, str)]

    def _item(self, html: Html, node: Node) -> Item:
        return {
            name: selector.texts(html, node) if takes_all else selector.first(html, node)
            for name, takes_all, selector in self._fields
        }


def _compile(option: str, selector: str) -> Selector:
    try:
        return compile_selector(selector.strip())
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{option}: {selector!r} is not a valid selector: {error}.") from None
