"""Starts nginx and Redis on loopback. nginx's log is the witness of what a contestant fetched."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks.machine import BenchError, packaged_file, program, scratch
from benchmarks.sites import Site

ECHO_MODULE = "/usr/lib/nginx/modules/ngx_http_echo_module.so"
NGINX_CONF = """
load_module {echo_module};
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 8192; }}
http {{
    types {{ text/html html; text/css css; text/javascript js; image/png png; image/svg+xml svg; }}
    default_type application/octet-stream;
    log_format hits '$msec $status $bytes_sent $server_protocol '
                    '$scheme://$server_addr:$server_port$request_uri $sent_http_content_type';
    access_log access.log hits;
    log_not_found off;
    keepalive_requests 10000000;
    map_hash_bucket_size 128;
    {temporary_paths}
    {site.http}
    server {{
        {listen}
        root "{root}";
        {site.server}
    }}
}}
"""


class Hit(NamedTuple):
    time: float
    size: int
    protocol: str
    url: str
    is_page: bool  # HTML, with status 200; or any 304


def read_hits(log: str) -> list[Hit]:
    hits = []
    for line in log.splitlines():
        when, status, size, protocol, *url, content_type = line.split(" ")
        is_page = (status, content_type) == ("200", "text/html") or status == "304"
        hits.append(Hit(float(when), int(size), protocol, " ".join(url), is_page))
    return hits


@dataclass(frozen=True)
class Server:
    site: Site
    urls: list[str]  # the start URL on each host
    log: Path

    @property
    def url(self) -> str:
        return self.urls[0]

    def take_log(self) -> str:
        """Give what was logged since the last call."""
        # nginx logs after it has answered. It does one thing at a time, so once it has seen
        # this connection off, it has logged all that went before.
        address = urlsplit(self.url)
        with socket.create_connection((address.hostname, address.port or 80)) as connection:
            connection.shutdown(socket.SHUT_WR)
            connection.recv(1)
        text = self.log.read_text()
        self.log.write_text("")
        return text


@contextmanager
def nginx(site: Site) -> Iterator[Server]:
    port = _free_port()
    options = "backlog=4096" + (" ssl http2" if site.tls else "")
    with scratch() as folder:
        conf = NGINX_CONF.format(
            echo_module=packaged_file(ECHO_MODULE, "nginx libnginx-mod-http-echo"),
            # The built-in paths are ones that only root may create.
            temporary_paths=" ".join(
                f"{kind}_temp_path temp;"
                for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
            ),
            listen="\n".join(f"listen {address}:{port} {options};" for address in site.addresses),
            root=site.root or folder,
            site=site,
        )
        Path(folder, "nginx.conf").write_text(conf, "utf-8")
        command = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with _running(command, Path(folder), (site.addresses[-1], port)):
            scheme = "https" if site.tls else "http"
            urls = [f"{scheme}://{address}:{port}{site.start}" for address in site.addresses]
            yield Server(site, urls, Path(folder, "access.log"))


@contextmanager
def redis_server() -> Iterator[str]:
    """Give the URL of an empty Redis that keeps nothing on disk."""
    port = _free_port()
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with scratch() as folder, _running(command, Path(folder), ("127.0.0.1", port)):
        yield f"redis://127.0.0.1:{port}"


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def _running(command: list[str], folder: Path, address: tuple[str, int]) -> Iterator[None]:
    output = folder / "output.txt"
    with (
        output.open("w") as sink,
        subprocess.Popen(command, cwd=folder, stdout=sink, stderr=sink) as process,
    ):
        try:
            deadline = time.monotonic() + 30
            while not _accepts(address):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise BenchError(f"{command[0]} did not start: {output.read_text()[-400:]}")
                time.sleep(0.02)
            yield
        finally:
            process.kill()


def _accepts(address: tuple[str, int]) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0
