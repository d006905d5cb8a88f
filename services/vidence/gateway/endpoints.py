"""The addresses of cameras and webhooks: who may name which, and how much of one may be shown."""

import re
from collections.abc import Sequence
from urllib.parse import quote, urlsplit

from vidence.common import limits, urls
from vidence.common.errors import Denied, InvalidInput
from vidence.common.runtime.access import caller
from vidence.common.runtime.context import Runtime

_NAME = re.compile(r"\w([\w .-]{0,62}[\w.-])?")
_HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f:.]+")
_KEPT_AS_TYPED = "/?&=%:@!$'()*+,;~"


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InvalidInput("A name must be up to 64 letters, digits, spaces and any of _.-")


def permitted_url(runtime: Runtime, typed: str, schemes: Sequence[str]) -> str:
    """Return the URL in a form in which every parser finds the same host. No message quotes it."""
    scheme, _, rest = typed.strip().partition("://")
    if scheme.lower() not in schemes:
        raise InvalidInput(f"The URL must start with {' or '.join(f'{it}://' for it in schemes)}")
    if len(rest) > limits.URL_CHARACTERS or not rest.isprintable():
        raise InvalidInput(f"The URL must be up to {limits.URL_CHARACTERS:,} printable characters.")
    # A camera's password may hold a slash, and a receiver's path an @.
    front, slash, path = rest.partition("/") if scheme.lower().startswith("http") else (rest, "", "")
    try:
        parts = urlsplit(urls.with_escaped_credentials(f"{scheme.lower()}://{front}") + slash + path)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        host = ""
    if not _HOST.fullmatch(host):
        raise InvalidInput(
            f"The URL must be {schemes[0]}://USER:PASSWORD@HOST:PORT/PATH, in which only the host is needed."
        )
    is_local = runtime.embedded or caller.get().owns_files
    if not (is_local or urls.is_allowed(host, runtime.settings.allowed_hosts)):
        raise Denied(
            "That host is not in the server's VIDENCE_ALLOWED_HOSTS: add it there, "
            "or run this command on the server's own machine with no --server."
        )
    credentials, at, _ = parts.netloc.rpartition("@")
    address = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    target = quote(parts.path + (f"?{parts.query}" if parts.query else ""), _KEPT_AS_TYPED)
    return f"{parts.scheme}://{credentials}{at}{address}{target}"


def shown(url: str) -> str:
    """Many cameras take their password in the path, and many receivers their secret."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
