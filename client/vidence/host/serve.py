"""A host that listens on the network: TLS, health, reflection and metrics, and the checks before it may."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from vidence.common.errors import InvalidInput, NotReady
from vidence.common.runtime.access import PUBLIC_CALLS
from vidence.common.runtime.context import Runtime
from vidence.common.settings import Settings
from vidence.common.urls import is_loopback
from vidence.host.host import SERVICES, SHARDED, Host
from vidence.host.metrics_server import metrics_server

_HEALTH_SECONDS = 0.25

log = logging.getLogger(__name__)


@contextmanager
def serve(settings: Settings, only: str | None, shard: int) -> Iterator[Runtime]:
    """Run one service of a cluster, or with no `only` all of them behind the gateway."""
    public = only or "gateway"
    _check(settings, only, shard)
    shards = settings.addresses(public)
    address = settings.listen or shards[min(shard, len(shards) - 1)][0]
    reporter = health.HealthServicer()
    names = ["", *_service_names(public)]

    def report(ready: bool) -> None:
        status = health_pb2.HealthCheckResponse
        for name in names:
            reporter.set(name, status.SERVING if ready else status.NOT_SERVING)

    def expose(service: str, server: grpc.Server, runtime: Runtime) -> None:
        if service == public:
            _check_may_listen(runtime, service, address)
            runtime.listening["grpc"] = f"{address.rpartition(':')[0]}:{_bind(server, address, settings)}"
            health_pb2_grpc.add_HealthServicer_to_server(reporter, server)
            reflection.enable_server_reflection(
                [*names[1:], health.SERVICE_NAME, reflection.SERVICE_NAME], server
            )

    report(False)
    with ExitStack() as stack:
        host = Host(settings, only=only, shard=shard, expose=expose)
        stack.callback(host.close)
        runtime = host.runtime
        runtime.on_stop.callback(reporter.enter_graceful_shutdown)
        runtime.repeat_every("health", lambda: report(runtime.is_ready()), _HEALTH_SECONDS)
        if settings.metrics_listen:
            runtime.listening["metrics"] = stack.enter_context(
                metrics_server(settings.metrics_listen, runtime)
            )
        yield runtime


def _service_names(service: str) -> list[str]:
    if service != "gateway":
        return [f"vidence.internal.v1.{service.capitalize()}Service"]
    return sorted({method.split("/")[1] for method in PUBLIC_CALLS if method.startswith("/vidence.")})


def _check(settings: Settings, only: str | None, shard: int) -> None:
    if only not in (None, *SERVICES):
        raise InvalidInput(
            f"'{only}' is no service: choose from {', '.join(SERVICES)}, or none for all in one."
        )
    if shard and only not in SHARDED:
        raise InvalidInput(f"--shard is only for these services: {', '.join(SHARDED)}.")
    if not 0 <= shard < settings.shards:
        raise InvalidInput(
            f"--shard is {shard}, but with VIDENCE_SHARDS={settings.shards} it must be under that."
        )
    if only and not settings.nats_url:
        raise InvalidInput(
            f"A {only} of its own needs VIDENCE_NATS_URL. 'vidence serve' alone runs all in one."
        )
    if only and not settings.service_token:
        raise InvalidInput(
            "Services need a shared secret to call each other: set VIDENCE_SERVICE_TOKEN on each."
        )
    if bool(settings.tls_cert) != bool(settings.tls_key):
        raise InvalidInput("TLS needs both VIDENCE_TLS_CERT and VIDENCE_TLS_KEY.")
    if settings.tls_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(
                settings.tls_cert, settings.tls_key, lambda: ""
            )
        except OSError:
            raise InvalidInput(
                "VIDENCE_TLS_CERT and VIDENCE_TLS_KEY must be a PEM certificate and its key."
            ) from None


def _check_may_listen(runtime: Runtime, service: str, address: str) -> None:
    # Every call to another service needs the service token, which `_check` has seen to.
    if service == "gateway":
        runtime.gate.check_may_listen(address)
    if not (is_loopback(address) or runtime.settings.tls_cert):
        log.warning(
            "%s listens on %s without TLS, so tokens and videos cross the network in the clear",
            service,
            address,
        )


def _bind(server: grpc.Server, address: str, settings: Settings) -> int:
    try:
        if not (settings.tls_cert and settings.tls_key):
            return server.add_insecure_port(address)
        pair = settings.tls_key.read_bytes(), settings.tls_cert.read_bytes()
        return server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
    except RuntimeError:
        raise NotReady(
            f"{address} is in use, or is no address of this machine: choose another with --listen."
        ) from None
