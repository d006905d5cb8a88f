import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pytest

from tests import media
from vidence.client import Client, Filter, VidenceError
from vidence.v1 import library_pb2, video_pb2

# When shapes.mp4 begins. Its red circle is there from 6 s to 7 s.
START = datetime(2020, 5, 17, 10, tzinfo=UTC)


def at(seconds):
    return START + timedelta(seconds=seconds)


def test_date_filters_go_by_the_moment(samples):
    hits = samples.search("a red circle", where=Filter(recorded_after=at(5), recorded_before=at(9)))
    assert [(hit.name, hit.likely) for hit in hits] == [("shapes.mp4", True)]
    assert abs(hits[0].moments[0].clock_time - at(6)) < timedelta(seconds=0.5)
    assert (hits.undated, hits.notes) == (3, ("3 videos were left out because they have no recording date.",))
    for method in ("auto", "microshot"):
        like = {"like": "shapes.mp4@6.5"} if method == "microshot" else {}
        [late] = samples.search("a red circle", where=Filter(recorded_after=at(9)), method=method, **like)
        assert min(moment.start_seconds for moment in late.moments) >= 9
    assert not samples.search("a red circle", where=Filter(recorded_after=at(9)))[0].likely
    [square] = samples.moments("a blue square", video="shapes.mp4", where=Filter(recorded_before=at(4)))
    assert (square.clock_time, square.end_seconds) == (START, 4)
    assert not samples.moments("a blue square", video="shapes.mp4", where=Filter(recorded_after=at(20)))
    assert samples.remove(where=Filter(recorded_after=at(5))) == 0


def test_a_correction_outlasts_scans_and_can_be_undone(samples, sample_folder):
    assert samples.set_date("car.mp4", recorded_at="yesterday 12:00") == 1
    assert samples.set_date("shapes.mp4", "bikes.mp4", shift_seconds=-3600) == 1
    samples.index(sample_folder / "car.mp4", quality="thorough")
    assert [it.name for it in samples.videos(Filter(recorded_after="7d"))] == ["car.mp4"]
    assert (samples.get("shapes.mp4").recorded_at, samples.get("car.mp4").date_source) == (at(-3600), "user")
    samples.set_date("bikes.mp4", recorded_at=date(1965, 6, 1))
    noon = Filter(recorded_after="1965-06-01T12:00", recorded_before="1965-06-02")
    assert [(it.name, it.day_only) for it in samples.videos(noon)] == [("bikes.mp4", True)]
    with pytest.raises(VidenceError, match="between the years"):
        samples.set_date("car.mp4", shift_seconds=1e300)
    samples.set_date("shapes.mp4", "car.mp4")
    assert samples.get("shapes.mp4").recorded_at == START
    assert sorted(it.name for it in samples.videos(Filter(undated=True))) == ["bunny.mp4", "car.mp4"]


def test_the_server_reads_typed_dates_in_the_zone_given(samples):
    def listed(**dates):
        request = library_pb2.ListVideosRequest(filter=video_pb2.Filter(**dates))
        return samples._connection.call(samples._connection.library.ListVideos, request)

    assert len(listed(after="2020-05-17 12:00", time_zone="Europe/Rome").videos) == 1
    assert len(listed(after="2020-05-17 12:00", time_zone="UTC").videos) == 0
    assert listed(before="yesterday").undated == 3
    with pytest.raises(VidenceError, match="time_zone"):
        listed(after="today", time_zone="Nowhere/Else")


def test_each_source_gives_way_to_a_better_one_and_a_rescan_mends_an_old_library(library, tmp_path):
    folder, taken = tmp_path / "videos", '{"photoTakenTime": {"timestamp": "1584216000"}}'
    tagged = {"date": "2012-08-05T14:00:00Z", "creation_time": "2022-12-30T10:00:00Z"}
    for number, tags in enumerate([tagged, {}, {}]):
        media.write_video(folder / f"{number} 2019-01-02.mp4", [(media.pattern(number), 1)], metadata=tags)
        if number < 2:
            (folder / f"{number} 2019-01-02.mp4.json").write_text(taken)

    def dates(client):
        return [
            (it.date_source, it.recorded_at.year) for it in sorted(client.videos(), key=lambda it: it.name)
        ]

    expected = [("camera", 2012), ("sidecar", 2020), ("name", 2019)]
    with Client(library) as client:
        client.index(folder)
        assert dates(client) == expected
    with closing(sqlite3.connect(library / "catalog.sqlite")) as catalog, catalog:
        catalog.execute(
            "UPDATE videos SET recorded_at = NULL, date_source = 0, dates = '{}', dates_unread = 1"
        )
    with Client(library) as client:
        report = client.index(folder)
        assert (report.redated, report.indexed, dates(client)) == (3, [], expected)
        shutil.copy(folder / "0 2019-01-02.mp4.json", folder / "2 2019-01-02.json")
        assert (client.index(folder).redated, client.index(folder).redated) == (1, 0)
