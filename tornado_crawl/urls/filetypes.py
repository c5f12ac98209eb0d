"""What kind of file a response is, by its Content-Type and its name."""

import re
from collections.abc import Iterable

from tornado_crawl.model.errors import suggestion
from tornado_crawl.model.messages import Response
from tornado_crawl.model.patterns import regex

_OFFICE = "application/vnd.openxmlformats-officedocument"
#: The system's own table differs between machines, and a file's name must not.
_EXTENSIONS = {
    "text/html": "html", "application/xhtml+xml": "html", "text/css": "css",
    "text/javascript": "js", "application/javascript": "js", "application/x-javascript": "js",
    "application/json": "json", "application/xml": "xml", "text/xml": "xml",
    "application/rss+xml": "xml", "application/atom+xml": "xml", "text/plain": "txt",
    "text/csv": "csv", "text/markdown": "md", "text/calendar": "ics", "text/vtt": "vtt",
    "application/pdf": "pdf", "application/x-pdf": "pdf", "application/epub+zip": "epub",
    "application/rtf": "rtf", "application/msword": "doc", "application/vnd.ms-excel": "xls",
    "application/vnd.ms-powerpoint": "ppt", f"{_OFFICE}.wordprocessingml.document": "docx",
    f"{_OFFICE}.spreadsheetml.sheet": "xlsx", f"{_OFFICE}.presentationml.presentation": "pptx",
    "application/vnd.oasis.opendocument.text": "odt",
    "application/vnd.oasis.opendocument.spreadsheet": "ods",
    "application/vnd.oasis.opendocument.presentation": "odp",
    "application/zip": "zip", "application/x-zip-compressed": "zip", "application/gzip": "gz",
    "application/x-gzip": "gz", "application/x-tar": "tar", "application/x-7z-compressed": "7z",
    "image/jpeg": "jpg", "image/svg+xml": "svg", "image/x-icon": "ico",
    "image/vnd.microsoft.icon": "ico", "audio/mpeg": "mp3", "audio/mp4": "m4a",
    "video/quicktime": "mov", "video/ogg": "ogv",
}  # fmt: skip
KINDS = {
    "image": "png jpg gif webp avif svg ico bmp tiff heic jxl apng",
    "audio": "mp3 m4a aac ogg oga opus wav flac",
    "video": "mp4 m4v webm mkv mov avi mpg ogv",
    "font": "woff woff2 ttf otf eot",
    "document": "pdf doc docx odt rtf epub xls xlsx ods csv ppt pptx odp",
    "archive": "zip tar gz tgz bz2 xz zst 7z rar",
    "text": "txt md",
}
_KIND_OF = {extension: kind for kind, names in KINDS.items() for extension in names.split()}
_KNOWN = {*_KIND_OF, *_EXTENSIONS.values()}
_SYNONYMS = {"jpeg": "jpg", "htm": "html", "tif": "tiff", "mpeg": "mpg", "mjs": "js"}
#: These name the program that made a response, not what it made.
_PROGRAMS = frozenset({"php", "asp", "aspx", "ashx", "jsp", "cgi", "cfm", "do", "action", "html"})
#: From disk, a browser knows these by their extension alone.
_NEVER_SNIFFED = frozenset({"html", "css", "svg"})
_ENDING = regex(r"\.(\d?[a-z][a-z0-9]{0,9})$", re.I)


def extension_in(name: str) -> str:
    """Return the usual spelling of the extension of a file's name or a URL's path, or "".

    >>> extension_in("http://a.test/b.JPEG?c.d"), extension_in("http://a.test/v1.2")
    ('jpg', '')
    """
    match = _ENDING.search(name.partition("?")[0])
    return _SYNONYMS.get(extension := match[1].lower() if match else "", extension)


def extension_for(content_type: str) -> str:
    media_type = content_type.partition(";")[0].strip().lower()
    kind, _, subtype = media_type.partition("/")
    plain = subtype.removeprefix("x-")
    return _EXTENSIONS.get(media_type) or (plain if _KIND_OF.get(plain) == kind else "")


def missing_extension(name: str, content_type: str) -> str:
    """Return what must be added to a name for the file to open as what it is.

    >>> missing_extension("get.php", "application/pdf"), missing_extension("a.py", "text/plain")
    ('.pdf', '')
    """
    has, needs = extension_in(name), extension_for(content_type)
    is_missing = needs and has != needs and (needs in _NEVER_SNIFFED or not has or has in _PROGRAMS)
    return f".{needs}" if is_missing else ""


def is_surely_a_file(url: str) -> bool:
    """Whether a URL's extension is a well-known one that pages do not have."""
    return (extension := extension_in(url)) in _KNOWN and extension != "html"


def offered_name(response: Response) -> str:
    """Return the name that the server suggests for a download, which may be any text."""
    disposition = response.header("content-disposition")
    if not disposition:
        return ""
    from email.message import Message

    message = Message()
    message["content-disposition"] = disposition.encode("latin-1").decode(errors="replace")
    return re.split(r"[/\\]", message.get_filename(""))[-1]


def checked_type(word: str) -> str:
    """Return an extension or a kind as `FileTypes` takes it."""
    name = word.strip().lower().lstrip("*.")
    is_plural = name.endswith("s") and name[:-1] in (*KINDS, "pdf")
    if is_plural or not _ENDING.fullmatch(f".{name}"):
        raise ValueError(
            f"expected an extension such as pdf, or one of {', '.join(KINDS)}, "
            f"not {word!r}.{suggestion(name, [*KINDS, *sorted(_KNOWN)])}"
        )
    return _SYNONYMS.get(name, name)


class FileTypes:
    """The files that `--save-type` picks: all of them, if it names none."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = frozenset(names)
        self._is_in_style_sheets = any(_KIND_OF.get(n, n) in ("image", "font") for n in self._names)

    def match(self, url: str, response: Response) -> bool:
        if not self._names:
            return True
        declared = extension_for(response.content_type)
        if declared == "html":  # a page about a file, or a login form in its place, is not it
            return declared in self._names
        kind = response.content_type.lower().partition("/")[0]
        if kind in self._names and kind != "text":
            return True
        named = extension_in(offered_name(response)) or extension_in(url)
        # Servers call any file that they do not know plain text.
        return self._has(named) or (self._has(declared) and not (declared == "txt" and named))

    def may_lead_to_one(self, url: str) -> bool:
        """Whether an asset is worth a request."""
        if not self._names or not is_surely_a_file(url):
            return True
        extension = extension_in(url)
        return self._has(extension) or (extension == "css" and self._is_in_style_sheets)

    def _has(self, extension: str) -> bool:
        return extension in self._names or _KIND_OF.get(extension) in self._names
