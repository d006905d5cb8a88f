"""Decodes as little of a live stream as will show that something has happened.

A calm camera has one I-frame decoded every few seconds. Its other packets are kept until the next I-frame,
and decoded only if their sizes say that something moves, or if the scene has just changed.
"""

from collections import deque
from contextlib import suppress
from statistics import median
from typing import TypeAlias

import av
from av.video.stream import VideoStream

from vidence.common import limits

_CALM_SECONDS = 1.9
# With a constant bit rate the sizes say nothing, and I-frames may be far apart.
_LONGEST_SECONDS = 4.1
_STIRRED_SECONDS = 0.45
_ALERT_FOR_SECONDS = 3
# Half a second of packets stirs if it is this many times as large as the usual one, and so many bytes more.
_STIR_RATIO, _STIR_BYTES = 2.5, 1_500
# An I-frame stirs if its size differs by this share from that of the one before.
_I_FRAME_STIR_SHARE = 0.1
_WINDOW_SECONDS, _USUAL_WINDOWS = 0.5, 120
_MAX_KEPT_PACKETS = 2_000

Packet: TypeAlias = "av.Packet[VideoStream]"


class Sampler:
    def __init__(self, stream: VideoStream) -> None:
        self._codec = stream.codec_context
        self._codec.options = {"skip_loop_filter": "all", "max_pixels": str(limits.VIDEO_PIXELS)}
        self._codec.thread_count = 1
        self._group: list[Packet] = []  # since the last I-frame
        self._decoded = 0  # of that group
        self._sampled_at = self._alert_until = self._window_start = -_LONGEST_SECONDS
        self._window_bytes = self._i_frame_bytes = 0
        self._windows: deque[int] = deque(maxlen=_USUAL_WINDOWS)
        self._stir_bytes = float("inf")

    def stay_alert(self, seconds: float) -> None:
        """Call this while the scene changes."""
        self._alert_until = max(self._alert_until, seconds + _ALERT_FOR_SECONDS)

    def sample(self, packet: Packet, seconds: float) -> av.VideoFrame | None:
        """Take each packet, with a time that never falls, and return the latest frame if one is due."""
        is_busy = self._stirs(packet, seconds) or seconds < self._alert_until
        if packet.is_keyframe or len(self._group) == self._decoded >= _MAX_KEPT_PACKETS:
            self._group, self._decoded = [], 0
        self._group.append(packet)
        wait = _STIRRED_SECONDS if is_busy else _CALM_SECONDS if packet.is_keyframe else _LONGEST_SECONDS
        if seconds - self._sampled_at < wait:
            return None
        self._sampled_at = seconds
        return self._catch_up()

    def _stirs(self, packet: Packet, seconds: float) -> bool:
        if seconds - self._window_start >= _WINDOW_SECONDS:
            self._windows.append(self._window_bytes)
            self._stir_bytes = _STIR_RATIO * median(self._windows) + _STIR_BYTES
            self._window_start, self._window_bytes = seconds, 0
        if packet.is_keyframe:
            before, self._i_frame_bytes = self._i_frame_bytes, packet.size
            return abs(packet.size - before) > _I_FRAME_STIR_SHARE * before
        self._window_bytes += packet.size
        return self._window_bytes > self._stir_bytes

    def _catch_up(self) -> av.VideoFrame | None:
        if self._group[self._decoded].is_keyframe:
            self._codec.flush_buffers()  # of frames that it has held back from an earlier group
        latest = None
        for packet in self._group[self._decoded :]:
            self._codec.skip_frame = "DEFAULT" if packet is self._group[-1] else "NONREF"
            latest = self._last_of(packet) or latest
        self._decoded = len(self._group)
        if latest is None and self._group[0].is_keyframe:
            # A stream with B-frames holds frames back. Draining it means starting the group again.
            latest, self._decoded = self._last_of(None), 0
        return latest

    def _last_of(self, packet: "Packet | None") -> av.VideoFrame | None:
        with suppress(av.FFmpegError):  # a damaged packet is recorded all the same
            return next(reversed(self._codec.decode(packet)), None)
        return None
