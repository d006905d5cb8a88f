"""Joins cuts into one MP4. The decoder renders them all alike, so here their packets are only copied."""

import io
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import IO, Any

import av

from vidence.common import limits
from vidence.common.errors import Cancelled, InvalidInput
from vidence.common.picture_sizes import fitted, playable_rate
from vidence.gateway.library.cuts import Cut
from vidence.gateway.library.renditions import Renditions
from vidence.internal.v1.rendition_pb2 import Rendition

_FASTEST_RATE = 61
_AAC_FRAME_SAMPLES = 1024


def _size(cuts: Sequence[Cut], max_pixels: int) -> tuple[int, int]:
    """The largest, of the videos that are upright or of the others, whichever fill more of the time."""
    seconds = Counter[bool]()
    for cut in cuts:
        seconds[cut.source.video.height > cut.source.video.width] += round(
            1000 * (cut.end_seconds - cut.start_seconds)
        )
    upright = seconds[True] > seconds[False]
    sizes = [(it.source.video.width, it.source.video.height) for it in cuts]
    return fitted(max(sizes, key=lambda it: ((it[1] > it[0]) == upright, it[0] * it[1])), max_pixels)


def write_reel(
    file: IO[bytes],
    cuts: Sequence[Cut],
    renditions: Renditions,
    max_pixels: int,
    is_wanted: Callable[[], bool],
) -> None:
    if (seconds := sum(it.end_seconds - it.start_seconds for it in cuts)) > limits.REEL_SECONDS:
        raise InvalidInput(
            f"The reel would last {seconds:,.0f} seconds, and the limit is {limits.REEL_SECONDS:,}."
        )
    (width, height), rate = (
        _size(cuts, max_pixels),
        max(playable_rate(it.source.clock.rate, _FASTEST_RATE) for it in cuts),
    )
    with av.open(file, "w", "mp4") as output:
        joiner = _Joiner(output, rate)
        for cut in cuts:
            if not is_wanted():
                raise Cancelled("The caller went away.")
            end = cut.start_seconds + len(cut.frames(rate)) / rate
            wanted = Rendition(kind=Rendition.KIND_CLIP, start_seconds=cut.start_seconds, end_seconds=end)
            wanted.width, wanted.height, wanted.frame_rate = width, height, str(rate)
            try:
                joiner.add(b"".join(renditions.pieces(cut.source.original, wanted)))
            except InvalidInput as error:
                raise InvalidInput(f"{cut.source.video.name}: {error}") from None


class _Joiner:
    def __init__(self, output: av.container.OutputContainer, rate: Fraction) -> None:
        self._output, self._rate = output, rate
        self._streams: dict[str, Any] = {}
        self._frames = self._samples = 0
        self._last_dts: int | None = None

    def add(self, clip: bytes) -> None:
        with av.open(io.BytesIO(clip), "r", "mp4") as part:
            picture, sound = part.streams.video[0], part.streams.audio[0]
            if not self._streams:
                self._streams = {
                    it.type: self._output.add_stream_from_template(it) for it in (picture, sound)
                }
            start, self._frames = self._frames / self._rate, self._frames + picture.frames
            self._samples = max(self._samples, round(start * sound.rate) - _AAC_FRAME_SAMPLES // 2)
            for packet in part.demux():
                if packet.pts is None or packet.dts is None:
                    continue
                if packet.stream is picture:
                    shift = round(start / packet.time_base)
                    # A clip of a frame or two holds none back, unlike the longer one after it.
                    dts = packet.dts + shift
                    packet.dts = self._last_dts = (
                        dts if self._last_dts is None else max(dts, self._last_dts + 1)
                    )
                    packet.pts += shift
                elif self._samples + _AAC_FRAME_SAMPLES / 2 <= self._frames / self._rate * sound.rate:
                    # Sound comes in frames of its own, so each clip's is cut to end nearest to its picture.
                    packet.pts = packet.dts = self._samples
                    packet.duration = _AAC_FRAME_SAMPLES
                    self._samples += _AAC_FRAME_SAMPLES
                else:
                    continue
                packet.stream = self._streams[packet.stream.type]
                self._output.mux(packet)
