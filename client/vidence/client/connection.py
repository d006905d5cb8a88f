"""The client's line to a gateway, which is either remote or hosted in this process."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import grpc

from vidence.client.values import AnyPath
from vidence.common.channels import open_channel, was_raised_by_service
from vidence.common.errors import TimedOut, Unavailable, from_rpc
from vidence.v1.library_pb2_grpc import LibraryServiceStub
from vidence.v1.search_pb2_grpc import SearchServiceStub

Request = TypeVar("Request")
Response = TypeVar("Response")


class Connection:
    def __init__(self, library: AnyPath | None, server: str | None, timeout_seconds: float | None) -> None:
        # A library that is named outright wins over a server that is only in the environment.
        self.server = server or (None if library else os.environ.get("VIDENCE_SERVER"))
        self._timeout_seconds = timeout_seconds
        self._resources = ExitStack()
        channel = self._resources.enter_context(open_channel(self.server or self._embed(library)))
        self.library = LibraryServiceStub(channel)
        self.search = SearchServiceStub(channel)

    def _embed(self, library: AnyPath | None) -> str:
        # Imported here, so that remote use loads nothing heavier than gRPC.
        from vidence.common.settings import load_settings
        from vidence.host.host import Host

        host = Host(load_settings(library=library))
        self._resources.callback(host.close)
        # The first call may download the model, which no deadline suits.
        self._timeout_seconds = None
        return host.addresses["gateway"][0]

    def call(self, method: "grpc.UnaryUnaryMultiCallable[Request, Response]", request: Request) -> Response:
        with self._explained():
            return method(request, timeout=self._timeout_seconds)

    def send(
        self, method: "grpc.StreamUnaryMultiCallable[Request, Response]", requests: Iterator[Request]
    ) -> Response:
        with self._explained():
            return method(requests)

    def stream(
        self, method: "grpc.UnaryStreamMultiCallable[Request, Response]", request: Request
    ) -> Iterator[Response]:
        responses: Any = method(request)
        try:
            with self._explained():
                yield from responses
        finally:
            responses.cancel()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            if not was_raised_by_service(error):
                if error.code() == grpc.StatusCode.UNAVAILABLE:
                    raise Unavailable(f"The server at {self.server} cannot be reached.") from error
                if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
                    raise TimedOut(f"The server at {self.server} did not answer in time.") from error
            raise from_rpc(error) from None

    def close(self) -> None:
        self._resources.close()


class Connected:
    """A group of `Client`'s methods."""

    _connection: Connection
