"""Calls from one service to another."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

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


class Replicas(Generic[Stub]):
    """Interchangeable servers, taken in turn. Every internal call is safe to repeat."""

    def __init__(self, name: str, stubs: Sequence[Stub], token: str) -> None:
        self._token = token
        self._name = name
        self._stubs = stubs
        self._turns = itertools.count()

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
        first = next(self._turns)
        # One round more than there are addresses: a DNS name may stand for several replicas.
        for turn in range(first, first + len(self._stubs) + 1):
            metadata = (("x-request-id", logs.request_id.get()), *bearer(self._token))
            options = {"timeout": rpc.seconds_left(), "metadata": metadata}
            try:
                return attempt(self._stubs[turn % len(self._stubs)], options)
            except grpc.RpcError as error:
                failure = error
                if error.code() not in _TRY_ANOTHER:
                    break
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
        self._channels: dict[str, grpc.Channel] = {}

    def shards(self, service: str, stub: Callable[[grpc.Channel], Stub]) -> list[Replicas[Stub]]:
        shards = self._addresses(service)
        return [
            Replicas(
                f"{service} shard {number}" if len(shards) > 1 else f"the {service}",
                [stub(self._channel(address)) for address in replicas],
                self._settings.service_token[0],
            )
            for number, replicas in enumerate(shards)
        ]

    def replicas(self, service: str, stub: Callable[[grpc.Channel], Stub]) -> Replicas[Stub]:
        return self.shards(service, stub)[0]

    def _channel(self, address: str) -> grpc.Channel:
        if address not in self._channels:
            tls = bool(self._settings.tls_cert) and not address.startswith("unix:")
            self._channels[address] = open_channel(address, tls=tls, authority_file=self._settings.tls_ca)
        return self._channels[address]

    def close(self) -> None:
        for channel in self._channels.values():
            channel.close()
