"""Reads when a video was recorded, from wherever its device put that."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from typing import IO

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from vidence.common.errors import InvalidInput
from vidence.common.sources import written_dates
from vidence.common.timestamps import recording_date
from vidence.decoder.container import open_video
from vidence.internal.v1.media_pb2 import FileDates

# Exporting a clip resets the second kind, and mostly keeps the first.
_FILMED_TAGS = ("com.apple.quicktime.creationdate", "date_recorded", "datetimeoriginal", "date")
_CREATED_TAGS = ("creation_time", "creationdate", "creation_date", "modification_date")
# No file is older than this, so an earlier one comes from a clock that was never set.
_FIRST_FILE_YEAR = 1981

_AVCHD_MARK = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_DV_BLOCK_BYTES, _DV_PACK_BYTES = 80, 5


def file_dates(file: IO[bytes], container: InputContainer, stream: VideoStream) -> FileDates:
    """This may move the file's position, so call it when the container has been read."""
    tags = {name.lower(): text for it in (stream, container) for name, text in it.metadata.items()}
    xmp = tags.get("xmp", "")
    first, *others = (written_dates.parse(tags.get(name, "")) for name in _FILMED_TAGS)
    filmed = [first, written_dates.in_xmp(xmp, written_dates.XMP_FILMED), *others]
    created = [written_dates.parse(tags.get(name, "")) for name in _CREATED_TAGS]
    created.append(written_dates.in_xmp(xmp, written_dates.XMP_CREATED))
    with suppress(ValueError, IndexError, StopIteration, av.FFmpegError, InvalidInput):
        if (when := _in_stream(file, container, stream)) and written_dates.is_plausible(when):
            filmed.append(when)
    return FileDates(
        camera=recording_date(next(filter(None, filmed), None)),
        container=recording_date(next((it for it in created if it and it.year >= _FIRST_FILE_YEAR), None)),
    )


def _in_stream(file: IO[bytes], container: InputContainer, stream: VideoStream) -> date | None:
    codec, form = stream.codec_context.name, container.format.name
    if form == "dhav":
        file.seek(0)
        return _dahua(file.read(2**16))
    if codec != "dvvideo" and (codec, form) != ("h264", "mpegts"):
        return None
    file.seek(0)
    with open_video(file) as (again, picture):
        packet = bytes(next(again.demux(picture)))
    return _dv(packet) if codec == "dvvideo" else _avchd(packet)


def _decimal(byte: int) -> int:
    """Read two binary-coded digits. A field that is not set has no such form, and raises ValueError."""
    return int(f"{byte:x}")


def _avchd(packet: bytes) -> date | None:
    """Camcorders put a list of tags, of four bytes each, into a message of the H.264 stream."""
    if not (message := packet.partition(_AVCHD_MARK)[2][:2_000].replace(b"\0\0\3", b"\0\0")):
        return None
    tags = {message[at]: message[at + 1 : at + 5] for at in range(1, 1 + 5 * message[0], 5)}
    zone, *digits = tags.get(0x18, b"") + tags.get(0x19, b"")
    century, year, month, day, hour, minute, second = map(_decimal, digits)
    # Half hours, below a sign bit.
    offset = timedelta(minutes=30 * (zone & 0x1F)) * (-1 if zone & 0x20 else 1)
    known = None if zone == 0xFF else timezone(offset)
    return datetime(100 * century + year, month, day, hour, minute, second, tzinfo=known)


def _dv(frame: bytes) -> date | None:
    """IEC 61834: a tape's frame has three blocks of auxiliary packs, among them its date and its time."""
    blocks = (frame[at + 3 : at + _DV_BLOCK_BYTES - 2] for at in range(240, 480, _DV_BLOCK_BYTES))
    packs = {it[at]: it[at + 2 : at + 5] for it in blocks for at in range(0, len(it), _DV_PACK_BYTES)}
    masks = (0x3F, 0x1F, 0xFF, 0x7F, 0x7F, 0x3F)
    fields = zip(packs.get(0x62, b"") + packs.get(0x63, b""), masks, strict=True)
    day, month, year, second, minute, hour = (_decimal(byte & mask) for byte, mask in fields)
    return datetime(year + (1900 if year >= 70 else 2000), month, day, hour, minute, second)  # noqa: DTZ001


def _dahua(head: bytes) -> date | None:
    """Each frame's header packs the recorder's wall clock into 32 bits."""
    if not (header := re.search(rb"DHAV[\xfc\xfd].{11}(.{4})", head, re.DOTALL)):
        return None
    bits = int.from_bytes(header[1], "little")
    day = date(2000 + (bits >> 26), bits >> 22 & 15, bits >> 17 & 31)
    return datetime.combine(day, time(bits >> 12 & 31, bits >> 6 & 63, bits & 63))
