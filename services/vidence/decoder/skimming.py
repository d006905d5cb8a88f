"""Leaves out the packets before an I-frame, where that leaves only a short gap in what is seen."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import av
import numpy as np
from av.video.stream import VideoStream

from vidence.decoder.packets import MAX_HELD_PACKETS

# A packet is taken for a cut if it is this many times the size that this share of its neighbours stay under.
_CUT_RATIO, _USUAL_SHARE = 1.3, 0.85


@dataclass(frozen=True)
class _Held:
    ticks: float
    packet: "av.Packet[VideoStream]"


class Skimmer:
    """Holds each packet back until it is known that no I-frame within the gap makes it needless.

    `stands_alone` says whether a packet that is marked as an I-frame can be shown by itself.
    """

    def __init__(
        self,
        gap_ticks: float,
        tail_ticks: float = 0,
        stands_alone: "Callable[[av.Packet[VideoStream]], bool]" = lambda _: True,
    ) -> None:
        self.gap_ticks = gap_ticks
        self._tail_ticks = tail_ticks  # how much may be left out at the end
        self._stands_alone = stands_alone
        self._held: deque[_Held] = deque()
        self._shown_to = self._restarted_at = self._last_i_frame = -math.inf
        self._group_ticks = math.inf
        self._leads: dict[float, float] = {}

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
                self._held.append(_Held(ticks, packet))
            else:
                yield packet
        while self._held:
            if self._tail_ticks and self.gap_ticks:
                yield from self._jump()
                tail = max(it.ticks for it in self._held) - self._shown_to
                # A video with no jump is brief, and may have shown nothing yet but its first frame.
                has_jumped = self._restarted_at > -math.inf
                if has_jumped and tail < self._tail_ticks and not self._held[0].packet.is_keyframe:
                    return
            yield from self._release()

    def lead_ticks(self, ticks: float | None) -> float:
        """How long before this frame the picture most likely changed, in what was left out. Ask only once."""
        return 0 if ticks is None else self._leads.pop(ticks, 0)

    def _jump(self) -> Iterator[None]:
        last_i_frame = max((n for n, it in enumerate(self._held) if it.packet.is_keyframe), default=0)
        if not (last_i_frame and self.gap_ticks):
            return
        # A stream that refreshes its picture a strip at a time marks the first strip as an I-frame.
        if self._restarted_at == -math.inf and not self._stands_alone(self._held[last_i_frame].packet):
            self.gap_ticks = 0
            return
        left_out = [self._held.popleft() for _ in range(last_i_frame)]
        self._restarted_at = self._held[0].ticks
        self._leads[self._restarted_at] = max(0, self._restarted_at - self._likeliest_change(left_out))
        yield None

    def _likeliest_change(self, left_out: list[_Held]) -> float:
        """A cut costs bits, or makes the encoder put in an I-frame out of turn."""
        sizes = np.array([it.packet.size for it in left_out])
        if sizes.max() > _CUT_RATIO * np.quantile(sizes, _USUAL_SHARE):
            return left_out[sizes.argmax()].ticks
        in_turn = math.isclose(self._restarted_at - self._last_i_frame, self._group_ticks, rel_tol=0.1)
        return (self._shown_to + self._restarted_at) / 2 if in_turn else self._restarted_at

    def _release(self) -> "Iterator[av.Packet[VideoStream]]":
        held = self._held.popleft()
        if held.packet.is_keyframe:
            self._group_ticks, self._last_i_frame = held.ticks - self._last_i_frame, held.ticks
        # A frame that follows an I-frame but is shown before it depends on what was left out.
        if held.ticks >= self._restarted_at:
            self._shown_to = max(self._shown_to, held.ticks)
            yield held.packet
