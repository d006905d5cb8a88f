"""The HTTP server: its routes, its socket and its thread."""

import socket
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from vidence.common.errors import Cancelled, NotReady, Unauthenticated, Unavailable, VidenceError
from vidence.common.runtime.access import Access
from vidence.common.runtime.context import Runtime
from vidence.gateway.context import Library
from vidence.gateway.web import openapi
from vidence.gateway.web.api import Api
from vidence.gateway.web.calls import Backend
from vidence.gateway.web.failures import failure_response
from vidence.gateway.web.folders import Folders
from vidence.gateway.web.guard import Guard
from vidence.gateway.web.public_methods import PublicMethod
from vidence.gateway.web.sessions import Sessions, Visitor

_STATIC = Path(__file__).parent / "static"
_PAGES = ("/", "/library", "/events", "/quiz", "/report", "/moments", "/alerts", "/cameras", "/webhooks")
_GRACE_SECONDS = 5


def start_http(library: Library, methods: Mapping[str, PublicMethod]) -> None:
    runtime = library.runtime
    settings, address = runtime.settings, runtime.settings.http_listen
    runtime.gate.check_may_listen(address)
    listener = runtime.on_close.enter_context(_listen(address))
    # One more than the gate lets in, so that there is always a thread to refuse with.
    threads = ThreadPoolExecutor(settings.max_concurrent_requests + settings.max_followers + 1, "http")
    runtime.on_close.callback(threads.shutdown, wait=False, cancel_futures=True)
    folders = Folders(settings)
    config = uvicorn.Config(
        _app(methods, Backend(runtime.gate, Sessions(library), threads), folders, runtime),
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
    if folders.owner_key:
        # A browser never sends what follows the #, so the key stays out of a proxy's logs.
        runtime.listening["folders"] = f"{runtime.listening['web']}/library#key={folders.owner_key}"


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


def _app(
    methods: Mapping[str, PublicMethod], backend: Backend, folders: Folders, runtime: Runtime
) -> ASGIApp:
    sessions = backend.sessions

    async def page(http: Request) -> Response:
        try:
            await sessions.visitor(http)
        except Unauthenticated:
            return FileResponse(_STATIC / "sign-in.html", 401, {"www-authenticate": "Bearer"})
        except Unavailable:
            pass  # the page holds no data, and will say what is down
        return FileResponse(_STATIC / "index.html")

    def described(visitor: Visitor) -> Response:
        return JSONResponse(
            {
                "session_id": visitor.session.session_id if visitor.session else "",
                "has_token": backend.gate.needs_token,
                "may_write": visitor.caller.access >= Access.WRITE,
                "may_add_folders": folders.are_offered_to(visitor),
                "max_upload_bytes": runtime.settings.max_upload_bytes,
                "is_operator": visitor.caller.access >= Access.WRITE and not visitor.caller.confined_to,
            }
        )

    async def session(http: Request) -> Response:
        """GET says what the sender may do, POST also signs in, and DELETE signs out."""
        if http.method == "DELETE":
            return await sessions.sign_out(http)
        if http.method == "POST":
            return await sessions.sign_in(http, described)
        return described(await sessions.visitor(http))

    async def list_folder(http: Request) -> Response:
        return await folders.listing(http, await sessions.visitor(http))

    def health(_: Request) -> Response:
        is_ready = runtime.is_ready() and not runtime.stopping.is_set()
        return JSONResponse({"ready": is_ready}, 200 if is_ready else 503)

    def api_description(_: Request) -> Response:
        return JSONResponse(openapi.describe(methods))

    async def failed(_: Request, error: Exception) -> Response:
        return failure_response(
            error if isinstance(error, VidenceError) else Cancelled("The caller went away.")
        )

    routes = [
        Route("/api/v1/{name}", Api(methods, backend, folders).answer, methods=["GET", "POST"]),
        Route("/api/session", session, methods=["GET", "POST", "DELETE"]),
        Route("/api/folders", list_folder),
        Route("/api/openapi.json", api_description),
        Route("/health", health),
        Mount("/static", StaticFiles(directory=_STATIC)),
        *(Route(path, page) for path in _PAGES),
    ]
    return Guard(
        Starlette(routes=routes, exception_handlers={VidenceError: failed, ClientDisconnect: failed}),
        backend.gate,
    )
