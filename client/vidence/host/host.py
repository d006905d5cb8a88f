"""Runs some or all of the services in this process, each on a gRPC server of its own."""

import importlib
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack

import grpc

from vidence.common import rpc
from vidence.common.blobs import FolderBlobs
from vidence.common.bus import MemoryBus
from vidence.common.cache import MemoryCache
from vidence.common.peers import Peers
from vidence.common.runtime import Runtime
from vidence.common.settings import Settings

# In the order in which they start: each finds those before it already up.
SERVICES = ("decoder", "detector", "encoder", "gateway", "ranker")

_GRACE_SECONDS = 10


class Host:
    def __init__(self, settings: Settings) -> None:
        self._servers: list[grpc.Server] = []
        self._resources = ExitStack()
        # Only this user can enter the folder, so its sockets need no token.
        sockets = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="vidence-"))
        self.addresses = {service: f"unix:{sockets}/{service}" for service in SERVICES}
        peers = Peers({service: [[address]] for service, address in self.addresses.items()})
        blobs = FolderBlobs(settings.library / "blobs")
        self.runtime = Runtime(settings, blobs, MemoryBus(), MemoryCache(), peers, embedded=True)
        for resource in (peers, self.runtime.cache):
            self._resources.callback(resource.close)
        try:
            self._start(self.addresses)
        except BaseException:
            self.close()
            raise

    def _start(self, addresses: Mapping[str, str]) -> None:
        for service, address in addresses.items():
            server = rpc.new_server()
            server.add_insecure_port(address)
            importlib.import_module(f"vidence.{service}.service").start(self.runtime, server)
            server.start()
            self._servers.append(server)

    def close(self) -> None:
        """Running calls may finish. Unfinished jobs go back to their queues."""
        runtime, deadline = self.runtime, time.monotonic() + _GRACE_SECONDS
        runtime.stopping.set()
        runtime.on_stop.close()
        runtime.bus.close()
        for thread in runtime.threads:
            thread.join(max(0, deadline - time.monotonic()))
        for stopped in [server.stop(max(0, deadline - time.monotonic())) for server in self._servers]:
            stopped.wait()
        with self._resources:
            runtime.on_close.close()
