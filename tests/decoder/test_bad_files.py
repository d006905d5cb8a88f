import os
import select
import socket

import pytest

from tests import media
from tests.decoder import kinds, mutations
from tests.decoder.decoding import decoded, request_for
from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.decoder.workers import Workers

SCRIPTS = {
    "concat": "ffconcat version 1.0\nfile other.ts\nfile {url}\n",
    "hls": "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\nother.ts\n#EXTINF:6,\n{url}\n#EXT-X-ENDLIST\n",
    "hls of a url": "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{url}\n#EXT-X-ENDLIST\n",
    "dash": '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period><AdaptationSet>'
    '<Representation mimeType="video/mp4"><BaseURL>{url}</BaseURL>'
    "</Representation></AdaptationSet></Period></MPD>",
}


@pytest.fixture(scope="module")
def workers():
    workers = Workers(1, 10, background=False)
    yield workers
    workers.close()


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("extension", ["mp4", "avi", "m3u8", "ffconcat", "mpd", "jpg"])
def test_a_playlist_is_refused_and_opens_nothing(tmp_path, workers, script, extension):
    os.mkfifo(tmp_path / "other.ts")  # opening it would block, and the worker would be stopped as hung
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/video.ts"
        (path := tmp_path / f"holiday.{extension}").write_text(SCRIPTS[script].format(url=url))
        with pytest.raises(InvalidInput, match="not a video in a known format"):
            list(workers.decode(request_for(path)))
        assert not select.select([listener], [], [], 0)[0]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"muxer": {"movflags": "faststart"}}),
        ("a.mkv", {}),
        ("a.avi", {"codec": "mpeg4"}),
        ("a.flv", {}),
    ],
)
def test_a_file_that_is_cut_short_is_read_as_far_as_it_plays_and_says_so(tmp_path, name, options):
    path = kinds.write(tmp_path / name, encoder={"g": "10"}, **options)
    os.truncate(path, path.stat().st_size * 3 // 4)
    facts = decoded(path).facts
    assert 3 < facts.duration_seconds < 5.5
    assert "damaged" in facts.warning


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv"])
def test_reading_goes_on_after_a_damaged_stretch_and_says_so(tmp_path, name):
    path = kinds.write(tmp_path / name, encoder={"g": "10"})
    data = bytearray(path.read_bytes())
    start, end = len(data) * 3 // 10, len(data) * 4 // 10
    data[start:end] = bytes(end - start)
    path.write_bytes(data)
    facts = decoded(path).facts
    assert facts.duration_seconds == pytest.approx(6, abs=0.1)
    assert "damaged" in facts.warning


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [("VIDEO_SECONDS", 3, "longer than the limit"), ("VIDEO_PIXELS", 999, "192×144, and the limit is 999")],
)
def test_a_video_past_a_limit_is_refused_before_any_frame_is_scaled(
    tmp_path, monkeypatch, limit, value, message
):
    path = kinds.write(tmp_path / "a.mp4")
    monkeypatch.setattr(limits, limit, value)
    monkeypatch.delattr("vidence.decoder.decode.Pictures")
    with pytest.raises(InvalidInput, match=message):
        decoded(path)


def test_sound_alone_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="no video stream"):
        decoded(media.write_sound(tmp_path / "a.m4a"))


def test_no_mutation_crashes_or_hangs_a_worker(tmp_path):
    assert set(mutations.outcomes(tmp_path, 240)) == {"read", "warned", "refused"}
