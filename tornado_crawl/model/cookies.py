"""As much of a Set-Cookie header as the crawler needs. libcurl and the browser read the rest."""

from typing import NamedTuple

from tornado_crawl.model.messages import Response

#: Begins the line of a cookies.txt for a cookie that scripts may not read.
HTTP_ONLY = "#HttpOnly_"
_SAME_SITE = {"strict": "Strict", "lax": "Lax", "none": "None"}


class SetCookie(NamedTuple):
    name: str
    value: str
    #: These three are empty for the default. `same_site` is else "Strict", "Lax" or "None".
    domain: str = ""
    path: str = ""
    same_site: str = ""
    is_partitioned: bool = False

    @classmethod
    def parse(cls, header: str) -> "SetCookie":
        """
        >>> SetCookie.parse("id=a=b; samesite=STRICT; Path=/")[:5]
        ('id', 'a=b', '', '/', 'Strict')
        """
        (name, _, value), *rest = (part.partition("=") for part in header.split(";"))
        attributes = {key.strip().lower(): text.strip() for key, _, text in rest}
        domain, path = attributes.get("domain", "").lstrip(".").lower(), attributes.get("path", "")
        same_site = _SAME_SITE.get(attributes.get("samesite", "").lower(), "")
        is_partitioned = "partitioned" in attributes
        if is_partitioned and same_site == "None":
            same_site = ""  # its partition keeps it from other sites' frames, as the default does
        path = path if path.startswith("/") else ""
        return cls(name.strip(" \t"), value.strip(" \t"), domain, path, same_site, is_partitioned)

    @classmethod
    def of_line(cls, line: str) -> "SetCookie":
        """Read a line of a cookies.txt."""
        domain, _, path, _, _, name, value = line.split("\t", 6)
        return cls(name, value, domain.removeprefix(HTTP_ONLY).lstrip(".").lower(), path)

    @classmethod
    def all_in(cls, response: Response) -> list["SetCookie"]:
        headers = (text for name, text in response.headers() if name.lower() == "set-cookie")
        return [cls.parse(as_text(header)) for header in headers]


def as_text(header: str) -> str:
    """A response holds a character for each byte. Bytes that are not UTF-8 become surrogates."""
    return header.encode("latin-1", "replace").decode(errors="surrogateescape")
