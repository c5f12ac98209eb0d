"""Characters that would part or join words for a search index, or be obeyed by a terminal."""

import re

from turbohtml import Element

from tornado_crawl.markdown.tree import texts

CONTROL_BYTES = bytes([*range(9), *range(11, 32), 127])
_PLAIN = dict.fromkeys(CONTROL_BYTES.decode() + "\xad\u200b\ufeff", "")
_PLAIN |= dict.fromkeys("\v\f\r\xa0", " ")
_BEYOND_ASCII = [odd for odd in _PLAIN if not odd.isascii()]
#: turbohtml escapes these, though within a word or a number they are no markup.
_NEEDLESS_ESCAPES = {
    "\\_": re.compile(r"\\(?=_[^\W_])(?<=[^\W_]\\)"),
    "\\.": re.compile(r"\\(?=\.\d)(?<=\d\\)"),
}


def make_plain(root: Element, text: str) -> None:
    """Change the tree, whose `text` is given, so that escaping sees what will start a line."""
    encoded = text.encode(errors="replace")
    has_controls = len(encoded.translate(None, CONTROL_BYTES)) < len(encoded)
    present = list(filter(text.__contains__, _PLAIN if has_controls else _BEYOND_ASCII))
    if not present:
        return
    for node in [node for node in texts(root) if has_controls or not node.data.isascii()]:
        for odd in filter(node.data.__contains__, present):
            node.data = node.data.replace(odd, _PLAIN[odd])


def with_whole_words(markdown: str, text: str) -> str:
    """Make `snake_case` and `1.5` searchable, unless the page's own `text` has such backslashes."""
    for escape, needless in _NEEDLESS_ESCAPES.items():
        if "\\" not in text or escape not in text:
            markdown = needless.sub("", markdown)
    return markdown
