"""One connection to a camera, cut into recordings, and those into segments."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import av
import cv2
from av.container import InputContainer

from vidence.common.errors import InvalidInput
from vidence.decoder.pictures import Pictures
from vidence.decoder.streams.muxing import Muxer
from vidence.decoder.streams.opening import STALL_SECONDS, STALLED
from vidence.decoder.streams.sampling import Sampler
from vidence.decoder.streams.scenes import Scenes
from vidence.internal.v1.media_pb2 import Facts
from vidence.internal.v1.recording_pb2 import Captured, Footage

SEGMENT_SECONDS = 10
_MAX_SEGMENT_BYTES = 32 * 2**20
# A recording ends at the first calm after this long, so that its end cuts no event in two.
RECORDING_SECONDS, _CALM_SECONDS, _MAX_RECORDING_SECONDS = 600, 30, 3600
# The stream's clock has jumped if it steps further than this, or strays this far from the machine's.
_JUMP_SECONDS, _STRAY_SECONDS = (-1, 5), 10
_PICTURE_PIXELS, _PICTURE_SECONDS = 640, 4


@dataclass
class Orders:
    """What signals have asked of the process."""

    stop: bool = False
    end_recording: bool = False


@dataclass
class _Recording:
    muxer: Muxer
    first_seconds: float  # on the stream's clock: when its first frame is decoded, and when it is shown
    first_shown_seconds: float
    started_at: float = math.inf
    sent_seconds: float = 0
    changed_at: float = 0
    # The times of the looks that no segment has reached yet.
    unsent_looks: list[float] = field(default_factory=list)


class Capture:
    def __init__(self, container: InputContainer, scenes: Scenes, send: Callable[[Captured], None]) -> None:
        self._container, self._scenes, self._send = container, scenes, send
        self._video = container.streams.video[0]
        self._size = self._video.width, self._video.height
        self._sampler = Sampler(self._video)
        self._recording: _Recording | None = None
        self._pictures: Pictures | None = None
        self._frame: av.VideoFrame | None = None
        self._pictured_at = -math.inf
        self._seconds: float | None = None  # on the stream's clock, of the last picture
        self._played_seconds = 0.0  # which does not jump

    def run(self, orders: Orders) -> None:
        """Record until told to stop. Raises InvalidInput when the stream ends or must be opened again."""
        heard_at = time.monotonic()
        try:
            for packet in self._container.demux():
                if orders.stop:
                    return
                if packet.stream is self._video and packet.size:
                    self._take_picture(packet, orders)
                    heard_at = time.monotonic()
                elif time.monotonic() - heard_at > STALL_SECONDS:
                    raise InvalidInput(STALLED)
                elif self._recording and packet.size and packet.pts is not None:
                    self._take_sound(self._recording, packet)
        except av.ExitError:
            raise InvalidInput(STALLED) from None
        except av.FFmpegError:
            pass
        finally:
            self._end_recording()
        raise InvalidInput("The connection to the camera was lost.")

    def _take_sound(self, recording: _Recording, packet: "av.Packet[Any]") -> None:
        seconds = float((packet.pts or 0) * packet.time_base)
        if abs(seconds - (self._seconds or 0)) < _STRAY_SECONDS:
            recording.muxer.add(packet, seconds, seconds)

    def _take_picture(self, packet: "av.Packet[Any]", orders: Orders) -> None:
        # RTP gives only the time of showing. FFmpeg works out the other once it has seen a few packets.
        if packet.dts is None and not self._recording:
            return
        before = self._seconds
        seconds = self._seconds = (
            (before or 0) if packet.dts is None else float(packet.dts * packet.time_base)
        )
        shown = seconds if packet.pts is None else float(packet.pts * packet.time_base)
        step = seconds - (seconds if before is None else before)
        self._played_seconds += min(max(step, 0), _JUMP_SECONDS[1])
        if not _JUMP_SECONDS[0] < step < _JUMP_SECONDS[1]:
            self._end_recording()
        if packet.is_keyframe:
            if self._recording and (orders.end_recording or self._is_over(self._recording, seconds)):
                self._end_recording()
            if not self._recording:
                orders.end_recording = False
                self._recording = _Recording(Muxer(self._container, seconds), seconds, shown)
                self._send(Captured(header=self._recording.muxer.take()))
        if recording := self._recording:
            elapsed = seconds - recording.first_seconds
            if elapsed < SEGMENT_SECONDS:  # the packet that was least delayed says best when it all began
                recording.started_at = min(recording.started_at, time.time() - elapsed)
            if frame := self._sampler.sample(packet, self._played_seconds):
                self._look(recording, frame, elapsed)
            recording.muxer.add(packet, seconds, shown)
            if self._is_segment_due(recording):
                self._send_segment(recording)

    def _is_over(self, recording: _Recording, seconds: float) -> bool:
        elapsed = seconds - recording.first_seconds
        return (
            (elapsed >= RECORDING_SECONDS and elapsed - recording.changed_at >= _CALM_SECONDS)
            or elapsed >= _MAX_RECORDING_SECONDS
            or abs(time.time() - recording.started_at - elapsed) > _STRAY_SECONDS
        )

    def _look(self, recording: _Recording, frame: av.VideoFrame, elapsed: float) -> None:
        if (frame.width, frame.height) != self._size:
            raise InvalidInput("The camera's picture has changed its size.")
        self._frame = frame
        self._pictures = self._pictures or Pictures(frame, self._video.sample_aspect_ratio)
        if look := self._scenes.look(frame, self._pictures, self._played_seconds):
            shown = elapsed
            if frame.pts is not None:
                shown = float(frame.pts * (self._video.time_base or 0)) - recording.first_shown_seconds
            look.seconds = recording.changed_at = min(max(shown, recording.changed_at), max(elapsed, 0) + 1)
            recording.unsent_looks.append(look.seconds)
            self._send(Captured(look=look))
        if self._scenes.is_moving:
            self._sampler.stay_alert(self._played_seconds)

    def _is_segment_due(self, recording: _Recording) -> bool:
        """A change of scene ends a segment at once, so that an alert never points at missing footage."""
        muxer, waited_for = recording.muxer, recording.unsent_looks or [math.inf]
        return muxer.written_seconds > recording.sent_seconds and (
            muxer.written_seconds > min(waited_for[0], recording.sent_seconds + SEGMENT_SECONDS)
            or not recording.sent_seconds
            or muxer.waiting_bytes > _MAX_SEGMENT_BYTES
        )

    def _send_segment(self, recording: _Recording, *, is_last: bool = False) -> None:
        seconds = recording.sent_seconds = recording.muxer.written_seconds
        waiting, recording.unsent_looks = (
            recording.unsent_looks,
            [it for it in recording.unsent_looks if it >= seconds],
        )
        width, height = self._size
        facts = Facts(duration_seconds=round(seconds, 3), width=width, height=height)
        footage = Footage(data=recording.muxer.take(), facts=facts, is_last=is_last, picture=self._jpeg())
        footage.started_at, footage.has_change = recording.started_at, waiting != recording.unsent_looks
        self._send(Captured(footage=footage))

    def _jpeg(self) -> bytes:
        if (
            not (self._frame and self._pictures)
            or self._played_seconds - self._pictured_at < _PICTURE_SECONDS
        ):
            return b""
        self._pictured_at = self._played_seconds
        sides = self._pictures.displayed_width, self._pictures.displayed_height
        width, height = (max(2, round(side * min(1, _PICTURE_PIXELS / max(sides)))) for side in sides)
        return cv2.imencode(".jpg", self._pictures.of(self._frame, width, height)[..., ::-1])[1].tobytes()

    def _end_recording(self) -> None:
        recording, self._recording = self._recording, None
        if recording:
            recording.muxer.close()
            self._send_segment(recording, is_last=True)
            self._pictured_at = -math.inf
