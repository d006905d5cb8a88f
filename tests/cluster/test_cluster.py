import asyncio
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nats
import pytest

from deploy import processes
from deploy.cluster import Cluster
from tests import media
from tests.servers import program_or_skip
from tests.waiting import until
from vidence.client import Client
from vidence.common.errors import Unavailable, VidenceError


def ranking(client, **options):
    return [
        (hit.video_id, hit.score, hit.moments) for hit in client.search("a street", limit=None, **options)
    ]


def test_make_up_serves_an_embedded_library_to_the_command_grpcurl_and_nats(
    vidence, sample_library, tmp_path
):
    environment = os.environ | {
        "VIDENCE_LIBRARY": str(sample_library),
        "VIDENCE_RUN_FOLDER": str(tmp_path / "run"),
    }

    def make(target):
        command = ["make", "--silent", "--no-print-directory", "-C", processes.ROOT, target]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout

    embedded = vidence.json("search", "a street")
    bystander = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    try:
        printed = make("up")
        assert make("up") == printed
        server = printed.splitlines()[-1].removeprefix("VIDENCE_SERVER=")
        assert vidence.json("search", "a street", VIDENCE_SERVER=server) == embedded

        grpcurl = [program_or_skip("grpcurl"), "-plaintext"]
        assert "vidence.v1.SearchService" in subprocess.check_output([*grpcurl, server, "list"], text=True)
        search = [*grpcurl, "-d", '{"text": "a cartoon rabbit"}', server, "vidence.v1.SearchService/Search"]
        assert json.loads(subprocess.check_output(search))["hits"][0]["video"]["name"] == "bunny.mp4"

        async def hear_of_upload():
            url = next(word for word in printed.split() if word.startswith("nats://"))
            token = json.loads((tmp_path / "run/cluster/nats.conf").read_text())["authorization"]["token"]
            assert token not in printed
            bus = await nats.connect(url, token=token)
            subscriptions = [await bus.subscribe(f"vidence.events.{it}") for it in ("searchable", "matched")]
            await bus.flush()
            [pattern] = media.write_patterns(tmp_path, 1)
            vidence("events", "save", "pattern", "--like", pattern, VIDENCE_SERVER=server)
            vidence(
                "upload",
                pattern,
                "--id",
                "new",
                "--no-wait",
                VIDENCE_SERVER=server,
            )
            messages = [await subscription.next_msg(60) for subscription in subscriptions]
            await bus.close()
            return [json.loads(message.data) for message in messages]

        change, match = asyncio.run(hear_of_upload())
        assert (change["video_id"], match["video"]["video_id"], match["event"]) == ("new", "new", "pattern")
        served = vidence.json("search", "a street", VIDENCE_SERVER=server)
        assert "new" in [hit["video_id"] for hit in served]
    finally:
        make("down")
    assert not processes.is_listening(int(server.rpartition(":")[2]))
    assert bystander.poll() is None
    bystander.communicate(b"\n")
    assert vidence.json("search", "a street") == served


@pytest.fixture(scope="module")
def sharded(tmp_path_factory, indexed_samples, certificate):
    """Three shards of two replicas, over TLS, and the ranking that the same library gave embedded."""
    folder = tmp_path_factory.mktemp("sharded")
    library = shutil.copytree(indexed_samples, folder / "library")
    with Client(library) as client:
        client.index(*media.write_patterns(folder, 8))
        expected = ranking(client)
    settings = {f"VIDENCE_TLS_{part}": str(certificate) for part in ("CERT", "KEY", "CA")}
    settings |= {"VIDENCE_LIBRARY": str(library), "VIDENCE_WRITE_TOKEN": "writer"}
    with (
        Cluster(folder / "run", settings, shards=3, replicas={"ranker": 2}) as cluster,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("VIDENCE_TLS_CA", str(certificate))
        with Client(server=cluster.server, token="writer") as client:
            yield cluster, client, expected


def restart(*servers):
    for server in servers:
        server.start()
    for server in servers:
        server.wait_until_ready()


def succeeds(call):
    try:
        return call()
    except VidenceError:
        return None


def test_three_shards_rank_as_the_embedded_library_did(sharded):
    _, client, expected = sharded
    assert ranking(client) == expected


def test_killing_one_of_two_replicas_fails_no_query(sharded):
    cluster, client, expected = sharded
    with ThreadPoolExecutor(3) as pool:
        queries = [pool.submit(ranking, client) for _ in range(90)]
        queries[20].result()
        cluster.servers["ranker-1-0"].kill()
        assert not queries[-1].done()
        assert all(query.result() == expected for query in queries)
    restart(cluster.servers["ranker-1-0"])


def test_with_a_whole_shard_down_a_query_fails_unless_it_may_be_partial(sharded):
    cluster, client, expected = sharded
    replicas = [cluster.servers[f"ranker-2-{replica}"] for replica in (0, 1)]
    for replica in replicas:
        replica.kill()
    with pytest.raises(Unavailable, match="ranker shard 2"):
        ranking(client)
    partial = client.search("a street", limit=None, allow_partial=True)
    assert partial.missing_shards == {2}
    assert 0 < len(partial) < len(expected)
    # With its disk gone too, it builds its index again from the records.
    shutil.rmtree(cluster.folder.parent / "library/indexes")
    restart(*replicas)
    assert until(lambda: succeeds(lambda: ranking(client))) == expected


def test_one_request_id_runs_through_the_logs_of_all_services(sharded):
    cluster, client, _ = sharded
    ranking(client)

    def calls(name, method):
        lines = (cluster.folder / f"{name}.log").read_text().splitlines()
        entries = [json.loads(line) for line in lines if line.startswith("{")]
        return [entry["request_id"] for entry in entries if method in entry.get("method", "")]

    request_id = calls("gateway-0", "/Search")[-1]
    assert request_id in calls("ranker-0-0", "RankerService") + calls("ranker-0-1", "RankerService")


def test_two_gateways_share_a_library_in_postgresql_and_s3(tmp_path, postgres_url, s3_url):
    settings = {"VIDENCE_CATALOG_URL": postgres_url, "VIDENCE_BLOBS_URL": s3_url}
    cluster = Cluster(tmp_path / "run", settings, replicas={"gateway": 2})
    for name, server in cluster.servers.items():
        # As on separate hosts, no two processes share a folder.
        server.environment = {**server.environment, "VIDENCE_LIBRARY": str(tmp_path / name)}
    with cluster:
        first, second = (Client(server=address) for address in cluster.addresses["gateway"][0])
        first.upload(media.CAR, video_id="car")
        second.upload(media.BUNNY, video_id="bunny", wait=True)
        until(lambda: second.get("car").state == "searchable")
        assert ranking(first) == ranking(second)
        assert first.search("a cartoon rabbit")[0].video_id == "bunny"
        second.remove("bunny")
        assert [hit.video_id for hit in first.search("a cartoon rabbit")] == ["car"]
    assert all(server.process.returncode == 0 for name, server in cluster.servers.items() if "-" in name)
