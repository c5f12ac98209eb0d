"""How a static host maps the URLs under a base URL to the files of a folder."""

import os
from urllib.parse import quote, unquote

PAGE_ENDINGS = (".html", ".htm", ".xhtml", ".shtml")
#: Stands for the host of a folder whose address is not known. No such name can exist.
NO_ORIGIN = "https://folder.invalid"


def is_under(base_url: str, url: str) -> bool:
    """The scheme makes no difference, and nor does the base's last slash.

    >>> [is_under("https://a.org/b/", f"http://a.org/{path}") for path in ("b", "b/c", "bc")]
    [True, True, False]
    """
    if url.startswith(base_url):
        return True
    place = url.partition("://")[2].partition("?")[0]
    return f"{place}/".startswith(base_url.partition("://")[2])


def path_of(base_url: str, url: str) -> str:
    """Return the decoded path of a URL under the base: "" for the base less its last slash.

    >>> path_of("https://a.org/b/", "https://a.org/b/caf%C3%A9/?q")
    '/café/'
    """
    place = url.partition("://")[2].partition("?")[0]
    return unquote(place[len(base_url.partition("://")[2]) - 1 :], errors="surrogateescape")


def url_of(base_url: str, file: str) -> str:
    return base_url + quote(os.fsencode(file), "/!$&'()*+,;=:@")


def files_for(path: str) -> list[str]:
    """Return the files that may answer for a path, in the order in which a host tries them.

    >>> files_for("/about")
    ['about', 'about.html']
    """
    file = path[1:]
    if path.endswith("/"):
        return [f"{file}index{ending}" for ending in PAGE_ENDINGS]
    return [file, f"{file}.html"] if file else []
