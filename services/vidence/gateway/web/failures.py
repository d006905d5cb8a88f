"""Errors as HTTP responses."""

from collections.abc import Mapping

from grpc import StatusCode
from starlette.responses import JSONResponse, Response

from vidence.common.errors import VidenceError

_STATUSES = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.ALREADY_EXISTS: 409,
    StatusCode.FAILED_PRECONDITION: 412,
    StatusCode.OUT_OF_RANGE: 416,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.CANCELLED: 499,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}


def described(error: VidenceError) -> dict[str, dict[str, str]]:
    message = str(error).encode(errors="replace").decode()  # it may quote a lone surrogate
    return {"error": {"code": error.code.name, "message": message}}


def failure_response(error: VidenceError, headers: Mapping[str, str] | None = None) -> Response:
    status = _STATUSES.get(error.code, 500)
    return JSONResponse(
        described(error), status, {"www-authenticate": "Bearer"} if status == 401 else headers
    )
