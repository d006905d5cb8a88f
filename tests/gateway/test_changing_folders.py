import os
import shutil

import pytest

from tests import media
from tests.waiting import until
from vidence.client import Filter
from vidence.common.errors import Denied, NotFound
from vidence.common.sources import settling
from vidence.common.storage.s3_blobs import open_bucket
from vidence.gateway.ingest.sources import Sources


@pytest.fixture
def folder(tmp_path):
    media.write_patterns(tmp_path / "drive", 2)
    return tmp_path / "drive"


@pytest.fixture
def reads(monkeypatch):
    """The paths whose content a scan has read."""
    paths, original = [], Sources.open
    monkeypatch.setattr(Sources, "open", lambda self, path: paths.append(path) or original(self, path))
    return paths


def states(client):
    return {video.name: video.state for video in client.videos()}


def test_a_real_folder_gives_its_videos_and_counts_the_rest(client, tmp_path):
    root = tmp_path / "home video"
    names = [b"A/Clip.MP4", b"B/Clip.MP4", "день рождения 🎂.mov".encode(), b"caf\xe9.mp4"]
    for made, name in zip(media.write_patterns(tmp_path, 4), names, strict=True):
        os.renames(made, root / os.fsdecode(name))
    for other in ("photo.JPG", "Clip.xmp", "._Clip.mp4", ".DS_Store"):
        (root / "A" / other).write_text("not a video")
    (root / "A" / "loop").symlink_to(root)
    (root / "self").symlink_to(root / "self")
    os.mkfifo(root / "pipe.mp4")
    report = client.index(root)
    assert (len(report.indexed), report.failed, report.passed_over) == (4, [], 6)
    assert {"caf\\xe9.mp4", "день рождения 🎂.mov"} < set(states(client))


def test_a_name_from_macos_is_found_as_it_is_typed(client, folder):
    client.index((folder / "pattern-000.mp4").rename(folder / "cafe\u0301.mp4"))
    assert client.get("caf\u00e9.mp4").state == "searchable"


def test_unchanged_files_are_not_read_again_even_those_that_failed(client, folder, reads):
    (folder / "notes.mp4").write_bytes(b"\0not a video")
    client.index(folder, tags={"a": "b"})
    cursor, reads[:] = client.status().cursor, []
    report = client.index(folder, tags={"a": "b"})
    assert (report.unchanged, [video.name for video in report.failed]) == (2, ["notes.mp4"])
    assert (reads, client.status().cursor) == ([], cursor)


def test_a_moved_folder_is_recognised_without_reading_it(client, folder, reads):
    ids = {video.video_id for video in client.index(folder).indexed}
    reads.clear()
    moved = folder.rename(folder.with_name("renamed"))
    assert (client.index(moved).unchanged, reads) == (2, [])
    assert {video.video_id: video.paths for video in client.videos()}.keys() == ids
    assert all(len(video.paths) == 1 and "renamed" in video.path for video in client.videos())


@pytest.mark.parametrize("mishap", [os.remove, lambda path: path.write_text("something else")])
def test_a_video_is_read_from_another_copy_before_any_scan_notices(client, folder, tmp_path, mishap):
    shutil.copy(folder / "pattern-000.mp4", folder / "copy.mp4")
    client.index(folder)
    mishap(folder / "copy.mp4")
    client.clip("pattern-000.mp4", 0, 0.5, tmp_path / "clip.mp4")
    assert (tmp_path / "clip.mp4").stat().st_size
    assert client.search(like="pattern-000.mp4@0-0.3")


def test_a_copy_is_another_path_of_the_same_video_until_it_is_deleted(client, folder):
    client.index(folder)
    shutil.copy(folder / "pattern-000.mp4", folder / "copy.mp4")
    assert not client.index(folder).indexed
    assert len(client.get("copy.mp4").paths) == 2
    (folder / "copy.mp4").unlink()
    assert client.index(folder).missing == 0
    assert states(client) == {"pattern-000.mp4": "searchable", "pattern-001.mp4": "searchable"}


def test_a_renamed_folder_of_many_copies_leaves_no_dead_path(client, folder):
    for number in range(30):
        shutil.copy(folder / "pattern-000.mp4", folder / f"copy-{number}.mp4")
    client.index(folder)
    client.index(folder.rename(folder.with_name("renamed")))
    assert [os.path.exists(path) for path in client.get("pattern-000.mp4").paths] == [True] * 31


def test_a_changed_file_is_indexed_again_and_keeps_its_tags(client, folder):
    client.index(folder, tags={"year": "2004"})
    media.write_video(folder / "pattern-000.mp4", [(media.shape("red"), 3)])
    assert len(client.index(folder).indexed) == 1
    video = client.get("pattern-000.mp4")
    assert (video.duration_seconds, video.tags, client.status().searchable) == (3, {"year": "2004"}, 2)


