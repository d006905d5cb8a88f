"""Recordings on a simulated clock: their leases, alerts, searches and retention."""

import time

import pytest

from bench.retention import DAY_SECONDS, simulation, size_of
from tests import media
from tests.cameras.footage import picture
from vidence.client import Client, Filter
from vidence.common.errors import InvalidInput, OutOfRange
from vidence.common.storage import segments
from vidence.gateway.cameras.recording_service import RecordingService
from vidence.gateway.catalog import alerting, cameras, jobs, lookup, recordings
from vidence.internal.v1.recording_pb2 import LeaseRequest


@pytest.fixture(params=["sqlite"])
def simulated(request, library, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("VIDENCE_CATALOG_URL", request.getfixturevalue("postgres_url"))
    with simulation(library) as simulated:
        yield simulated


on_both_databases = pytest.mark.parametrize("simulated", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    """Turns "..R" into the embeddings of two empty rooms and a red circle."""
    folder = tmp_path_factory.mktemp("scenes")
    video = media.write_video(folder / "both.mp4", [(picture(it, (192, 144)), 2) for it in ("room", "red")])
    with simulation(folder / "library") as simulated:
        simulated.client.index(video)
        with simulated.library.catalog.reading() as connection:
            layers = jobs.video_row(connection, 1).record
        embeddings = simulated.library.runtime.records.load(layers).microshots.embeddings
    return lambda text: embeddings[[-1 if it == "R" else 0 for it in text]]


def ids(client):
    return [it.video_id for it in client.videos()]


@on_both_databases
def test_alerts_go_by_the_moment_the_camera_and_the_events_own_rules(simulated, scenes):
    client, now = simulated.client, time.time()
    client.save_event("each", "a red circle")
    client.save_event("quiet", "a red circle", quiet="5m")
    client.save_event("gate", "a red circle", where=Filter(tags={"camera": "gate"}))
    client.save_event("never", "a red circle", threshold=1)
    simulated.add_camera("door")
    simulated.add_camera("gate")
    simulated.record("door", now - 600, 100, scenes(".R.."))  # before the events were saved
    crossing = simulated.record("door", now, 200, scenes(".R.R"))
    simulated.record("door", now + 200, 200, scenes("R..R"))
    simulated.record("gate", now + 100, 100, scenes(".R"))

    def alerts(event):
        return [(it.tags["camera"], round(it.clock_time.timestamp() - now)) for it in client.matches(event)][
            ::-1
        ]

    assert alerts("each") == [("door", 50), ("door", 150), ("door", 350), ("gate", 150)]
    assert alerts("quiet") == [("door", 50), ("door", 350), ("gate", 150)]
    assert (alerts("gate"), alerts("never")) == ([("gate", 150)], [])
    found = client.moments("a red circle", where=Filter(tags={"camera": "door"}))
    assert len(found) == 4
    assert [(it.start_seconds, it.end_seconds) for it in found if it.video_id == crossing] == [
        (50, 100),
        (150, pytest.approx(250)),
    ]
    timeline = client.camera_timeline("door")
    assert [(it.end_time - it.start_time).total_seconds() for it in timeline.gaps] == pytest.approx([500])


@on_both_databases
def test_an_unchanged_scene_is_one_hit_for_any_dates(simulated, scenes):
    client, start = simulated.client, time.time() - DAY_SECONDS
    simulated.add_camera("door", keep="1d")
    same = [simulated.record("door", start + 600 * it, 600, scenes("R"), is_repeat=it > 0) for it in range(5)]

    def hits(**dates):
        return [it.video_id for it in client.search("a red circle", where=Filter(**dates))]

    assert hits() == same[:1]
    assert hits(recorded_after=client.get(same[3]).recorded_at) == [same[3]]
    simulated.sweep(start + DAY_SECONDS + 1300)
    assert (ids(client), hits()) == (same[2:], [same[2]])


@on_both_databases
def test_what_is_pinned_used_matched_or_indexed_in_place_outlasts_the_rest(simulated, scenes, tmp_path):
    client, now = simulated.client, time.time()
    in_place, old, used = media.write_patterns(tmp_path, 3)
    client.index(in_place)
    client.upload(old)
    client.upload(used)
    client.save_event("red", "a red circle")
    simulated.add_camera("door", keep="1d", keep_matches="3d")
    plain, matched, pinned, judged = (
        simulated.record("door", now + 700 * n, 600, scenes(it)) for n, it in enumerate([".", ".R", ".", "."])
    )
    growing = simulated.record("door", now + 3000, 600, scenes("."), is_last=False)
    client.retry()
    assert [it.video_id for it in client.matches()] == [matched]
    client.save_event("taught", like=[judged, used.name])
    client.pin(pinned)
    client.remove_camera("door")
    kept = set(ids(client))
    simulated.sweep(now + 2 * DAY_SECONDS)
    assert set(ids(client)) == kept - {plain}
    client.set_retention(keep="1d", max_size="1kB")
    expired = client.get(old.name).video_id
    simulated.sweep(now + 4 * DAY_SECONDS)
    assert set(ids(client)) == kept - {plain, matched, expired} >= {pinned, judged, growing}
    assert in_place.exists()
    with pytest.raises(InvalidInput, match="less time"):
        client.set_retention(keep="2d", keep_matches="1d")


def test_the_oldest_footage_with_no_alert_makes_room(simulated, scenes):
    client, now = simulated.client, time.time()
    client.save_event("red", "a red circle")
    simulated.add_camera("door", keep="forever", max_size="50kB")
    recorded = [
        simulated.record("door", now + 700 * n, 600, scenes(it)) for n, it in enumerate([".R", ".", ".", "."])
    ]
    list(client.matches())
    simulated.sweep(now)
    assert ids(client) == [recorded[0], recorded[3]]


def test_thirty_days_leave_the_library_flat_and_a_shard_that_was_away_forgets_too(library, tmp_path):
    start, held = time.time() - 30 * DAY_SECONDS, []
    for days in (range(10), range(10, 15), range(15, 30)):
        with simulation(library) as simulated:
            simulated.add_camera("door", keep="14d", replace=True)
            for day in days:
                simulated.record("door", start + day * DAY_SECONDS, 600)
                simulated.sweep(start + day * DAY_SECONDS + 601)
            simulated.client.search("a person")
            with simulated.library.catalog.reading() as connection:
                rows = [
                    connection.exec_driver_sql(f"SELECT count(*) FROM {it}").scalar()
                    for it in ("videos", "changes", "tags", "garbage")
                ]
        held.append((rows, size_of(library, "blobs/**/*")))
        if not days.start:
            (library / "indexes").rename(tmp_path / "stale")
    assert held[2][0] == held[1][0] and held[2][1] == pytest.approx(held[1][1], rel=0.02)
    (library / "indexes").rename(tmp_path / "fresh")
    (tmp_path / "stale").rename(library / "indexes")
    with Client(library) as client:
        assert len(client.search("a person", limit=None)) == 14
        with pytest.raises(OutOfRange):
            next(client.changes(cursor=1))
    assert size_of(library, "indexes/ranker*/*") < 1.3 * size_of(tmp_path, "fresh/ranker*/*")


@on_both_databases
def test_one_decoder_holds_each_camera_and_another_takes_over(simulated, scenes, monkeypatch):
    library, service = simulated.library, RecordingService(simulated.library)

    def held(holder, **more):
        return {it.name for it in service.Lease(LeaseRequest(holder=holder, **more), None).assignments}

    simulated.add_camera("a")
    assert (held("one"), held("two")) == ({"a"}, set())
    simulated.add_camera("b")
    assert (held("one"), held("two")) == ({"a"}, {"b"})
    later = time.time() + 60
    monkeypatch.setattr(cameras.time, "time", lambda: later)
    assert held("two") == {"a", "b"}
    assert (held("one"), held("two", leaving=True), held("one")) == (set(), set(), {"a", "b"})

    # A dead decoder had stored a change of scene that it never reported.
    video_id = simulated.record("a", later, 60, scenes("."), is_last=False)
    with library.catalog.writing() as connection:
        (video,) = recordings.abandoned(connection)
        recordings.end(connection, video.key, [segments.Segment(61_000, 30_000, has_change=True)])
        ended = lookup.read_videos(connection, [video.key])[video.key]
    assert (ended.video_id, ended.duration_seconds, ended.indexing) == (video_id, 61, True)


def test_a_young_moment_that_takes_in_the_calm_before_it_is_still_one_alert_at_its_own_time(
    simulated, scenes
):
    simulated.client.save_event("red", "a red circle")
    simulated.add_camera("door")
    simulated.record("door", time.time(), 60, scenes("."), is_last=False)
    # The start, peak and end of each moment, as the scorer finds them while the recording grows.
    for moments in [
        [(0, 6, 6.3)],
        [(5.8, 9, 19.8)],
        [(5.8, 9, 23.3)],
        [(5.8, 9, 19.8), (22.8, 23.4, 23.7)],
        [(5.8, 9, 19.8), (22.8, 30, 45.8), (45.8, 50.6, 50.9)],
        [(5.8, 9, 19.8), (22.8, 30, 32), (34, 40, 45.8), (50.3, 51, 55)],
    ]:
        fields = (
            dict(zip(("start_seconds", "peak_seconds", "end_seconds"), it, strict=True)) for it in moments
        )
        with simulated.library.catalog.writing() as connection:
            alerting.log(connection, [alerting.Finding(1, 1, 1, "", 0.9, it, True) for it in fields])
    assert [it.start_seconds for it in simulated.client.matches()] == [50.3, 22.8, 5.8]
