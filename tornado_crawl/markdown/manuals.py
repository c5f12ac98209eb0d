"""Documentation and wikis mark their content exactly, so nothing in it is left to a guess."""

import re
from typing import NamedTuple

from turbohtml import Document, Element

from tornado_crawl.markdown.tree import parent_of
from tornado_crawl.model.patterns import regex

_GENERATORS = regex(
    r"sphinx|docutils|docbook|asciidoc|javadoc|mkdocs|zensical|vitepress|vuepress|docusaurus|"
    r"doxygen|rustdoc|mdbook|pandoc|antora|starlight|gitbook|texinfo|makeinfo|pdoc|docfx|"
    r"mediawiki|dokuwiki",
    re.I,
)
#: Some generators do not sign their pages.
_TRACES = "script[src*='documentation_options'], link[href*='rustdoc'], link[href*='css/chrome']"
_ARTICLES = ".md-content__inner, .vp-doc, .theme-doc-markdown, [itemprop=articleBody]"
_MAIN = ("[role=main]", "main")
_NAVIGATION = "nav, [role=navigation], [role=search]"
_AROUND = "footer, #footer, .footer, #sidebar, .sidebar, [role=banner], [role=contentinfo]"


class _Layout(NamedTuple):
    """Each selector costs a walk over the page, so a generator is asked only for its own."""

    #: Where the content may be. The narrowest comes first.
    containers: tuple[str, ...] = (_ARTICLES, *_MAIN)
    #: What is no content, though it stands there.
    navigation: str = f"{_NAVIGATION}, #toc"


_MATERIAL = _Layout(navigation=f"{_NAVIGATION}, .md-source-file, .md-content__button, .md-feedback")
_LAYOUTS = {
    "mkdocs": _MATERIAL,
    "zensical": _MATERIAL,
    "docbook": _Layout(("main",), "nav, .navheader, .navfooter"),
    "javadoc": _Layout(("main",), "nav"),
    "dokuwiki": _Layout(("div.page",), f"{_NAVIGATION}, #dw__toc"),
    "mediawiki": _Layout(
        ("#content",),
        f"{_NAVIGATION}, #toc, #siteSub, #contentSub, #catlinks, .mw-jump-link, .printfooter, "
        ".navbox, .vector-page-toolbar, .mw-portlet, .mw-body-header > label",
    ),
}


def manual_content(document: Document, body: Element) -> Element | None:
    """Return the content if a generator of documentation made the page."""
    head = document.find("head") or body
    signatures = " ".join(m.attr("content") or "" for m in head.select("meta[name=generator i]"))
    match = _GENERATORS.search(signatures)
    if not match and not head.select_one(_TRACES):
        return None
    generator = match[0].lower() if match else ""
    layout = _LAYOUTS.get(generator, _Layout())
    content = next(filter(None, map(body.select_one, layout.containers)), None)
    unwanted = layout.navigation if content else f"{_AROUND}, {layout.navigation}"
    content = (content or body).remove(unwanted)
    return _mended_javadoc(content) if generator == "javadoc" else content


def _mended_javadoc(content: Element) -> Element:
    """Its style sheet shows lists of sections as sections, and signatures as code."""
    for section in list(content.iter_elements("section")):
        if (item := parent_of(section)) and item.tag == "li":
            item.tag = "div"
            (parent_of(item) or item).tag = "div"
    for box in content.select("div:is(.member-signature, .type-signature, .table-tabs)"):
        if box.has_class("table-tabs"):  # they only filter one table
            box.extract()
        else:
            box.text = box.text.replace("\xa0", " ").replace("\u200b", "")
            box.tag, box.attrs["class"] = "pre", "language-java"
    return content
