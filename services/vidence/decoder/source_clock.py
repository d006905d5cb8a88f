"""How an editing program counts a video's frames."""

from fractions import Fraction

from av.container import InputContainer
from av.video.stream import VideoStream

from vidence.decoder.sound import best_sound
from vidence.internal.v1.rendition_pb2 import SourceClock

_USUAL_RATES = [
    *map(Fraction, (24, 25, 30, 48, 50, 60, 100, 120)),
    *(Fraction(1000 * it, 1001) for it in (24, 30, 48, 60, 120)),
]
# A phone's rate wanders by this much around the one that it was set to.
_WANDER = 0.02


def source_clock(container: InputContainer, stream: VideoStream) -> SourceClock:
    holders = (stream, *container.streams, container)
    tags = (text for it in holders for name, text in it.metadata.items() if name.lower() == "timecode")
    sound = best_sound(container)
    return SourceClock(
        frame_rate=str(_frame_rate(stream)),
        timecode=next(tags, ""),
        sound_channels=sound.channels if sound else 0,
    )


def _frame_rate(stream: VideoStream) -> Fraction:
    """FFmpeg's guess counts fields, or ticks where frames are uneven, so it must agree with the average."""
    average, guessed = stream.average_rate, stream.guessed_rate
    rate = Fraction(guessed if guessed and abs(guessed / (average or guessed) - 1) < 0.1 else average or 25)
    nearest = min(_USUAL_RATES, key=lambda it: abs(it - rate))
    return nearest if abs(nearest / rate - 1) < _WANDER else max(rate.limit_denominator(1001), Fraction(1))
