"""`make check-partition` runs this on host 1, which has the stores. Hosts 2 and 3 each run every service.

Each of the three has a NATS server. gRPC and NATS's clients use TLS.
"""

import json
import os
import re
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import ExitStack, suppress

import pytest

from deploy.demo import COMMAND
from deploy.processes import Server
from tests import media
from tests.servers import running, write_certificate
from tests.waiting import insist, until
from vidence.client import Client
from vidence.host.host import SERVICES

HOSTS = {number: f"10.0.0.{number}" for number in (1, 2, 3)}
PORTS = dict(zip(SERVICES, range(50051, 50057), strict=True))


def on_host(number, name, command, port, folder, environment):
    def is_listening():
        with socket.socket() as probe:
            probe.settimeout(1)
            return probe.connect_ex((HOSTS[number], port)) == 0

    inside = ["ip", "netns", "exec", f"{os.environ['HOST_PREFIX']}{number}", *command]
    return Server(name, inside, folder / f"{name}-{number}.log", is_listening, environment)


def shared(url, stack):
    """The tests' stores listen on loopback. Relay one to the other hosts, and return its URL there."""
    port = int(re.search(r"127\.0\.0\.1:(\d+)", url)[1])

    def pour(source, sink):
        with suppress(OSError):
            while data := source.recv(2**16):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as store:
                threading.Thread(target=pour, args=(self.request, store), daemon=True).start()
                pour(store, self.request)

    relay = socketserver.ThreadingTCPServer((HOSTS[1], port), Relay)
    relay.daemon_threads = True
    relay.socket.listen(128)
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    stack.callback(relay.shutdown)
    return url.replace("127.0.0.1", HOSTS[1])


def nats_server(number, folder, certificate):
    settings = {
        "server_name": f"nats-{number}",
        "listen": f"{HOSTS[number]}:4222",
        "jetstream": {"store_dir": str(folder / f"nats-{number}")},
        "tls": {"cert_file": str(certificate), "key_file": str(certificate)},
        "cluster": {
            "name": "vidence",
            "listen": f"{HOSTS[number]}:6222",
            "routes": [f"nats://{host}:6222" for host in HOSTS.values()],
        },
    }
    (config := folder / f"nats-{number}.conf").write_text(json.dumps(settings, indent=2))
    return on_host(number, "nats", ["nats-server", "-c", config], 4222, folder, {})


@pytest.fixture
def cluster(tmp_path, postgres_url, s3_url, redis_url, monkeypatch):
    """Yields the NATS servers and a client of each gateway, both by host."""
    certificate = write_certificate(tmp_path / "server.pem", HOSTS.values())
    monkeypatch.setenv("VIDENCE_TLS_CA", str(certificate))
    with ExitStack() as stack:
        nats = {it: stack.enter_context(running(nats_server(it, tmp_path, certificate))) for it in HOSTS}
        until(lambda: all("metadata leader" in server.log.read_text() for server in nats.values()))
        settings = {
            "VIDENCE_CATALOG_URL": shared(postgres_url, stack),
            "VIDENCE_BLOBS_URL": shared(s3_url, stack),
            "VIDENCE_REDIS_URL": shared(redis_url, stack),
            "VIDENCE_NATS_URL": ",".join(f"tls://{host}:4222" for host in HOSTS.values()),
            "VIDENCE_TLS_CERT": str(certificate),
            "VIDENCE_TLS_KEY": str(certificate),
            "VIDENCE_SERVICE_TOKEN": "secret",
            "VIDENCE_WRITE_TOKEN": "writer",
            "VIDENCE_WORKERS": "1",
        } | {
            f"VIDENCE_{service.upper()}_ADDRESSES": f"{HOSTS[2]}:{port},{HOSTS[3]}:{port}"
            for service, port in PORTS.items()
        }
        for number in (2, 3):
            for service, port in PORTS.items():
                command = [COMMAND, "serve", service, "--listen", f"{HOSTS[number]}:{port}"]
                own = {"VIDENCE_LIBRARY": str(tmp_path / f"host-{number}")}
                stack.enter_context(
                    running(on_host(number, service, command, port, tmp_path, settings | own))
                )
        gateways = {it: f"grpcs://{HOSTS[it]}:{PORTS['gateway']}" for it in (2, 3)}
        yield (
            nats,
            {it: stack.enter_context(Client(server=at, token="writer")) for it, at in gateways.items()},
        )


class Uploads:
    def __init__(self, folder):
        self.folder = folder
        self.acknowledged = set()

    def add_four(self, client):
        for _ in range(4):
            name = f"video-{len(self.acknowledged)}"
            path = self.folder / f"{name}.mp4"
            media.write_video(path, [(media.shape("red"), 1)], metadata={"title": name})
            insist(lambda: client.upload(path, video_id=name, idempotency_key=name))  # noqa: B023
            self.acknowledged.add(name)

    def search_until_all_are_found(self, client, moment):
        """A query that fails is not tried again."""
        start, wanted = time.monotonic(), self.acknowledged
        until(lambda: {hit.video_id for hit in client.search("a red circle", limit=None)} == wanted, 120)
        print(f"{moment}: all {len(wanted)} uploads were found after {time.monotonic() - start:.0f} s")


@pytest.fixture
def uploads(cluster, tmp_path):
    """Four are searchable, and four more are on their way."""
    uploads, (_, clients) = Uploads(tmp_path), cluster
    uploads.add_four(clients[2])
    until(lambda: clients[2].status().searchable == 4, 120)
    uploads.add_four(clients[3])
    return uploads


def test_no_upload_is_lost_and_no_query_fails_when_a_nats_server_dies(cluster, uploads):
    nats, clients = cluster
    nats[1].kill()
    uploads.add_four(clients[2])
    uploads.search_until_all_are_found(clients[2], "One NATS server dead")


def test_no_upload_is_lost_and_no_query_fails_when_a_host_is_cut_off(cluster, uploads):
    nats, clients = cluster
    subprocess.check_call(["ip", "link", "set", "cable3", "nomaster"])
    assert not nats[3].is_ready()
    uploads.add_four(clients[2])
    uploads.search_until_all_are_found(clients[2], "Host 3 cut off")

    subprocess.check_call(["ip", "link", "set", "cable3", "master", "switch"])
    uploads.add_four(clients[3])
    uploads.search_until_all_are_found(clients[3], "Host 3 back")
