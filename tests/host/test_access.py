import itertools
import urllib.request

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests import media
from tests.waiting import until
from vidence.client import Client, Filter, Step
from vidence.common import limits
from vidence.common.errors import (
    Denied,
    Exhausted,
    InvalidInput,
    NotFound,
    NotReady,
    Unauthenticated,
    Unavailable,
)
from vidence.common.runtime.access import PUBLIC_CALLS, Access
from vidence.common.runtime.channels import bearer
from vidence.common.runtime.gate import Gate
from vidence.common.settings import Settings
from vidence.common.urls import is_loopback
from vidence.internal.v1.feed_pb2 import PullRequest
from vidence.internal.v1.feed_pb2_grpc import FeedServiceStub
from vidence.v1.library_pb2 import RegisterFilesRequest
from vidence.v1.search_pb2 import UploadExampleRequest
from vidence.v1.search_pb2_grpc import SearchServiceStub

TOKENS = {
    "read_token": "reader",
    "write_token": "writer,next-writer",
    "confined_tokens": [
        {"token": name, "tag": f"customer={name}", "write": True} for name in ("acme", "zenith")
    ],
}


@pytest.mark.parametrize(
    "address", ["0.0.0.0:1", "[::]:1", "192.0.2.1:1", "example.org:1", "127.0.0.1.example.org:1"]
)
def test_only_loopback_may_go_without_a_token(address):
    assert is_loopback("127.0.0.1:1") and is_loopback("[::1]:1") and is_loopback("localhost:1")
    with pytest.raises(InvalidInput, match="no token"):
        Gate(Settings(service_token="secret"), embedded=False).check_may_listen(address)
    Gate(Settings(read_token="reader"), embedded=False).check_may_listen(address)


def test_serve_refuses_before_it_listens(serving):
    with pytest.raises(InvalidInput, match="Refusing to listen"):
        serving(listen="0.0.0.0:0")


def test_a_port_that_is_taken_is_an_error(serving):
    with pytest.raises(NotReady, match="in use"):
        serving(listen=serving().address)


def test_each_token_may_do_its_share(sample_library, serving):
    served = serving(**TOKENS)
    for token in (None, "wrong"):
        with pytest.raises(Unauthenticated):
            served.client(token).status()
    assert served.client("reader").search("a car")
    with pytest.raises(Denied, match="write token"):
        served.client("reader").remove("car.mp4")
    assert served.client("next-writer").remove("car.mp4") == 1
    with grpc.insecure_channel(served.address) as channel:
        for method, access in PUBLIC_CALLS.items():
            with pytest.raises(grpc.RpcError) as refusal:
                list(
                    channel.unary_stream(method)(
                        b"", metadata=bearer("reader" if access > Access.READ else None)
                    )
                )
            assert refusal.value.code().name == (
                "PERMISSION_DENIED" if access > Access.READ else "UNAUTHENTICATED"
            )
        check = health_pb2_grpc.HealthStub(channel).Check
        until(lambda: check(health_pb2.HealthCheckRequest()).status == health_pb2.HealthCheckResponse.SERVING)


@pytest.mark.parametrize("tokens", [{}, TOKENS])
def test_no_client_may_call_what_is_for_services(serving, tokens):
    with grpc.insecure_channel(serving(**tokens).address) as channel, pytest.raises(grpc.RpcError) as refusal:
        FeedServiceStub(channel).Pull(PullRequest(shards=1), metadata=bearer("writer"))
    assert refusal.value.code() == grpc.StatusCode.PERMISSION_DENIED


def test_a_confined_token_sees_and_changes_only_its_own_videos(serving, tmp_path):
    served, (first, second) = serving(**TOKENS), media.write_patterns(tmp_path, 2)
    acme, zenith = served.client("acme"), served.client("zenith")
    acme.upload(first, video_id="secret", wait=True)
    acme.remove(acme.upload(second, wait=True).video_id)
    own = zenith.upload(first, wait=True)

    assert own.tags == {"customer": "zenith"}
    assert [video.video_id for video in (*zenith.videos(), *zenith.search("a pattern"))] == [own.video_id] * 2
    assert not zenith.search("a pattern", where=Filter(tags={"customer": "acme"}))
    assert zenith.status().searchable == 1
    assert {change.video_id for change in itertools.islice(zenith.changes(), 2)} == {own.video_id}
    assert zenith.remove(where=Filter(tags={"customer": "acme"})) == 0
    for attempt, refusal in [
        (lambda: zenith.get("secret"), NotFound),
        (lambda: zenith.remove("secret"), NotFound),
        (lambda: zenith.tag("secret", tags={"customer": "zenith"}), NotFound),
        (lambda: zenith.upload(second, tags={"customer": "acme"}), Denied),
        (lambda: zenith.tag(own.video_id, tags={"customer": "acme"}), Denied),
        (lambda: zenith.tag(own.video_id, remove=["customer"]), Denied),
    ]:
        with pytest.raises(refusal):
            attempt()
    assert served.client("writer").status().searchable == 2


