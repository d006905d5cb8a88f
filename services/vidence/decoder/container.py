"""Opens a file that nobody has vouched for."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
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
    "dhav,mjpeg"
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


@contextmanager
def open_video(file: IO[bytes]) -> Iterator[tuple[InputContainer, VideoStream]]:
    try:
        container = av.open(
            file, "r", container_options=_OPTIONS, options=_CODEC_OPTIONS, metadata_errors="replace"
        )
    except (av.FFmpegError, OSError) as error:
        if not isinstance(error, av.FFmpegError) and error.errno != errno.EINVAL:  # a seek before the start
            raise
        raise InvalidInput(verdicts.NOT_A_VIDEO) from error
    with container:
        yield container, _picture_stream(container)


def _picture_stream(container: InputContainer) -> VideoStream:
    cover_art = av.stream.Disposition.attached_pic
    streams = [stream for stream in container.streams.video if not stream.disposition & cover_art]
    if not streams:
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
