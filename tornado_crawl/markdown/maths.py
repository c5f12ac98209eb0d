"""Formulas become TeX between dollar signs, whether KaTeX, MathJax or MathML showed them."""

import re

from turbohtml import Document, Element, Text

from tornado_crawl.markdown.tree import (
    VERBATIM,
    Classes,
    children,
    holding,
    names,
    parent_of,
    replace,
    texts,
)
from tornado_crawl.model.patterns import regex
from tornado_crawl.parsing.html import collapse

#: Each holds a formula several times over: to see, to hear and to copy.
_WRAPPERS = ".katex, mjx-container, .mwe-math-element"
_DISPLAYED = ".katex-display, [display=block], [display=true], [type*='mode=display']"
_DRAWN = names("MathJax MathJax_Preview MathJax_Display MathJax_SVG MathJax_CHTML")
_SOURCES = names("math arithmatex latex mwe-math-fallback-source-inline")
_DELIMITED = regex(r"\\\((.*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$|\$(.*)\$|(\\begin\{.*\})")
_TYPESETTERS = regex("mathjax|katex", re.I)
_INSIDE = r"(?:[^\\]|\\[^()\[\]]){1,2000}?"
_BARE = regex(rf"((?<!\\)(?:\\\({_INSIDE}\\\)|\\\[{_INSIDE}\\\]|\$\${_INSIDE}\$\$))")
_NOT_TYPESET = "pre, code, kbd, samp, script, style, textarea, math, .math, .arithmatex"
#: A viewer that knows no TeX would take these for a tag or a link. TeX ignores the added space.
_MARKUP = regex(r"<(?=\S)|\](?=[(:\[])")
_LAYOUTS = {
    "msup": "{0}^{1}",
    "msub": "{0}_{1}",
    "msubsup": "{0}_{1}^{2}",
    "munder": "{0}_{1}",
    "munderover": "{0}_{1}^{2}",
    "mover": r"\overset{{{1}}}{{{0}}}",
    "mfrac": r"\frac{{{0}}}{{{1}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
}
_SPECIAL = regex(r"[{}%#&$_]")
_INVISIBLE = dict.fromkeys(range(0x2061, 0x2065))
_DEEPEST = 100


def mend_maths(formulas: list[Element], scripts: list[Element], classes: Classes) -> None:
    sources = [s for s in scripts if "math/tex" in (s.attr("type") or "")]
    if sources:
        for drawn in classes.select(_DRAWN):
            drawn.extract()
    for script in sources:
        _write(script, script.text, script.matches(_DISPLAYED))
    for math in formulas:
        source = math.select_one("annotation[encoding='application/x-tex']")
        tex = source.text if source else math.attr("alttext") or _tex(math)
        _write(math.closest(_WRAPPERS) or math, tex, bool(math.closest(_DISPLAYED)))
    for element in classes.select(_SOURCES):
        if element.tag == "img" and (alt := element.attr("alt")):
            _write(element, alt, False)
        for text in [child for child in element.children if isinstance(child, Text)]:
            if match := _DELIMITED.fullmatch(collapse(text.data)):
                group = match.lastindex or 0
                _write(text, match[group], group not in (1, 4))


def mark_bare_tex(document: Document) -> None:
    """A page that loads MathJax or KaTeX may leave its formulas in the running text."""
    sources = (script.attr("src") or "" for script in document.iter_elements("script"))
    body = document.find("body")
    if not body or not _TYPESETTERS.search(" ".join(sources)):
        return
    for text in [text for text in texts(body) if _BARE.search(text.data)]:
        if (holder := parent_of(text)) and not holder.closest(_NOT_TYPESET):
            parts = _BARE.split(text.data)
            pieces = [
                Element("span", {"class": "math"}, children=[Text(part)]) if n % 2 else Text(part)
                for n, part in enumerate(parts)
            ]
            text.replace_with(*pieces)


def _write(old: Element | Text, tex: str, is_displayed: bool) -> None:
    tex = collapse(tex)
    if tex.startswith(r"{\displaystyle ") and tex.endswith("}"):
        tex = tex.removeprefix(r"{\displaystyle ")[:-1].strip()
    tex = _MARKUP.sub(r"\g<0> ", tex).replace("`", "‘")
    fence = "$$" if is_displayed else "$"
    formula = holding(VERBATIM, tex and fence + tex + fence)
    replace(old, Element("p", children=[formula]) if is_displayed else formula)


def _tex(element: Element, depth: int = 0) -> str:
    """Translate MathML that comes without its source."""
    tag, inner = element.tag, children(element)
    if tag in ("annotation", "annotation-xml", "mphantom", "script", "style"):
        return ""
    if not inner or depth > _DEEPEST:
        text = _SPECIAL.sub(r"\\\g<0>", element.text.strip()).translate(_INVISIBLE)
        return rf"\text{{{text}}}" if tag == "mtext" and text else text
    parts = [_tex(child, depth + 1) for child in inner]
    if tag in _LAYOUTS:
        layout = _LAYOUTS[tag]
        if layout.startswith("{"):
            parts = [part if len(part) == 1 else f"{{{part}}}" for part in parts]
        return layout.format(*parts, "", "")
    if tag == "mtable":
        return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
    text = {"mtr": " & ", "mfenced": ","}.get(tag, "").join(parts)
    return {"msqrt": rf"\sqrt{{{text}}}", "mfenced": f"({text})"}.get(tag, text)
