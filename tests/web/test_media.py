import io
import os
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from tests import media

RED_FROM_6_TO_7 = [(media.shape("blue", "square"), 6), (media.shape("red"), 1), (media.shape("green"), 2)]


def colour_of(picture):
    centre = picture[picture.shape[0] // 2, picture.shape[1] // 2].astype(int)
    return min(media.COLOURS, key=lambda name: np.abs(centre - media.COLOURS[name]).sum())


def thumbnail(served, video, seconds):
    response = served.media("GetThumbnail", video=video, seconds=seconds)
    assert response.headers["content-type"] == "image/jpeg", response.text
    return cv2.imdecode(np.frombuffer(response.content, np.uint8), cv2.IMREAD_COLOR_RGB)


def colours_in(movie):
    """Each colour, with the time at which it first shows."""
    seen = {}
    with av.open(io.BytesIO(movie)) as container:
        assert container.streams.video[0].codec_context.name == "h264"
        for frame in container.decode(video=0):
            seen.setdefault(colour_of(frame.to_ndarray(format="rgb24")), frame.time)
    return seen


def index(served, path):
    with served.client() as client:
        client.index(path)
    return path.name


@pytest.mark.parametrize(
    ("name", "codec", "plays"),
    [
        ("plain.mp4", "libx264", True),
        ("old.avi", "mpeg4", False),
        ("phone.mov", "libx265", False),
        ("broadcast.ts", "mpeg2video", False),
    ],
)
def test_every_rendition_shows_the_moment_that_was_asked_for(served, tmp_path, name, codec, plays):
    video = index(served, media.write_video(tmp_path / name, RED_FROM_6_TO_7, fps=25, codec=codec))

    assert [colour_of(thumbnail(served, video, at)) for at in (5.9, 6, 6.9, 7, 9)] == (
        ["blue", "red", "red", "green", "green"]
    )
    expected = pytest.approx({"blue": 0, "red": 2, "green": 3}, abs=0.03)
    assert colours_in(served.media("GetSegment", video=video, number=1).content) == expected
    assert (
        colours_in(served.media("GetClip", video=video, start_seconds=4, end_seconds=99).content) == expected
    )
    assert colours_in(served.media("GetPreview", video=video, seconds=5).content) == pytest.approx(
        {"blue": 0, "red": 1, "green": 2}, abs=0.03
    )
    assert served.call("GetPlayback", video=video)["original_plays"] is plays


@pytest.mark.parametrize("name", ["beep.mp4", "beep.ts"])
def test_a_clip_keeps_its_sound_in_step(served, tmp_path, name):
    with av.open(str(tmp_path / name), "w") as container:
        pictures = container.add_stream("libx264", 10, width=192, height=144)
        sound = container.add_stream("aac", 44100, layout="mono")
        seconds = np.arange(9 * 44100) / 44100
        beep = np.sin(2 * np.pi * 440 * seconds) * ((seconds >= 6) & (seconds < 7))
        frame = av.AudioFrame.from_ndarray(beep[None].astype(np.float32), format="fltp", layout="mono")
        frame.sample_rate, frame.pts, frame.time_base = 44100, 0, Fraction(1, 44100)
        container.start_encoding()
        container.mux(sound.encode(frame) + sound.encode())
        for _ in range(90):
            container.mux(pictures.encode(av.VideoFrame.from_ndarray(media.pattern(1), format="rgb24")))
        container.mux(pictures.encode())
    video = index(served, tmp_path / name)

    for movie in (
        served.media("GetClip", video=video, start_seconds=4, end_seconds=8),
        served.media("GetSegment", video=video, number=1),
    ):
        with av.open(io.BytesIO(movie.content)) as container:
            rate = container.streams.audio[0].rate
            heard = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
        assert np.flatnonzero(np.abs(heard) > 0.3)[[0, -1]] / rate == pytest.approx([2, 3], abs=0.05)
        assert len(heard) / rate == pytest.approx(4, abs=0.03)


def test_an_original_is_served_whole_and_in_any_range(served, tmp_path):
    path = media.write_video(tmp_path / "large.mp4", [(media.pattern(3), 1)])
    padding = np.random.default_rng(0).bytes(5 * 2**20)
    whole = path.read_bytes() + (8 + len(padding)).to_bytes(4) + b"free" + padding
    path.write_bytes(whole)
    video, size = index(served, path), len(whole)

    def get(asked):
        return served.media("GetOriginal", {"range": f"bytes={asked}"}, video=video)

    for response in (served.media("GetOriginal", video=video), get("0-1,5-9")):
        assert (response.status_code, response.headers["content-type"]) == (200, "video/mp4")
        assert response.content == whole
    ranges = {
        "0-1": (0, 2),
        "0-": (0, size),
        "9-4999999": (9, 5_000_000),
        "-3000000": (size - 3_000_000, size),
    }
    for asked, (start, end) in (ranges | {f"{size - 1}-{size + 9}": (size - 1, size)}).items():
        response = get(asked)
        assert (response.status_code, response.content == whole[start:end]) == (206, True)
        assert response.headers["content-range"] == f"bytes {start}-{end - 1}/{size}"
    assert [get(asked).status_code for asked in (f"{size}-", "-0")] == [416, 416]
    head = served.http.head("/api/v1/GetOriginal", params={"video": video})
    assert (head.status_code, head.headers["content-length"]) == (200, str(size))
    piece = served.media("GetOriginal", video=video, offset_bytes=0)
    assert (piece.status_code, piece.content == whole[: 2 * 2**20]) == (206, True)


def test_an_upload_in_s3_is_shown_without_being_downloaded(serving, s3_url, tmp_path, monkeypatch):
    path = media.write_video(tmp_path / "kept.mp4", RED_FROM_6_TO_7)
    served = serving(blobs_url=s3_url)
    client = served.client()
    client.upload(path, wait=True)
    monkeypatch.setattr(served.runtime.blobs, "local_file", None)
    assert colour_of(thumbnail(served, "kept.mp4", 6.5)) == "red"
    assert served.media("GetOriginal", video="kept.mp4").content == path.read_bytes()
    assert client.search(like=["kept.mp4@2-5", "kept.mp4@8.8"])
    assert list(client.look_closer("a red circle"))[-1].looked_at_seconds > 0


def test_renditions_are_cached_until_the_video_is_removed(served, tmp_path):
    path = media.write_video(tmp_path / "brief.mp4", [(media.shape("yellow"), 1)])
    video = index(served, path)
    content_hash = served.call("GetVideo", video=video)["video"]["content_hash"]
    folder = served.runtime.settings.library / "blobs" / "records" / content_hash
    assert not (folder / "renditions").exists()

    thumbnail(served, video, 0.5)
    path.unlink()
    assert colour_of(thumbnail(served, video, 0.5)) == "yellow"
    served.call("DeleteVideos", selection={"videos": [video]})
    assert not folder.exists()


@pytest.mark.parametrize("database", ["sqlite", "postgres_url"])
def test_previews_and_marks_each_stay_within_their_size(serving, library, tmp_path, request, database):
    url, cap = None if database == "sqlite" else request.getfixturevalue(database), 3 * 4096
    path = media.write_video(tmp_path / "long.mp4", RED_FROM_6_TO_7)

    def kept(pattern):
        return sorted(library.glob(f"blobs/records/*/{pattern}"))

    served = serving(catalog_url=url, max_preview_bytes=cap, max_mark_bytes=cap)
    client = served.client()
    client.index(path)
    for end in range(3, 9):
        assert client.search(like=f"long.mp4@0-{end}")
    marks = kept("example*")
    for seconds in range(9):
        thumbnail(served, "long.mp4", seconds)
    assert kept("example*") == marks
    for paths, newest in [(marks, "8.0"), (kept("renditions/*"), "8.00")]:
        assert sum(it.stat().st_size for it in paths) <= cap
        assert paths[-1].name.endswith(newest)
    assert colour_of(thumbnail(served, "long.mp4", 0)) == "blue"
    client.remove("long.mp4")
    client.backup(tmp_path / "backup.zip")
    assert marks[0].parent.name.encode() not in (tmp_path / "backup.zip").read_bytes()


def test_a_file_that_is_not_the_indexed_one_is_never_served(served, tmp_path):
    path = media.write_video(tmp_path / "swapped.mp4", [(media.pattern(7), 1)])
    video, secret = index(served, path), tmp_path / "secret.txt"
    secret.write_text("not for the library")
    path.unlink()
    os.symlink(secret, path)

    assert "has changed" in served.media("GetOriginal", video=video).json()["error"]["message"]
    assert served.media("GetOriginal", video=str(secret)).status_code == 404


@pytest.mark.parametrize(
    ("method", "request_", "message"),
    [
        ("GetThumbnail", {"seconds": 21}, "runs from 0 to 20"),
        ("GetThumbnail", {"seconds": "NaN"}, "runs from 0 to 20"),
        ("GetPreview", {"seconds": -1}, "runs from 0 to 20"),
        ("GetSegment", {"number": 6}, "segment 6"),
        ("GetClip", {"start_seconds": 5, "end_seconds": 4}, "after start_seconds"),
    ],
)
def test_a_time_outside_the_video_is_refused(served, method, request_, message):
    assert message in served.error(method, 400, video="shapes.mp4", **request_)
