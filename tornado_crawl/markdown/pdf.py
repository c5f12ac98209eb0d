"""The text of a PDF, for those who have installed the extra."""

import logging
from importlib.util import find_spec
from io import BytesIO

from turbohtml import Element

from tornado_crawl.markdown.characters import with_whole_words
from tornado_crawl.markdown.tree import holding


def can_read_pdfs() -> bool:
    return find_spec("pypdf") is not None


def pdf_text(body: bytes) -> tuple[str, str]:
    """Return the title and the Markdown. Raise ValueError if the file is damaged or locked."""
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports every flaw that it mends
    try:
        reader = pypdf.PdfReader(BytesIO(body))
        title = str((reader.metadata and reader.metadata.title) or "")
        pages = [page.extract_text() for page in reader.pages]
    except Exception as error:  # a damaged file can make pypdf raise nearly anything
        raise ValueError(error) from None
    return title, "\n\n".join(filter(None, map(_escaped, pages)))


def _escaped(page: str) -> str:
    lines = [holding("p", line) for line in page.splitlines()]
    markdown = Element("div", children=lines).to_markdown().replace("\n\n", "\n")
    return with_whole_words(markdown, page)
