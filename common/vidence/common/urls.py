"""Finds the credentials and the host in a server's URL, where a secret may hold any character as it is."""

import ipaddress
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote, unquote_to_bytes

_HOSTS = re.compile(r"((\[[0-9A-Fa-f:.]+\]|[\w.%-]*)(:\d{0,5})?(,\s*|$))+")
_HOST_NAME = re.compile(r"[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*")


def split_credentials(url: str) -> tuple[str, str]:
    """Return the URL without its USER:SECRET or TOKEN, and that part.

    A ValueError names the cause and quotes nothing, because any part of a misread URL may be a secret.
    """
    scheme, _, rest = url.partition("://")
    before_options = re.split(r"\?(?=[a-z_]+=)", rest)[0]
    credentials = before_options.rpartition("@")[0]
    if scheme == "file" or (scheme in {"s3", "unix"} and ":" not in rest.partition("/")[0]):
        credentials = credentials if "/" not in credentials else ""  # that @ is the path's
    elif scheme == "s3" and "/" in credentials.partition("@")[2]:
        raise ValueError("it is unclear which @ ends its credentials, so write the others as %40")
    rest = rest.removeprefix(f"{credentials}@")
    if not _HOSTS.fullmatch(re.split("[/?]", rest)[0]):
        raise ValueError(
            "its host cannot be made out: in its credentials, write a comma as %2C and a ? as %3F"
        )
    return f"{scheme}://{rest}", credentials


def with_escaped_credentials(url: str) -> str:
    """The URL as any library's parser reads it rightly. What is escaped already stays so."""
    if "://" not in url:
        return url
    bare, credentials = split_credentials(url)
    user, colon, secret = credentials.partition(":")
    escaped = colon.join(quote(unquote_to_bytes(part), safe="") for part in (user, secret))
    return bare.replace("://", f"://{escaped}@", 1) if credentials else bare


def split_nats_servers(urls: str) -> tuple[list[str], str]:
    """Return the servers' URLs, and the credentials that they share."""
    parts = [split_credentials(url) for url in re.split(r",\s*(?=nats://|tls://)", urls)]
    servers = [server.strip() for bare, _ in parts for server in bare.split(",")]
    return servers, next((credentials for _, credentials in parts if credentials), "")


def is_loopback(address: str) -> bool:
    """For a HOST:PORT."""
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def checked_host_pattern(pattern: str) -> str:
    with suppress(ValueError):
        return str(ipaddress.ip_network(pattern))
    if pattern != "*" and not _HOST_NAME.fullmatch(pattern.removeprefix("*.")):
        raise ValueError(
            "each entry must be a name, *.NAME, an IP address, a network such as 10.1.0.0/16, or *"
        )
    return pattern.lower()


def is_allowed(host: str, patterns: Iterable[str]) -> bool:
    """No name is looked up, because it could give another address by the time that it is used."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        name = host.lower()
        return any(it in {"*", name} or (it.startswith("*.") and name.endswith(it[1:])) for it in patterns)
    return any(it == "*" or ("/" in it and address in ipaddress.ip_network(it)) for it in patterns)
