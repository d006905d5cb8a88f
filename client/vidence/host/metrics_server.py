"""Serves Prometheus metrics. Off loopback, a scrape needs a token that is not confined to one customer.

/ready needs no token. It is for probes that cannot speak gRPC over TLS, such as those of Kubernetes.
"""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler

from vidence.common.errors import NotReady, Unauthenticated
from vidence.common.runtime.access import Access
from vidence.common.runtime.context import Runtime
from vidence.common.runtime.gate import Gate
from vidence.common.urls import is_loopback


def _may_scrape(gate: Gate, authorization: str) -> bool:
    with suppress(Unauthenticated):
        who = gate.identify(authorization)
        return not who.confined_to and (gate.needs_token or who.access == Access.SERVICE)
    return False


@contextmanager
def metrics_server(address: str, runtime: Runtime) -> Iterator[str]:
    """Yield the URL to scrape."""
    host, _, port = address.rpartition(":")

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            if self.path == "/ready":
                is_ready = runtime.is_ready() and not runtime.stopping.is_set()
                self.send_response(HTTPStatus.OK if is_ready else HTTPStatus.SERVICE_UNAVAILABLE)
                self.end_headers()
            elif is_loopback(address) or _may_scrape(runtime.gate, self.headers.get("Authorization", "")):
                super().do_GET()
            else:
                self.send_error(HTTPStatus.UNAUTHORIZED)

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET

    try:
        server = Server((host.strip("[]"), int(port)), Handler)
    except OSError as error:
        raise NotReady(f"Metrics cannot be served on {address}: {error.strerror}.") from error
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), name="metrics", daemon=True).start()
        yield f"http://{host}:{server.server_port}/metrics"
        server.shutdown()
