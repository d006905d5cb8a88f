"""One contract, which the in-memory bus and NATS must both keep."""

import uuid
from contextlib import ExitStack

import pytest

from deploy import servers
from deploy.processes import free_port
from tests.servers import running
from tests.waiting import insist, until
from vidence.common.errors import Unavailable
from vidence.common.runtime.bus import MemoryBus, Queue, Topic
from vidence.common.runtime.nats_bus import NatsBus
from vidence.common.settings import Settings


@pytest.fixture
def connect(nats_url):
    buses, namespace = [], uuid.uuid4().hex

    def connect(url=nats_url):
        buses.append(NatsBus(Settings(nats_url=url, namespace=namespace, lease_seconds=0.8)))
        return buses[-1]

    yield connect
    for bus in buses:
        bus.close()


@pytest.fixture(params=["memory", "nats"])
def bus(request, connect):
    return MemoryBus() if request.param == "memory" else connect()


def test_messages_come_in_order_from_their_own_queue(bus):
    for payload in (b"first", b"second"):
        bus.submit(Queue.DECODE, payload)
    assert bus.take(Queue.DETECT, 0.1) is None
    assert (bus.waiting(Queue.DECODE), bus.waiting(Queue.DETECT)) == (2, 0)
    assert [bus.take(Queue.DECODE, 5).payload for _ in range(2)] == [b"first", b"second"]


def test_a_message_is_held_until_it_is_done(bus):
    bus.submit(Queue.DECODE, b"job")
    delivery = bus.take(Queue.DECODE, 5)
    assert (bus.waiting(Queue.DECODE), len(bus.held())) == (0, 1)
    delivery.done()
    until(lambda: len(bus.held()) == 0)


def test_a_message_that_is_handed_back_counts_its_attempts(bus):
    bus.submit(Queue.DECODE, b"job")
    first = bus.take(Queue.DECODE, 5)
    first.again(0.1)
    second = bus.take(Queue.DECODE, 5)
    assert (first.attempt, second.attempt, second.payload) == (1, 2, b"job")


def test_a_long_job_keeps_its_lease(bus):
    bus.submit(Queue.DECODE, b"job")
    assert bus.take(Queue.DECODE, 5)
    assert bus.take(Queue.DECODE, 2) is None


def test_every_listener_hears_announcements_and_events(bus):
    heard = []
    for topic in (Topic.CHANGED, Topic.CHANGED, Topic.SEARCHABLE):
        bus.listen(topic, heard.append)
    bus.announce(Topic.CHANGED, b"news")
    bus.publish(Topic.SEARCHABLE, b"event", "id")
    until(lambda: sorted(heard) == [b"event", b"news", b"news"])


def test_nothing_is_taken_once_taking_has_stopped(bus):
    bus.submit(Queue.DECODE, b"job")
    bus.stop_taking()
    assert bus.take(Queue.DECODE, 0.1) is None


def test_the_job_of_a_worker_that_is_gone_goes_to_another(nats_url, connect):
    survivor = connect()
    doomed = NatsBus(survivor._settings)
    doomed.submit(Queue.DECODE, b"job")
    assert doomed.take(Queue.DECODE, 5)
    doomed.close()
    assert until(lambda: survivor.take(Queue.DECODE, 1)).attempt == 2


def test_a_wiped_server_has_another_epoch(connect, tmp_path):
    server, url = servers.nats(tmp_path)
    with running(server):
        bus = connect(url)
        before = bus.epoch()
        assert connect(url).epoch() == before
    with pytest.raises(Unavailable):
        bus.submit(Queue.DECODE, b"job")
    (tmp_path / "nats").rename(tmp_path / "wiped")
    with running(server):
        assert insist(bus.epoch) != before


def test_on_a_cluster_jobs_outlast_the_server_that_leads_their_stream(connect, tmp_path):
    ports = [free_port() for _ in range(3)]
    members = {}
    for port in ports:
        (folder := tmp_path / str(port)).mkdir()
        routes = [f"nats://127.0.0.1:{other}" for other in ports if other != port]
        cluster = {"name": "test", "listen": f"127.0.0.1:{port}", "routes": routes}
        members[f"n{port}"] = servers.nats(folder, "token", server_name=f"n{port}", cluster=cluster)
    with ExitStack() as stack:
        for server, _ in members.values():
            stack.enter_context(running(server))
        bus = connect(",".join(url for _, url in members.values()))
        insist(lambda: bus.submit(Queue.DECODE, b"job"))

        def placement(ask, *names):
            insist(bus.epoch)  # as a gateway does
            return insist(lambda: bus._call(lambda: ask(bus._jobs, *names))).cluster

        def is_replicated(cluster):
            return [replica.current for replica in cluster.replicas or ()] == [True, True]

        until(lambda: is_replicated(placement(bus._jetstream.stream_info)))
        until(lambda: is_replicated(placement(bus._jetstream.consumer_info, Queue.DECODE)))
        members[placement(bus._jetstream.stream_info).leader][0].kill()
        assert until(lambda: insist(lambda: bus.take(Queue.DECODE, 1))).payload == b"job"
