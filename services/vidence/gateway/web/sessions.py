"""Signing in. A browser cannot add a header to an <img>, so it keeps its token in a cookie."""

from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from vidence.common.runtime.access import Access
from vidence.common.runtime.gate import Gate


def _cookie_name(http: Request) -> str:
    # Browsers share cookies between ports, and two libraries on one machine must not sign each other out.
    port = http.headers.get("host", "").rpartition(":")[2]
    return f"vidence-{port}" if port.isdecimal() else "vidence"


def authorization_of(http: Request) -> str:
    return http.headers.get("authorization") or unquote(http.cookies.get(_cookie_name(http), ""))


async def session(gate: Gate, http: Request) -> Response:
    """GET says what the caller may do, POST also keeps its token, and DELETE forgets it."""
    if http.method == "DELETE":
        response: Response = JSONResponse({})
        response.delete_cookie(_cookie_name(http))
        return response
    authorization = authorization_of(http)
    who = gate.identify(authorization)
    response = JSONResponse({"may_write": who.access >= Access.WRITE, "has_token": gate.needs_token})
    if http.method == "POST":
        # Lax, so that a shared link opens. The guard refuses all else that another site starts.
        secure = http.url.scheme == "https" or http.headers.get("origin", "").startswith("https:")
        response.set_cookie(
            _cookie_name(http), quote(authorization), secure=secure, httponly=True, samesite="lax"
        )
    return response
