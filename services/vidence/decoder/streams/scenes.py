"""Says when a camera shows another scene, and whether that is one which it has shown before."""

from dataclasses import dataclass
from functools import partial

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import MICROSHOT_SECONDS, KeyFrames
from vidence.decoder.framing import framed
from vidence.decoder.interestingness import frame_interestingness
from vidence.decoder.pictures import Pictures
from vidence.decoder.signatures import Signature
from vidence.internal.v1.recording_pb2 import Look

_GRID = (64, 36)
_SAMPLES_PER_SIDE = 4
# A scene is another once this share of its cells has moved by so many levels. A clock in a corner is less.
_CHANGED_SHARE, _CHANGED_LEVELS = 0.006, 16
# A camera's own exposure moves all cells together, by up to this much.
_EXPOSURE_LEVELS = 20
_REMEMBERED = 16
# Steady motion costs the model one frame a microshot. A few more at its start bring an alert sooner.
_BURST = 5


@dataclass
class _Scene:
    slot: int
    cells: Array  # (36, 64, 3) int16


class Scenes:
    def __init__(self, image_size: int) -> None:
        self._image_size = image_size
        self._scaler = VideoReformatter()
        self._recent: list[_Scene] = []  # the present one is last
        self._luma: Array | None = None
        self._credit, self._credited_at = float(_BURST), 0.0
        self.is_moving = False

    def look(self, frame: av.VideoFrame, pictures: Pictures, seconds: float) -> Look | None:
        """Return nothing while the scene stays the same. The caller sets the look's time."""
        self._credit = min(_BURST, self._credit + max(0, seconds - self._credited_at) / MICROSHOT_SECONDS)
        self._credited_at, cells = seconds, self._cells(frame)
        self.is_moving = not self._recent or _changed_share(cells, self._recent[-1].cells) >= _CHANGED_SHARE
        if not self.is_moving:
            return None
        shares = [_changed_share(cells, scene.cells) for scene in self._recent]
        if min(shares, default=1) < _CHANGED_SHARE:
            self._recent.append(self._recent.pop(int(np.argmin(shares))))
            return Look(slot=self._recent[-1].slot)
        if self._credit < 1:
            return None
        self._credit -= 1
        slot = self._recent.pop(0).slot if len(self._recent) == _REMEMBERED else len(self._recent)
        self._recent.append(_Scene(slot, cells))
        pixels = framed(partial(pictures.of, frame), self._image_size)
        seen, before = Signature.of(pixels), self._luma
        self._luma = seen.luma
        interest = frame_interestingness(seen.gradients, seen.luma, seen.luma if before is None else before)
        return Look(slot=slot, key_frames=KeyFrames(pixels[None]).to_bytes(), interestingness=interest)

    def _cells(self, frame: av.VideoFrame) -> Array:
        width, height = (side * _SAMPLES_PER_SIDE for side in _GRID)
        samples = self._scaler.reformat(
            frame, width, height, "rgb24", interpolation=Interpolation.POINT, threads=1
        )
        return cv2.resize(samples.to_ndarray(), _GRID, interpolation=cv2.INTER_AREA).astype(np.int16)


def _changed_share(cells: Array, before: Array) -> float:
    change = cells - before
    exposure = np.clip(np.median(change[::3, ::3], axis=(0, 1)), -_EXPOSURE_LEVELS, _EXPOSURE_LEVELS)
    return float((np.abs(change - exposure.astype(np.int16)).max(axis=2) > _CHANGED_LEVELS).mean())
