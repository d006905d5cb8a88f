"""Uploads, deletes and queries go on while every part of the cluster is killed, or stopped, in turn.

FAULT_TEST_VIDEOS=200 runs the long form.
"""

import itertools
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import pytest

from deploy.cluster import Cluster
from tests import media, servers
from tests.cluster import stopping
from tests.waiting import insist, until
from vidence.client import Client
from vidence.common.errors import NotFound, Unavailable
from vidence.host.host import SERVICES

VIDEOS = int(os.environ.get("FAULT_TEST_VIDEOS", "40"))


@dataclass
class Knowledge:
    """What the client has been told."""

    acknowledged: set = field(default_factory=set)
    searchable: set = field(default_factory=set)
    doomed: set = field(default_factory=set)
    deleted: set = field(default_factory=set)


def upload_and_delete(client, known, numbered_paths):
    """Of each ten videos, one is deleted in mid-ingest and one once it is searchable."""
    for number, path in numbered_paths:
        name = path.stem
        insist(lambda: client.upload(path, video_id=name, idempotency_key=name))  # noqa: B023
        known.acknowledged.add(name)
        ripe = known.searchable - known.doomed - {"marker"}
        if doomed := name if number % 10 == 3 else min(ripe) if number % 10 == 7 and ripe else None:
            known.doomed.add(doomed)
            with suppress(NotFound):  # an earlier attempt went through, and only its answer was lost
                insist(lambda: client.remove(doomed))
            known.deleted.add(doomed)
        time.sleep(0.03)


def query_steadily(client, known, stop):
    answered = 0
    while not stop.wait(0.05):
        must_find, must_not_find = set(known.searchable), set(known.deleted)
        try:
            found = [hit.video_id for hit in client.search("a red circle", limit=None)]
        except Unavailable:
            continue
        answered += 1
        assert found[0] == "marker"
        assert len(found) == len(set(found))
        assert must_find - known.doomed <= set(found)
        assert not must_not_find & set(found)
    return answered


def follow(client, known):
    changes = []
    for change in client.changes():
        changes.append(change)
        if change.kind == "searchable":
            known.searchable.add(change.video_id)
        if (change.video_id, change.kind) == ("marker", "deleted"):
            break
    return changes


def follow_matches(client, matches):
    for match in client.follow(cursor=0):
        matches.append(match)
        if match.video_id == "last":
            return


@pytest.mark.timeout(900)
def test_no_video_or_match_is_lost_repeated_or_brought_back(tmp_path):
    paths, known, stop = media.write_patterns(tmp_path / "videos", VIDEOS), Knowledge(), threading.Event()
    with servers.postgres() as (postgres, url):
        settings = {
            "VIDENCE_LIBRARY": str(tmp_path / "library"),
            "VIDENCE_CATALOG_URL": f"{url}/postgres",
            "VIDENCE_LEASE_SECONDS": "2",
        }
        with (
            ThreadPoolExecutor(4) as pool,
            Cluster(tmp_path / "run", settings) as cluster,
            Client(server=cluster.server) as client,
        ):
            marker = media.write_video(tmp_path / "marker.mp4", [(media.shape("red"), 1)])
            client.upload(marker, video_id="marker", wait=True)
            client.save_event("pattern", like=paths[0])
            matches = []
            alerting = pool.submit(follow_matches, client, matches)
            following, querying = (
                pool.submit(follow, client, known),
                pool.submit(query_steadily, client, known, stop),
            )
            faults = [[server] for server in (*cluster.servers.values(), postgres)]
            faults.append([cluster.servers["nats"], cluster.servers["redis"]])
            try:
                for turn, victims in enumerate(faults):
                    share, before = list(enumerate(paths))[turn :: len(faults)], len(known.acknowledged)
                    uploading = pool.submit(upload_and_delete, client, known, share)
                    until(lambda: len(known.acknowledged) >= before + len(share) / 2)  # noqa: B023
                    for victim in victims:
                        victim.kill()
                    if len(victims) > 1:
                        shutil.rmtree(cluster.folder / "nats")  # Redis keeps nothing on disk
                    for victim in victims:
                        victim.start()
                        victim.wait_until_ready()
                    uploading.result()
                kept = known.acknowledged - known.deleted | {"marker"}
                until(lambda: kept <= known.searchable, seconds=240)
            finally:
                stop.set()
            assert querying.result() > len(faults)
            assert len(known.acknowledged) == VIDEOS and known.deleted
            assert {video.video_id: video.state for video in client.videos()} == dict.fromkeys(
                kept, "searchable"
            )
            assert {hit.video_id for hit in insist(lambda: client.search("a pattern", limit=None))} == kept
            client.upload(*media.write_patterns(tmp_path, 1, VIDEOS), video_id="last")
            alerting.result(120)
            likely = {hit.video_id for hit in client.search(event="pattern", min_probability=0.5, limit=None)}
            assert len(likely) > len(kept) / 2
            assert {it.video_id for it in matches} - known.deleted == likely - {"marker"}
            assert (
                len({it.match_id for it in matches}) == len({it.video_id for it in matches}) == len(matches)
            )
            client.remove("marker")
            changes = following.result()
            blobs = tmp_path / "library/blobs"
            until(lambda: not any((blobs / "work").iterdir()))
    assert [change.cursor for change in changes] == list(range(1, len(changes) + 1))
    for name in known.acknowledged:
        kinds = [change.kind for change in changes if change.video_id == name]
        if name in known.deleted:
            assert kinds in (["queued", "deleted"], ["queued", "searchable", "deleted"])
        else:
            assert kinds == ["queued", "searchable"]


@pytest.mark.timeout(1200)
def test_all_work_completes_while_a_process_is_stopped_and_after_it_resumes(tmp_path):
    with stopping.cluster_under_load(tmp_path, lease_seconds=2) as (processes, load):
        with processes.pop("postgres").suspended():  # nothing completes without it
            time.sleep(1)
        for name, server in processes.items():
            if not name.endswith("-1"):  # twins are alike
                stopping.while_stopped(server, load, calls=2)
        changes = list(itertools.islice(load.client.changes(), load.client.status().cursor))
        assert all(server.process.poll() is None for server in processes.values())
    done = [change.video_id for change in changes if change.kind == "searchable"]
    assert len(done) == len(set(done)) > 2 * len(SERVICES)
    assert "failed" not in {change.kind for change in changes}
