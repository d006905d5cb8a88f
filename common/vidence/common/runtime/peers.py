"""Calls from one service to another."""

import functools
import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar, cast

import grpc

from vidence.common.errors import Unavailable, VidenceError, from_rpc
from vidence.common.runtime import logs, rpc
from vidence.common.runtime.channels import bearer, open_channel, was_raised_by_service
from vidence.common.settings import Settings

Stub = TypeVar("Stub")
Request = TypeVar("Request")
Response = TypeVar("Response")
Result = TypeVar("Result")

_TRY_ANOTHER = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
}
_NOT_TRUSTED = {grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED}
# How long a server may leave a ping unanswered, while another could take its calls.
_SILENCE_SECONDS = 1
_AVOIDED_SECONDS = 5
_ONE_SERVER = re.compile(r"unix:.*|([\d.]+|\[.*\]|localhost):\d+")


class _Peer:
    """One address of a service."""

    def __init__(self, address: str, settings: Settings, may_have_twin: bool) -> None:
        tls = bool(settings.tls_cert) and not address.startswith("unix:")
        self.open = functools.partial(open_channel, address, tls=tls, authority_file=settings.tls_ca)
        self.channel = self.open(silence_seconds=_SILENCE_SECONDS) if may_have_twin else self.open()
        self.avoided_until = 0.0
        self._stubs: dict[object, Any] = {}

    def stub(self, kind: Callable[[grpc.Channel], Stub]) -> Stub:
        if kind not in self._stubs:
            self._stubs[kind] = kind(self.channel)
        return cast(Stub, self._stubs[kind])


class Replicas(Generic[Stub]):
    """Interchangeable servers, taken at random. Every internal call is safe to repeat."""

    def __init__(
        self, name: str, peers: Sequence[_Peer], stub: Callable[[grpc.Channel], Stub], token: str
    ) -> None:
        self._token = token
        self._name = name
        self._peers = peers
        self._stub = stub

    def call(
        self, method: "Callable[[Stub], grpc.UnaryUnaryMultiCallable[Request, Response]]", request: Request
    ) -> Response:
        return self._on_any(lambda stub, options: method(stub)(request, **options))

    def collect(
        self, method: "Callable[[Stub], grpc.UnaryStreamMultiCallable[Request, Response]]", request: Request
    ) -> list[Response]:
        return self.consume(method, request, list)

    def consume(
        self,
        method: "Callable[[Stub], grpc.UnaryStreamMultiCallable[Request, Response]]",
        request: Request,
        read: Callable[[Iterator[Response]], Result],
    ) -> Result:
        """For a stream that is too long to keep. `read` starts again if its replica fails."""
        return self._on_any(lambda stub, options: read(method(stub)(request, **options)))

    def _on_any(self, attempt: Callable[[Stub, dict[str, Any]], Response]) -> Response:
        peers = sorted(self._peers, key=lambda peer: (time.monotonic() < peer.avoided_until, random.random()))
        # A DNS name may stand for several replicas, so a lone address gets a second turn. One that could not
        # be reached gets a last turn on a new channel, which looks its name up afresh and is patient.
        turns = [(peer, False) for peer in (peers if peers[1:] else peers * 2)]
        for peer, is_last in turns:
            metadata = (("x-request-id", logs.request_id.get()), *bearer(self._token))
            options = {"timeout": rpc.seconds_left(), "metadata": metadata}
            try:
                if not is_last:
                    return attempt(peer.stub(self._stub), options)
                with peer.open() as channel:
                    return attempt(self._stub(channel), options)
            except grpc.RpcError as error:
                failure = error
                if error.code() not in _TRY_ANOTHER:
                    break
                if error.code() == grpc.StatusCode.UNAVAILABLE and not was_raised_by_service(error):
                    peer.avoided_until = time.monotonic() + _AVOIDED_SECONDS
                    if (peer, True) not in turns:
                        turns.append((peer, True))
        if failure.code() in _TRY_ANOTHER and not was_raised_by_service(failure):
            raise Unavailable(f"No replica of {self._name} can be reached.") from failure
        if failure.code() in _NOT_TRUSTED:
            raise VidenceError(f"VIDENCE_SERVICE_TOKEN is not accepted by {self._name}.") from failure
        raise from_rpc(failure) from failure


class Peers:
    """Finds the services. `addresses` gives each one's shards, and for each shard its replicas."""

    def __init__(self, addresses: Callable[[str], Sequence[Sequence[str]]], settings: Settings) -> None:
        self._settings = settings
        self._addresses = addresses
        self._peers: dict[str, _Peer] = {}

    def shards(self, service: str, stub: Callable[[grpc.Channel], Stub]) -> list[Replicas[Stub]]:
        shards = self._addresses(service)
        names = (
            f"{service} shard {number}" if shards[1:] else f"the {service}" for number in range(len(shards))
        )
        return [self._replicas(name, addresses, stub) for name, addresses in zip(names, shards, strict=True)]

    def replicas(self, service: str, stub: Callable[[grpc.Channel], Stub]) -> Replicas[Stub]:
        """Those of every shard, for work that needs no index."""
        return self._replicas(
            f"the {service}", [it for shard in self._addresses(service) for it in shard], stub
        )

    def _replicas(
        self, name: str, addresses: Sequence[str], stub: Callable[[grpc.Channel], Stub]
    ) -> Replicas[Stub]:
        peers = [self._peer(address, has_twin=len(addresses) > 1) for address in addresses]
        return Replicas(name, peers, stub, self._settings.service_token[0])

    def _peer(self, address: str, has_twin: bool) -> _Peer:
        if address not in self._peers:
            may_have_twin = has_twin or not _ONE_SERVER.fullmatch(address)
            self._peers[address] = _Peer(address, self._settings, may_have_twin)
        return self._peers[address]

    def close(self) -> None:
        for peer in self._peers.values():
            peer.channel.close()
