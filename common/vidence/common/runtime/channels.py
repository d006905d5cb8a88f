"""Client channels. This file is all that a remote client loads from here, so it needs only gRPC."""

import json
from pathlib import Path

import grpc

from vidence.common import limits
from vidence.common.urls import is_loopback

_SERVICE_CONFIG: dict[str, object] = {"loadBalancingConfig": [{"round_robin": {}}]}

_OPTIONS = [
    ("grpc.service_config", json.dumps(_SERVICE_CONFIG)),
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
    # The default back-off grows to two minutes, and would hide a restarted server for that long.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    # The default of 30 seconds would hide a service whose addresses have all changed.
    ("grpc.dns_min_time_between_resolutions_ms", 500),
    # So that a new channel inherits no other's back-off.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.http2.max_pings_without_data", 0),
]

RAISED_BY_SERVICE = ("x-vidence-error", "1")


def open_channel(
    address: str, *, tls: bool = False, authority_file: Path | None = None, silence_seconds: float = 10
) -> grpc.Channel:
    """With TLS and no file of certificate authorities, the system's own are trusted.

    Calls fail once the server leaves a ping unanswered for `silence_seconds`. gRPC answers pings in threads
    of its own, so a server that is only busy keeps its calls.
    """
    silence_ms = round(1_000 * silence_seconds)
    options = [
        *_OPTIONS,
        ("grpc.keepalive_time_ms", silence_ms // 2),
        ("grpc.keepalive_timeout_ms", silence_ms),
        ("grpc.http2.ping_timeout_ms", silence_ms),
        ("grpc.min_reconnect_backoff_ms", silence_ms),  # despite its name, the time allowed for connecting
        # gRPC would otherwise ask the proxy in https_proxy for that proxy's own loopback.
        ("grpc.enable_http_proxy", int(not is_loopback(address))),
    ]
    if not tls:
        return grpc.insecure_channel(address, options)
    authorities = authority_file.read_bytes() if authority_file else None
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(authorities), options)


def bearer(token: str | None) -> tuple[tuple[str, str], ...]:
    return (("authorization", f"Bearer {token}"),) if token else ()


def was_raised_by_service(error: grpc.RpcError) -> bool:
    """As against by gRPC itself, whose messages mean nothing to a user."""
    return any(entry.key == RAISED_BY_SERVICE[0] for entry in error.trailing_metadata() or ())
