"""The server of the programs that are written in Python."""

import sys
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server


class Server(ThreadingMixIn, WSGIServer):
    request_queue_size = 256


def serve(install):
    """Take a free port, and serve the application that `install(host)` returns."""
    with make_server("127.0.0.1", 0, None, Server) as server:
        sys.addaudithook(_stay_offline)
        host = f"127.0.0.1:{server.server_port}"
        server.set_app(install(host))
        print(f"Serving at http://{host}/", flush=True)
        server.serve_forever()


def _stay_offline(event, _arguments):
    """Whatever its settings say, the program can neither send mail nor ask for updates."""
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("This site is offline.")
