"""Markdown has no lists of definitions or footnotes, so a term must stand out from its text."""

from turbohtml import Element, Text

from tornado_crawl.markdown.tree import Classes, names

_FOOTNOTES = names("footnote citation")


def mend_terms(root: Element, classes: Classes) -> None:
    has_signatures = "sig" in classes.names
    for term in list(root.iter_elements("dt")):
        if has_signatures and term.has_class("sig"):  # Sphinx sets these as code
            term.text = term.text.strip()
            term.wrap_children(Element("code"))
        elif not term.select_one("b, strong, p, div, pre, a, h2, h3, h4, h5, h6"):
            term.wrap_children(Element("strong"))
    for note in classes.select(_FOOTNOTES):
        number, text = note.select_one(":scope > span.label"), note.find("p")
        if number and text and not number.find("p"):
            number.append(Text(" "))
            text.insert(0, number)
