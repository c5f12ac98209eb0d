"""Puts the late parts of a page that React has streamed where its inline scripts would.

A server that has to wait for data sends a placeholder, and the content later in the same response:

    <!--$?--><template id="B:0"></template>Loading<!--/$--> ... <div hidden id="S:0">Content</div>

A part may have gaps of its own, such as `<template id="P:1">`, which have no placeholder.
"""

from turbohtml import Comment, Document, Element, Node

from tornado_crawl.model.patterns import regex

_GAP = regex(r"(.*)[BP](:[0-9a-f]+)")


def fill_gaps(document: Document) -> None:
    gaps = [
        (template, f"{match[1]}S{match[2]}")
        for template in document.iter_elements("template")
        if (match := _GAP.fullmatch(template.attr("id") or ""))
    ]
    if not gaps:
        return
    parts = {part.attr("id"): part for part in document.select("[id*='S:']")}
    for gap, name in gaps:
        part = parts.pop(name, None)
        if part is None or gap.parent is None or part in gap.ancestors:
            continue
        _drop_placeholder(gap)
        for node in list(part.children):
            gap.insert_before(node)
        gap.extract()
        part.extract()


def _drop_placeholder(gap: Element) -> None:
    """It ends at the comment that closes the one before the gap. It may hold other such pairs."""
    opening = gap.previous_sibling
    if not (isinstance(opening, Comment) and opening.data == "$?"):
        return
    opening.data, depth = "$", 1
    placeholder: list[Node] = []
    for node in gap.next_siblings:
        if isinstance(node, Comment):
            depth += node.data.startswith("$") - (node.data == "/$")
        if not depth:
            break
        placeholder.append(node)
    for node in placeholder:
        node.extract()
