"""NATS, Redis and every service as local processes: what `make up`, the tests and the benchmarks run."""

import os
import secrets
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from deploy import processes, servers
from deploy.processes import Server, free_port
from vidence.common.runtime.channels import open_channel
from vidence.host.host import SERVICES, SHARDED

# The first start may download the model.
_START_SECONDS = 1800


class Cluster:
    def __init__(
        self,
        folder: Path,
        settings: Mapping[str, str],
        *,
        shards: int = 1,
        replicas: Mapping[str, int] | None = None,
        command: Sequence[str | Path] = (Path(sys.executable).with_name("vidence"),),
    ) -> None:
        """`folder` gets the logs and NATS's data. `replicas` counts each shard's processes, by service."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (nats, self.nats_url), (redis, self.redis_url) = servers.nats(folder), servers.redis(folder)
        self.folder = folder
        self.servers = {"nats": nats, "redis": redis}
        self.addresses = {
            service: [
                [_loopback() for _ in range((replicas or {}).get(service, 1))]
                for _ in range(shards if service in SHARDED else 1)
            ]
            for service in SERVICES
        }
        self.environment = {
            "VIDENCE_NATS_URL": self.nats_url,
            "VIDENCE_REDIS_URL": self.redis_url,
            "VIDENCE_SERVICE_TOKEN": secrets.token_hex(16),
            "VIDENCE_SHARDS": str(shards),
            # glibc would otherwise keep a heap, at its largest size so far, for each of many threads.
            "MALLOC_ARENA_MAX": "2",
            **{
                f"VIDENCE_{service.upper()}_ADDRESSES": ";".join(map(",".join, addresses))
                for service, addresses in self.addresses.items()
            },
            **settings,
        }
        self.metrics_urls: dict[str, str] = {}
        self.web_addresses = [_loopback() for _ in self.addresses["gateway"][0]]
        for service, addresses in self.addresses.items():
            for shard, group in enumerate(addresses):
                for replica, address in enumerate(group):
                    self._add(command, service, shard, replica, address)

    def _add(
        self, command: Sequence[str | Path], service: str, shard: int, replica: int, address: str
    ) -> None:
        name = f"{service}-{shard}-{replica}" if service in SHARDED else f"{service}-{replica}"
        metrics = _loopback()
        own = {"VIDENCE_LISTEN": address, "VIDENCE_METRICS_LISTEN": metrics}
        if service == "gateway":
            own["VIDENCE_HTTP_LISTEN"] = self.web_addresses[replica]
        self.metrics_urls[name] = f"http://{metrics}/metrics"
        self.servers[name] = Server(
            name,
            [*command, "serve", service, "--shard", str(shard)],
            self.folder / f"{name}.log",
            lambda: self._is_healthy(address),
            self.environment | own,
        )

    def _setting(self, name: str) -> str | None:
        return self.environment.get(name) or os.environ.get(name)

    @property
    def uses_tls(self) -> bool:
        return bool(self._setting("VIDENCE_TLS_CERT"))

    @property
    def server(self) -> str:
        """What a client sets VIDENCE_SERVER to."""
        return ("grpcs://" if self.uses_tls else "") + self.addresses["gateway"][0][0]

    def _is_healthy(self, address: str) -> bool:
        authority = self._setting("VIDENCE_TLS_CA")
        channel = open_channel(
            address, tls=self.uses_tls, authority_file=Path(authority) if authority else None
        )
        with channel, suppress(grpc.RpcError):
            answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=5)
            return answer.status == health_pb2.HealthCheckResponse.SERVING
        return False

    def start(self) -> None:
        try:
            for group in self._groups():
                for server in group:
                    server.start()
                for server in group:
                    server.wait_until_ready(_START_SECONDS)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        for group in reversed(self._groups()):
            processes.stop(server.process for server in group if server.process)

    def _groups(self) -> list[list[Server]]:
        """NATS and Redis start first, and stop last."""
        everything = list(self.servers.values())
        return [everything[:2], everything[2:]]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def _loopback() -> str:
    return f"127.0.0.1:{free_port()}"
