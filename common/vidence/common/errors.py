"""The errors that users see. Each is one sentence that names the cause, and has one gRPC status."""

import grpc


class VidenceError(Exception):
    code = grpc.StatusCode.INTERNAL


class InvalidInput(VidenceError):
    code = grpc.StatusCode.INVALID_ARGUMENT


class NotFound(VidenceError):
    code = grpc.StatusCode.NOT_FOUND


class Conflict(VidenceError):
    code = grpc.StatusCode.ALREADY_EXISTS


class NotReady(VidenceError):
    """The request is sound, but the library is not in a state to meet it."""

    code = grpc.StatusCode.FAILED_PRECONDITION


class OutOfRange(VidenceError):
    code = grpc.StatusCode.OUT_OF_RANGE


class Unauthenticated(VidenceError):
    code = grpc.StatusCode.UNAUTHENTICATED


class Denied(VidenceError):
    code = grpc.StatusCode.PERMISSION_DENIED


class Exhausted(VidenceError):
    """A limit of size or load was reached."""

    code = grpc.StatusCode.RESOURCE_EXHAUSTED


class Unavailable(VidenceError):
    """Something that the request needs is down. Trying again later may work."""

    code = grpc.StatusCode.UNAVAILABLE


class TimedOut(VidenceError):
    code = grpc.StatusCode.DEADLINE_EXCEEDED


class Cancelled(VidenceError):
    code = grpc.StatusCode.CANCELLED


class Damaged(VidenceError):
    """Stored data is missing or cannot be read."""

    code = grpc.StatusCode.DATA_LOSS


def from_rpc(error: grpc.RpcError) -> VidenceError:
    """Turn a failed call back into the error that the server raised."""
    kinds = {kind.code: kind for kind in VidenceError.__subclasses__()}
    return kinds.get(error.code(), VidenceError)(error.details())
