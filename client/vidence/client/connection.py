"""The client's line to a gateway, which is either remote or hosted in this process."""

import inspect
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import grpc

from vidence.client.arguments import checked
from vidence.client.values import AnyPath
from vidence.common.errors import InvalidInput, NotReady, TimedOut, Unavailable, from_rpc
from vidence.common.runtime.channels import bearer, open_channel, was_raised_by_service
from vidence.v1.alerts_pb2_grpc import AlertServiceStub
from vidence.v1.cameras_pb2_grpc import CameraServiceStub
from vidence.v1.events_pb2_grpc import EventServiceStub
from vidence.v1.library_pb2_grpc import LibraryServiceStub
from vidence.v1.maintenance_pb2_grpc import MaintenanceServiceStub
from vidence.v1.marks_pb2_grpc import MarkServiceStub
from vidence.v1.media_pb2_grpc import MediaServiceStub
from vidence.v1.moments_pb2_grpc import MomentServiceStub
from vidence.v1.quiz_pb2_grpc import QuizServiceStub
from vidence.v1.search_pb2_grpc import SearchServiceStub
from vidence.v1.webhooks_pb2_grpc import WebhookServiceStub

Request = TypeVar("Request")
Response = TypeVar("Response")

_PATIENCE_SECONDS = 60


def _remote_channel(server: str) -> grpc.Channel:
    """HOST:PORT, or grpcs://HOST:PORT for TLS."""
    address, authority = (
        server.removeprefix("grpcs://").removeprefix("grpc://"),
        os.environ.get("VIDENCE_TLS_CA"),
    )
    if "@" in address and not address.startswith("unix:"):
        raise InvalidInput("A server's address holds no token: give HOST:PORT, and set VIDENCE_TOKEN.")
    if address.startswith(("http://", "https://")):
        raise InvalidInput(f"{server} is a web address: give the gateway's gRPC address, as HOST:PORT.")
    try:
        return open_channel(
            address, tls=server.startswith("grpcs://"), authority_file=Path(authority) if authority else None
        )
    except OSError as error:
        raise InvalidInput(f"VIDENCE_TLS_CA cannot be read: {error.strerror}.") from error


def _likely_cause(error: grpc.RpcError) -> str:
    details = (error.details() or "").lower()
    if "errors resolving" in details or "dns resolution" in details:
        return ": it is not HOST:PORT, or no host has that name"
    if "http1.x" in details:
        return ": that is a web address, so give the one that 'vidence serve' prints as VIDENCE_SERVER"
    if "handshake" in details or "hostname" in details:
        return ": its certificate is not trusted for that name (see VIDENCE_TLS_CA), or it does not use TLS"
    return "" if "refused" in details else " (if it uses TLS, write grpcs://HOST:PORT)"


class Connection:
    def __init__(
        self, library: AnyPath | None, server: str | None, token: str | None, timeout_seconds: float | None
    ) -> None:
        if "://" in str(library):
            raise InvalidInput("A library is a folder: to reach a gateway, pass server='HOST:PORT'.")
        # A library that is named outright wins over a server that is only in the environment.
        self.server = server or (None if library else os.environ.get("VIDENCE_SERVER"))
        token = (token or os.environ.get("VIDENCE_TOKEN", "")).strip() if self.server else ""
        if not (token.isascii() and token.isprintable()):
            raise InvalidInput("The token may hold only plain ASCII characters.")
        self._metadata = bearer(token)
        self._timeout_seconds = timeout_seconds
        self._has_answered = self._is_closed = False
        self._resources = ExitStack()
        channel = self._channel = self._resources.enter_context(
            _remote_channel(self.server) if self.server else open_channel(self._embed(library))
        )
        self.library = LibraryServiceStub(channel)
        self.events = EventServiceStub(channel)
        self.maintenance = MaintenanceServiceStub(channel)
        self.marks = MarkServiceStub(channel)
        self.alerts = AlertServiceStub(channel)
        self.cameras = CameraServiceStub(channel)
        self.webhooks = WebhookServiceStub(channel)
        self.media = MediaServiceStub(channel)
        self.moments = MomentServiceStub(channel)
        self.quiz = QuizServiceStub(channel)
        self.search = SearchServiceStub(channel)

    def _embed(self, library: AnyPath | None) -> str:
        # Imported here, so that remote use loads nothing heavier than gRPC.
        from vidence.common.settings import load_settings
        from vidence.host.host import Host

        host = Host(load_settings(library=library))
        self._resources.callback(host.close)
        # The first call may download the model, which no deadline suits.
        self._timeout_seconds = None
        return host.sockets["gateway"][0]

    def call(
        self,
        method: "grpc.UnaryUnaryMultiCallable[Request, Response]",
        request: Request,
        *,
        patient: bool = False,
    ) -> Response:
        with self._explained():
            return method(
                request, timeout=None if patient else self._timeout_seconds, metadata=self._metadata
            )

    def send(
        self, method: "grpc.StreamUnaryMultiCallable[Request, Response]", requests: Iterator[Request]
    ) -> Response:
        with self._explained():
            return method(requests, metadata=self._metadata)

    def stream(
        self, method: "grpc.UnaryStreamMultiCallable[Request, Response]", request: Request
    ) -> Iterator[Response]:
        self._check_open()
        responses: Any = method(request, metadata=self._metadata)
        try:
            with self._explained():
                for response in responses:
                    self._has_answered = True
                    yield response
        finally:
            responses.cancel()

    def comes_back(self) -> bool:
        """Wait a while for a server that has answered before, and is away now."""
        if self.server and self._has_answered:
            with suppress(grpc.FutureTimeoutError):
                grpc.channel_ready_future(self._channel).result(_PATIENCE_SECONDS)
                return True
        return False

    def _check_open(self) -> None:
        if self._is_closed:
            raise NotReady("The client is closed.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        self._check_open()
        try:
            yield
            self._has_answered = True
        except grpc.RpcError as error:
            if not was_raised_by_service(error):
                if error.code() == grpc.StatusCode.UNAVAILABLE:
                    raise Unavailable(
                        f"The server at {self.server} cannot be reached{_likely_cause(error)}."
                    ) from error
                if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
                    raise TimedOut(f"The server at {self.server} did not answer in time.") from error
            raise from_rpc(error) from None

    def close(self) -> None:
        self._is_closed = True
        self._resources.close()


class Connected:
    """A group of `Client`'s methods, each of which has its arguments checked."""

    _connection: Connection

    def __init_subclass__(cls) -> None:
        if not cls.__module__.startswith("vidence."):  # a program's own methods are its own affair
            return
        for name, method in list(vars(cls).items()):
            if inspect.isfunction(method) and (name == "__init__" or not name.startswith("_")):
                setattr(cls, name, checked(method))
