"""Private NATS and Redis servers on loopback. Each has a password, which is kept off the command line."""

import json
import secrets
from pathlib import Path

from deploy.processes import Server, free_port, is_listening


def nats(folder: Path, token: str = "", **more_settings: object) -> tuple[Server, str]:
    """The server, not yet started, and its URL."""
    port, token, config = free_port(), token or secrets.token_hex(16), folder / "nats.conf"
    settings = {
        "listen": f"127.0.0.1:{port}",
        "jetstream": {"store_dir": str(folder / "nats")},
        "authorization": {"token": token},
        **more_settings,
    }
    config.write_text(json.dumps(settings, indent=2, ensure_ascii=False), "utf-8")
    server = Server("nats", ["nats-server", "-c", config], folder / "nats.log", lambda: is_listening(port))
    return server, f"nats://{token}@127.0.0.1:{port}"


def redis(folder: Path, password: str = "") -> tuple[Server, str]:
    port, password, config = free_port(), password or secrets.token_hex(16), folder / "redis.conf"
    # By default Redis has no limit on memory and evicts nothing.
    settings = ["bind 127.0.0.1", f"port {port}", f"requirepass {password}", 'save ""', "maxmemory 256mb"]
    config.write_text("\n".join([*settings, "maxmemory-policy allkeys-lru\n"]))
    server = Server("redis", ["redis-server", config], folder / "redis.log", lambda: is_listening(port))
    return server, f"redis://:{password}@127.0.0.1:{port}"
