"""Runs some or all of the services in this process, each on a gRPC server of its own."""

import dataclasses
import importlib
import os
import secrets
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack

import grpc

from vidence.common.runtime import rpc
from vidence.common.runtime.context import Runtime
from vidence.common.runtime.gate import Gate
from vidence.common.runtime.peers import Peers
from vidence.common.settings import Settings
from vidence.common.storage import reserve
from vidence.host import backends

# In the order in which they start: each finds those before it already up.
SERVICES = ("decoder", "detector", "encoder", "gateway", "ranker", "microshot")
SHARDED = ("ranker", "microshot")

_GRACE_SECONDS = 10
# A socket's whole path may have 103 bytes on macOS, and 107 on Linux.
_MAX_TMPDIR_BYTES = 70

# Opens a service's server to the network, before it starts.
Expose = Callable[[str, grpc.Server, Runtime], None]


class Host:
    """With `only`, one service of a cluster. Otherwise all of them, which find each other on private sockets.

    With no `expose` it is embedded: no other user, and no other machine, can reach it.
    """

    def __init__(
        self, settings: Settings, *, only: str | None = None, shard: int = 0, expose: Expose | None = None
    ) -> None:
        self._servers: list[grpc.Server] = []
        self._expose = expose
        with ExitStack() as resources:
            if only in {None, "gateway"} and not settings.catalog_url:
                reserve.adjust(settings.library)
                resources.callback(reserve.adjust, settings.library, in_use=False)
            if only is None:
                settings = settings.model_copy(
                    update={"service_token": (*settings.service_token, secrets.token_hex())}
                )
                self.sockets = _sockets(resources.enter_context(_socket_folder()), settings)
                peers = Peers(lambda service: [[socket] for socket in self.sockets[service]], settings)
            else:
                peers = Peers(settings.addresses, settings)
            resources.callback(peers.close)
            gate = Gate(settings, embedded=expose is None)
            blobs, cache, bus = (
                backends.open_blobs(settings),
                backends.open_cache(settings),
                backends.open_bus(settings),
            )
            resources.callback(cache.close)
            resources.callback(bus.close)
            self.runtime = Runtime(
                settings, blobs, bus, cache, peers, gate, embedded=expose is None, all_in_one=only is None
            )
            self._resources = resources.pop_all()
        try:
            if only is None:
                for service, sockets in self.sockets.items():
                    for number, socket in enumerate(sockets):
                        self._start(service, number, socket)
            else:
                self._start(only, shard, None)
        except BaseException:
            self.close()
            raise

    def _start(self, service: str, shard: int, socket: str | None) -> None:
        runtime = dataclasses.replace(self.runtime, shard=shard)
        server = rpc.new_server(runtime.settings, runtime.gate)
        if socket:
            server.add_insecure_port(socket)
        if self._expose:
            self._expose(service, server, runtime)
        importlib.import_module(f"vidence.{service}.service").start(runtime, server)
        server.start()
        self._servers.append(server)

    def close(self) -> None:
        """Running calls may finish. Unfinished jobs go back to their queues."""
        runtime, deadline = self.runtime, time.monotonic() + _GRACE_SECONDS
        with self._resources, runtime.on_close:
            runtime.stopping.set()
            runtime.on_stop.close()
            runtime.bus.stop_taking()
            for thread in runtime.threads:
                thread.join(max(0, deadline - time.monotonic()))
            for stopped in [server.stop(max(1, deadline - time.monotonic())) for server in self._servers]:
                stopped.wait()


def _socket_folder() -> tempfile.TemporaryDirectory[str]:
    fits = len(os.fsencode(tempfile.gettempdir())) <= _MAX_TMPDIR_BYTES
    return tempfile.TemporaryDirectory(prefix="vidence-", dir=None if fits else "/tmp")


def _sockets(folder: str, settings: Settings) -> dict[str, list[str]]:
    """Each shard's address, by service. Only this user can enter the folder."""
    counts = {service: settings.shards if service in SHARDED else 1 for service in SERVICES}
    return {
        service: [f"unix:{folder}/{service}-{shard}" for shard in range(count)]
        for service, count in counts.items()
    }
