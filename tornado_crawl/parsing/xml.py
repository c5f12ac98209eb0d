"""Parses XML, such as a feed, into a tree that selectors can search."""

from xml.etree import ElementTree

import turbohtml


def parse_xml(body: bytes) -> turbohtml.Document:
    """Names lose their namespaces, so that `//entry` finds an Atom feed's entries."""
    root = ElementTree.fromstring(body.lstrip())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: text for name, text in element.attrib.items()}
    return turbohtml.parse_xml(ElementTree.tostring(root, "unicode"))
