"""What stands within a line: images, ticks, raised and lowered text, and links."""

from turbohtml import Element, Text

from tornado_crawl.markdown.tree import (
    HEADINGS,
    VERBATIM,
    Classes,
    children,
    holding,
    is_blank,
    names,
    parent_of,
    replace,
)
from tornado_crawl.model.patterns import regex

_LAZY = ("data-src", "data-lazy-src", "data-original", "data-lazy", "data-orig-file")
_SETS = ("data-srcset", "data-lazy-srcset", "srcset")
_CANDIDATE = regex(r"([^\s,]\S*?)(?:,?\s*$|,\s+|\s+(\d+(?:\.\d+)?)[wx]\s*,?)")
_SHIFTED = names("sup superscript subscript")
_RAISED = "span:is(.sup, .superscript, [style*='align:super'], [style*='align: super'])"
_LOWERED = "span:is(.subscript, [style*='align:sub'], [style*='align: sub'])"
_PERMALINK_SIGNS = " \n\t¶#§🔗⚓\u200b\uf0c1"


def _mend_image(image: Element) -> None:
    source, alt = source_of(image), image.attr("alt") or ""
    is_emoji = 0 < len(alt) < 9 and image.matches(".emoji, .twemoji, .wp-smiley")
    if image.attr("width") in ("0", "1") and image.attr("height") in ("0", "1"):
        image.extract()
    elif is_emoji or not source:
        replace(image, Text(alt))
    else:
        image.attrs["src"] = source


def source_of(image: Element) -> str:
    """Until a script has run, `src` may be a placeholder."""
    for name in _LAZY:
        if _is_address(source := image.attr(name) or ""):
            return source
    if _is_address(source := image.attr("src") or "") and not image.attr(_SETS[0]):
        return source
    for element in (image, *image.select("source")):
        for name in _SETS:
            candidates = _CANDIDATE.findall((element.attr(name) or "")[:4000])
            if candidates and _is_address(candidates[0][0]):
                return str(max(candidates, key=lambda found: float(found[1] or 1))[0])
    picture = image.closest("picture")
    fallback = picture and picture.find("source")
    if fallback and (candidate := _CANDIDATE.match((fallback.attr("srcset") or "")[:4000])):
        return candidate[1]
    return source if _is_address(source) else ""


def lend_source(fallback: Element) -> None:
    """A `<noscript>` after a lazily loaded image holds the real one."""
    before = next((s for s in fallback.previous_siblings if isinstance(s, Element)), None)
    if before and before.tag == "img" and (plain := fallback.find("img")):
        before.attrs[_LAZY[0]] = plain.attr("src") or ""


def _is_address(source: str) -> bool:
    return bool(source.strip()) and not source.lstrip().startswith(("data:", "about:"))


def mend_inline(root: Element, classes: Classes) -> None:
    for span in (*classes.select(_SHIFTED), *root.select("span[style*=vertical-align]")):
        if span.matches(f":is({_RAISED}, {_LOWERED}):not(sup *, sub *, :has(sup, sub))"):
            span.tag = "sup" if span.matches(_RAISED) else "sub"
    for element in list(
        root.iter_elements(("img", "input", "sup", "sub", "rt", "br", "ol", *HEADINGS))
    ):
        tag = element.tag
        if tag in HEADINGS:
            _mend_heading(element)
        elif tag == "img":
            _mend_image(element)
        elif tag == "input":
            _mend_tick(element)
        elif tag == "br":
            _mend_break(element)
        elif tag == "ol":
            _mend_countdown(element)
        elif tag == "rt":
            element.text = f"({element.text})"
        elif element.select_one("pre, table"):
            element.tag = "span"
        elif element.closest("pre, code, kbd, samp"):  # where no markup can stand
            text = element.text
            mark = "^" if tag == "sup" else "_"
            replace(element, Text(mark + (text if text.lstrip("-−").isalnum() else f"({text})")))


def lift_links_from_code(root: Element) -> None:
    """Code can hold no link, but a link can hold code."""
    links = root.select("code a")
    for link in [link for link in links if link.matches("code > :only-child:not(pre *, a *)")]:
        if (code := parent_of(link)) and len(code) == 1:
            code.tag, link.tag = "a", "code"
            code.attrs["href"] = link.attr("href") or ""
    if links:
        root.strip_tags("code a")  # so that nobody spends time on their targets


def _mend_heading(heading: Element) -> None:
    for link in heading.iter_elements("a"):
        if (link.attr("href") or "").startswith("#"):
            link.tag = "span"
        if not link.text.strip(_PERMALINK_SIGNS) and not link.find("img"):
            link.text = ""
    if around := heading.closest("a[href]"):  # a link cannot hold blocks, so it moves inside
        around.tag = "div"
        heading.wrap_children(Element("a", {"href": around.attr("href")}))


def _mend_break(line_break: Element) -> None:
    """In a cell it would become a space, and two numbers would read as one."""
    before, after = line_break.previous_sibling, line_break.next_sibling
    if not (before and after and line_break.matches(":is(td, th) *:not(pre *, code *)")):
        return
    if before.text.rstrip()[-1:].isdecimal() and after.text.lstrip()[:1].isdecimal():
        replace(line_break, holding(VERBATIM, "<br>"))


def _mend_countdown(numbered: Element) -> None:
    if numbered.attr("reversed") is not None:
        items, start = children(numbered, "li"), (numbered.attr("start") or "")[:9]
        first = int(start) if start.isdecimal() else len(items)
        for number, item in zip(range(first, -1, -1), items, strict=False):
            item.attrs["value"] = item.attr("value") or str(number)


def _mend_tick(box: Element) -> None:
    item = box.closest("li, td") if box.attr("type") == "checkbox" else None
    if item and item.find("input") == box:
        tick = holding(VERBATIM, "[ ]" if box.attr("checked") is None else "[x]")
        box.insert_after(tick, Text(" "))


def drop_empty_marks(root: Element) -> None:
    """Unwrap links that lead nowhere, and drop what has nothing to show."""
    for image in list(root.iter_elements("img")):
        if not _stripped(image, "src"):
            replace(image, Text(image.attr("alt") or ""))
    for element in list(root.iter_elements(("a", "li", *HEADINGS))):
        if is_blank(element):
            replace(element, Text(" " if element.text else ""))
        elif element.tag == "a" and not _stripped(element, "href"):
            element.tag = "span"


def _stripped(element: Element, attribute: str) -> str:
    value = element.attrs[attribute] = (element.attr(attribute) or "").strip()
    return value
