"""Whom TLS trusts, and the certificate that the crawler shows of itself."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import pycurl

from tornado_crawl.model.errors import CrawlError, UsageError
from tornado_crawl.model.patterns import regex

_MORE_FILES = ("CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE")
#: A wheel's libcurl knows only the place on the system where it was built.
_SYSTEM_FILES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian, Alpine, Arch
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # Fedora
    "/etc/ssl/ca-bundle.pem",  # SUSE
    "/etc/ssl/cert.pem",  # macOS, the BSDs
)
_HASHED_NAME = regex(r"[0-9a-f]{8}\.\d+")
_CERTIFICATE = regex(rb"-----BEGIN [A-Z ]*CERTIFICATE-----[^-]+-----END [A-Z ]+-----")


class Authorities:
    """All go into one file: given a folder too, libcurl parses them anew for each connection."""

    def __init__(self, ca_file: str | None, say: Callable[[str], None]) -> None:
        self._path = ca_file
        self._say = say
        self._trusts_system = not (ca_file or os.environ.get("SSL_CERT_FILE"))
        self._made: Path | None = None

    def apply(self, curl: pycurl.Curl) -> None:
        self._path = self._path or self._gather()
        for file, folder, flags in (
            (pycurl.CAINFO, pycurl.CAPATH, pycurl.SSL_OPTIONS),
            (pycurl.PROXY_CAINFO, pycurl.PROXY_CAPATH, pycurl.PROXY_SSL_OPTIONS),
        ):
            curl.setopt(file, os.fsencode(self._path))
            with contextlib.suppress(pycurl.error):  # some TLS libraries have no such option
                curl.unsetopt(folder)
            if sys.platform == "win32":  # Schannel fails an authority that has no revocation list
                curl.setopt(flags, pycurl.SSLOPT_REVOKE_BEST_EFFORT)
            elif sys.platform == "darwin" and self._trusts_system:
                curl.setopt(flags, pycurl.SSLOPT_NATIVE_CA)

    def _gather(self) -> str:
        found = dict.fromkeys(self._certificates())
        try:
            import tempfile

            descriptor, name = tempfile.mkstemp(".pem", "tornado-crawl-")
            self._made = Path(name)
            with open(descriptor, "wb") as file:
                file.write(b"\n".join([*found, b""]))
        except OSError as error:
            raise CrawlError(f"Cannot write a temporary file: {error.strerror}.") from None
        return name

    def _certificates(self) -> Iterator[bytes]:
        files = []
        for variable in ("SSL_CERT_FILE", *_MORE_FILES):
            if name := os.environ.get(variable):
                files.append(name)
                if not _certificates_in(name):
                    self._say(f"{variable} names {name}, where no certificate can be read.")
        folders = os.environ.get("SSL_CERT_DIR", "").split(os.pathsep)
        if self._trusts_system:
            import ssl

            import certifi

            usual = ssl.get_default_verify_paths()
            files += [certifi.where(), usual.openssl_cafile, *_SYSTEM_FILES]
            folders.append(usual.openssl_capath)
            if sys.platform == "win32":
                for der in ssl.create_default_context().get_ca_certs(binary_form=True):
                    yield ssl.DER_cert_to_PEM_cert(der).strip().encode()
        for folder in filter(None, folders):
            with contextlib.suppress(OSError):
                names = filter(_HASHED_NAME.fullmatch, os.listdir(folder))
                files += [os.path.join(folder, name) for name in names]
        for file in files:
            yield from _certificates_in(file)

    def close(self) -> None:
        if self._made:
            self._made.unlink(missing_ok=True)


def _certificates_in(name: str) -> list[bytes]:
    try:
        return _CERTIFICATE.findall(Path(name).read_bytes())
    except OSError:
        return []


def check_client_certificate(path: Path) -> None:
    """Refuse a file that libcurl would fail on with every request, or ask a passphrase for."""
    import ssl

    def refuse_passphrase() -> str:
        raise UsageError(
            f"--client-cert: the key in {path} has a passphrase. "
            "Put the key without it, as `openssl pkey` prints it, in a file that only you can read."
        )

    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(path, password=refuse_passphrase)
    except ssl.SSLError as error:
        if "MISMATCH" in (error.reason or ""):
            raise UsageError(
                f"--client-cert: the key in {path} does not fit its certificate."
            ) from None
        raise UsageError(
            f"--client-cert: {path} must hold a certificate and its private key, in PEM form. "
            "Join two files into one, or convert a .p12 file with `openssl pkcs12 -nodes -in`."
        ) from None
    except OSError as error:
        raise UsageError(f"--client-cert: cannot read {path}: {error.strerror}.") from None
