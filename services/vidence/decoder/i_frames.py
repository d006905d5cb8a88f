"""Decodes I-frames side by side. FFmpeg's own threads cannot, since each jump empties their pipeline."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import cast

import av
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

# What phones and cameras write. Their decoders need nothing from the container but what is copied here.
_CODECS = {"h264", "hevc"}
_COPIED = ("extradata", "color_range", "color_primaries", "color_trc", "colorspace")
# Where I-frames are a little further apart than the gap, a few frames follow each one.
_SHORT_STRETCH_PACKETS = 4

_Stretch = list["av.Packet[VideoStream]"]


class IFrames:
    def __init__(self, stream: VideoStream, threads: int) -> None:
        self._source = stream.codec_context
        self._threads = threads if self._source.name in _CODECS else 1
        # Opening a decoder uses up its options.
        self._options = dict(self._source.options)
        self._own = threading.local()

    def stands_alone(self, packet: "av.Packet[VideoStream]") -> bool:
        """Only H.264 marks a packet as an I-frame when it is not."""
        return self._source.name != "h264" or bool(self._decoded([packet]))

    def ahead(
        self, skimmed: "Iterator[av.Packet[VideoStream] | None]"
    ) -> "Iterator[av.Packet[VideoStream] | list[av.VideoFrame] | None]":
        """Pass on what a `Skimmer` gives, with each short stretch after a jump replaced by its frames."""
        if self._threads == 1:
            yield from skimmed
            return
        running: deque[tuple[_Stretch, Future[list[av.VideoFrame]]]] = deque()

        def finished(leave: int) -> "Iterator[av.Packet[VideoStream] | list[av.VideoFrame] | None]":
            while len(running) > leave:
                packets, frames = running.popleft()
                # The stream's own decoder may know more, and otherwise reports the damage.
                yield from [None, frames.result()] if frames.result() else [None, *packets]

        with ThreadPoolExecutor(self._threads) as pool:
            yield from _to_next_jump(skimmed)
            while start := list(islice(stretch := _to_next_jump(skimmed), _SHORT_STRETCH_PACKETS + 1)):
                if len(start) <= _SHORT_STRETCH_PACKETS:
                    running.append((start, pool.submit(self._decoded, start)))
                    yield from finished(leave=self._threads)
                else:
                    yield from chain(finished(leave=0), [None], start, stretch)
            yield from finished(leave=0)

    def _decoded(self, packets: _Stretch) -> list[av.VideoFrame]:
        if (codec := getattr(self._own, "codec", None)) is None:
            codec = self._own.codec = cast(VideoCodecContext, av.CodecContext.create(self._source.name, "r"))
            for name in _COPIED:
                setattr(codec, name, getattr(self._source, name))
            codec.thread_count, codec.options = 1, dict(self._options)
        try:
            return [frame for packet in [*packets, None] for frame in codec.decode(packet)]
        except av.FFmpegError:
            return []
        finally:
            codec.flush_buffers()


def _to_next_jump(skimmed: "Iterator[av.Packet[VideoStream] | None]") -> "Iterator[av.Packet[VideoStream]]":
    return iter(lambda: next(skimmed, None), None)
