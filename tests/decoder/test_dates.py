import struct
import time
from datetime import UTC, datetime

import av
import pytest

from tests import media
from vidence.decoder.container import open_video
from vidence.decoder.dates import file_dates

SCENES = [(media.pattern(0, (64, 64)), 0.4)]
EXPORTED = {"creation_time": "2022-12-30T10:00:00Z"}


@pytest.fixture(autouse=True)
def in_los_angeles():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "America/Los_Angeles")
        time.tzset()
        yield
    time.tzset()


def dates_of(path):
    """Each as UTC, or as a local day if it has no time."""
    with open(path, "rb") as file, open_video(file) as (container, stream):
        found = file_dates(file, container, stream)
    times = {field.name: (it.time.ToDatetime(UTC), it.day_only) for field, it in found.ListFields()}
    return {name: f"{at.astimezone():%F}" if day else f"{at:%F %T}" for name, (at, day) in times.items()}


def box(kind, content):
    return struct.pack(">I", 8 + len(content)) + kind + content


@pytest.mark.parametrize(
    ("name", "tags", "expected"),
    [
        ("a.avi", {"date": "2008-01-01 00:30:00"}, {"camera": "2008-01-01 08:30:00"}),
        ("a.mp4", {"date": "20200101"}, {"camera": "2020-01-01"}),
        ("a.mkv", {"DATE_RECORDED": "1965-06-01T12:00:00-0700"}, {"camera": "1965-06-01 19:00:00"}),
        ("a.mp4", {"date": "2012", "creation_time": "1970-01-01T00:00:01Z"}, {}),
        (
            "a.mp4",
            {"date": "2012-08-05T14:00:00-0700", **EXPORTED},
            {"camera": "2012-08-05 21:00:00", "container": "2022-12-30 10:00:00"},
        ),
    ],
)
def test_tags_give_the_dates_of_filming_and_of_export(tmp_path, name, tags, expected):
    assert dates_of(media.write_video(tmp_path / name, SCENES, metadata=tags)) == expected


@pytest.mark.parametrize(
    "atom",
    [
        box(b"date", b"2016-03-25T11:46:00-0700"),
        box(b"XMP_", b"<exif:DateTimeOriginal>2016-03-25T11:46:00-07:00</exif:DateTimeOriginal>"),
    ],
)
def test_user_data_and_xmp_give_the_date_of_filming(tmp_path, atom):
    path = media.write_video(tmp_path / "a.mp4", SCENES, metadata=EXPORTED)
    start, _, movie = path.read_bytes().rpartition(b"moov")
    path.write_bytes(start[:-4] + box(b"moov", movie + box(b"udta", atom)))
    assert dates_of(path)["camera"] == "2016-03-25 18:46:00"


def test_a_camcorder_stream_gives_its_date_in_its_own_zone(tmp_path):
    tags = bytes.fromhex("02 18 04201308 19 17160509")
    message = bytes.fromhex("0000000106051f17ee8c60f84d11d98cd60800200c9a66") + b"MDPM" + tags + b"\x80"
    plain = media.write_video(tmp_path / "plain.ts", SCENES)
    with av.open(str(plain)) as source, av.open(str(tmp_path / "a.mts"), "w", "mpegts") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in (it for it in source.demux() if it.size):
            marked = av.Packet(bytes(packet)[:6] + message + bytes(packet)[6:])
            marked.pts, marked.dts, marked.time_base, marked.stream = (
                packet.pts,
                packet.dts,
                packet.time_base,
                stream,
            )
            target.mux(marked)
    assert dates_of(plain) == {}
    assert dates_of(tmp_path / "a.mts") == {"camera": "2013-08-17 14:05:09"}


def test_a_tape_gives_its_date(tmp_path):
    with av.open(str(tmp_path / "a.dv"), "w") as target:
        target.metadata["creation_time"] = "1999-07-04T18:30:05Z"
        stream = target.add_stream("dvvideo", 25, width=720, height=576, pix_fmt="yuv420p")
        frame = av.VideoFrame.from_ndarray(media.pattern(0, (720, 576)), format="rgb24")
        target.mux(stream.encode(frame) + stream.encode())
    recorded = datetime.fromisoformat("1999-07-04T18:30:05").astimezone(UTC)
    assert dates_of(tmp_path / "a.dv") == {"camera": f"{recorded:%F %T}"}
