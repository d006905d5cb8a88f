import re
from fractions import Fraction

import av
import pytest

from tests import media
from tests.decoder.decoding import decoded, difference
from vidence.common.errors import InvalidInput


def golomb(number):
    return f"{number + 1:b}".zfill(2 * (number + 1).bit_length() - 1)


def reshaping_unit(profile):
    """The HEVC unit that makes a frame Dolby Vision, with a curve that changes nothing."""
    is_5 = profile == 5
    header = f"{2:06b}{18:011b}{not is_5:04b}0000" + f"1000{golomb(23)}01{is_5:b}"
    depths = golomb(2) + golomb(2) + golomb(4) + "000001"
    pivots = (golomb(0) + f"{0:010b}{1023:010b}") * 3
    lines = (golomb(0) * 2 + "0" + golomb(0) + "0" * 23 + golomb(1) + "0" * 23) * 3
    bits = header + depths + "00" + golomb(0) * 3 + pivots + golomb(0) * 2 + lines
    bits += "0" * (-len(bits) % 8)
    body = b"\x19" + int(bits, 2).to_bytes(len(bits) // 8) + b"CRC!\x80"
    return b"\0\0\0\1\x7c\1" + re.sub(rb"\0\0(?=[\0-\3])", b"\0\0\3", body)


def write(path, profile):
    codec = av.CodecContext.create("libx265", "w")
    codec.width, codec.height, codec.pix_fmt, codec.time_base = 192, 144, "yuv420p10le", Fraction(1, 25)
    codec.options = {"preset": "ultrafast", "x265-params": "log-level=none"}
    packets = [*codec.encode(av.VideoFrame.from_ndarray(media.shape("red"))), *codec.encode()]
    path.write_bytes(b"".join(bytes(packet) + reshaping_unit(profile) for packet in packets))
    with av.open(path) as container:
        assert "DOVI_METADATA" in next(container.decode()).side_data
    return path


def test_profile_5_is_refused_and_not_indexed_in_wrong_colours(tmp_path):
    with pytest.raises(InvalidInput, match=r"Dolby Vision .* profile 5"):
        decoded(write(tmp_path / "five.hevc", 5))


def test_profile_8_is_read_through_its_base_layer(tmp_path):
    assert difference(decoded(write(tmp_path / "eight.hevc", 8)).pixels[0], media.shape("red")) < 8
