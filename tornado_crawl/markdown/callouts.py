"""A box such as "Warning" becomes a quotation under its title."""

from turbohtml import Element

from tornado_crawl.markdown.tree import (
    Classes,
    classes_of,
    is_blank,
    label,
    make_label,
    names,
)

_KINDS = names("note tip hint important caution warning danger attention")
BOXES = _KINDS | names(
    "admonition admonitionblock theme-admonition custom-block markdown-alert callout alert "
    "notecard starlight-aside mw-message-box"
)
_TITLES = (
    ":scope > :is([class*=title i], [class*=heading i], [class*=header i], h2, h3, h4, h5, h6), "
    "td.icon"
)


def mend_callouts(classes: Classes) -> None:
    for box in classes.select(BOXES):
        if box.tag not in ("div", "aside", "section", "details", "p") or is_blank(box):
            continue
        if box.matches("blockquote > :only-child"):
            continue
        box.tag = "blockquote"
        title = box.select_one(_TITLES)
        if title and title.text.strip():
            if title.tag != "td":
                make_label(title)
        elif kind := _kind_of(box):
            opening = next(iter(box.select(":scope > :first-child > strong:only-child")), None)
            if not opening and not box.text.lstrip().lower().startswith(kind):
                box.insert(0, label(kind.title()))  # a colour or an icon said it


def _kind_of(box: Element) -> str:
    kinds = (name.rpartition("-")[2] for name in classes_of(box))
    return next((kind for kind in kinds if kind in _KINDS), "")
