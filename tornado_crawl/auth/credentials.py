"""Secrets: where they come from, and the only origins that they go to."""

import base64
from collections.abc import Mapping
from pathlib import Path

from tornado_crawl import urls
from tornado_crawl.auth.cookies import read_cookies
from tornado_crawl.job import values
from tornado_crawl.job.options import Job
from tornado_crawl.job.starts import Starts, checked_url
from tornado_crawl.model.cookies import SetCookie
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.patterns import regex
from tornado_crawl.model.secrets import VARIABLE_IN_HEADER
from tornado_crawl.net.headers import header_lines
from tornado_crawl.net.tls import check_client_certificate
from tornado_crawl.readonly import identity

_PROXY = regex(r"((https?|socks[45][ah]?)://)?(\S+@)?[\w.:\[\]-]+/?")


class Credentials:
    """A job's headers, credentials, cookies and proxy, with each `env:NAME` looked up."""

    def __init__(self, job: Job, starts: Starts, environ: Mapping[str, str]) -> None:
        self._job = job
        self._environ = environ
        self.form = {name: self._reveal(value) for name, value in job.form.items()}
        #: The name of an expired cookie for a start URL's site, if it may have been a login.
        self.expired_login = ""
        hosts = {f".{urls.hostname_of(origin + '/')}" for origin in starts.origins}

        def note_expired(domain: str, name: str) -> None:
            if identity.is_named_like_a_login(name) and any(
                host.endswith(f".{domain}") for host in hosts
            ):
                self.expired_login = name

        self.cookies = read_cookies(Path(job.cookies), note_expired) if job.cookies else []
        self.proxy = job.proxy and self._reveal(job.proxy)
        if self.proxy and not _PROXY.fullmatch(self.proxy):
            raise UsageError("--proxy: expected a URL such as http://proxy.example:3128.")
        if job.ca_file:
            _check_authorities(Path(job.ca_file))
        if job.client_cert:
            check_client_certificate(Path(job.client_cert))
        self.login_url = job.login and urls.split_credentials(checked_url(job.login))[0]
        if self.login_url and not job.renders:
            self.login_url = self.login_url.partition("#")[0]

        revealed = {
            name: VARIABLE_IN_HEADER.sub(lambda found: self._reveal(found[0]), text)
            for name, text in job.header.items()
        }
        try:
            given = values.headers(revealed)
        except ValueError as error:
            raise UsageError(f"--header: {error}") from None
        auth = job.auth and self._reveal(job.auth)
        if auth and ":" not in auth:
            raise UsageError("--auth: expected USER:PASSWORD.")
        self._headers: dict[str, tuple[bytes, ...]] = {}
        for origin in sorted(starts.origins | set(starts.credentials)):  # http before https
            credentials = starts.credentials.get(origin) or auth
            headers = {**given, **(self._basic(credentials) if credentials else {})}
            if headers:
                self._headers[origin] = header_lines(headers)
                self._headers[origin.replace("http://", "https://")] = self._headers[origin]

        names = [line.split("\t")[5] for line in self.cookies]
        for header in (text for name, text in given.items() if name.lower() == "cookie"):
            names += identity.cookie_names(header)
        self._cookie_names = set(names)
        #: Whether any of the user's cookies can identify someone.
        self.has_secret_cookie = any(map(identity.is_secret_cookie, names))
        self.is_named_like_a_login = any(
            map(identity.is_named_like_a_login, [*names, self.expired_login])
        )
        self.may_be_login = bool(self.login_url or self.has_secret_cookie or self.expired_login)

        self._named = {urls.hostname_of(origin + "/") for origin in starts.origins}
        if self.login_url:
            self._named.add(urls.hostname_of(self.login_url))
        # A long list of sites does not mean that we have a session with each.
        sites = {SetCookie.of_line(line).domain for line in self.cookies}
        sites |= self._named if job.input is None or len(starts.origins) == 1 else set()
        sites |= {urls.hostname_of(self.login_url)} if self.login_url else set()
        self._sites = {site.lstrip(".").removeprefix("www.") for site in sites}

    def covers(self, url: str) -> bool:
        """Whether `url` is on a site where the login or the cookies may count."""
        name = urls.hostname_of(url)
        while name and name not in self._sites:
            name = name.partition(".")[2]
        return bool(name)

    def is_users_cookie(self, name: str, url: str) -> bool:
        """Whether the user gave a cookie of this name, in a file or a header, for such a URL."""
        return name in self._cookie_names and self.covers(url)

    def headers_for(self, origin: str) -> tuple[bytes, ...]:
        return self._headers.get(origin, ())

    def guests_headers_for(self, origin: str) -> tuple[bytes, ...]:
        """Those that only negotiate, as `Accept-Language` does."""
        named = ((line.partition(b":")[0].decode(), line) for line in self.headers_for(origin))
        return tuple(line for name, line in named if not identity.is_secret_header(name))

    def is_named(self, url: str) -> bool:
        """Whether the user gave this host, in a start URL or for the login."""
        return urls.hostname_of(url) in self._named

    def guards(self, url: str) -> bool:
        """Whether `url` may only be fetched from a public address."""
        return not self._job.allow_private and urls.hostname_of(url) not in self._named

    def _basic(self, credentials: str) -> dict[str, str]:
        user, _, password = credentials.partition(":")
        token = base64.b64encode(f"{user}:{self._reveal(password)}".encode()).decode()
        return {"Authorization": f"Basic {token}"}

    def _reveal(self, value: str) -> str:
        if not value.startswith("env:"):
            return value
        name = value.removeprefix("env:")
        if name not in self._environ:
            raise UsageError(f"The environment variable {name} is not set.")
        return self._environ[name]


def _check_authorities(path: Path) -> None:
    import ssl

    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except ssl.SSLError:
        raise UsageError(f"--ca-file: {path} holds no certificate in PEM form.") from None
    except OSError as error:
        raise UsageError(f"--ca-file: cannot read {path}: {error.strerror}.") from None
