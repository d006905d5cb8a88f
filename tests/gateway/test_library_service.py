import shutil
from datetime import UTC, datetime

import grpc
import pytest
from google.protobuf.timestamp_pb2 import Timestamp

from tests import media
from tests.waiting import until
from vidence.client import Client, Filter
from vidence.common.errors import InvalidInput, NotFound
from vidence.v1 import library_pb2 as api
from vidence.v1 import video_pb2


def names(videos):
    return sorted(video.name for video in videos)


def test_known_content_is_skipped_under_any_name(samples, sample_folder, tmp_path):
    shutil.copy(sample_folder / "car.mp4", tmp_path / "copy.mp4")
    report = samples.index(sample_folder, tmp_path / "copy.mp4")
    assert (report.indexed, report.unchanged) == ([], 5)
    assert samples.get("copy.mp4") == samples.get("car.mp4")


def test_a_higher_quality_indexes_again_and_a_lower_one_does_not(samples, sample_folder):
    before = samples.get("car.mp4")
    assert samples.index(sample_folder, quality="fast").unchanged == 4
    (after,) = samples.index(sample_folder / "car.mp4", quality="thorough").indexed
    assert (after.video_id, after.quality) == (before.video_id, "thorough")
    assert after.microshots > before.microshots


def test_an_overwritten_file_is_indexed_again_and_keeps_its_tags(client, tmp_path):
    path = media.write_video(tmp_path / "a.mp4", [(media.pattern(1), 1)])
    client.index(path, tags={"place": "Rome"})
    media.write_video(path, [(media.pattern(2), 2)])
    client.index(path)
    (video,) = client.videos()
    assert (video.duration_seconds, video.tags) == (2, {"place": "Rome"})


def test_tags_follow_the_content_when_two_files_swap_names(client, tmp_path):
    first, second = media.write_patterns(tmp_path / "videos", 2)
    client.index(first.parent)
    client.tag(first, tags={"was": "first"})
    first.rename(tmp_path / "aside")
    second.rename(first)
    (tmp_path / "aside").rename(second)
    assert client.index(first.parent).unchanged == 2
    assert (client.get(first).tags, client.get(second).tags) == ({}, {"was": "first"})


def test_filters(samples, sample_folder):
    samples.tag("car.mp4", "bikes.mp4", tags={"wheels": "yes"})
    samples.tag("car.mp4", tags={"roof": "yes"})
    may = datetime(2020, 5, 17, 10, tzinfo=UTC)
    for where, expected in [
        (Filter(tags={"wheels": "yes"}), ["bikes.mp4", "car.mp4"]),
        (Filter(tags={"wheels": "yes", "roof": "yes"}), ["car.mp4"]),
        (Filter(min_duration_seconds=6, max_duration_seconds=15), ["bikes.mp4"]),
        (Filter(recorded_after=may, recorded_before=may.replace(second=1)), ["shapes.mp4"]),
        (Filter(recorded_after=may.replace(year=2019), recorded_before=may), []),
        (Filter(under=sample_folder, state="searchable"), names(samples.videos())),
        (Filter(under=str(sample_folder)[:-1]), []),
        (Filter(state="failed"), []),
    ]:
        assert names(samples.videos(where)) == expected
        assert samples.status(where).searchable == len(expected)


def test_pages_list_each_video_once(samples):
    request, listed = api.ListVideosRequest(page_size=3), []
    for expected in (3, 1):
        page = samples._connection.library.ListVideos(request)
        listed += page.videos
        request.page_token = page.next_page_token
        assert len(page.videos) == expected
    assert (names(listed), request.page_token) == (names(samples.videos()), "")


def test_an_ambiguous_name_lists_its_candidates(client, tmp_path):
    paths = [
        media.write_video(tmp_path / str(seed) / "clip.mp4", [(media.pattern(seed), 1)]) for seed in (1, 2)
    ]
    client.index(*paths)
    with pytest.raises(InvalidInput, match=f"{paths[0]}.*{paths[1]}"):
        client.remove("clip.mp4")
    assert client.remove(paths[0]) == 1


def test_removing_erases_the_record_and_never_the_file(samples, sample_library, sample_folder):
    video = samples.get("car.mp4")
    samples.remove("car.mp4")
    assert (sample_folder / "car.mp4").exists()
    assert not (sample_library / "blobs/records" / video.content_hash).exists()
    assert "car.mp4" not in names(samples.search("a car"))
    with pytest.raises(NotFound, match="no video"):
        samples.get(video.video_id)


def test_a_lost_index_is_rebuilt_and_a_lost_record_is_made_again(sample_library):
    with Client(sample_library) as client:
        expected, lost = client.search("a car"), client.get("car.mp4")
    shutil.rmtree(sample_library / "indexes")
    shutil.rmtree(sample_library / "blobs/records" / lost.content_hash)
    with Client(sample_library) as client:
        until(lambda: client.get("car.mp4").state == "pending")
        assert names(client.retry().indexed) == ["car.mp4"]
        assert client.search("a car") == expected


def test_a_malformed_request_gets_its_status_and_names_its_field(client):
    stub, invalid = client._connection.library, grpc.StatusCode.INVALID_ARGUMENT

    def listing(**where):
        return api.ListVideosRequest(filter=video_pb2.Filter(**where))

    named = api.Selection(videos=["a"])
    for method, request, code, field in [
        (stub.RegisterFiles, api.RegisterFilesRequest(), invalid, "paths"),
        (stub.RegisterFiles, api.RegisterFilesRequest(paths=[b"relative"]), invalid, "paths"),
        (stub.RegisterFiles, api.RegisterFilesRequest(paths=[b"/a"], quality=9), invalid, "quality"),
        (stub.GetVideo, api.GetVideoRequest(), invalid, "video"),
        (stub.GetVideo, api.GetVideoRequest(video="nobody"), grpc.StatusCode.NOT_FOUND, "nobody"),
        (stub.ListVideos, api.ListVideosRequest(page_size=-1), invalid, "page_size"),
        (stub.ListVideos, api.ListVideosRequest(page_token="x"), invalid, "page_token"),
        (stub.ListVideos, listing(state=9), invalid, "filter.state"),
        (stub.ListVideos, listing(under=b"relative"), invalid, "filter.under"),
        (stub.ListVideos, listing(min_duration_seconds=float("nan")), invalid, "filter.min_duration_seconds"),
        (stub.ListVideos, listing(recorded_after=Timestamp(seconds=2**60)), invalid, "filter.recorded_after"),
        (
            stub.TagVideos,
            api.TagVideosRequest(selection=named, set_tags={"a": "x" * 2000}),
            invalid,
            "set_tags",
        ),
        (stub.DeleteVideos, api.DeleteVideosRequest(), invalid, "selection"),
        (stub.WatchChanges, api.WatchChangesRequest(cursor=99), grpc.StatusCode.OUT_OF_RANGE, "cursor"),
    ]:
        with pytest.raises(grpc.RpcError) as refusal:
            next(method(request))
        assert (refusal.value.code(), field in refusal.value.details()) == (code, True), (
            refusal.value.details()
        )


def test_a_removed_videos_name_and_tags_leave_the_catalogs_journal_too(samples, library):
    samples.tag("car.mp4", tags={"who": "a private person"})
    samples.remove("car.mp4")
    assert not any(b"a private person" in path.read_bytes() for path in library.glob("catalog.sqlite*"))
