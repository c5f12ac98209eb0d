"""A URL taken apart, to tell whether it names a document or points at one thing to act on."""

import re
from urllib.parse import parse_qsl, unquote

from tornado_crawl.model.patterns import regex
from tornado_crawl.readonly import words

_SCRIPT = regex(r"php\d?|aspx?|ashx|jspa?|cgi|pl|cfm|do|action")
_STATIC = regex(r"[sx]?html?|txt|md|rst")
_FILE = regex(
    r"pdf|zip|t?gz|bz2|xz|7z|tar|docx?|xlsx?|pptx?|od[tsp]|csv|epub|exe|dmg|iso|bin"
    r"|png|jpe?g|gif|svg|webp|avif|ico|mp[34]|webm|ogg|wav|mov|css|m?js|woff2?|ttf"
)
_DATE = regex(r"/(?:19|20)\d\d/[01]?\d(?:/[0-3]?\d)?(?=/)")
_MATRIX_PARAMETER = regex(r";[^;/=]*=[^;/]*")
_COUNTERS = frozenset({"page", "paged", "offset", "limit", "start", "v", "ver", "version", "year"})
_OF_A_DOCUMENT = _COUNTERS | {"q", "highlight", "hl", "lang", "locale", "view"}

is_id = regex(r"\d+|(?=[a-f-]*\d)[0-9a-f-]{8,}", re.I).fullmatch


class Address:
    def __init__(self, url: str) -> None:
        path, _, query = url[url.index("/", 8) :].partition("?")
        #: The names and values of the query.
        self.params = parse_qsl(query.replace(";", "&"), keep_blank_values=True)
        #: The parts of the path, without a date, and the last without an extension that we know.
        bare = _DATE.sub("/blog", _MATRIX_PARAMETER.sub("", path)).replace(";", "/")
        self.parts = [unquote(part) for part in bare.split("/") if part]
        stem, _, extension = "".join(self.parts[-1:]).rpartition(".")
        extension = extension.lower() if stem else ""
        self.is_script = bool(_SCRIPT.fullmatch(extension))
        self.is_static = bool(_STATIC.fullmatch(extension))
        self.is_file = bool(_FILE.fullmatch(extension))
        if self.is_script or self.is_static or self.is_file:
            self.parts[-1] = stem
        self.is_in_manual = any(part.lower() in words.MANUALS for part in self.parts[:-1])
        if path.rpartition("/")[2] in words.MANUALS:
            self.params = [("q", value) for _, value in self.params]  # /help?cmd=delete
        self.has_id_param = any(is_id(v) and n.lower() not in _COUNTERS for n, v in self.params)
        self.has_id_part = any(map(is_id, self.parts))
        #: Whether it points at one thing, as most orders must.
        self.has_id = self.has_id_param or self.has_id_part

    @property
    def is_document(self) -> bool:
        """Whether it is shaped like a page of a manual or a wiki, which may be about any word."""
        if not _OF_A_DOCUMENT.issuperset(name for name, _ in self.params):
            return False
        if self.is_static and self.is_in_manual:
            return True
        if self.has_id or (self.is_static and re.fullmatch(r"[a-z]+[-_]\d+", self.parts[-1])):
            return False
        folders = [part.lower() for part in self.parts[:-1]]
        if self.is_static:
            return not folders or folders[-1] not in words.OWN | words.DESTROYING
        if self.is_in_manual:
            is_named = not re.fullmatch(r"[a-z]+", self.parts[-1], re.I)  # sql-delete
            is_chapter = folders[-1] in words.CHAPTERS or re.fullmatch(r"v?[\d.]+", folders[-1])
            return bool(is_chapter or is_named or not {"doc", "docs"}.intersection(folders))
        if not folders or self.is_script:
            return False
        is_wiki = folders[-1].endswith(".php") and self.parts[-1][:1].isupper()  # /index.php/Delete
        return is_wiki or folders[-1] in words.TITLED