def test_a_confined_token_reaches_no_picture_or_moment_of_others_and_no_upkeep(
    sample_library, serving, tmp_path
):
    served = serving(**TOKENS)
    served.client("writer").tag("bikes.mp4", tags={"customer": "acme"})
    acme = served.client("acme")
    assert {it.name for it in acme.moments("a red circle", min_probability=0)} == {"bikes.mp4"}
    assert [it.name for it in next(acme.look_closer("a red circle"))] == ["bikes.mp4"]
    assert [it.name for it in acme.search("a man", then=["a car"])] == ["bikes.mp4"]
    for attempt, refusal in [
        (lambda: acme.moments("a red circle", video="shapes.mp4"), NotFound),
        (lambda: acme.search("a man", then=[Step(like="shapes.mp4")]), NotFound),
        (lambda: acme.clip("shapes.mp4", 0, 1, tmp_path / "clip.mp4"), NotFound),
        (lambda: acme.backup(tmp_path / "backup.zip"), Denied),
        (lambda: list(acme.add_descriptors()), Denied),
        (lambda: acme.add_concepts(["a kite"]), Denied),
        *((call, Denied) for call in (acme.doctor, acme.reindex, acme.reindexing, acme.cancel_reindex)),
    ]:
        with pytest.raises(refusal):
            attempt()


def test_one_file_that_is_uploaded_for_two_customers_is_a_video_for_each(serving, tmp_path):
    served, [path] = serving(**TOKENS), media.write_patterns(tmp_path, 1)
    for customer in ("acme", "zenith", "acme"):
        served.client("writer").upload(path, name=f"{customer}.mp4", tags={"customer": customer})
    for customer in ("acme", "zenith"):
        assert [video.name for video in served.client(customer).videos()] == [f"{customer}.mp4"]


def test_copies_in_the_folders_of_two_customers_stay_a_video_for_each(serving, tmp_path):
    served = serving(**TOKENS, source_roots=str(tmp_path / "root"))
    paths = {name: media.write_patterns(tmp_path / "root" / name, 1)[0] for name in ("acme", "zenith")}
    for customer, path in paths.items():
        served.client("writer").index(path.parent, tags={"customer": customer})
    served.client("writer").index(tmp_path / "root", tags={"seen": "again"})
    videos = {customer: list(served.client(customer).videos()) for customer in paths}
    for customer, [video] in videos.items():
        assert (list(video.paths), video.tags["seen"]) == ([str(paths[customer])], "again")
    served.client("acme").remove(videos["acme"][0].video_id)
    assert served.client("zenith").search("a pattern")[0].moments


@pytest.mark.parametrize("database", ["sqlite", "postgres_url"])
def test_a_read_token_has_a_quota_of_example_files(serving, library, monkeypatch, request, database):
    monkeypatch.setattr(limits, "READER_EXAMPLE_BYTES", 1000)
    monkeypatch.setattr(limits, "READER_QUOTA_BYTES", 2 * (2**20 + 1000))
    url = None if database == "sqlite" else request.getfixturevalue(database)
    served = serving(**TOKENS, catalog_url=url)

    def send(token, content):
        with grpc.insecure_channel(served.address) as channel:
            chunks = iter([UploadExampleRequest(chunk=content)])
            SearchServiceStub(channel).UploadExample(chunks, metadata=bearer(token))

    with pytest.raises(grpc.RpcError, match="limit of 1,000 bytes"):
        send("reader", b"x" * 1001)
    send("writer", b"w" * 1001)
    for content in (b"a", b"b", b"c", b"b", b"d"):
        send("reader", content)
    assert sorted(it.read_bytes()[:1] for it in library.glob("blobs/examples/*/video")) == [b"b", b"d", b"w"]


def test_a_server_reads_only_under_its_source_roots(serving, tmp_path):
    (inside,), (outside,) = (
        media.write_patterns(tmp_path / "root", 1),
        media.write_patterns(tmp_path / "root2", 1, 1),
    )
    (inside.parent / "link.mp4").symlink_to(outside)
    (inside.parent / "folder").symlink_to(outside.parent)
    client = serving(source_roots=str(inside.parent)).client()
    for path in (outside, inside.parent / "link.mp4", f"{inside.parent}/../root2", tmp_path / "absent"):
        with pytest.raises(grpc.RpcError) as refusal:
            list(client._connection.library.RegisterFiles(RegisterFilesRequest(paths=[str(path).encode()])))
        assert refusal.value.code() == grpc.StatusCode.PERMISSION_DENIED
    assert [video.path for video in client.index(inside.parent).indexed] == [str(inside)]
    # The client sends what the server may not read.
    report = client.index(inside, outside)
    assert ([(video.name, video.path) for video in report.indexed], report.unchanged) == (
        [(outside.name, None)],
        1,
    )


def test_a_full_server_refuses_at_once():
    gate, method = (
        Gate(Settings(max_concurrent_requests=1), embedded=False),
        "/vidence.v1.SearchService/Search",
    )
    with gate.admit(method, ""), pytest.raises(Exhausted), gate.admit(method, ""):
        pass
    with gate.admit(method, "") as who:
        assert who.access >= Access.READ


def test_tls(serving, certificate, monkeypatch):
    address = serving(tls_cert=certificate, tls_key=certificate).address
    for server in (address, f"grpcs://{address}"):
        with Client(server=server) as client, pytest.raises(Unavailable, match="TLS"):
            client.status()
    monkeypatch.setenv("VIDENCE_TLS_CA", str(certificate))
    with Client(server=f"grpcs://{address}") as client:
        assert client.status().searchable == 0


def test_metrics_show_queues_stages_lag_and_the_cache(serving, tmp_path):
    served = serving(metrics_listen="127.0.0.1:0")
    served.client().index(*media.write_patterns(tmp_path, 1))
    served.client().search("a pattern")
    text = urllib.request.urlopen(served.runtime.listening["metrics"]).read().decode()
    for series in (
        'vidence_queue_depth{queue="decode"}',
        'vidence_stage_seconds_count{outcome="done",stage="detect"}',
        'vidence_index_lag_changes{index="ranker"}',
        'vidence_cache_lookups_total{kind="record",result="hit"}',
    ):
        assert series in text
