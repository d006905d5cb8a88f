"""One pass over a video stream, on a player's clock."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.sources import verdicts
from vidence.decoder.container import cropped_edges, moving_streams
from vidence.decoder.dolby_vision import has_own_colours
from vidence.decoder.i_frames import IFrames
from vidence.decoder.packets import Packets
from vidence.decoder.skimming import Skimmer
from vidence.decoder.sound import sound_end_seconds

# Frames shown for less than this are skipped where no other frame depends on them.
_BRIEF_FRAME_SECONDS = 1 / 12
# From this size on, scaling down hides what the loop filter would have smoothed.
_LARGE_FRAME_PIXELS = 1280 * 720
_ASSUMED_FRAME_SECONDS = 1 / 25
# A picture that starts this little after the sound was only held up by the encoder's reordering of frames.
_REORDERING_SECONDS = 0.1
# Sound often ends a little after the picture, which is not worth reading it for.
_SOUND_TAIL_SECONDS = 0.5


@dataclass(frozen=True)
class Shown:
    """A frame, and when it is on screen. Zero is the start of playback."""

    frame: av.VideoFrame
    start_seconds: float
    end_seconds: float
    # If frames before it were left out: how long before it the picture most likely changed.
    lead_seconds: float = 0


class Playback:
    def __init__(
        self, container: InputContainer, stream: VideoStream, threads: int, on_packet: Callable[[], None]
    ) -> None:
        self._container = container
        self._stream = stream
        self._on_packet = on_packet
        # A much smaller one is a preview.
        others = (it for it in moving_streams(container) if it is not stream and it.codec_context)
        self._unsearched = [it.index for it in others if 2 * it.width > stream.width]
        self._edges = cropped_edges(container, stream)
        self._packets = Packets(container, stream, on_packet)
        self._tick_seconds = float(stream.time_base or 0)
        self._undecodable = False
        self._skimmer = Skimmer(gap_ticks=0)
        stream.thread_type, stream.thread_count = "AUTO", threads
        if stream.width * stream.height >= _LARGE_FRAME_PIXELS:
            stream.codec_context.options |= {"skip_loop_filter": "all"}
        self._i_frames = IFrames(stream, threads)

    def allow_gaps(self, seconds: float, at_end_seconds: float) -> None:
        """Let playing from the start jump ahead to I-frames, and stop early."""
        if self._packets.timed and (tick := self._tick_seconds):
            self._skimmer = Skimmer(seconds / tick, at_end_seconds / tick, self._i_frames.stands_alone)

    @property
    def warning(self) -> str:
        """What a user should know about the part that has been played."""
        if self._packets.cut_short:
            return "The file is damaged: it ends sooner than its header says. What plays was indexed."
        if self._packets.damaged or self._undecodable:
            return "Parts of the file are damaged. What plays was indexed."
        if self._unsearched:
            others = " or ".join(map(str, self._unsearched))
            return (
                "The file has several video streams, as from a camera with two lenses. "
                f"Stream {self._stream.index} is searched, and not stream {others}."
            )
        return ""

    def frames(self, from_seconds: float = 0, *, every_frame: bool = False) -> Iterator[Shown]:
        """Plays once, from this time or sooner. Raises InvalidInput if not one frame can be shown."""
        frames = self._decoded(every_frame)
        if self._edges:
            frames = (_cropped(it, *self._edges) for it in frames)
        frame = next(frames, None)
        if frame is None:
            raise InvalidInput(verdicts.NO_FRAME)
        if has_own_colours(frame):
            raise InvalidInput(verdicts.ONLY_DOLBY_VISION)
        start = self._lead_in_seconds()
        origin = (self._stamp(frame) or 0) - start
        if from_seconds > start:
            self._packets.skip_to(origin + from_seconds)
        for following in frames:
            stamp = self._stamp(following)
            end = start + self._seconds_shown(frame) if stamp is None else max(start, stamp - origin)
            yield Shown(frame, start, end, self._skimmer.lead_ticks(frame.pts) * self._tick_seconds)
            frame, start = following, end
        # The last frames may have been skipped, and then only their packets say where the video ends.
        skipped = min(self._packets.end_seconds - origin - start, 1.1)
        lead = self._skimmer.lead_ticks(frame.pts) * self._tick_seconds
        yield Shown(frame, start, self._held_until(start + max(self._seconds_shown(frame), skipped)), lead)

    def _held_until(self, end_seconds: float) -> float:
        """A player leaves the last picture on screen while the sound goes on."""
        if (self._container.duration or 0) / av.time_base < end_seconds + _SOUND_TAIL_SECONDS:
            return end_seconds
        sound_end = min(
            sound_end_seconds(self._container, end_seconds, self._on_packet), limits.VIDEO_SECONDS
        )
        return sound_end if sound_end > end_seconds + _SOUND_TAIL_SECONDS else end_seconds

    def _decoded(self, every_frame: bool) -> Iterator[av.VideoFrame]:
        codec, started, fruitless = self._stream.codec_context, False, False
        for packet in self._i_frames.ahead(self._skimmer.skim(iter(self._packets.take, None))):
            if isinstance(packet, list):
                started, fruitless = True, False
                self._undecodable |= any(frame.is_corrupt for frame in packet)
                yield from packet
                continue
            if packet is None:
                if codec.codec.intra_only:  # nothing to start afresh, and its threads stay busy
                    continue
                drained = self._drain()
                yield from drained
                codec.flush_buffers()
                # Some streams mark frames as key that cannot be shown without those after them.
                if fruitless and not drained:
                    self._skimmer.gap_ticks = 0
                fruitless = True
                continue
            brief = 0 < self._seconds(packet.duration or 0) < _BRIEF_FRAME_SECONDS
            # The first frame sets the clock, so it is never skipped.
            codec.skip_frame = (
                "NONREF" if brief and started and self._packets.timed and not every_frame else "DEFAULT"
            )
            try:
                frames = codec.decode(packet)
            except av.FFmpegError:
                # A recording of a broadcast starts between I-frames, and is none the worse for it.
                self._undecodable |= started or packet.is_keyframe
                continue
            for frame in frames:
                started, fruitless = True, False
                self._undecodable |= frame.is_corrupt
                yield frame
        yield from self._drain()

    def _drain(self) -> list[av.VideoFrame]:
        with suppress(av.FFmpegError):
            return self._stream.codec_context.decode(None)
        return []

    def _lead_in_seconds(self) -> float:
        """How long the sound plays before the first picture."""
        if self._stream.start_time is None or self._container.start_time is None:
            return 0
        seconds = self._seconds(self._stream.start_time) - self._container.start_time / av.time_base
        return seconds if seconds > _REORDERING_SECONDS else 0

    def _stamp(self, frame: av.VideoFrame) -> float | None:
        ticks = frame.best_effort_timestamp
        return None if ticks is None else self._seconds(ticks)

    def _seconds_shown(self, frame: av.VideoFrame) -> float:
        return self._seconds(frame.duration) if frame.duration > 0 else _ASSUMED_FRAME_SECONDS

    def _seconds(self, ticks: int) -> float:
        return ticks * self._tick_seconds


def _cropped(frame: av.VideoFrame, left: int, right: int, top: int, bottom: int) -> av.VideoFrame:
    width, height = frame.width - left - right, frame.height - top - bottom
    if min(width, height) < 2:
        return frame
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=frame.time_base)
    graph.link_nodes(source, graph.add("crop", f"{width}:{height}:{left}:{top}"), graph.add("buffersink"))
    graph.vpush(frame)
    return graph.vpull()
