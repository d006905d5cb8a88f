"""One signed POST, by the Standard Webhooks specification. It follows no redirect and uses no proxy."""

import base64
import hmac
import http.client
import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from urllib.parse import unquote, urlsplit

from vidence.gateway.catalog.webhooks import SECRET_PREFIX

TIMEOUT_SECONDS = 15


class Undelivered(Exception):
    def __init__(self, problem: str, *, is_gone: bool = False, retry_seconds: float = 0) -> None:
        super().__init__(problem)
        self.is_gone, self.retry_seconds = is_gone, retry_seconds


def signature(secret: str, message_id: str, sent_at: int, body: bytes) -> str:
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    digest = hmac.digest(key, f"{message_id}.{sent_at}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def post(url: str, secret: str, message_id: str, body: bytes) -> None:
    """Raises Undelivered, whose message quotes neither the URL nor the receiver."""
    parts, now = urlsplit(url), int(time.time())
    headers = {
        "content-type": "application/json",
        "user-agent": "Vidence",
        "webhook-id": message_id,
        "webhook-timestamp": str(now),
        "webhook-signature": signature(secret, message_id, now, body),
    }
    if parts.username is not None:
        credentials = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        headers["authorization"] = f"Basic {base64.b64encode(credentials.encode()).decode()}"
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = kind(parts.netloc.rpartition("@")[2], timeout=TIMEOUT_SECONDS)
    # The socket's own timeout starts afresh with each byte, so a receiver could hold it for ever.
    deadline = threading.Timer(TIMEOUT_SECONDS, _break_off, [connection])
    deadline.daemon = True
    deadline.start()
    try:
        with closing(connection):
            connection.request(
                "POST", (parts.path or "/") + (f"?{parts.query}" if parts.query else ""), body, headers
            )
            response = connection.getresponse()
    except (OSError, http.client.HTTPException, UnicodeError) as error:
        is_late = isinstance(error, TimeoutError) or time.time() - now >= TIMEOUT_SECONDS
        raise Undelivered(
            f"The receiver did not answer within {TIMEOUT_SECONDS} seconds." if is_late else _cause(error)
        ) from None
    finally:
        deadline.cancel()
    _check(response.status, response.getheader("retry-after", ""))


def _break_off(connection: http.client.HTTPConnection) -> None:
    with suppress(OSError, AttributeError):
        connection.sock.shutdown(socket.SHUT_RDWR)


def _cause(error: Exception) -> str:
    if isinstance(error, socket.gaierror | UnicodeError):
        return "No host has the name in the receiver's address."
    if isinstance(error, ssl.SSLError):
        return "The receiver's certificate is not trusted, or it does not use TLS."
    if isinstance(error, OSError) and error.strerror:
        return f"The receiver cannot be reached: {error.strerror}."
    return "The receiver gave no HTTP answer."


def _check(status: int, retry_after: str) -> None:
    if status == http.client.GONE:
        raise Undelivered(
            "The receiver answered 410 Gone, so nothing is sent until it is replaced.", is_gone=True
        )
    if 300 <= status < 400:
        raise Undelivered(f"The receiver answered {status}, a redirect, which is not followed.")
    if not 200 <= status < 300:
        seconds = int(retry_after[:9]) if retry_after.isdecimal() else 0
        raise Undelivered(f"The receiver answered {status}.", retry_seconds=seconds)
