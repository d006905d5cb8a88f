"""Notes the public methods as they are added to the gRPC server, so that HTTP can call the same ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf import descriptor_pool, message_factory


@dataclass(frozen=True)
class PublicMethod:
    path: str  # as gRPC names it
    request_type: type[Any]
    behaviour: Callable[[Any, Any], Any]
    takes_stream: bool
    gives_stream: bool
    gives_media: bool
    descriptor: Any


class PublicMethods:
    """Stands in for the server in the generated `add_…Servicer_to_server` functions."""

    def __init__(self, server: grpc.Server) -> None:
        self._server = server
        self.by_name: dict[str, PublicMethod] = {}

    def add_generic_rpc_handlers(self, handlers: Any) -> None:
        self._server.add_generic_rpc_handlers(handlers)

    def add_registered_method_handlers(self, service: str, handlers: Mapping[str, Any]) -> None:
        self._server.add_registered_method_handlers(service, handlers)
        if not service.startswith("vidence.v1."):
            return
        for described in descriptor_pool.Default().FindServiceByName(service).methods:
            handler = handlers[described.name]
            assert described.name not in self.by_name, "HTTP needs each public method to have its own name"
            self.by_name[described.name] = PublicMethod(
                f"/{service}/{described.name}",
                message_factory.GetMessageClass(described.input_type),
                handler.unary_unary or handler.unary_stream or handler.stream_unary,
                described.client_streaming,
                described.server_streaming,
                "media" in described.output_type.fields_by_name,
                described,
            )
