"""What wraps every call that a server answers: its id, deadline, status, log line and metrics."""

import contextvars
import logging
import re
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc

from vidence.common import limits, logs, metrics
from vidence.common.access import Caller, caller
from vidence.common.channels import RAISED_BY_SERVICE
from vidence.common.errors import VidenceError

# For the calls of background work, and for those of a caller that set no deadline.
DEFAULT_DEADLINE_SECONDS = 30
_LONGEST_SECONDS = 6 * 3600
_THREADS = 256

_deadline: contextvars.ContextVar[float | None] = contextvars.ContextVar("deadline", default=None)

log = logging.getLogger(__name__)

_OPTIONS = [
    # Otherwise a second server binds a taken port with no error.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
    # Clients look a DNS name up again only when a connection closes. Running calls are not cut.
    ("grpc.max_connection_age_ms", 300_000),
]


def seconds_left() -> float:
    """The time that the call being answered leaves for the calls that it makes."""
    deadline = _deadline.get()
    return (
        DEFAULT_DEADLINE_SECONDS if deadline is None else min(deadline - time.monotonic(), _LONGEST_SECONDS)
    )


def new_server() -> grpc.Server:
    # With no more calls than threads, a call is refused at once and never queued.
    return grpc.server(
        ThreadPoolExecutor(_THREADS, "rpc"),
        interceptors=[_Interceptor()],
        options=_OPTIONS,
        maximum_concurrent_rpcs=_THREADS,
    )


class _Interceptor(grpc.ServerInterceptor):
    def intercept_service(self, continuation: Callable[..., Any], details: grpc.HandlerCallDetails) -> Any:
        handler = continuation(details)
        if handler is None or details.method.startswith("/grpc.health."):
            return handler
        behaviour = (
            handler.unary_unary or handler.stream_unary or handler.unary_stream or handler.stream_stream
        )

        def answer(request: object, context: grpc.ServicerContext) -> object:
            with self._serving(details.method, context):
                return behaviour(request, context)

        def stream(request: object, context: grpc.ServicerContext) -> Iterator[object]:
            with self._serving(details.method, context):
                yield from behaviour(request, context)

        shape = "_".join(
            "stream" if it else "unary" for it in (handler.request_streaming, handler.response_streaming)
        )
        return handler._replace(**{shape: stream if handler.response_streaming else answer})

    @contextmanager
    def _serving(self, method: str, context: grpc.ServicerContext) -> Iterator[None]:
        headers = {key: str(value) for key, value in context.invocation_metadata()}
        given_id = headers.get("x-request-id", "")
        logs.request_id.set(given_id if re.fullmatch(r"[\w.-]{1,64}", given_id) else uuid.uuid4().hex[:16])
        started = time.monotonic()
        caller.set(Caller())
        _deadline.set(started + context.time_remaining())
        code, message = grpc.StatusCode.OK, ""
        try:
            yield
        except grpc.RpcError:
            code, message = grpc.StatusCode.CANCELLED, "The caller went away."
        except Exception as error:
            explained = explain(error)
            code, message = explained.code, str(explained)
        finally:
            seconds = time.monotonic() - started
            metrics.RPC_SECONDS.labels(method, code.name).observe(seconds)
            fields = {"method": method, "code": code.name, "seconds": round(seconds, 4), "error": message}
            routine = not message and method.endswith("/Pull")
            log.log(logging.DEBUG if routine else logging.INFO, "call", extra={"fields": fields})
        if code != grpc.StatusCode.OK:
            context.set_trailing_metadata((RAISED_BY_SERVICE, ("x-request-id", logs.request_id.get())))
            # A status travels in a header, which has a size limit and must be valid UTF-8.
            context.abort(code, message.encode(errors="replace")[:2_000].decode(errors="ignore"))


def explain(error: Exception) -> VidenceError:
    """Put any error in a form that is fit to show, and log the traceback of one that nobody foresaw."""
    if isinstance(error, VidenceError):
        return error
    log.error("unexpected error", exc_info=error)
    if isinstance(error, OSError):
        return VidenceError(f"A file could not be read or written: {error.strerror or error}.")
    return VidenceError(
        f"Vidence hit a bug ({type(error).__name__}). Its log has more under {logs.request_id.get()}."
    )
