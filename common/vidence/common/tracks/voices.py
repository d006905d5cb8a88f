"""Packs the stretches in which someone speaks into full windows, which is all that Whisper has to hear."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from vidence.common.storage.arrays import Array

RATE, FRAME_SAMPLES, WINDOW_SECONDS = 16_000, 512, 30
_FRAME_SECONDS = FRAME_SAMPLES / RATE
_WINDOW_FRAMES = int(WINDOW_SECONDS / _FRAME_SECONDS)
# A voice is kept if it lasts a quarter of a second, with 0.4 s on either side.
_LEAST_FRAMES, _MARGIN_FRAMES = 8, 13
# A window ends at the clearest pause in its last five seconds.
_CUT_FRAMES = 156


@dataclass(frozen=True)
class Window:
    samples: Array  # int16
    frames: Array  # the number of each of its frames in the video

    def video_seconds(self, seconds: float) -> float:
        frame = min(int(seconds / _FRAME_SECONDS), len(self.frames) - 1)
        return float(self.frames[frame]) * _FRAME_SECONDS


def voiced_windows(pieces: Iterable[tuple[Array, Array]]) -> Iterator[Window]:
    """From consecutive pieces of sound, each with the probability of a voice in its frames."""
    samples, frames, voice = np.zeros((0, FRAME_SAMPLES), np.int16), np.zeros(0, np.int64), np.zeros(0)
    passed = 0
    for piece, probabilities in pieces:
        lasting = _around(probabilities > 0.5, _LEAST_FRAMES) >= _LEAST_FRAMES
        kept = np.flatnonzero(
            _around(lasting | ((probabilities > 0.3) & (_around(lasting, 31) > 0)), _MARGIN_FRAMES)
        )
        by_frame = np.pad(piece, (0, -len(piece) % FRAME_SAMPLES)).reshape(-1, FRAME_SAMPLES)
        samples, frames = np.concatenate([samples, by_frame[kept]]), np.concatenate([frames, passed + kept])
        voice, passed = np.concatenate([voice, _around(probabilities, 3)[kept]]), passed + len(by_frame)
        while len(frames) > _WINDOW_FRAMES:
            cut = _WINDOW_FRAMES - int(voice[_WINDOW_FRAMES : _WINDOW_FRAMES - _CUT_FRAMES : -1].argmin())
            yield Window(samples[:cut].ravel(), frames[:cut])
            samples, frames, voice = samples[cut:], frames[cut:], voice[cut:]
    if len(frames) > _MARGIN_FRAMES:
        yield Window(samples.ravel(), frames)


def _around(values: Array, reach: int) -> Array:
    """The sum of each value and those within reach of it."""
    return np.convolve(values.astype(float), np.ones(2 * reach + 1))[reach:-reach]
