"""Keeps other websites out, and tells the browser to run nothing but the app's own files."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vidence.common.errors import Denied
from vidence.common.runtime.gate import Gate
from vidence.common.urls import is_loopback
from vidence.gateway.web.failures import failure_response

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; "
        "media-src 'self' blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, gate: Gate) -> None:
        self._app = app
        self._gate = gate

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                # Back shows whatever a browser has stored, even after its user has signed out.
                is_static = scope["path"].startswith("/static/")
                headers.setdefault("cache-control", "no-cache" if is_static else "no-store")
            await send(message)

        reason = self._reason_to_refuse(Headers(scope=scope), scope["path"])
        app = failure_response(Denied(reason)) if reason else self._app
        await app(scope, receive, send_with_headers)

    def _reason_to_refuse(self, headers: Headers, path: str) -> str:
        host, origin = headers.get("host", ""), headers.get("origin")
        # A site can point its own name at this machine. With tokens that gains it nothing.
        if not (self._gate.needs_token or is_loopback(host) or is_loopback(f"{host}:80")):
            return "With no token set, this server answers only as localhost or 127.0.0.1."
        if origin is not None and origin not in {f"http://{host}", f"https://{host}"}:
            return "Another website may not use this library. A proxy must pass on the Host header."
        # Another site may link to a page, which holds no data, but may not embed or fetch anything.
        if path.startswith("/api/") and headers.get("sec-fetch-site", "none") not in {"none", "same-origin"}:
            return "Another website may not use this library."
        return ""
