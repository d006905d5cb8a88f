"""What wraps every call that a server answers: its caller, id, deadline, status, log line and metrics."""

import contextvars
import logging
import re
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc

from vidence.common import limits
from vidence.common.errors import Cancelled, VidenceError
from vidence.common.runtime import logs, metrics
from vidence.common.runtime.access import caller
from vidence.common.runtime.channels import RAISED_BY_SERVICE
from vidence.common.runtime.gate import Gate
from vidence.common.settings import Settings

# For the calls of background work, and for those of a caller that set no deadline.
DEFAULT_DEADLINE_SECONDS = 30
_LONGEST_SECONDS = 6 * 3600
# Beyond what the gate lets in: for calls between services, health checks and refusals.
_SPARE_THREADS = 256

_deadline: contextvars.ContextVar[float | None] = contextvars.ContextVar("deadline", default=None)

log = logging.getLogger(__name__)

_OPTIONS = [
    # Otherwise a second server binds a taken port with no error.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", 30_000),
    # Other services ping twice a second while they wait for an answer.
    ("grpc.http2.max_ping_strikes", 0),
    # Clients look a DNS name up again only when a connection closes. Running calls are not cut.
    ("grpc.max_connection_age_ms", 300_000),
]


def seconds_left() -> float:
    """The time that the call being answered leaves for the calls that it makes."""
    deadline = _deadline.get()
    return (
        DEFAULT_DEADLINE_SECONDS if deadline is None else min(deadline - time.monotonic(), _LONGEST_SECONDS)
    )


@contextmanager
def allowing(seconds: float) -> Iterator[None]:
    """For background work whose calls take longer than most."""
    earlier = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(earlier)


@contextmanager
def serving(gate: Gate, method: str, headers: Mapping[str, str], seconds: float) -> Iterator[None]:
    """Answer one call, over gRPC or HTTP, inside this. Whatever goes wrong comes out as a VidenceError."""
    given_id = headers.get("x-request-id", "")
    logs.request_id.set(
        given_id if re.fullmatch(r"[\w.-]{1,64}", given_id, re.ASCII) else uuid.uuid4().hex[:16]
    )
    started = time.monotonic()
    _deadline.set(started + seconds)
    failure = None
    try:
        with gate.admit(method, headers.get("authorization", "")) as who:
            caller.set(who)
            yield
    except Exception as error:
        failure = explain(error)
        raise failure from None
    finally:
        seconds, code = time.monotonic() - started, failure.code.name if failure else "OK"
        metrics.RPC_SECONDS.labels(method, code).observe(seconds)
        fields = {"method": method, "code": code, "seconds": round(seconds, 4), "error": str(failure or "")}
        routine = not failure and method.endswith(("/Pull", "/Lease", "/Append"))
        log.log(logging.DEBUG if routine else logging.INFO, "call", extra={"fields": fields})


def explain(error: Exception) -> VidenceError:
    """Put any error in a form that is fit to show, and log the traceback of one that nobody foresaw."""
    if isinstance(error, VidenceError):
        return error
    if isinstance(error, grpc.RpcError):
        return Cancelled("The caller went away.")
    log.error("unexpected error: %r", error, exc_info=error)
    if isinstance(error, OSError):
        return VidenceError(f"A file could not be read or written: {error.strerror or error}.")
    return VidenceError(
        f"Vidence hit a bug ({type(error).__name__}). Its log has more under {logs.request_id.get()}."
    )


def new_server(settings: Settings, gate: Gate) -> grpc.Server:
    # With no more calls than threads, a call is refused at once and never queued. Threads start on demand.
    threads = settings.max_concurrent_requests + settings.max_followers + _SPARE_THREADS
    return grpc.server(
        ThreadPoolExecutor(threads, "rpc"),
        interceptors=[_Interceptor(gate)],
        options=_OPTIONS,
        maximum_concurrent_rpcs=threads,
    )


class _Interceptor(grpc.ServerInterceptor):
    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    def intercept_service(self, continuation: Callable[..., Any], details: grpc.HandlerCallDetails) -> Any:
        handler = continuation(details)
        if handler is None or details.method.startswith("/grpc.health."):
            return handler
        shape = "_".join(
            "stream" if it else "unary" for it in (handler.request_streaming, handler.response_streaming)
        )
        behaviour = getattr(handler, shape)

        def answer(request: object, context: grpc.ServicerContext) -> object:
            with self._serving(details.method, context):
                return behaviour(request, context)

        def stream(request: object, context: grpc.ServicerContext) -> Iterator[object]:
            with self._serving(details.method, context):
                yield from behaviour(request, context)

        return handler._replace(**{shape: stream if handler.response_streaming else answer})

    @contextmanager
    def _serving(self, method: str, context: grpc.ServicerContext) -> Iterator[None]:
        headers = {key: str(value) for key, value in context.invocation_metadata()}
        try:
            with serving(self._gate, method, headers, context.time_remaining()):
                yield
        except VidenceError as error:
            context.set_trailing_metadata((RAISED_BY_SERVICE, ("x-request-id", logs.request_id.get())))
            # A status travels in a header, which has a size limit and must be valid UTF-8.
            context.abort(error.code, str(error).encode(errors="replace")[:2_000].decode(errors="ignore"))
