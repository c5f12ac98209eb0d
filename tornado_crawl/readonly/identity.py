"""Which headers and cookies can tell a site who asks. Whatever is not known here can."""

from tornado_crawl.model.patterns import regex
from tornado_crawl.readonly import words

_NEGOTIATION = regex(
    r"accept(?:-\w+)?|sec-(?:ch|fetch)-[\w-]+|user-agent|referer|origin|dnt|sec-gpc|save-data"
    r"|cache-control|pragma|priority|connection|content-type|upgrade-insecure-requests"
    r"|x-requested-with"
)
_CONSENT = regex(
    r"consent|gdpr|ccpa|cookie[-_]?(?:law|notice|bot|yes|policy|banner|s?[-_]?accept)|optanon"
    r"|^(?:_ga|_gid$|_gat|_fbp$|_pk_|__utm)"
)
_LOGIN = regex(r"sess|sid|^id$|auth|token|log(?:in|ged)|user|member|jwt")
_PREFERENCES = words.SETTINGS | {"theme", "country", "region", "timezone", "tz"}


def is_secret_header(name: str) -> bool:
    return not _NEGOTIATION.fullmatch(name.lower())


def is_secret_cookie(name: str) -> bool:
    """
    >>> [is_secret_cookie(name) for name in ("django_language", "CookieConsent", "golang")]
    [False, False, True]
    """
    return is_named_like_a_login(name) or not (is_preference(name) or _CONSENT.search(name.lower()))


def is_named_like_a_login(cookie: str) -> bool:
    return bool(_LOGIN.search(cookie.lower()))


def is_preference(cookie: str) -> bool:
    return not _PREFERENCES.isdisjoint(words.split(cookie)[-1:])


def cookie_names(header: str) -> list[str]:
    return [pair.partition("=")[0].strip() for pair in header.split(";") if pair.strip()]


def identifies(name: str, value: str) -> bool:
    """Whether a header, as the user typed it, can identify someone."""
    if name.lower() == "cookie" and "env:" not in value:
        return any(map(is_secret_cookie, cookie_names(value)))
    return is_secret_header(name)
