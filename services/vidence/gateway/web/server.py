"""The HTTP server: its routes, its socket and its thread."""

import socket
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from vidence.common.errors import Cancelled, NotReady, Unauthenticated, VidenceError
from vidence.common.runtime.context import Runtime
from vidence.common.runtime.gate import Gate
from vidence.gateway.web import sessions
from vidence.gateway.web.api import Api
from vidence.gateway.web.failures import failure_response
from vidence.gateway.web.guard import Guard
from vidence.gateway.web.public_methods import PublicMethod

_STATIC = Path(__file__).parent / "static"
_PAGES = ("/", "/library", "/events", "/quiz", "/report", "/moments", "/alerts")
_GRACE_SECONDS = 5


def start_http(runtime: Runtime, methods: Mapping[str, PublicMethod]) -> None:
    settings, address = runtime.settings, runtime.settings.http_listen
    runtime.gate.check_may_listen(address)
    listener = runtime.on_close.enter_context(_listen(address))
    # One more than the gate lets in, so that there is always a thread to refuse with.
    threads = ThreadPoolExecutor(settings.max_concurrent_requests + settings.max_followers + 1, "http")
    runtime.on_close.callback(threads.shutdown, wait=False, cancel_futures=True)
    config = uvicorn.Config(
        _app(Api(methods, runtime.gate, threads), runtime.gate),
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    runtime.on_stop.callback(setattr, server, "should_exit", True)
    runtime.threads.append(thread)
    thread.start()
    scheme = "https" if settings.tls_cert else "http"
    runtime.listening["web"] = f"{scheme}://{address.rpartition(':')[0]}:{listener.getsockname()[1]}"


def _listen(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    try:
        family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), int(port)), family=family)
    except (OSError, ValueError, OverflowError):
        raise NotReady(
            f"{address} is in use, or is no HOST:PORT of this machine: choose another with --http."
        ) from None
    # Connections inherit it. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _app(api: Api, gate: Gate) -> ASGIApp:
    async def page(http: Request) -> Response:
        try:
            gate.identify(sessions.authorization_of(http))
        except Unauthenticated:
            return FileResponse(_STATIC / "sign-in.html", 401, {"www-authenticate": "Bearer"})
        return FileResponse(_STATIC / "index.html")

    async def failed(_: Request, error: Exception) -> Response:
        return failure_response(
            error if isinstance(error, VidenceError) else Cancelled("The caller went away.")
        )

    routes = [
        Route("/api/v1/{name}", api.answer, methods=["GET", "POST"]),
        Route("/api/session", partial(sessions.session, gate), methods=["GET", "POST", "DELETE"]),
        Mount("/static", StaticFiles(directory=_STATIC)),
        *(Route(path, page) for path in _PAGES),
    ]
    return Guard(
        Starlette(routes=routes, exception_handlers={VidenceError: failed, ClientDisconnect: failed}), gate
    )
