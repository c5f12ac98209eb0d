"""What is noted of a page for `--markdown`, besides its text."""

from msgspec import Struct

FRONT_MATTER_END = b"\n---\n\n"


def content_in(file: bytes | None) -> str | None:
    """Return a page's Markdown file as a value, which is without the front matter."""
    return file.partition(FRONT_MATTER_END)[2].decode().removesuffix("\n") if file else None


class Facts(Struct, omit_defaults=True, gc=False):
    """What it takes to judge a page's file beside the site's others, once they are all there."""

    title: str = ""
    description: str = ""
    canonical: str = ""
    #: Equal for pages that say the same, and empty for one that says nothing.
    digest: bytes = b""
    noindex: bool = False
    is_start: bool = False
    #: Rules of thumb chose the content, so it may still hold blocks that the whole site repeats.
    is_guessed: bool = False
    #: What the summary should say: why the page has no file, or what is amiss with the one it has.
    remark: str = ""
