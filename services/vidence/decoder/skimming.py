"""Leaves out the packets before an I-frame, where that leaves only a short gap in what is seen."""

import math
from collections import deque
from collections.abc import Iterator

import av
from av.video.stream import VideoStream

from vidence.decoder.packets import MAX_HELD_PACKETS


class Skimmer:
    """Holds each packet back until it is known that no I-frame within the gap makes it needless."""

    def __init__(self, gap_ticks: float) -> None:
        self.gap_ticks = gap_ticks
        self._held: deque[tuple[float, av.Packet[VideoStream]]] = deque()
        self._shown_to = self._restarted_at = -math.inf

    def skim(self, packets: "Iterator[av.Packet[VideoStream]]") -> "Iterator[av.Packet[VideoStream] | None]":
        """The packets to decode, with None where some were left out and the decoder must start afresh."""
        for packet in packets:
            if packet.pts is None:
                self.gap_ticks = 0
            ticks = math.inf if packet.pts is None else packet.pts
            while self._held and (
                ticks - self._shown_to > self.gap_ticks or len(self._held) > MAX_HELD_PACKETS
            ):
                yield from self._jump()
                yield from self._release()
            if self.gap_ticks or self._held:
                self._held.append((ticks, packet))
            else:
                yield packet
        while self._held:
            yield from self._release()

    def _jump(self) -> Iterator[None]:
        last_i_frame = max((n for n, (_, packet) in enumerate(self._held) if packet.is_keyframe), default=0)
        if last_i_frame and self.gap_ticks:
            for _ in range(last_i_frame):
                self._held.popleft()
            self._restarted_at = self._held[0][0]
            yield None

    def _release(self) -> "Iterator[av.Packet[VideoStream]]":
        ticks, packet = self._held.popleft()
        # A frame that follows an I-frame but is shown before it depends on what was left out.
        if ticks >= self._restarted_at:
            self._shown_to = max(self._shown_to, ticks)
            yield packet
