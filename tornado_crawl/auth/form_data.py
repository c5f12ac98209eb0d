"""Encodes a form's entries in the three ways that the HTML standard has."""

import re
import secrets
from urllib.parse import quote_plus

from tornado_crawl import urls
from tornado_crawl.parsing.forms import MULTIPART, PLAIN, Submission


def query_of(form: Submission) -> str:
    def escaped(text: str | None) -> str:
        return quote_plus(_encoded(text, form), safe="*").replace("~", "%7E")

    return "&".join(f"{escaped(name)}={escaped(value)}" for name, value in form.entries)


def body_of(form: Submission) -> tuple[str, bytes]:
    """Return the Content-Type and the body of a POST."""
    if form.enctype == MULTIPART:
        return _multipart(form)
    if form.enctype == PLAIN:
        lines = (f"{name}={value or ''}\n" for name, value in form.entries)
        return PLAIN, b"".join(_encoded(line, form) for line in lines)
    return form.enctype, query_of(form).encode()


def _multipart(form: Submission) -> tuple[str, bytes]:
    boundary = f"----FormBoundary{secrets.token_hex(12)}"
    parts = []
    for name, value in form.entries:
        quoted = re.sub(rb'["\r\n]', lambda byte: b"%%%02X" % ord(byte[0]), _encoded(name, form))
        head = b'Content-Disposition: form-data; name="%s"' % quoted
        if value is None:
            head += b'; filename=""\r\nContent-Type: application/octet-stream'
        parts.append(b"--%s\r\n%s\r\n\r\n%s\r\n" % (boundary.encode(), head, _encoded(value, form)))
    return f"{MULTIPART}; boundary={boundary}", b"".join(parts) + f"--{boundary}--\r\n".encode()


def _encoded(text: str | None, form: Submission) -> bytes:
    text = re.sub(r"\r\n?|\n", "\r\n", text or "")
    return text.encode(urls.codec_of(form.encoding), "xmlcharrefreplace")
