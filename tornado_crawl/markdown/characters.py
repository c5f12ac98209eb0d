"""Characters that would part or join words for a search index, or be obeyed by a terminal."""

import re

from turbohtml import Element

from tornado_crawl.markdown.tree import texts
from tornado_crawl.model.patterns import regex

CONTROL_BYTES = bytes([*range(9), *range(11, 32), 127])
_PLAIN = dict.fromkeys(CONTROL_BYTES.decode() + "\xad\u200b\ufeff", "")
_PLAIN |= dict.fromkeys("\v\f\r\xa0", " ")
_BEYOND_ASCII = [odd for odd in _PLAIN if not odd.isascii()]
#: turbohtml escapes these, though within a word or a number they are no markup.
_NEEDLESS_ESCAPES = {
    "\\_": regex(r"\\(?=_[^\W_])(?<=[^\W_]\\)"),
    "\\.": regex(r"\\(?=\.\d)(?<=\d\\)"),
}
_EMPHASIS = {"strong": "**", "em": "*"}
#: Emphasis that stands apart from the words around it, and holds no other.
_APART = r"<{tag}>(?<![^\s(]<{tag}>)(?![\s_])([^<*\n]+)(?<![\s_])</{tag}>(?![^\s.,;:!?)])"


def make_plain(root: Element, text: str) -> None:
    """Change the tree, whose `text` is given, so that escaping sees what will start a line."""
    encoded = text.encode(errors="replace")
    has_controls = len(encoded.translate(None, CONTROL_BYTES)) < len(encoded)
    present = list(filter(text.__contains__, _PLAIN if has_controls else _BEYOND_ASCII))
    left = sum(map(text.count, present))  # so that the walk can end at the last one
    for node in texts(root) if left else ():
        if has_controls or not node.data.isascii():
            data = node.data
            for odd in present:
                if odd in data:
                    left -= data.count(odd)
                    node.data = data = data.replace(odd, _PLAIN[odd])
            if not left:
                return


def with_whole_words(markdown: str, text: str) -> str:
    """Make `snake_case` and `1.5` searchable, unless the page's own `text` has such backslashes."""
    for escape, needless in _NEEDLESS_ESCAPES.items():
        if "\\" not in text or escape not in text:
            markdown = needless.sub("", markdown)
    return markdown


def with_plain_emphasis(markdown: str, text: str) -> str:
    """If asterisks would be misread in one place, turbohtml writes tags in all. Few need them."""
    if "<" not in markdown:
        return markdown
    for tag, mark in _EMPHASIS.items():
        if f"<{tag}>" in markdown and f"<{tag}>" not in text:
            markdown = re.sub(_APART.format(tag=tag), rf"{mark}\1{mark}", markdown)
    return markdown
