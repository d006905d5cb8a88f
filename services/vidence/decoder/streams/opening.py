"""Opens a camera's stream, and says in one sentence why that fails."""

import errno
import logging
import ssl
from collections.abc import Callable
from typing import NoReturn

import av
import av.logging
from av.container import InputContainer

from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.internal.v1.recording_pb2 import Stream

STALL_SECONDS = 10
STALLED = f"The camera has sent no picture for {STALL_SECONDS} seconds."
REFUSED_PASSWORD = "The camera refuses the user name or the password."
_REDIRECTED = "The camera redirects to another address, which is not followed: give that address."
_UNTRUSTED = (
    "The camera's certificate is not trusted, or it does not use TLS: "
    "for a certificate of its own making, add --trust-any-certificate."
)
_CAUSES = {
    av.HTTPUnauthorizedError: REFUSED_PASSWORD,
    av.HTTPForbiddenError: REFUSED_PASSWORD,
    av.HTTPNotFoundError: "The camera has no stream at that path.",
    av.HTTPBadRequestError: "The camera has no stream at that path.",
    av.ExitError: f"The camera does not answer within {STALL_SECONDS} seconds.",
    ConnectionRefusedError: "Nothing accepts connections at the camera's host and port.",
}
_OPTIONS = {
    # Over TCP nothing is lost, and a stream's description cannot name other hosts or ports.
    "rtsp_transport": "tcp",
    # With "rtsp" itself left out, FFmpeg refuses a redirect.
    "protocol_whitelist": "tcp,tls",
    "allowed_media_types": "video+audio",
    "fpsprobesize": "0",
}


class _Listener(logging.Handler):
    """Hears why opening fails. FFmpeg logs a redirect before it follows it, and on the same thread."""

    def __init__(self, give_up: Callable[[str], NoReturn]) -> None:
        super().__init__()
        self._give_up = give_up
        self.cause = ""

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage().lower()
        if "redirecting to" in message or "not on whitelist" in message:
            self._give_up(_REDIRECTED)
        elif "failed to resolve" in message:
            self.cause = "No host has the name in the camera's address."
        elif record.name == "libav.tls" and record.levelno >= logging.ERROR:
            self.cause = _UNTRUSTED


def open_stream(stream: Stream, give_up: Callable[[str], NoReturn]) -> InputContainer:
    """`give_up` must end the process. FFmpeg's own words are never passed on, as they may hold the URL."""
    options = _OPTIONS | {"tls_verify": str(int(not stream.trust_any_certificate))}
    if authorities := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = authorities
    logger, listener = logging.getLogger("libav"), _Listener(give_up)
    logger.handlers, logger.propagate = [listener], False
    logger.setLevel(logging.INFO)
    av.logging.set_skip_repeated(False)
    av.logging.set_level(av.logging.INFO)
    try:
        container = av.open(
            stream.url,
            "r",
            format="rtsp",
            container_options=options,
            options={"max_pixels": str(limits.VIDEO_PIXELS)},
            timeout=STALL_SECONDS,
            metadata_errors="replace",
        )
    except av.FFmpegError as error:
        raise InvalidInput(listener.cause or _cause(error)) from None
    finally:
        av.logging.set_level(None)
    video = next(iter(container.streams.video), None)
    if video is None or video.codec_context is None or video.codec_context.name not in {"h264", "hevc"}:
        container.close()
        raise InvalidInput(
            "The camera's stream is neither H.264 nor HEVC: choose one of those on the camera."
        )
    if not video.width:
        container.close()
        raise InvalidInput("The camera answers, but sends no picture.")
    return container


def _cause(error: av.FFmpegError) -> str:
    if known := next((cause for kind, cause in _CAUSES.items() if isinstance(error, kind)), None):
        return known
    if error.errno in {errno.EHOSTUNREACH, errno.ENETUNREACH, errno.ETIMEDOUT}:
        return "The camera's host cannot be reached."
    return "What answers at that address gives no RTSP stream: check the port and the path."
