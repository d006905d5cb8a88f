"""Runs some or all of the services in this process, each on a gRPC server of its own."""

import dataclasses
import importlib
import tempfile
import time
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
SHARDED = ("ranker",)

_GRACE_SECONDS = 10


class Host:
    def __init__(self, settings: Settings) -> None:
        self._servers: list[grpc.Server] = []
        self._resources = ExitStack()
        # Only this user can enter the folder, so its sockets need no token.
        sockets = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="vidence-"))
        self.addresses = {
            service: [
                f"unix:{sockets}/{service}-{shard}"
                for shard in range(settings.shards if service in SHARDED else 1)
            ]
            for service in SERVICES
        }
        peers = Peers(
            {service: [[address] for address in shards] for service, shards in self.addresses.items()}
        )
        blobs = FolderBlobs(settings.library / "blobs")
        self.runtime = Runtime(settings, blobs, MemoryBus(), MemoryCache(), peers, embedded=True)
        for resource in (peers, self.runtime.cache):
            self._resources.callback(resource.close)
        try:
            for service, shards in self.addresses.items():
                for shard, address in enumerate(shards):
                    self._start(service, dataclasses.replace(self.runtime, shard=shard), address)
        except BaseException:
            self.close()
            raise

    def _start(self, service: str, runtime: Runtime, address: str) -> None:
        server = rpc.new_server()
        server.add_insecure_port(address)
        importlib.import_module(f"vidence.{service}.service").start(runtime, server)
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
