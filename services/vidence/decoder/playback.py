"""One pass over a video stream, on a player's clock."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from vidence.common.errors import InvalidInput

# Frames shown for less than this are skipped where no other frame depends on them.
_BRIEF_FRAME_SECONDS = 1 / 12
# From this size on, scaling down hides what the loop filter would have smoothed.
_LARGE_FRAME_PIXELS = 1280 * 720
# A transport or program stream that jumps further than this is two recordings joined, as FFmpeg takes it.
_JUMP_SECONDS = 10
_ASSUMED_FRAME_SECONDS = 1 / 25


@dataclass(frozen=True)
class Shown:
    """A frame, and when it is on screen. Zero is the start of playback."""

    frame: av.VideoFrame
    start_seconds: float
    end_seconds: float


class Playback:
    def __init__(
        self, container: InputContainer, stream: VideoStream, threads: int, on_packet: Callable[[], None]
    ) -> None:
        self._container = container
        self._stream = stream
        self._on_packet = on_packet
        self._stream_end = float("-inf")
        self.damaged = False
        stream.thread_type, stream.thread_count = "AUTO", threads
        if stream.width * stream.height >= _LARGE_FRAME_PIXELS:
            stream.codec_context.options = {"skip_loop_filter": "all"}

    def __iter__(self) -> Iterator[Shown]:
        """Raises InvalidInput if not one frame can be decoded."""
        frames = self._frames()
        frame = next(frames, None)
        if frame is None:
            raise InvalidInput("No frame of the video can be decoded: it is damaged or cut short.")
        may_jump = av.format.Flags.ts_discont in av.format.Flags(self._container.format.flags)
        start = self._lead_in_seconds()
        origin = (self._stamp(frame) or 0) - start
        for following in frames:
            stamp = self._stamp(following)
            if stamp is None:
                end = start + self._seconds_shown(frame)
            else:
                step = stamp - origin - start
                if step < -1 or (may_jump and step > _JUMP_SECONDS):
                    origin = stamp - start - self._seconds_shown(frame)
                    self._stream_end = float("-inf")
                end = max(start, stamp - origin)
            yield Shown(frame, start, end)
            frame, start = following, end
        # The last frames may have been skipped, and then only their packets say where the video ends.
        skipped = min(self._stream_end - origin - start, 1)
        yield Shown(frame, start, start + max(self._seconds_shown(frame), skipped))

    def _frames(self) -> Iterator[av.VideoFrame]:
        codec = self._stream.codec_context
        for packet in self._packets():
            self._on_packet()
            if packet is not None:
                seconds = self._seconds(packet.duration or 0)
                codec.skip_frame = "NONREF" if 0 < seconds < _BRIEF_FRAME_SECONDS else "DEFAULT"
                if packet.pts is not None and not packet.is_discard:
                    self._stream_end = max(self._stream_end, self._seconds(packet.pts) + seconds)
                self.damaged |= packet.is_corrupt
            try:
                yield from codec.decode(packet)
            except av.FFmpegError:
                self.damaged |= packet is not None

    def _packets(self) -> "Iterator[av.Packet[VideoStream] | None]":
        try:
            yield from (packet for packet in self._container.demux(self._stream) if packet.size)
        except (av.FFmpegError, IndexError):  # PyAV raises IndexError if a stream appears in mid-file
            self.damaged = True
        yield None  # drains the decoder

    def _lead_in_seconds(self) -> float:
        """How long the sound plays before the first picture."""
        if self._stream.start_time is None or self._container.start_time is None:
            return 0
        return max(0, self._seconds(self._stream.start_time) - self._container.start_time / av.time_base)

    def _stamp(self, frame: av.VideoFrame) -> float | None:
        ticks = frame.best_effort_timestamp
        return None if ticks is None else self._seconds(ticks)

    def _seconds_shown(self, frame: av.VideoFrame) -> float:
        return self._seconds(frame.duration) if frame.duration > 0 else _ASSUMED_FRAME_SECONDS

    def _seconds(self, ticks: int) -> float:
        return ticks * float(self._stream.time_base or 0)
