"""The packets of a video stream, on one unbroken clock."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from vidence.common import limits
from vidence.common.errors import InvalidInput

# A transport or program stream that jumps further than this is two recordings joined, as FFmpeg takes it.
JUMP_SECONDS = 10
# Seeking goes by the time of decoding, which is a little before that of showing.
_SEEK_EARLY_SECONDS = 1
MAX_HELD_PACKETS = 1000
# At most, between two packets of a Matroska file.
_HEADER_BYTES = 200
# A header may overstate the duration by this much in a whole file.
_SHORTFALL_SECONDS, _SHORTFALL_SHARE = 0.5, 0.02

_Packets = Iterator["av.Packet[VideoStream]"]


class Packets:
    def __init__(self, container: InputContainer, stream: VideoStream, on_packet: Callable[[], None]) -> None:
        self._container = container
        self._stream = stream
        self._on_packet = on_packet
        self._tick_seconds = float(stream.time_base or 1)
        flags = av.format.Flags(container.format.flags)
        self._may_jump = av.format.Flags.ts_discont in flags
        # A bare stream has no timestamps, and only counting its frames tells the time.
        self.timed = av.format.Flags.no_timestamps not in flags
        self._may_have_lost_data = False
        self.damaged = False
        self.cut_short = False
        # Where the last picture read so far ends, on the stream's clock.
        self.end_seconds = -math.inf
        if self._stated_seconds() > limits.VIDEO_SECONDS:
            # Headers can be false. Reading without decoding is quick, and refuses it if this one is true.
            deque(self._read(), maxlen=0)
            container.seek(0)
        self._packets = self._read()

    def take(self) -> "av.Packet[VideoStream] | None":
        return next(self._packets, None)

    def skip_to(self, seconds: float) -> None:
        """Go on from the last I-frame at or before this time on the stream's clock."""
        if not self.timed:
            return
        # Where the clock may jump, only reading from the start says what time a packet has.
        if not self._may_jump:
            with suppress(av.FFmpegError):
                self._seek(min(seconds, 2**62 * self._tick_seconds) - _SEEK_EARLY_SECONDS)
        self._packets = self._from_i_frame(self._packets, seconds)

    def _seek(self, seconds: float) -> None:
        if seconds <= self.end_seconds:
            return
        self._container.seek(int(seconds / self._tick_seconds), stream=self._stream)
        self._packets = self._read()
        first = self.take()
        if first is not None and self._seconds(first) <= seconds + _SEEK_EARLY_SECONDS:
            self._packets = chain([first], self._packets)
        else:  # the file's index is wrong, or ends before this time
            self._container.seek(0)
            self._packets = self._read()

    def _from_i_frame(self, packets: _Packets, seconds: float) -> _Packets:
        held: list[av.Packet[VideoStream]] = []
        for packet in packets:
            early = self._seconds(packet) <= seconds
            if early and packet.is_keyframe:
                held.clear()
                self._stream.codec_context.flush_buffers()
            held.append(packet)
            if not early or len(held) > MAX_HELD_PACKETS:
                break
        yield from held
        yield from packets

    def _read(self) -> _Packets:
        shift, first, previous, usual_step = 0, None, None, 0
        for packet in self._demux():
            if packet.dts is not None:
                if previous is None:
                    first = packet.dts
                elif self._is_jump(step := packet.dts - previous):
                    shift += usual_step - step
                else:
                    self.damaged |= self._may_have_lost_data and step > 2 * usual_step > 0
                    usual_step = step
                previous = packet.dts
                packet.dts += shift
                if (packet.dts - (first or 0)) * self._tick_seconds > limits.VIDEO_SECONDS:
                    raise InvalidInput(
                        f"The video is longer than the limit of {limits.VIDEO_SECONDS // 3600} hours."
                    )
            if packet.pts is not None:
                packet.pts += shift
                if not packet.is_discard:
                    end = (packet.pts + (packet.duration or 0)) * self._tick_seconds
                    self.end_seconds = max(self.end_seconds, end)
            yield packet

    def _is_jump(self, ticks: int) -> bool:
        seconds = ticks * self._tick_seconds
        return seconds < -1 or (self._may_jump and seconds > JUMP_SECONDS)

    def _demux(self) -> _Packets:
        """Reads the other streams too, because the stated duration is that of the longest."""
        last, read_to = {}, None
        is_matroska = self._container.format.name.startswith("matroska")
        try:
            for packet in self._container.demux():
                self._on_packet()
                if packet.size:
                    last[packet.stream_index] = packet
                    # These signs are innocent unless time is missing too, as where two recordings meet.
                    self._may_have_lost_data |= packet.is_corrupt
                    if is_matroska and packet.pos:  # FFmpeg passes over a bad stretch of it without a word
                        self._may_have_lost_data |= packet.pos - (read_to or packet.pos) > _HEADER_BYTES
                        read_to = max(read_to or 0, packet.pos) + packet.size
                    if packet.stream_index == self._stream.index:
                        yield packet  # type: ignore[misc]
        except av.FFmpegError:
            self.damaged = True
        except IndexError:  # PyAV raises this at the end, if a stream appeared in mid-file
            pass
        ends = [
            float((ticks + (packet.duration or 0)) * packet.time_base)
            for packet in last.values()
            if (ticks := packet.dts if packet.pts is None else packet.pts) is not None and packet.time_base
        ]
        shortfall = self._stated_seconds() - max([*ends, self.end_seconds])
        allowed = max(_SHORTFALL_SECONDS, _SHORTFALL_SHARE * self._stated_seconds())
        self.cut_short = bool(ends) and not self._may_jump and shortfall > allowed

    def _stated_seconds(self) -> float:
        if self._container.format.name == "avi":  # FFmpeg scales its duration to the size of the file
            return self._stream.frames * self._tick_seconds
        return (self._container.duration or 0) / av.time_base

    def _seconds(self, packet: "av.Packet[VideoStream]") -> float:
        ticks = packet.dts if packet.pts is None else packet.pts
        return math.inf if ticks is None else ticks * self._tick_seconds
