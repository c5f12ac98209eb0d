"""Code blocks get their language, and lose their line numbers."""

from functools import lru_cache
from itertools import islice

from turbohtml import Element, Text

from tornado_crawl.markdown.tree import Classes, children, holding, names, replace
from tornado_crawl.model.patterns import regex

_GUTTERS = names(
    "linenos lineno linenodiv line-number line-numbers line-numbers-wrapper line-numbers-rows "
    "linenumber line-num gutter rouge-gutter hljs-ln-numbers ln lnt blob-num source-line-no"
)
#: Cells that hold lines of code without a `<pre>`.
_LINE_CELLS = names("blob-code hljs-ln-code syntaxhighlighter")
#: Doxygen's boxes have a `<div>` for each line, and then the tooltips.
_BOXES_OF_LINES = names("fragment")
_CHANGED_LINES = names("diff")
_CAPTIONS = names("lang language-name code-language")
_LANGUAGE = regex(
    r"(?:(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|mw-highlight-lang-|src-|brush:\s*)"
    r"|^(?:sourceCode|code|syntaxhighlighter(?: nogutter)?) +)([\w+#.-]+)"
)
_NAME = regex(r"[\w+#.-]{1,30}")
_NO_LANGUAGES = names(
    "default none plain plaintext nohighlight wrapper container block notranslate"
)
_WRAPPER_DEPTH = 6  # Pygments' table puts this many elements between the code and its language


def mend_code(root: Element, classes: Classes) -> None:
    for gutter in classes.select(_GUTTERS):
        is_beside_code = gutter.tag == "td" or gutter.closest("pre, .fragment, :has(> pre) > *")
        if is_beside_code and gutter.tag not in ("pre", "code") and _is_numbers(gutter.text):
            gutter.extract()
    _join_lines(classes)
    blocks = list(root.iter_elements("pre"))
    if blocks:
        for caption in classes.select(_CAPTIONS):
            if caption.matches(":has(+ pre)") and _NAME.fullmatch(caption.text.strip()):
                caption.extract()
    for line in classes.select(_CHANGED_LINES):
        if line.matches("pre span.line:is(.add, .remove)"):  # a style sheet draws the sign
            line.insert(0, Text("+ " if line.has_class("add") else "- "))
    for block in blocks:
        _mend(block)


def _join_lines(classes: Classes) -> None:
    """Make blocks of code that has no `<pre>`."""
    for box in classes.select(_BOXES_OF_LINES):
        if (lines := children(box)) and all(line.matches("div.line, div.ttc") for line in lines):
            shown = (line.text for line in lines if line.has_class("line"))
            replace(box, holding("pre", "\n".join(shown)))
    for table in dict.fromkeys(cell.closest("table") for cell in classes.select(_LINE_CELLS)):
        if table:
            lines = table.select("div.line") or table.select("td")
            block = holding("pre", "\n".join(line.text.strip("\n") for line in lines))
            block.attrs["class"] = table.attr("class") or ""
            replace(table, block)


def _mend(block: Element) -> None:
    code = block.find("code")
    language = (code and _language(code)) or _language(block) or _language_around(block)
    block.attrs["class"] = language and f"language-{language}"
    if code:
        code.attrs["class"] = block.attr("class")
    if (row := block.closest("tr")) and len(row) < 10:
        _drop_numbers_beside(block, row)
    if not block.find("span"):
        return
    for unselectable in block.select("span[style*='user-select']"):
        if _is_numbers(unselectable.text):
            unselectable.extract()
    if "\n" not in block.text.strip() and not block.find("br"):  # a style sheet breaks the lines
        for line in block.select("span:is(.line, .code-line, [data-line])")[:-1]:
            line.append(Text("\n"))


def _drop_numbers_beside(block: Element, row: Element) -> None:
    cells = children(row, "td")
    if len(cells) == 2 and cells[1] == block.closest("td") and cells[0].find("pre"):
        numbers = cells[0].text.split()
        is_too_few = 0 < len(numbers) < len(block.text.strip().splitlines())
        if _is_numbers(cells[0].text) and not is_too_few:
            cells[0].extract()


def _is_numbers(text: str) -> bool:
    return all(map(str.isdecimal, text.split()))


def _language_around(block: Element) -> str:
    if not block.closest("[class*=highlight], [class*=language-], pre *, code *"):
        return ""
    wrappers = (a for a in islice(block.ancestors, _WRAPPER_DEPTH) if isinstance(a, Element))
    return next(filter(None, map(_language, wrappers)), "")


def _language(element: Element) -> str:
    is_code = element.tag in ("pre", "code")
    declared = is_code and (element.attr("data-language") or element.attr("data-lang"))
    if declared and _NAME.fullmatch(declared):
        return "" if declared in _NO_LANGUAGES else declared
    return _language_in((element.attr("class") or "")[:200], is_code)


@lru_cache(maxsize=1024)
def _language_in(classes: str, is_code: bool) -> str:
    """Further out, `lang-en` is the language of the prose."""
    for match in _LANGUAGE.finditer(classes):
        is_telling = is_code or "highlight" in match[0] or "language-" in match[0]
        if is_telling and match[1] not in _NO_LANGUAGES:
            return match[1]
    return ""
