"""Calls between services, when a server hangs or moves. The deadlines are far above what a pass needs."""

import socketserver
import sys
import threading
from contextlib import ExitStack, closing

import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from deploy.processes import Server, free_port
from tests.servers import running
from vidence.common.runtime import rpc
from vidence.common.runtime.peers import Peers
from vidence.common.settings import Settings

SERVER = """
import sys
from grpc_health.v1 import health, health_pb2_grpc
from vidence.common.runtime import gate, rpc
from vidence.common.settings import Settings
server = rpc.new_server(Settings(), gate.Gate(Settings(), embedded=True))
health_pb2_grpc.add_HealthServicer_to_server(health.HealthServicer(), server)
server.add_insecure_port(sys.argv[1])
server.start()
print("listening", flush=True)
server.wait_for_termination()
"""
HOSTS = ("127.0.0.2", "127.0.0.3")

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has several loopback addresses")


class NameServer(socketserver.UDPServer):
    """Answers every question for an IPv4 address with `hosts`."""

    hosts = ()

    def finish_request(self, request, asker):
        query, socket = request
        question = query[12 : query.index(0, 12) + 5]
        hosts = self.hosts if question[-4:-2] == b"\0\1" else ()
        header = query[:2] + bytes([0x85, 0x80, 0, 1, 0, len(hosts), 0, 0, 0, 0])
        start = bytes([0xC0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4])
        socket.sendto(
            header + question + b"".join(start + bytes(map(int, it.split("."))) for it in hosts), asker
        )


@pytest.fixture
def names():
    with NameServer(("127.0.0.1", 0), None) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def twins(tmp_path):
    """Two servers on one port of two hosts, and that port."""
    port = free_port()

    def server(host):
        log, command = tmp_path / host, [sys.executable, "-c", SERVER, f"{host}:{port}"]
        return Server(host, command, log, lambda: "listening" in log.read_text())

    with ExitStack() as stack:
        yield [stack.enter_context(running(server(host))) for host in HOSTS], port


def peers_at(*addresses):
    return closing(Peers(lambda _: [addresses], Settings(service_token="token")))


def by_name(names, port):
    return f"dns://127.0.0.1:{names.server_address[1]}/twin.test.:{port}"


def ask(peers, times=1):
    for _ in range(times):
        with rpc.allowing(15):
            assert (
                peers.replicas("twin", HealthStub).call(lambda stub: stub.Check, HealthCheckRequest()).status
            )


@pytest.mark.parametrize("share_a_name", [False, True])
def test_the_calls_of_a_stopped_server_go_to_its_twin(twins, names, share_a_name):
    (servers, port), names.hosts = twins, HOSTS
    addresses = [by_name(names, port)] if share_a_name else [f"{host}:{port}" for host in HOSTS]
    with peers_at(*addresses) as peers:
        for server in servers:
            ask(peers, 20)
            with server.suspended():
                ask(peers, 20)


def test_a_pause_of_the_only_server_behind_a_name_fails_no_call(twins, names):
    (servers, port), names.hosts = twins, HOSTS[:1]
    with peers_at(by_name(names, port)) as peers, ExitStack() as pause:
        ask(peers)
        pause.enter_context(servers[0].suspended())
        threading.Timer(4, pause.close).start()
        ask(peers)


def test_a_service_whose_addresses_all_change_is_reached_by_the_next_call(twins, names):
    (servers, port), names.hosts = twins, HOSTS[:1]
    with peers_at(by_name(names, port)) as peers:
        ask(peers)
        names.hosts = HOSTS[1:]
        servers[0].kill()
        ask(peers)
