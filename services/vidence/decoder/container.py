"""Opens a file that nobody has vouched for."""

import errno
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import IO

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.sources import verdicts

# Only formats that hold their own media. Playlists and concat scripts make FFmpeg open other files and URLs.
_VIDEO_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,ogg,asf,gif,mxf,dv,rm,wtv,ivf,yuv4mpegpipe,h264,hevc,m4v,"
    "dhav,mjpeg,mpjpeg"
)
_AUDIO_FORMATS = "mp3,wav,flac,aac,aiff"
_OPTIONS = {
    "protocol_whitelist": "none",
    "format_whitelist": f"{_VIDEO_FORMATS},{_AUDIO_FORMATS}",
    # These are where some devices put the day of filming.
    "export_all": "1",
    "export_xmp": "1",
}
# Opening decodes a few frames, and a stream may grow in mid-file, so the codec holds the limit too.
_CODEC_OPTIONS = {"max_pixels": str(limits.VIDEO_PIXELS)}


_PACKETS_COUNTED = 300
_JPEG_START = b"\xff\xd8\xff"
_JPEG_JOINT = re.compile(rb"\xff\xd9[^\xff]{0,200}\xff{0,16}" + _JPEG_START)
_MJPEG_SAMPLE_BYTES = 16 * 2**20


@contextmanager
def open_video(file: IO[bytes]) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Streams that hold only one picture beside a moving one are marked to be discarded."""
    container, stills = _opened(file), set()
    if len(_picture_streams(container)) > 1:
        with container:
            stills = _stills(container)
        file.seek(0)
        container = _opened(file)
    with container:
        for index in stills:
            container.streams[index].discard = av.stream.Discard.all
        yield container, _picture_stream(container)


def _opened(file: IO[bytes]) -> InputContainer:
    form = "mjpeg" if is_bare_mjpeg(file) else None
    try:
        return av.open(
            file, "r", form, container_options=_OPTIONS, options=_CODEC_OPTIONS, metadata_errors="replace"
        )
    except (av.FFmpegError, OSError) as error:
        if not isinstance(error, av.FFmpegError) and error.errno != errno.EINVAL:  # a seek before the start
            raise
        raise InvalidInput(verdicts.NOT_A_VIDEO) from error


def is_bare_mjpeg(file: IO[bytes]) -> bool:
    """Tell JPEGs end to end from a photo, which announces any further pictures in it as MPF or in XMP."""
    file.seek(0)
    start = file.read(_MJPEG_SAMPLE_BYTES) if file.read(len(_JPEG_START)) == _JPEG_START else b""
    file.seek(0)
    joints = list(islice(_JPEG_JOINT.finditer(start), 2))
    return len(joints) == 2 and not re.search(rb"MPF\0|ns\.adobe\.com/xap", start[: joints[0].start()])


def _picture_streams(container: InputContainer) -> list[VideoStream]:
    return [it for it in container.streams.video if not it.disposition & av.stream.Disposition.attached_pic]


def _stills(container: InputContainer) -> set[int]:
    streams, packets = _picture_streams(container), Counter[int]()
    with suppress(av.FFmpegError, IndexError):
        packets.update(
            it.stream_index for it in islice(container.demux(streams), _PACKETS_COUNTED) if it.size
        )
    stills = {it.index for it in streams if (it.frames or packets[it.index]) <= 1}
    return stills if len(stills) < len(streams) else set()


def moving_streams(container: InputContainer) -> list[VideoStream]:
    return [it for it in _picture_streams(container) if it.discard != av.stream.Discard.all]


def cropped_edges(container: InputContainer, stream: VideoStream) -> tuple[int, ...] | None:
    """Return the pixels that the container cuts off the left, the right, the top and the bottom.

    PyAV tells of a stream's side data only in FFmpeg's description of the file.
    """
    if not container.format.name.startswith(("matroska", "mov")):
        return None
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        described = container.dumps_format()  # type: ignore[attr-defined]
    finally:
        av.logging.set_level(level)
    own = re.search(rf"^  Stream #0:{stream.index}\D.*(\n   .*)*", described, re.MULTILINE)
    found = own and re.search(
        r"^ +Frame Cropping: (\d+)/(\d+)/(\d+)/(\d+)$", own[0], re.MULTILINE | re.IGNORECASE
    )
    return tuple(map(int, found.groups())) if found else None


def _picture_stream(container: InputContainer) -> VideoStream:
    if not (streams := moving_streams(container)):
        raise InvalidInput(verdicts.ONLY_SOUND if container.streams.audio else verdicts.NO_PICTURE)
    best = container.streams.best("video")
    stream = next((stream for stream in streams if stream is best), streams[0])
    if stream.codec_context is None:
        raise InvalidInput("The video is in a codec that FFmpeg cannot decode.")
    if stream.width * stream.height > limits.VIDEO_PIXELS:
        raise InvalidInput(
            f"The video is {stream.width}×{stream.height}, and the limit is {limits.VIDEO_PIXELS:,} pixels."
        )
    stream.codec_context.options = dict(_CODEC_OPTIONS)
    return stream
