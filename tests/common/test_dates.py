from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidence.common.errors import InvalidInput
from vidence.common.sources import sidecars, written_dates
from vidence.common.sources.name_dates import date_in_name
from vidence.common.timestamps import parse_date


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("VID-20200314-WA0003.mp4", "2020-03-14"),
        ("door_20240504_080000.mp4", "2024-05-04T08:00:00"),
        ("VID20200314093015.mp4", "2020-03-14T09:30:15"),
        ("PXL_20210101_123456789.mp4", "2021-01-01T12:34:56+00:00"),
        ("Screen Recording 2021-06-01 at 1.05.09\u202fPM.mov", "2021-06-01T13:05:09"),
        ("2018-03-05.13-15-00.13-20-00.bus.G340.avi", "2018-03-05T13:15:00"),
        ("ch1_20200101235500_20200102000500.dav", "2020-01-01T23:55:00"),
        ("vlc-record-2020-03-14-09h30m15s-news.ts", "2020-03-14T09:30:15"),
        ("cam-20200314T093015Z.mp4", "2020-03-14T09:30:15+00:00"),
        ("20200314_0003.mp4", "2020-03-14"),
        ("20200314_1920x1080.mp4", "2020-03-14"),
        ("Wedding 1965-06-01.mov", "1965-06-01"),
        ("party 14.03.2020.mp4", "2020-03-14"),
        ("party March 4, 2020.mp4", "2020-03-04"),
    ],
)
def test_a_name_gives_its_date(name, expected):
    assert date_in_name(name).isoformat() == expected


@pytest.mark.parametrize(
    "name",
    """IMG_12345678.mp4 order-20231301.mp4 20200230.mp4 1584216000.mp4 1584216000123.mp4 a3f20190215bc.mp4
    20190215-1b2c-4d3e-8f90-123456789abc.mp4 03-04-2020.mp4 2020.mp4 1920x1080.mp4 serial_19201080.mp4
    29991231.mp4 2019-01-01_to_2020-06-30.mp4 520200314.mp4 20200314999999.mp4 2020031412.mp4 v1.2.2020.mp4
    1970-01-01.mp4 SKU20200314.mp4""".split(),
)
def test_a_number_that_is_not_surely_a_date_gives_none(name):
    assert date_in_name(name) is None


@given(
    st.datetimes(datetime(1995, 1, 1), datetime(2025, 1, 1)),  # noqa: DTZ001
    st.sampled_from(["VID_%Y%m%d_%H%M%S", "%Y-%m-%d %H.%M.%S", "a %Y_%m_%d_%H_%M_%S_002", "%Y%m%d%H%M%S"]),
)
def test_any_time_is_read_back_from_a_name_and_a_tag(when, form):
    when = when.replace(microsecond=0, fold=0)
    assert date_in_name(f"{when:{form}}.mp4") == when
    assert written_dates.parse(f"{when:%Y:%m:%d %H:%M:%S}") == written_dates.parse(when.ctime()) == when


@given(st.text("0123456789-_:.TZ+ dhm", max_size=24))
def test_no_text_breaks_a_parser(text):
    for found in (date_in_name(text), written_dates.parse(text)):
        assert found is None or written_dates.is_plausible(found)
    try:
        assert isinstance(parse_date(text), date)
    except InvalidInput as error:
        assert "2024-12-31" in str(error)


def test_relative_dates_count_from_now_in_the_zone_given():
    zone = ZoneInfo("Pacific/Kiritimati")
    before = datetime.now(zone)
    yesterday, morning, week = (parse_date(it, zone) for it in ("Yesterday", "today 8:02", "7d"))
    after = datetime.now(zone)
    assert yesterday + timedelta(1) in {before.date(), after.date()}
    assert (morning.date() in {before.date(), after.date()}, f"{morning:%H:%M}") == (True, "08:02")
    assert before - timedelta(minutes=1) <= week + timedelta(7) <= after


@pytest.mark.parametrize(
    ("video", "sidecar", "text"),
    [
        ("a.mp4", "a.mp4.json", '\ufeff{"photoTakenTime": {"timestamp": "1584216000"}}'),
        ("a(1).mp4", "a.mp4.supplemental-metadata(1).json", '{"photoTakenTime": {"timestamp": 1584216000}}'),
        ("a.mp4", "a.xmp", '<d exif:DateTimeOriginal="2020-03-14T21:00:00+01:00"/>'),
        ("C0001.MP4", "C0001M01.XML", '<CreationDate value="2020-03-14T20:00:00Z"/>'),
    ],
)
def test_a_sidecar_gives_its_date_and_a_broken_one_is_passed_over(tmp_path, video, sidecar, text):
    (tmp_path / f"{video}.xmp").write_bytes(b"\xff\xfe\x00")
    (tmp_path / sidecar).write_text(text)
    found = sidecars.first_date(sidecars.possible_paths(bytes(tmp_path / video)))
    assert found == datetime(2020, 3, 14, 20, tzinfo=UTC)