@pytest.mark.parametrize("leaves_mount_point", [True, False])
def test_an_unplugged_drive_keeps_its_videos_searchable(client, folder, reads, leaves_mount_point):
    client.index(folder)
    away = folder.rename(folder.with_name("away"))
    if leaves_mount_point:
        folder.mkdir()
    assert [client.index(folder).missing for _ in range(2)] == [2, 0]
    assert [hit.state for hit in client.search("colours")] == ["missing", "missing"]
    away.replace(folder)
    reads.clear()
    assert (client.index(folder).unchanged, reads) == (2, [])
    assert set(states(client).values()) == {"searchable"}


def test_a_path_that_the_library_never_knew_is_a_mistake(client, tmp_path):
    with pytest.raises(NotFound, match="There is no file or folder"):
        client.index(tmp_path / "tpyo")


def test_an_unreadable_folder_is_reported_and_its_videos_are_not_marked(client, folder, monkeypatch):
    client.index(folder)

    def refuse(path):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)  # a mode of 000 would not stop root
        report = client.index(folder)
    assert (report.problems, report.missing) == (
        [f"The folder {folder} cannot be read: Permission denied."],
        0,
    )


@pytest.mark.parametrize("remote", [False, True])
def test_watching_indexes_a_file_once_it_is_whole(request, folder, tmp_path, monkeypatch, remote):
    client = request.getfixturevalue("serving")().client() if remote else request.getfixturevalue("client")
    data = media.write_video(tmp_path / "whole.ts", [(media.shape("red"), 4)]).read_bytes()
    rest, pause = [data[len(data) // 3 : len(data) // 2], data[len(data) // 2 :]], settling.time.sleep

    def write_meanwhile(seconds):
        if seconds == settling.SETTLE_SECONDS and growing.exists() and rest:
            with growing.open("ab") as file:
                file.write(rest.pop(0))
        pause(min(seconds, 0.02))

    growing = folder / "growing.ts"
    monkeypatch.setattr(settling.time, "sleep", write_meanwhile)
    reports = client.watch(folder)
    assert len(next(reports).indexed) == 2
    growing.write_bytes(data[: len(data) // 3])
    report = next(reports)
    assert ([video.size_bytes for video in report.indexed], report.failed) == ([len(data)], [])


def test_a_file_that_is_open_for_writing_has_not_settled(tmp_path, monkeypatch):
    monkeypatch.setattr(settling, "SETTLE_SECONDS", 0)
    path = os.fsencode(tmp_path / "paused.mp4")
    with open(path, "wb"):
        assert settling.settled({path: settling.stamp_of(path)}) == []
    assert settling.settled({path: settling.stamp_of(path)}) == [path]


def test_the_command_watches_a_drive_go_and_return(vidence, folder):
    def listed():
        return {video["state"] for video in vidence.json("list")}

    with vidence.start("index", folder, "--watch") as watcher:
        try:
            assert "Indexed 2 videos" in watcher.stdout.readline()
            away = folder.rename(folder.with_name("away"))
            assert "2 now missing" in watcher.stdout.readline()
            away.rename(folder)
            until(lambda: listed() == {"searchable"})
        finally:
            watcher.kill()


def test_a_prefix_in_s3_is_indexed_in_place_and_followed(serving, s3_url, folder):
    bucket, prefix = open_bucket(s3_url), "s3://" + s3_url.partition("@")[2].partition("?")[0]
    first, second = (path.read_bytes() for path in sorted(folder.iterdir()))
    for key, data in {"2004/a b%#?é.mp4": first, "b.MP4": second, "b.jpg": b"photo"}.items():
        bucket.put(key, data)
    client = serving(source_roots=s3_url).client()
    report = client.index(prefix)
    assert (len(report.indexed), report.failed, report.passed_over) == (2, [], 1)
    assert [video.path for video in client.videos(Filter(under=f"{prefix}/2004"))] == [
        f"{prefix}/2004/a b%#?é.mp4"
    ]
    assert client.index(f"{prefix}/").unchanged == 2

    bucket.delete("2004/a b%#?é.mp4")
    bucket.put("b.MP4", media.write_video(folder / "new.mp4", [(media.shape("red"), 3)]).read_bytes())
    report = client.index(prefix)
    assert ([video.duration_seconds for video in report.indexed], report.missing) == ([3], 1)
    for outside in ("s3://videos", f"{prefix}x", f"{prefix}/../other"):
        with pytest.raises(Denied):
            client.index(outside)


def test_a_hit_whose_file_has_gone_since_the_last_scan_is_marked_as_missing(client, vidence, folder):
    shutil.copy(folder / "pattern-000.mp4", folder / "spare.mp4")
    client.index(folder)
    for name in ("pattern-000.mp4", "pattern-001.mp4"):
        (folder / name).unlink()
    found = {os.path.basename(hit.path): hit.state for hit in client.search("colours")}
    assert found == {"spare.mp4": "searchable", "pattern-001.mp4": "missing"}
    assert "pattern-001.mp4 [missing]" in vidence("search", "colours").stdout
